"""The summary of a table: its count, means, centred cross-products and extremes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comoment.archive import Archive, Location, reading_archive, write_archive
from comoment.errors import InputError
from comoment.shapes import EPSILON, Indices, Mask, Matrix, Vector
from comoment.summary import stored


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Summary:
    """The co-moments of [X, y]: every vector and matrix runs over the features, then the targets.

    `a + b` is the summary of both tables' rows. A mean is held as `origin + offset`, with the
    origin among the data, so that means far from zero can be subtracted without losing digits.
    """

    count: int
    weight: float
    origin: Vector
    offset: Vector
    comoments: Matrix
    minimum: Vector
    maximum: Vector
    n_targets: int = 0
    names: tuple[str, ...] | None = None
    # The relative spacing of X's numbers, or of each column's: a smaller difference is rounding.
    resolution: Vector | float = EPSILON

    def __post_init__(self) -> None:
        if (flat := only_rounding(self.minimum, self.maximum)) is not None:
            object.__setattr__(self, "comoments", self.comoments * np.outer(~flat, ~flat))
            object.__setattr__(self, "maximum", np.where(flat, self.minimum, self.maximum))

    @classmethod
    def empty(cls, n_columns: int, n_targets: int = 0) -> "Summary":
        zeros, unbounded = np.zeros(n_columns), np.full(n_columns, np.inf)
        comoments = np.zeros((n_columns, n_columns))
        return cls(0, 0.0, zeros, zeros, comoments, unbounded, -unbounded, n_targets)

    @classmethod
    def load(cls, path: Location) -> "Summary":
        with reading_archive(path) as archive:
            if archive.kind != stored.KIND:
                raise InputError(f"{path} holds a model, not a summary. Use comoment.load.")
            return cls.from_archive(archive)

    @classmethod
    def from_archive(cls, archive: Archive) -> "Summary":
        return cls(**stored.stored_fields(archive))

    def save(self, path: Location) -> None:
        write_archive(path, stored.as_archive(self))

    @property
    def n_features(self) -> int:
        return len(self.origin) - self.n_targets

    @property
    def mean(self) -> Vector:
        return self.origin + self.offset

    @property
    def constant(self) -> Mask:
        return self.minimum == self.maximum

    def variance(self, ddof: int = 1) -> Vector:
        return self.comoments.diagonal() / self.divisor(ddof)

    def scale(self, ddof: int = 1) -> Vector:
        """The standard deviations, with 1 for a constant column so that dividing is safe."""
        return safe_scale(self.variance(ddof))

    def covariance(self, ddof: int = 1) -> Matrix:
        return self.comoments / self.divisor(ddof)

    def correlation(self) -> Matrix:
        """NaN in the row and column of a constant, whose correlation is undefined."""
        lengths = np.where(self.constant, np.nan, np.sqrt(self.comoments.diagonal()))
        correlation = lengths[:, None] * lengths
        np.divide(self.comoments, correlation, out=correlation).clip(-1.0, 1.0, out=correlation)
        np.fill_diagonal(correlation, np.where(self.constant, np.nan, 1.0))
        return correlation

    def divisor(self, ddof: int) -> float:
        if self.count <= ddof and self.weight <= ddof:
            raise InputError(
                f"a variance needs over {ddof} row(s), but got {self.count} sample(s)."
            )
        return float(variance_divisor(self.weight, self.count, ddof))

    def products(self, *, centred: bool) -> Matrix:
        """Cross-products about the means, or about zero for a model with no intercept."""
        if centred:
            return self.comoments
        return self.comoments + self.weight * np.outer(self.mean, self.mean)

    def select(self, columns: Indices | Sequence[int], n_targets: int = 0) -> "Summary":
        """The summary of some columns, in that order. The last `n_targets` become the targets."""
        index = np.asarray(columns, dtype=np.intp)
        features = index[: len(index) - n_targets]
        named = self.names is not None and bool((features < len(self.names)).all())
        return replace(
            self,
            origin=self.origin[index],
            offset=self.offset[index],
            comoments=self.comoments[np.ix_(index, index)],
            minimum=self.minimum[index],
            maximum=self.maximum[index],
            n_targets=n_targets,
            resolution=self._resolution_of(features),
            names=tuple(self.names[i] for i in features) if self.names and named else None,
        )

    def _resolution_of(self, columns: Indices) -> Vector | float:
        if np.ndim(self.resolution) == 0:
            return self.resolution
        return np.append(self.resolution, [EPSILON] * self.n_targets)[columns]

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        other = self.aligned(other)
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        names = self.names or other.names
        if light.count == 0:
            return replace(heavy, names=names)
        weight = heavy.weight + light.weight
        gap = (light.origin - heavy.origin) + (light.offset - heavy.offset)
        spread = gap * (heavy.weight / weight * light.weight) ** 0.5
        comoments = np.multiply.outer(spread, spread)
        comoments += heavy.comoments
        comoments += light.comoments
        return Summary(
            heavy.count + light.count,
            weight,
            heavy.origin,
            heavy.offset + gap * (light.weight / weight),
            comoments,
            np.minimum(heavy.minimum, light.minimum),
            np.maximum(heavy.maximum, light.maximum),
            self.n_targets,
            names,
            np.maximum(self.resolution, other.resolution),
        )

    def __radd__(self, other: int) -> "Summary":
        """Lets `sum(summaries)` start from zero."""
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"Summary(rows={self.count}, features={self.n_features}, targets={self.n_targets})"

    def aligned(self, other: "Summary") -> "Summary":
        """The other summary, with its named columns in this one's order."""
        if (self.n_features, self.n_targets) != (other.n_features, other.n_targets):
            raise InputError(f"cannot merge {self!r} with {other!r}: their columns differ.")
        return other.in_order(self.names)

    def in_order(self, names: tuple[str, ...] | None) -> "Summary":
        if names is None or self.names is None or self.names == names:
            return self
        place = {name: index for index, name in enumerate(self.names)}
        if absent := [name for name in names if name not in place]:
            raise InputError(f"cannot merge summaries: only one has column {absent[0]!r}.")
        targets = range(self.n_features, len(self.origin))
        return self.select([*(place[name] for name in names), *targets], self.n_targets)


def variance_divisor(weight: Vector | float, count: Vector | int, ddof: int) -> Vector:
    """Weights count rows, so this is `weight − ddof`. Shares that average under one scale up."""
    return weight * (1 - ddof / np.maximum(weight, count))


def only_rounding(least: Vector, greatest: Vector) -> Mask | None:
    """The columns, if any, that vary only in their last digit, as 0.3 and 0.1 + 0.2 do.

    They count as constant: scaled up, their rounding would be fitted as if it were signal.
    """
    span = greatest - least
    narrow = span < 4 * EPSILON * np.abs(greatest)
    if not np.count_nonzero(narrow) or not (flat := narrow & (span > 0)).any():
        return None
    return flat


def safe_scale(variance: Vector) -> Vector:
    return np.sqrt(np.where(variance > 0, variance, 1.0))


def in_units(products: Matrix, units: Vector) -> Matrix:
    """The cross-products of the columns once each is divided by its unit."""
    factors = 1 / units
    scaled = products * factors
    scaled *= factors[:, None]
    return scaled


def training_summaries(folds: Sequence[Summary]) -> list[Summary]:
    """For each fold, the summary of all the others."""
    # Merge the other folds: subtracting this one from the total cancels when it holds an outlier.
    nothing = Summary.empty(len(folds[0].origin), folds[0].n_targets)
    before = [nothing]
    for fold in folds[:-1]:
        before.append(before[-1] + fold)
    after, training = nothing, []
    for fold in reversed(folds):
        training.append(before.pop() + after)
        after = fold + after if before else after
    return training[::-1]
