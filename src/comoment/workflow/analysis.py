"""The result of `analyze`: the comparison, the test, and the model fitted to all rows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import polars as pl

from comoment.archive import Location
from comoment.plan import Diagnostics
from comoment.shapes import Mask, Matrix, Vector
from comoment.solvers.problem import Problem
from comoment.workflow.account import Account
from comoment.workflow.candidates import Candidate
from comoment.workflow.outputs import check_outputs
from comoment.workflow.regression import RegressionModel
from comoment.workflow.reportable import Reportable
from comoment.workflow.sample import Sample


class Score(NamedTuple):
    rows: int
    mse: float
    rmse: float
    r2: float
    baseline_mse: float  # Of predicting the training rows' mean.

    @classmethod
    def of(cls, rows: int, mse: float, variance: float, baseline_mse: float) -> "Score":
        r2 = 1 - mse / variance if variance else float("nan")
        return cls(rows, mse, mse**0.5, r2, baseline_mse)


class HeldOut(NamedTuple):
    """Sampled rows, each predicted by a model that had not seen it, on the scale of the fit."""

    labels: list[str]
    actual: Vector
    predicted: Vector
    leverage: Vector
    tested: Mask  # The others were held out in cross-validation.


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Reportable):
    account: Account
    model: RegressionModel
    candidates: Sequence[Candidate]
    choice: Candidate
    split: str  # How the rows were divided, in words.
    test: Score | None  # On the scale of the fit. None if no rows were set aside.
    test_in_units: Score | None  # For a log target, in the target's own units.
    spreads: Vector  # The standard deviation of each of `model.encoding.names`.
    standard_errors: Vector | None  # For least squares. NaN for a redundant column.
    diagnostics: Diagnostics
    held_out: HeldOut
    sample: Sample
    _problem: Problem

    @property
    def intercept(self) -> float:
        return self.model.intercept

    @property
    def coefficients(self) -> dict[str, float]:
        return self.model.coefficients

    def predict(self, data: Any, **reading: Any) -> Vector:
        return self.model.predict(data, **reading)

    def predict_table(self, data: Any, **options: Any) -> pl.DataFrame:
        return self.model.predict_table(data, **options)

    def save(self, path: Location) -> None:
        check_outputs([path], self.account.paths)
        self.model.save(path)

    def path(self, candidate: Candidate) -> Matrix:
        """Coefficients at each value of the candidate's grid: (grid, `model.encoding.names`)."""
        path = candidate.setting.path(self._problem, candidate.curve.grid)
        return path[:, : len(self.model.slopes)]

    def to_dict(self) -> dict[str, Any]:
        """What `comoment fit --json` prints."""
        model, errors = self.model, self.standard_errors
        categories = [category for category in model.encoding.categories if not category.shrunk]
        named = None if errors is None else zip(model.encoding.names, errors.tolist(), strict=True)
        return {
            **vars(self.choice.setting),
            "target": model.target,
            "log_target": model.log_target,
            "intercept": self.intercept,
            "coefficients": self.coefficients,
            "standard_errors": named and dict(named),
            "reference_levels": {c.name: c.label(c.reference) for c in categories},
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "split": self.split,
            "test": self.test and self.test._asdict(),
            "test_in_units": self.test_in_units and self.test_in_units._asdict(),
            "diagnostics": asdict(self.diagnostics),
            **self.account.to_dict(),
        }

    def __repr__(self) -> str:
        scores = f"CV RMSE {self.choice.cv_mse**0.5:.4g}"
        scores += f", test RMSE {self.test.rmse:.4g}, R² {self.test.r2:.3f}" if self.test else ""
        return f"<Analysis of {self.model.target!r}: {self.model.name}, {scores}>"
