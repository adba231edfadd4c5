"""Turn nearly collinear columns to their principal axes, where one rate suits every direction."""

from dataclasses import replace

import numpy as np

from comoment.solvers.descent.batch import Run
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.optimizers import State
from comoment.solvers.descent.settings import Settings
from comoment.sources.rows import ArrayRows
from comoment.summary.affine import project_rows

# Turning the rows costs a few epochs and a copy, so it must spare more than that.
_SLOW = 0.5


class Whitened(Objective):
    """The same J as a function of φ, where θ = `axes` φ. Its Hessian is 2I."""

    def __init__(self, plain: Objective) -> None:
        vars(self).update(vars(plain))
        assert plain.hessian is not None
        (curvatures, vectors), rank = np.linalg.eigh(plain.hessian), len(plain.curvatures)
        self._plain, self.axes = plain, vectors[:, -rank:] * np.sqrt(2 / curvatures[-rank:])
        self.centre = self.ridge = self.lasso = np.zeros(rank)
        self.factor = self.z_squares = np.ones(rank)
        self.curvatures = self.bends = np.full(rank, 2.0)
        self.hessian, self.pull, self.trace = np.diag(self.bends), plain.pull @ self.axes, rank

    def turned(self, rows: ArrayRows) -> ArrayRows:
        matrix = self._plain.factor[:, None] * self.axes
        return replace(rows, X=project_rows(rows.X, matrix, self._plain.centre))

    def restored(self, run: Run) -> Run:
        """The run in terms of θ. What the optimiser remembers of the turned columns is dropped."""
        zeros = np.zeros(len(self.axes))
        return run._replace(theta=self.axes @ run.theta, state=State(zeros, zeros, run.state.steps))


def whitened(objective: Objective, settings: Settings) -> Whitened | None:
    """None where the steps are the caller's to choose, or are fast enough as they are."""
    free = settings.chooses_rates and settings.standardize and settings.tol is not None
    if not (free and objective.small and objective.trace) or objective.penalised:
        return None
    # The epochs that the flattest direction takes are in proportion to this.
    slowness = objective.trace / (objective.curvatures[0] * objective.tally.n_rows)
    return Whitened(objective) if slowness > _SLOW else None
