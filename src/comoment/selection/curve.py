"""Cross-validated error along a grid, and grids that grow until their optimum is inside."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from comoment.shapes import Matrix, Vector

# A grid stops growing once a whole extension moves the error by less than this share of it.
_FLAT = 1e-6
_MOST_DECADES = 16


@dataclass(frozen=True, slots=True)
class Curve:
    """The grid runs from the simplest model to the most complex."""

    grid: Vector
    mean: Vector
    standard_error: Vector
    by_fold: Matrix  # (grid, folds)

    @classmethod
    def of(cls, grid: Vector, by_fold: Matrix) -> "Curve":
        count = by_fold.shape[1]
        mean = np.add.reduce(by_fold, 1) / count
        scatter = by_fold - mean[:, None]
        # Losses are squares already, and could not be squared again.
        standard_error = np.hypot.reduce(scatter, 1, initial=0) / (count * max(count - 1, 1)) ** 0.5
        return cls(grid, mean, standard_error, by_fold)

    def best(self, *, one_standard_error: bool = False) -> int:
        """The index of the least error, or of the simplest model within its standard error."""
        least = int(self.mean.argmin())
        if not one_standard_error:
            return least
        return int((self.mean <= self.mean[least] + self.standard_error[least]).argmax())

    def followed_by(self, other: "Curve") -> "Curve":
        names = [field.name for field in fields(Curve)]
        return Curve(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def refine(curve: Curve, evaluate: Callable[[Vector], Curve], parts: int = 4) -> Curve:
    """Cut a descending grid's steps into `parts`, beside the best and the one-standard-error α."""
    chosen = curve.best(), curve.best(one_standard_error=True)
    steps = sorted({at + side for at in chosen for side in (-1, 0)} - {-1, len(curve.grid) - 1})
    upper, lower = curve.grid[steps], curve.grid[np.add(steps, 1)]
    between = upper * (lower / upper) ** (np.arange(1, parts)[:, None] / parts)
    joined = curve.followed_by(evaluate(between.T.ravel()))
    order = np.argsort(-joined.grid)
    return Curve(*(getattr(joined, field.name)[order] for field in fields(Curve)))


def explore(curve: Curve, evaluate: Callable[[Vector], Curve], limit: float) -> Curve:
    """Carry a descending geometric grid on to `limit`. Keep the addition only if it is better."""
    step, above = curve.grid[0] / curve.grid[1], limit > curve.grid[0]
    if not (above or 0 < limit < curve.grid[-1]):
        return curve
    reach = limit / curve.grid[0] if above else curve.grid[-1] / limit
    powers = np.arange(1, min(np.ceil(np.log(reach) / np.log(step)), 1000) + 1)
    more = evaluate(
        curve.grid[0] * step ** powers[::-1] if above else curve.grid[-1] / step**powers
    )
    if more.mean.min() >= curve.mean.min() * (1 - _FLAT):
        return curve
    return more.followed_by(curve) if above else curve.followed_by(more)


def extend(curve: Curve, evaluate: Callable[[Vector], Curve]) -> Curve:
    """Grow a descending geometric grid, a decade at a time, while its least error is at an end.

    An end where the error has levelled off is the limit itself: no penalty, or no features.
    """
    if len(curve.grid) < 2 or not curve.grid[0] > curve.grid[1] > 0:
        return curve
    ratio = curve.grid[1] / curve.grid[0]
    # Grids have a whole number of steps to a decade, so rounding up would follow the last bit.
    steps = ratio ** np.arange(1, np.clip(round(-1 / np.log10(ratio)), 1, 100) + 1)
    for _ in range(_MOST_DECADES):
        best = curve.best()
        if 0 < best < len(curve.grid) - 1:
            break
        more = evaluate(curve.grid[-1] * steps if best else curve.grid[0] / steps[::-1])
        change = np.abs(more.mean - curve.mean[best]).max()
        if change <= 1e-12 * abs(curve.mean[best]) + 1e-24 * np.abs(curve.mean).max():
            break
        level = change <= _FLAT * abs(curve.mean[best])
        curve = curve.followed_by(more) if best else more.followed_by(curve)
        if level:
            break
    return curve
