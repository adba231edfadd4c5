"""A fold: what is learned from, and the held-out rows that score it."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector
from comoment.solvers.basis import Basis
from comoment.solvers.problem import Problem, Settings, plan_for, pose
from comoment.solvers.ridge import ridge_basis
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows, Result
from comoment.summary.affine import project_rows
from comoment.summary.comoments import Summary, training_summaries
from comoment.summary.moments import column_moments
from comoment.summary.scan import scan, scan_folds

Split = tuple[Indices, Indices]
# The folds' summaries may hold this many co-moments in all: 6 GB with their merges.
_MOST_SHARED_CELLS = 1 << 28


@dataclass(frozen=True, eq=False)
class Fold:
    """`held_out_rows`, beside a held-out summary, rescores the fits that it cannot resolve."""

    training: Problem
    held_out: Summary | ArrayRows
    held_out_rows: AnyRows | None = None

    @functools.cached_property
    def basis(self) -> Basis:
        return ridge_basis(self.training)

    def mean_squared_errors(self, coefficients: Matrix) -> Matrix:
        """Shape (models, targets), for coefficients of shape (models, targets, features)."""
        if isinstance(self.held_out, ArrayRows):
            return self._from_rows(self.held_out, coefficients)
        errors, rounding = self._from_summary(self.held_out, coefficients)
        doubtful = (rounding > 1e-9 * errors).any(axis=1)
        if self.held_out_rows is not None and doubtful.any():
            errors[doubtful] = self._from_rows(self.held_out_rows, coefficients[doubtful])
        return errors

    @functools.cached_property
    def target_variances(self) -> Vector:
        held = self.held_out
        if isinstance(held, ArrayRows):
            return column_moments(
                ArrayRows(held.y, held.y, held.weights, None, held.chosen)
            ).variance(0)
        return held.variance(0)[held.n_features :]

    def _from_summary(self, held: Summary, coefficients: Matrix) -> tuple[Matrix, Matrix]:
        """The errors, as the residual's variance plus its squared mean, and their rounding."""
        d, training = held.n_features, self.training
        drift = held.mean
        if training.settings.centred:
            drift = (held.origin - training.origin) + (held.offset - training.offset)
        bias = drift[d:] - coefficients @ drift[:d]
        explained = (coefficients.reshape(-1, d) @ held.comoments[:d, :d]).reshape(
            coefficients.shape
        )
        squares = held.comoments.diagonal()
        spread = squares[d:] + np.vecdot(explained - 2 * held.comoments[d:, :d], coefficients)
        rounding = EPSILON * (squares[d:] + coefficients**2 @ squares[:d])
        return np.maximum(spread, 0.0) / held.weight + bias**2, rounding / held.weight

    def _from_rows(self, rows: AnyRows, coefficients: Matrix) -> Matrix:
        d, training = rows.n_features, self.training
        origin, offset = (v * training.settings.centred for v in (training.origin, training.offset))
        flat, levels = coefficients.reshape(-1, d).T, offset[d:] - coefficients @ offset[:d]
        step = max(1, (1 << 21) // flat.shape[1])

        def totals(part: ArrayRows) -> Vector:
            """The weighted squares of each model's residuals, and then the weight."""
            found = np.zeros(levels.size + 1)
            for piece in part.pieces(0 if part.sparse else 1 << 20, step if part.sparse else 1):
                fitted = project_rows(piece.X, flat, origin[:d]).reshape(-1, *levels.shape) + levels
                weights = np.ones(len(piece)) if piece.weights is None else piece.weights
                squares = ((piece.y - origin[d:])[:, None] - fitted) ** 2
                found[:-1] += weights @ squares.reshape(len(piece), -1)
                found[-1] += weights.sum()
            return found

        found = totals(rows) if isinstance(rows, ArrayRows) else rows.reduce(totals, operator.add)
        return found[:-1].reshape(levels.shape) / found[-1]


def consecutive_folds(rows: AnyRows, settings: Settings, count: int) -> tuple[Problem, list[Fold]]:
    """scikit-learn's KFold, over the rows that have any weight. Also the problem on all rows."""
    rows = rows.with_weight()
    if len(rows) < count:
        raise InputError(f"cv={count} needs {count} rows or more, but n_samples={len(rows)}.")
    sizes = len(rows) // count + (np.arange(count) < len(rows) % count)
    ends = np.cumsum(sizes).tolist()
    parts = [slice(start, stop) for start, stop in zip([0, *ends], ends, strict=False)]
    return _partition_folds(rows, settings, parts)


def split_folds(
    rows: AnyRows, settings: Settings, splits: Iterable[Split]
) -> tuple[Problem, list[Fold]]:
    """Any splits. Those that partition the rows still cost one pass. Also the whole problem."""
    everything = np.arange(len(rows))
    counted = rows.counted()
    try:
        pairs = [(everything[train], everything[test]) for train, test in splits]
    except IndexError as error:
        raise InputError(f"cv gave a split that does not fit {len(rows)} rows: {error}") from error
    pairs = [(train[counted[train]], test[counted[test]]) for train, test in pairs]
    pairs = [(train, test) for train, test in pairs if len(test)]
    if not pairs or not all(len(train) for train, _ in pairs):
        raise InputError("cv must give splits with rows to train on and rows to hold out.")
    if _is_partition(pairs, counted):
        return _partition_folds(rows, settings, [test for _, test in pairs])
    whole = pose(rows, settings)
    return whole, [_own_fold(whole, rows.take(train), rows.take(test)) for train, test in pairs]


def summary_folds(summaries: Sequence[Summary], settings: Settings) -> tuple[Problem, list[Fold]]:
    """Each summary is one fold. Also the problem on all of them."""
    whole = pose(functools.reduce(operator.add, summaries), settings)
    aligned = [summaries[0].aligned(summary) for summary in summaries]
    pairs = zip(training_summaries(aligned), aligned, strict=True)
    return whole, [Fold(pose(training, settings), held_out) for training, held_out in pairs]


def _is_partition(pairs: Sequence[Split], counted: Mask) -> bool:
    def covers(indices: Sequence[Indices]) -> bool:
        return np.array_equal(np.bincount(np.concatenate(indices), minlength=len(counted)), counted)

    return covers([test for _, test in pairs]) and all(map(covers, pairs))


def _partition_folds(
    rows: AnyRows, settings: Settings, parts: Sequence[slice | Indices]
) -> tuple[Problem, list[Fold]]:
    plan = plan_for(rows)
    held = [rows.take(part) for part in parts]
    others = [_Others(rows, part) for part in parts]
    if plan.route != "summary":
        whole = pose(rows, settings, plan=plan)
        return whole, [
            _own_fold(whole, rest.rows(), own) for rest, own in zip(others, held, strict=True)
        ]
    if len(parts) * rows.n_columns**2 > _MOST_SHARED_CELLS:
        raise InputError(
            f"{len(parts):,} folds of {rows.n_columns:,} columns would need "
            f"{24 * len(parts) * rows.n_columns**2 / 1e9:.0f} GB. Use fewer folds."
        )
    summaries = scan_folds(rows, held)
    training = training_summaries(summaries)
    folds = [
        Fold(pose(learned, settings, rows=rest, plan=plan), summary, own)
        for learned, rest, summary, own in zip(training, others, summaries, held, strict=True)
    ]
    return pose(training[0] + summaries[0], settings, rows=rows, plan=plan), folds


def _own_fold(whole: Problem, train: AnyRows, test: Any) -> Fold:
    training = pose(train, whole.settings, plan=whole.plan)
    return Fold(training, scan(test), test) if whole.summary else Fold(training, test)


@dataclass(frozen=True)
class _Others:
    """The rows outside one fold, listed only if a solver has to read them again."""

    all_rows: AnyRows
    fold: slice | Indices

    def rows(self) -> AnyRows:
        return self.all_rows.without(self.fold)

    def reduce(
        self, work: Callable[[ArrayRows], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        return self.rows().reduce(work, merge)
