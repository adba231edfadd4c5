"""How wide prediction intervals must be, judged by the errors on rows that were held out."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from comoment.shapes import Vector

_MOST_QUANTILES = 400


@dataclass(frozen=True, eq=False)
class Calibration:
    """Quantiles of |error| / √(1 + leverage). No distribution is assumed within their range."""

    levels: Vector
    widths: Vector
    largest_leverage: float

    @classmethod
    def of(cls, errors: Vector, leverage: Vector, weights: Vector) -> "Calibration":
        scores = np.abs(errors) / np.sqrt(1 + leverage)
        order = np.argsort(scores)
        # The k-th smallest of m scores covers a new row with probability k / (m + 1).
        covered = np.cumsum(weights[order]) / (weights.sum() + weights.mean())
        levels = np.linspace(0, covered[-1], min(len(scores), _MOST_QUANTILES) + 1)
        widths = np.interp(levels, np.append(0, covered), np.append(0, scores[order]))
        return cls(levels, widths, float(leverage.max()))

    @classmethod
    def pending(cls) -> "Calibration":
        return cls(np.zeros(1), np.zeros(1), np.inf)

    def half_widths(self, leverage: Vector, level: float) -> Vector:
        width = np.interp(level, self.levels, self.widths)
        if level > self.levels[-1]:
            # Too few rows were held out to reach this level, so the tail is taken to be normal.
            quantile = NormalDist().inv_cdf
            width *= quantile((1 - level) / 2) / quantile((1 - self.levels[-1]) / 2)
        return width * np.sqrt(1 + leverage)
