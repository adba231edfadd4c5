"""One stochastic epoch over rows that may be new, scaled by all the rows so far."""

import numpy as np

from comoment.kernels import running
from comoment.linalg.normal import normal_product
from comoment.linalg.operators import Standardized
from comoment.solvers.descent.batch import Run
from comoment.solvers.descent.deck import laid_out
from comoment.solvers.descent.objective import greatest_curvature
from comoment.solvers.descent.scaling import Scaling, Tally
from comoment.solvers.descent.settings import Settings
from comoment.solvers.descent.stochastic import Descent
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import check_spread

_BLOWN_UP = 100
# In batches up to this many times the optimiser's gain, noise limits the rate about as much as L.
_NOISY_ROWS = 4


class StreamScaling(Scaling):
    def __init__(self, past: Tally | None, rows: ArrayRows, settings: Settings) -> None:
        super().__init__(_absorbed(past, rows), settings)
        self._rows, self._settings = rows, settings

    @property
    def curvature(self) -> float:
        """L on the new rows, where it is worth more than the bound."""
        rows, settings, bound = self._rows, self._settings, super().curvature
        if min(settings.batch_size, len(rows)) <= _NOISY_ROWS * settings.method.gain:
            return bound
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        roots = np.sqrt(2 * weights / weights.sum())
        table = Standardized(rows.X.astype(np.float64), self.centre, 1 / self.factor, roots)
        return greatest_curvature(lambda V: normal_product(table, V), rows.n_features) or bound


def continue_descent(descent: Descent, past: Run | None, epoch: int) -> Run:
    # θ is carried in scaled units: a few first rows may show almost no spread, and a coefficient
    # fitted to them would be enormous in the units of later ones.
    theta = past.theta if past else np.zeros(len(descent.scaling.factor))
    state = past.state if past else descent.method.init(theta)
    (theta,), state = descent.epochs(
        theta, state, epoch, epoch + 1, descent.shares(epoch, state.steps)
    )
    if not (loss := descent.deck.loss(theta)) <= descent.scaling.at_zero:
        at_zero = max(descent.deck.loss(np.zeros_like(theta)), descent.scaling.at_zero)
        descent.require_below(loss, _BLOWN_UP * at_zero)
    return Run(theta, state, [loss], descent.rate, converged=True)


def _absorbed(past: Tally | None, rows: ArrayRows) -> Tally:
    """The tally with these rows added. Merging `Moments` would take longer than the epoch."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    if past is None:
        # Sums start from a row of the data, so that a large offset cancels no digits.
        origin = rows.take(weights.argmax(0, keepdims=True)).gathered().stacked()[0]
        past = Tally(origin, np.zeros_like(origin), 0.0, 0)
    totals = np.zeros((running.TOTALS, rows.n_columns))
    mean, variance, sums, squares, _ = totals
    mean[:], variance[:] = past.mean, past.variance
    absorb = running.absorb_sparse if rows.sparse else running.absorb_dense
    weight = absorb(laid_out(rows.X), rows.y, weights, past.weight, totals)
    # A column whose gaps from the mean add up to anything is not constant.
    check_spread(squares, np.zeros(1), np.abs(sums), rows)
    return Tally(mean, variance, weight, past.n_rows + len(rows))
