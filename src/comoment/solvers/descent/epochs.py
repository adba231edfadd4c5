"""Rows laid out for the compiled loops, and one epoch over them."""

from typing import Any

import numpy as np

from comoment.kernels import descent as kernel
from comoment.runtime.threads import map_threads
from comoment.shapes import Indices, Matrix, Sparse, Vector
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.optimizers import Optimizer, State
from comoment.sources.arrays import float_type
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import shift_sparse

_HEAVIEST_TO_MEAN = 3


class Deck:
    """Rows ready to be dealt. `heaviest` is the greatest weight·‖z‖² that one visit brings.

    With `even`, a row far heavier than the mean is visited several times at a share of its weight.
    The objective stays the same, and an outlier no longer dictates the rate for every row.
    """

    def __init__(self, rows: ArrayRows, objective: Objective, even: bool) -> None:
        # A sparse row visits scattered coordinates, so each keeps its numbers side by side.
        layout: Any = "F" if rows.sparse else "C"
        self._work = np.zeros((kernel.WORK_ROWS, rows.n_features), order=layout)
        self._loop = kernel.sparse_epoch if rows.sparse else kernel.dense_epoch
        self._targets = np.ones((len(rows), 2))
        self._targets[:, 0] = (rows.y[:, 0] - objective.level) / objective.spread
        if rows.weights is not None:
            self._targets[:, 1] = rows.weights / objective.mean_weight
        lay_out = self._sparse if rows.sparse else self._dense
        repeats = self._weigh(*lay_out(rows, objective), even)
        self.order = np.concatenate([np.flatnonzero(self._targets[:, 1]), repeats])
        # The extra visits bring no extra weight, so they bring no extra penalty either.
        share = 1 - len(repeats) / len(self.order)
        self._work[[kernel.RIDGE, kernel.LASSO]] = objective.ridge * share, objective.lasso * share
        self._penalised = bool(objective.ridge.any() or objective.lasso.any())
        if rows.sparse:
            starts, columns, _ = self._X
            visits = np.bincount(self.order, minlength=len(rows)).astype(np.float64)
            by_entry = np.repeat(visits, np.diff(starts.view(np.intp)))
            touches = np.bincount(columns, by_entry, rows.n_features)
            self._work[kernel.FACTOR] = len(self.order) / np.maximum(touches, 1)

    def shuffle(self, rng: np.random.Generator) -> None:
        kernel.shuffle(self.order, rng.random(len(self.order)))

    def run(
        self, method: Optimizer, theta: Vector, state: State, batch_size: int, rates: Vector
    ) -> tuple[Vector, State]:
        """Visit the rows in `order`."""
        work, size = self._work, min(batch_size, len(self.order))
        work[kernel.THETA] = work[kernel.STEPS] = theta
        work[kernel.FIRST], work[kernel.SECOND], work[kernel.RATES] = state.first, state.second, 0.0
        epoch = kernel.Epoch(self.order, self._targets, size, rates, state.steps)
        self._loop(type(method).rule, self._penalised)(self._X, epoch, work, method.constants)
        theta, first, second = work[: kernel.SECOND + 1].copy()
        return theta, State(first, second, state.steps + -(-len(self.order) // size))

    def _weigh(self, norms: Vector, mean_norm: float, even: bool) -> Indices:
        """Set `heaviest`, share out the heavy rows' weights, and list their extra visits."""
        weights = self._targets[:, 1]
        loads = np.multiply(norms, weights, out=norms)
        loads[weights == 0] = 0.0
        self.heaviest = _HEAVIEST_TO_MEAN * mean_norm if even else float(loads.max())
        heavy = np.flatnonzero(loads > self.heaviest)
        visits = np.ceil(loads[heavy] / self.heaviest).astype(np.intp)
        weights[heavy] /= visits
        return np.repeat(heavy, visits - 1)

    def _dense(self, rows: ArrayRows, objective: Objective) -> tuple[Vector, float]:
        X: Matrix = np.require(rows.X, float_type(rows.X), ["C", "A"])
        self._X: Any = X
        self._work[[kernel.CENTRE, kernel.FACTOR]] = columns = objective.centre, objective.factor
        norms = np.empty(len(X))
        map_threads(lambda at: kernel.squared_norms(X[at], *columns, norms[at]), rows.parts())
        return norms, float(objective.z_squares.sum())

    def _sparse(self, rows: ArrayRows, objective: Objective) -> tuple[Vector, float]:
        # A mean beyond the spread takes a column over half full, so centring that one costs little.
        far = np.where(
            (objective.centre * objective.factor) ** 2 > objective.z_squares, objective.centre, 0
        )
        X: Sparse = shift_sparse(rows.X.astype(np.float64, copy=False), far)
        values = X.data * objective.factor[X.indices]
        self._X = X.indptr.astype(np.uintp), X.indices.astype(np.uint32), values
        left = self._work[kernel.CENTRE] = (objective.centre - far) * objective.factor
        squares = type(X)((values**2, X.indices, X.indptr), shape=X.shape)
        return squares @ np.ones(X.shape[1]), float(objective.z_squares.sum() + left @ left)
