"""How near a stochastic run is to the least loss, which only batch steps can tell."""

from comoment.shapes import Vector
from comoment.solvers.descent.batch import Run, batch_descent
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.settings import Settings

# A loss this far below the first is as good as zero.
_PERFECT = 1e-9
_EAGER_EPOCHS = 16


def to_the_least(objective: Objective, theta: Vector, tol: float) -> Run:
    """From θ to far nearer the least loss than `tol`, and nearer still where steps are cheap."""
    share = 1e-2 if objective.hessian is None else 1e-4
    return batch_descent(objective, Settings(tol=share * min(tol, 1e-3)), theta)


def allowed_gap(objective: Objective, settings: Settings, loss: float, epoch: int | None) -> float:
    """How much of this loss may be left to gain, after this epoch or at the very end."""
    share = settings.tolerance or 0.0
    if settings.tol == "auto" and epoch is not None and epoch < _EAGER_EPOCHS:
        # At d/n, the coefficients are as near their best values as their standard errors are wide.
        share = min(share, len(objective.factor) / objective.tally.n_rows)
    return share * max(loss, _PERFECT * objective.at_zero)


def finished(run: Run, objective: Objective, settings: Settings) -> Run:
    """The run alone if batch steps from its end gain less than the tolerance, or with them."""
    rest = to_the_least(objective, run.theta, settings.tolerance or 0.0)
    least = rest.losses[-1]
    if rest.converged and run.losses[-1] - least <= allowed_gap(objective, settings, least, None):
        return run._replace(converged=True)
    losses = run.losses + rest.losses
    return Run(rest.theta, run.state, losses, run.rate, rest.converged, handed_over=True)
