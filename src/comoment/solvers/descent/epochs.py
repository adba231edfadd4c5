"""Rows laid out for the compiled loops, and one epoch over them."""

from typing import Any

import numpy as np

from comoment.kernels import descent as kernel
from comoment.runtime.threads import map_threads
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.descent.objective import Objective
from comoment.solvers.descent.optimizers import Optimizer, State
from comoment.sources.arrays import float_type
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import shift_sparse


class Deck:
    """Rows ready to be dealt. `heaviest` is the greatest weight·‖z‖² that one visit brings.

    With `even`, a row far heavier than the mean is visited several times at a share of its weight.
    The objective stays the same, and an outlier no longer dictates the rate for every row.
    """

    HEAVIEST_TO_MEAN = 3

    def __init__(self, rows: ArrayRows, objective: Objective, even: bool) -> None:
        self._work = np.zeros((kernel.WORK_ROWS, rows.n_features))
        self._loop = kernel.sparse_epoch if rows.sparse else kernel.dense_epoch
        norms, mean_norm = (self._sparse if rows.sparse else self._dense)(rows, objective)
        self._targets = np.empty((len(rows), 2))
        self._targets[:, 0] = (rows.y[:, 0] - objective.level) / objective.spread
        self._targets[:, 1] = 1.0 if rows.weights is None else rows.weights / objective.mean_weight
        weights = self._targets[:, 1]
        counted = self.order = (
            np.arange(len(rows)) if rows.weights is None else weights.nonzero()[0]
        )
        loads = norms if rows.weights is None else np.where(weights > 0, weights * norms, 0.0)
        cap = self.HEAVIEST_TO_MEAN * mean_norm or 1.0
        self.heaviest = cap if even else float(loads.max())
        if even and len(heavy := np.flatnonzero(loads > cap)):
            visits = np.ceil(loads[heavy] / cap).astype(np.intp)
            weights[heavy] /= visits
            self.order = np.concatenate([counted, np.repeat(heavy, visits - 1)])
        # The extra visits bring no extra weight, so they bring no extra penalty either.
        share = len(counted) / len(self.order)
        self._work[[kernel.RIDGE, kernel.LASSO]] = objective.ridge * share, objective.lasso * share
        self._penalised = bool(objective.ridge.any() or objective.lasso.any())
        if rows.sparse:
            starts, columns, _ = self._X
            visits = np.repeat(np.bincount(self.order, minlength=len(rows)), np.diff(starts))
            touches = np.bincount(columns, visits, rows.n_features)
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

    def _dense(self, rows: ArrayRows, objective: Objective) -> tuple[Vector, float]:
        X: Matrix = np.require(rows.X, float_type(rows.X), ["C", "A"]).view()
        X.flags.writeable = False  # So that numba compiles one version for both kinds of array.
        self._X: Any = X
        self._work[[kernel.CENTRE, kernel.FACTOR]] = columns = objective.centre, objective.factor
        norms = map_threads(lambda part: kernel.squared_norms(X[part], *columns), rows.parts())
        return np.concatenate(norms), float(objective.z_squares.sum())

    def _sparse(self, rows: ArrayRows, objective: Objective) -> tuple[Vector, float]:
        # A mean beyond the spread takes a column over half full, so centring that one costs little.
        far = np.where(
            (objective.centre * objective.factor) ** 2 > objective.z_squares, objective.centre, 0
        )
        X: Sparse = shift_sparse(rows.X.astype(np.float64, copy=False), far)
        values = X.data * objective.factor[X.indices]
        self._X = X.indptr.astype(np.intp), X.indices.astype(np.uint32), values
        left = self._work[kernel.CENTRE] = (objective.centre - far) * objective.factor
        squares = type(X)((values**2, X.indices, X.indptr), shape=X.shape)
        return squares @ np.ones(X.shape[1]), float(objective.z_squares.sum() + left @ left)
