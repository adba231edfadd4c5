"""A fitted linear model, with all that it needs to predict from a raw table."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from comoment.archive import Archive
from comoment.shapes import Mask, Matrix, Vector
from comoment.sources.tables import Schema
from comoment.workflow.batches import Batch
from comoment.workflow.encoding import Category, Encoding
from comoment.workflow.intervals import Calibration
from comoment.workflow.models import TableModel
from comoment.workflow.stored import stored_array

# A row is unusual at this many times the largest leverage among the held-out rows.
_UNUSUAL = 3
_PIECE_CELLS = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class RegressionModel(TableModel):
    """prediction = baseline + (design − centre) · slopes + the effects of shrunk levels."""

    kind: ClassVar[str] = "regression"

    name: str
    target: str
    log_target: bool
    intercept: float
    baseline: float  # The prediction at the centre, which keeps digits that large means would cost.
    slopes: Vector
    whitener: Matrix
    # One row for each code of each shrunk category, then one for its new levels.
    # The columns are the effect, and what not knowing it adds to the leverage.
    level_effects: Matrix
    calibration: Calibration

    @cached_property
    def coefficients(self) -> dict[str, float]:
        """In the columns' own units. An indicator's is its level's distance from the reference."""
        named = dict(zip(self.encoding.names, (self.slopes + 0.0).tolist(), strict=True))
        for _, category, effects in self._shrunk():
            for code in category.seen.tolist():
                named[f"{category.name}={category.label(code)}"] = float(effects[code, 0])
        return named

    @property
    def fitted_target(self) -> str:
        return f"log({self.target})" if self.log_target else self.target

    def __repr__(self) -> str:
        return f"<{self.name} model of {self.target!r} on {len(self.features):,} columns>"

    def predict(self, data: Any, **reading: Any) -> Vector:
        """One prediction for each row. `predict_table` adds intervals and flags."""
        fits = [self.fitted(batch) for batch in self.batches(self.open(data, **reading))]
        return self.in_units(np.concatenate(fits))

    @np.errstate(all="ignore")
    def outputs(self, batch: Batch, level: float) -> Mapping[str, Vector | Mask]:
        fitted, leverage = self.fitted(batch), self.leverage(batch)
        half = self.calibration.half_widths(leverage, level)
        values = {"prediction": fitted, "lower": fitted - half, "upper": fitted + half}
        unusual = leverage - self._level_terms(batch)[:, 1] > _UNUSUAL * self._largest_leverage
        return {name: self.in_units(v) for name, v in values.items()} | {"unusual": unusual}

    @np.errstate(all="ignore")
    def fitted(self, batch: Batch) -> Vector:
        """On the scale of the fit, which is the logarithm's for a log target."""
        linear = self.encoding.times(batch, self.slopes)
        return self.baseline + linear + self._level_terms(batch)[:, 0]

    def leverage(self, batch: Batch) -> Vector:
        """The variance of each fitted value, as a multiple of the noise's."""
        leverage = self._level_terms(batch)[:, 1]
        if self.whitener.size and batch.n_rows:
            pieces = batch.pieces(max(64, _PIECE_CELLS // self.whitener.shape[1]))
            whitened = (self.encoding.times(piece, self.whitener) for piece in pieces)
            leverage += np.concatenate([np.einsum("ij,ij->i", one, one) for one in whitened])
        return leverage

    @np.errstate(over="ignore")
    def in_units(self, fitted: Vector) -> Vector:
        return np.exp(fitted) if self.log_target else fitted

    @property
    def _largest_leverage(self) -> float:
        return self.calibration.largest_leverage or np.inf

    def _shrunk(self) -> Iterator[tuple[int, Category, Matrix]]:
        start = 0
        for at, category in enumerate(self.encoding.categories):
            if category.shrunk:
                stop = start + len(category.shares) + 1
                yield at, category, self.level_effects[start:stop]
                start = stop

    def _level_terms(self, batch: Batch) -> Matrix:
        terms = np.zeros((batch.n_rows, 2))
        for at, _, effects in self._shrunk():
            terms += effects.take(batch.codes[:, at], axis=0, mode="clip")
        return terms

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        metadata = {"model": self.name, "target": self.target, "log_target": self.log_target}
        return metadata, {
            "intercept": np.float64(self.intercept),
            "baseline": np.float64(self.baseline),
            "slopes": self.slopes,
            "whitener": self.whitener,
            "level_effects": self.level_effects,
            "interval_levels": self.calibration.levels,
            "interval_widths": self.calibration.widths,
            "largest_leverage": np.float64(self.calibration.largest_leverage),
        }

    @classmethod
    def _restored(cls, schema: Schema, encoding: Encoding, archive: Archive) -> Self:
        name, target, log = (archive.metadata[key] for key in ("model", "target", "log_target"))
        if not (isinstance(name, str) and isinstance(target, str) and isinstance(log, bool)):
            raise ValueError("its description has the wrong types")
        levels = stored_array(archive, "interval_levels", None)
        widths = stored_array(archive, "interval_widths", len(levels))
        if not (0 < levels[-1] < 1 and (np.diff(levels) > 0).all() and (widths >= 0).all()):
            raise ValueError("its intervals are out of order")
        width = len(encoding.centre)
        n_effects = sum(len(c.shares) + 1 for c in encoding.categories if c.shrunk)
        return cls(
            schema,
            encoding,
            name,
            target,
            log,
            float(stored_array(archive, "intercept")),
            float(stored_array(archive, "baseline")),
            stored_array(archive, "slopes", width),
            stored_array(archive, "whitener", width, None),
            stored_array(archive, "level_effects", n_effects, 2),
            Calibration(levels, widths, float(stored_array(archive, "largest_leverage"))),
        )
