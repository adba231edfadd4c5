"""Some parts of a table, imputed, encoded and scaled by themselves, ready for any solver."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from comoment.selection.folds import Fold
from comoment.shapes import Matrix, Vector
from comoment.solvers.problem import Problem, Settings, pose
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.gaps import with_zeros
from comoment.workflow.candidates import Setting
from comoment.workflow.condensed import Share, condensed, is_ill_conditioned
from comoment.workflow.design import Design
from comoment.workflow.intervals import Calibration
from comoment.workflow.regression import RegressionModel
from comoment.workflow.shrinkage import Shrinkage
from comoment.workflow.supervised import SupervisedBatches

# Up to this many rows × columns², a second pass is so quick that every fold may have its own.
_QUICK_PASS = 1e8
# Standardising would magnify a rare level, and so its noise. This is the scale of a 4% share.
_RAREST_SCALE = 0.2
# Leverage costs a model file, and each predicted row, the square of this.
_WIDEST_WHITENER = 1024


class Training:
    def __init__(
        self, design: Design, parts: Sequence[int], shrunk: Sequence[str], forced: Sequence[str]
    ) -> None:
        self.design, self.parts = design, parts
        self.encoding = design.learn(parts, shrunk)
        self.width = len(self.encoding.centre)
        source = self._encoded(parts)
        self.shrinkage = None
        if shrunk and design.tally is not None and isinstance(source, Summary):
            self.shrinkage = Shrinkage.learned(design.tally, self.encoding, parts, source)
        self._rereadable = self.shrinkage is None and self.width > 0
        self._quick = design.batches.in_memory and design.n_rows * self.width**2 <= _QUICK_PASS
        self._stand_ins: dict[tuple[int, ...], ArrayRows] = {}  # By the parts that they stand for.
        rows = design.rows(self.encoding, parts) if self._rereadable and self._quick else None
        if self.shrinkage is not None:
            source = self.shrinkage.summary
        self.problem = pose(self._padded(source), self._settings(forced), rows=rows)

    @cached_property
    def exact_problem(self) -> Problem:
        """For the fit that is kept, whose solver may read a table of any size again."""
        if self.problem.summary is None or self._quick or not self._rereadable:
            return self.problem
        return replace(self.problem, rows=self.design.rows(self.encoding, self.parts))

    @property
    def needs_second_pass(self) -> bool:
        summary, unread = self.problem.summary, self._rereadable and not self._quick
        return bool(summary and unread and is_ill_conditioned(self.design, self.encoding, summary))

    def shares(self, held: Sequence[int]) -> list[Share]:
        """What a second pass must condense: the rows learned from, and those held out."""
        wanted = [self.parts, held] if held else [self.parts]
        if (tally := self.design.tally) is None or not self._rereadable:
            return []
        return [Share(self.encoding, own, tally.summary(self.encoding, own)) for own in wanted]

    def adopt(self, parts: Sequence[int], stand_ins: ArrayRows) -> None:
        self._stand_ins[tuple(parts)] = stand_ins
        if parts == self.parts:
            self.problem = replace(self.problem, rows=stand_ins)

    def fold(self, part: int) -> Fold:
        held = self._encoded([part])
        if self.shrinkage is not None and self.design.tally is not None:
            assert isinstance(held, Summary)
            held = self.shrinkage.held_out(self.design.tally, self.encoding, part, held)
        return Fold(self.problem, self._padded(held), self._rows_at_hand([part]))

    def fitted_mse(self, coefficients: Matrix) -> float:
        own = Fold(
            self.problem,
            self.problem.summary or self.problem.arrays,
            self._rows_at_hand(self.parts),
        )
        return own.mean_squared_errors(coefficients[None]).item()

    def _rows_at_hand(self, parts: Sequence[int]) -> Any:
        """For errors too small for a summary to give. Reading them must cost little."""
        if self._rereadable and self._quick and self.problem.summary:
            return self.design.rows(self.encoding, parts)
        return self._stand_ins.get(tuple(parts))

    def model(self, setting: Setting, coefficients: Vector, fold: Fold | None) -> RegressionModel:
        """The model with these coefficients, not yet calibrated. A fold lends its decomposition."""
        problem, encoding, batches = self.problem, self.encoding, self.design.batches
        assert isinstance(batches, SupervisedBatches)
        slopes, unit = coefficients[: self.width], problem.weight / problem.count
        drift = (encoding.centre - problem.origin[: self.width]) - problem.offset[: self.width]
        baseline = problem.origin[-1] + (problem.offset[-1] + drift @ slopes)
        whitener = np.empty((self.width, 0))
        if 0 < self.width <= _WIDEST_WHITENER:
            whitener = setting.whitener(problem, slopes, fold) * unit**0.5
        return RegressionModel(
            self.design.table.schema,
            encoding,
            setting.model,
            batches.target,
            batches.log_target,
            float(baseline - encoding.centre @ slopes),
            float(baseline),
            slopes,
            whitener,
            self._level_effects(slopes, unit),
            Calibration.pending(),
        )

    def _level_effects(self, slopes: Vector, unit: float) -> Matrix:
        if (found := self.shrinkage) is None:
            return np.empty((0, 2))
        known = np.c_[found.level_effects(slopes), unit / (found.weights + found.penalties)]
        ends = np.cumsum([len(c.shares) for c in self.encoding.categories if c.shrunk])
        new = np.c_[np.zeros(len(ends)), unit / found.penalties[ends - 1]]
        return np.insert(known, ends, new, axis=0)

    def target_moments(self, part: int) -> tuple[float, float]:
        """The variance of a part's target, and its mean squared distance from the mean here."""
        plain = Fold(self.problem, self._padded(self._encoded([part])))
        nothing = np.zeros((1, 1, self.problem.n_features))
        return plain.target_variances.item(), plain.mean_squared_errors(nothing).item()

    def _encoded(self, parts: Sequence[int]) -> Summary | ArrayRows:
        return self.design.encoded(self.encoding, parts)

    def _padded(self, source: Summary | ArrayRows) -> Summary | ArrayRows:
        """Solvers need a column, so a design with none gets one of zeros."""
        if self.width:
            return source
        if isinstance(source, Summary):
            return with_zeros(source, 1).select([1, 0], n_targets=1)
        return replace(source, X=np.zeros_like(source.y))

    def _settings(self, forced: Sequence[str]) -> Settings:
        encoding = self.encoding
        factors: Vector = np.ones(max(self.width, 1))
        factors[: len(encoding.numbers)] = ~np.isin(encoding.numbers, forced)
        for category, span in zip(encoding.categories, encoding.spans, strict=True):
            factors[span] = category.name not in forced
        indicators = np.arange(len(factors)) >= len(encoding.numbers)
        return Settings(standardize=True, factors=factors, least_scale=_RAREST_SCALE * indicators)


def resolve(trainings: Sequence[tuple[Training, Sequence[int]]]) -> None:
    """Give each training, with the parts that it holds out, the accuracy of a QR."""
    wanted = [(own, share) for own, held in trainings for share in own.shares(held)]
    found = condensed(wanted[0][0].design.batches, [share for _, share in wanted])
    for (training, share), stand_ins in zip(wanted, found, strict=True):
        training.adopt(share.parts, stand_ins)
