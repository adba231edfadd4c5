"""Rows laid out for the compiled loops, and epochs over them."""

from typing import Any

import numpy as np

from comoment.kernels import descent as kernel
from comoment.runtime.threads import map_threads
from comoment.shapes import DenseOrSparse, Indices, Matrix, Vector
from comoment.solvers.descent.optimizers import Optimizer, State
from comoment.solvers.descent.scaling import Scaling
from comoment.sources.arrays import float_type
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import shift_sparse

_HEAVIEST_TO_MEAN = 3
_CELLS_WORTH_THREADS = 1 << 20


class Deck:
    """Rows ready to be dealt. `heaviest` is the greatest weight·‖z‖² that one visit brings.

    With `even`, a row far heavier than the mean is visited several times at a share of its weight.
    The objective stays the same, and an outlier no longer dictates the rate for every row.
    """

    def __init__(self, rows: ArrayRows, scaling: Scaling, even: bool) -> None:
        self._rows, self._scaling, self._sparse = rows, scaling, rows.sparse
        height = kernel.PENALISED_ROWS if scaling.penalised else kernel.UNPENALISED_ROWS
        work = self._work = np.zeros((height, rows.n_features))
        work[kernel.CENTRE], work[kernel.FACTOR] = scaling.centre, scaling.factor
        X, mean_norm = self._centred_if_far() if self._sparse else (rows.X, scaling.trace)
        self._X = laid_out(X)
        self._targets = np.empty((len(rows), 2))
        np.divide(rows.y[:, 0] - scaling.level, scaling.spread, out=self._targets[:, 0])
        weights = 1.0 if rows.weights is None else rows.weights
        self._targets[:, 1] = weights * (scaling.tally.n_rows / scaling.tally.weight)
        self.order, share = self._visits(mean_norm, even)
        if scaling.penalised:
            # The extra visits bring no extra weight, so they bring no extra penalty either.
            work[kernel.RIDGE], work[kernel.LASSO] = scaling.ridge * share, scaling.lasso * share
            if self._sparse:
                kernel.find_rarity(self._X, self.order, work)

    def run(
        self,
        method: Optimizer,
        theta: Vector,
        state: State,
        batch_size: int,
        rates: Matrix,
        seed: int | None,
    ) -> tuple[Matrix, State]:
        """θ after each epoch. `rates` has a row for each, and no seed keeps the rows in order."""
        work, size = self._work, min(batch_size, len(self.order))
        work[kernel.THETA], work[kernel.FIRST], work[kernel.SECOND] = theta, *state[:2]
        shuffling = -1 if seed is None else seed % 2**63
        deal = kernel.Deal(self.order, self._targets, size, np.empty(len(theta) + 1, np.intp))
        path = np.empty((len(rates), len(theta)))
        loop = kernel.epochs(type(method).rule, self._scaling.penalised, self._sparse)
        loop(self._X, deal, rates, state.steps, shuffling, work, method.constants, path)
        steps = state.steps + len(rates) * -(-len(self.order) // size)
        return path, State(work[kernel.FIRST].copy(), work[kernel.SECOND].copy(), steps)

    def loss(self, theta: Vector) -> float:
        """J on these rows alone."""
        self._work[kernel.THETA] = theta
        errors, weights = self._measured()[:, 1] - self._targets[:, 0], self._rows.weights
        errors *= errors
        mean = errors.sum() / len(errors) if weights is None else np.average(errors, None, weights)
        return float(mean) + self._scaling.penalty(theta)

    def _visits(self, mean_norm: float, even: bool) -> tuple[Indices, float]:
        """Share out heavy rows' weights. Returns the visits, and the share that are first ones."""
        weights = self._targets[:, 1]
        loads, order = self._measured()[:, 0] * weights, np.arange(len(weights))
        if self._rows.weights is not None:
            loads[weights == 0], order = 0.0, order[weights > 0]
        self.heaviest = _HEAVIEST_TO_MEAN * mean_norm if even else float(loads.max())
        if not len(heavy := (loads > self.heaviest).nonzero()[0]):
            return order, 1.0
        visits = np.ceil(loads[heavy] / self.heaviest).astype(np.intp)
        weights[heavy] /= visits
        every = np.concatenate([order, heavy.repeat(visits - 1)])
        return every, len(order) / len(every)

    def _measured(self) -> Matrix:
        """‖z‖² and zᵀθ, for each row."""
        X, found = self._X, np.empty((len(self._targets), 2))

        def measure(at: slice) -> None:
            if self._sparse:
                kernel.measure_sparse((X[0][at.start :], *X[1:]), self._work, found[at])
            else:
                kernel.measure_dense(X[at], self._work, found[at])

        if self._rows.X.size < _CELLS_WORTH_THREADS:
            measure(slice(0, None))
        else:
            map_threads(measure, self._rows.parts())
        return found

    def _centred_if_far(self) -> tuple[DenseOrSparse, float]:
        """The sparse X to step on, and the mean of its scaled rows' squared norms."""
        X, scaling, left = self._rows.X, self._scaling, self._work[kernel.CENTRE]
        left *= scaling.factor
        # A mean beyond the spread takes a column over half full, so centring that one costs little.
        if (far := (squares := left * left) > scaling.z_squares).any():
            X = shift_sparse(X.astype(np.float64), scaling.centre * far)
            left[far] = squares[far] = 0.0
        return X, scaling.trace + float(squares.sum())


def laid_out(X: DenseOrSparse) -> Any:
    """X as the kernels read it: row-major floats, or the three arrays of a CSR array."""
    if isinstance(X, np.ndarray):
        return np.ascontiguousarray(X, float_type(X))
    return X.indptr, X.indices, np.ascontiguousarray(X.data, float_type(X))
