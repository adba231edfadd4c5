"""A regression's training data, reduced to what its route needs, and shared by every penalty."""

import operator
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from comoment.errors import InputError
from comoment.linalg.graded import within
from comoment.linalg.normal import normal_product
from comoment.linalg.operators import Standardized
from comoment.linalg.stairs import STEEP, Stairs, stairs, steepness
from comoment.plan import LARGEST_SPARSE_SQUARE, PARTITIONED, Diagnostics, Plan, choose_route
from comoment.runtime.devices import fetch
from comoment.runtime.threads import LARGEST_ONE_THREAD_SIDE, one_blas_thread
from comoment.shapes import COARSEST, EPSILON, Mask, Matrix, Vector
from comoment.solvers.balanced import UNEVEN
from comoment.sources.inputs import AnyRows
from comoment.sources.partitions import PartitionedRows
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary, in_units
from comoment.summary.directions import ProductsAlong
from comoment.summary.moments import Moments, check_spread, column_moments
from comoment.summary.operators import standardized
from comoment.summary.scan import scan


class Settings(NamedTuple):
    """What is fitted, apart from the penalty's size. Coefficients are always in X's own units."""

    centred: bool = True  # Fit an intercept, which is never penalised.
    standardize: bool = False  # Penalise each coefficient times its column's standard deviation.
    factors: Vector | None = None  # Multiply each coefficient's penalty; zero forces it in.
    positive: bool = False
    least_scale: Vector | float = 0.0  # `standardize` takes no standard deviation to be smaller.


@dataclass(frozen=True, eq=False)
class Problem:
    """Has a `summary` on the summary route, and rows in memory with their `moments` otherwise."""

    plan: Plan
    settings: Settings
    summary: Summary | None
    rows: Rows | None
    moments: tuple[Moments, Moments] | None = None  # Of X, and of y.

    @cached_property
    def n_features(self) -> int:
        return self.summary.n_features if self.summary else len(self.features.origin)

    @property
    def n_targets(self) -> int:
        return len(self.origin) - self.n_features

    @property
    def count(self) -> int:
        return self.summary.count if self.summary else len(self.arrays)

    @property
    def weight(self) -> float:
        return self.summary.weight if self.summary else float(self.features.weight[0])

    @cached_property
    def origin(self) -> Vector:
        """With `offset`, the means of [X, y]."""
        return self.summary.origin if self.summary else self._joined("origin")

    @cached_property
    def offset(self) -> Vector:
        return self.summary.offset if self.summary else self._joined("offset")

    @property
    def arrays(self) -> ArrayRows:
        assert isinstance(self.rows, ArrayRows)
        return self.rows

    @cached_property
    def features(self) -> Moments:
        return self.moments[0] if self.moments else Moments.of(self._summary)

    @cached_property
    def products(self) -> Matrix:
        """[X, y]ᵀ[X, y], on the summary route."""
        return self._summary.products(centred=self.settings.centred)

    @cached_property
    def summarised(self) -> "Problem":
        """The same problem with its co-moments, for when iteration cannot be relied on."""
        reason = "iteration could not settle a redundancy, so the co-moments were formed after all"
        rows = self.arrays.by_rows()
        return Problem(Plan("summary", reason), self.settings, scan(rows), rows)

    @cached_property
    def table(self) -> Standardized:
        """X, centred and weighted, off the summary route."""
        return standardized(self.arrays, self.features, centred=self.settings.centred)

    @cached_property
    def penalised(self) -> Standardized:
        """`table` in the units of ridge's penalty, and zero in the columns that have none."""
        if self.settings.factors is None and not self.settings.standardize:
            return self.table
        weights = self.l2_weights
        return self.table.divided_by(np.sqrt(np.where(weights > 0, weights, np.inf)))

    def in_own_units(self, coefficients: Matrix) -> Matrix:
        """From those of `penalised`, a column per model, with zeros for the empty columns."""
        return coefficients * ((self.squares > 0) / self.penalised.scale)[:, None]

    @cached_property
    def sizes(self) -> Vector:
        """The sums of squares of `penalised`'s columns."""
        weights = self.l2_weights
        return self.squares / np.where(weights > 0, weights, np.inf)

    @cached_property
    def uneven(self) -> bool:
        """Whether the rows are so few that the shortest fit needs columns that others dwarf."""
        if self.count > self.n_features:
            return False
        return not within(self.sizes, UNEVEN)

    @cached_property
    def steepness(self) -> float:
        """How far a few columns of `penalised` dwarf those that the rows need to differ."""
        return steepness(self.sizes, self.count)

    @property
    def dwarfed(self) -> bool:
        """Whether, off the summary route, a basis must set the large columns apart."""
        return self.summary is None and (self.steepness >= STEEP or self.uneven)

    @cached_property
    def stairs(self) -> Stairs | None:
        """`penalised` with those columns apart, on the dual route, unless some have no penalty."""
        if not self.l2_weights.all():
            return None
        return stairs(self.penalised, self.sizes, self.rounding, self.settings.centred)

    @cached_property
    def row_products(self) -> Matrix:
        return self.penalised.row_products()

    def rounding_to(self, resolution: Vector | float) -> Vector:
        """How long rounding to this `resolution` could make each column of X."""
        own = self.features
        stored = np.sqrt(own.squares + own.weight * own.mean**2) * resolution
        return np.minimum(stored, COARSEST * np.sqrt(self.squares))

    @cached_property
    def rounding(self) -> Vector:
        """That of the stored values, in each column of `penalised`."""
        return self.rounding_to(self.arrays.resolution) / self.penalised.scale

    @property
    def noise(self) -> float:
        """An eigenvalue of `row_products` above this is more than that rounding."""
        return 4 * float(self.rounding @ self.rounding)

    def takes_as_stored(self, alpha: float) -> bool:
        """Whether, off the summary route, this penalty keeps float32's rounding from doing harm."""
        if self.summary is not None or not alpha or np.max(self.arrays.resolution) == EPSILON:
            return False
        return bool(alpha > self.noise)

    @cached_property
    def targets(self) -> Matrix:
        """y, centred and weighted like `table`."""
        d, y = self.n_features, self.arrays.y
        centred = (y - self.origin[d:]) - self.offset[d:] if self.settings.centred else y
        return centred * self.table.root_weights[:, None]

    @cached_property
    def cross(self) -> Matrix:
        """Xᵀy, exactly zero for a column that centring leaves empty."""
        if self.summary:
            return self.products[: self.n_features, self.n_features :]
        return self.table.transposed_times(self.targets) * (self.squares > 0)[:, None]

    @cached_property
    def squares(self) -> Vector:
        """The diagonal of XᵀX."""
        if self.summary:
            return self.products.diagonal()[: self.n_features]
        own = self.features
        return own.squares if self.settings.centred else own.squares + own.weight * own.mean**2

    @property
    def target_squares(self) -> Vector:
        """The diagonal of yᵀy."""
        if self.summary:
            return self.products.diagonal()[self.n_features :]
        return np.vecdot(self.targets.T, self.targets.T)

    def gram_times(self, V: Matrix) -> Matrix:
        """XᵀX V."""
        if self.summary:
            return self.products[: self.n_features, : self.n_features] @ V
        return normal_product(self.table, V.T).T

    def unit_gram(self, lengths: Vector) -> Matrix:
        """A fresh XᵀX for X / lengths, with ones on the diagonal, as a penalty would make them."""
        gram = in_units(self.products[: self.n_features, : self.n_features], lengths)
        np.fill_diagonal(gram, 1.0)
        return gram

    def reread(self, directions: Matrix) -> list[Matrix]:
        """ZᵀX, Zᵀy and ZᵀZ from the rows, for Z = X @ directions, or [X, y] @ directions."""
        assert self.rows is not None
        centred = self.settings.centred
        along = ProductsAlong(directions, self.origin * centred, self.offset * centred)
        return np.hsplit(self.rows.reduce(along, operator.add), [self.n_features, len(self.origin)])

    def reread_residuals(self, coefficients: Matrix) -> tuple[Matrix, Vector]:
        """rᵀX and rᵀr from the rows, for models of one row each, which take the targets in turn."""
        t = self.n_targets
        directions = np.hstack([-coefficients, np.tile(np.eye(t), (len(coefficients) // t, 1))]).T
        with_x, _, own = self.reread(directions)
        return with_x, own.diagonal()

    @property
    def l1_weights(self) -> Vector:
        return self._penalty_weights(1)

    @property
    def l2_weights(self) -> Vector:
        return self._penalty_weights(2)

    def between_passes(self, *, screens: bool = False) -> AbstractContextManager[None]:
        """Keep small algebra on one thread: BLAS's others would spin through the next pass.

        A solver that `screens` a wide table's columns makes those passes on BLAS's threads.
        """
        n, d = self.count, self.n_features
        if self.summary is not None:
            small = 16 < d <= LARGEST_ONE_THREAD_SIDE and n * d > 1 << 19
        elif self.arrays.sparse and n > LARGEST_SPARSE_SQUARE:
            small = True  # Even a dot product of two long vectors wakes them.
        else:
            small = not screens and n <= 200 and n * d > 1 << 17
        return one_blas_thread() if small else nullcontext()

    def intercepts(self, coefficients: Matrix) -> Matrix:
        """For coefficients of shape (..., targets, features)."""
        if not self.settings.centred:
            return np.zeros(coefficients.shape[:-1])
        mean = self.origin + self.offset
        return mean[self.n_features :] - coefficients @ mean[: self.n_features]

    def diagnostics(
        self,
        method: str,
        rank: int | None = None,
        condition_number: float | None = None,
        *,
        duality_gap: float | None = None,
        residual: float | None = None,
        redundant: Mask | None = None,
    ) -> Diagnostics:
        names = self.summary.names if self.summary else self.arrays.names
        columns = [] if redundant is None else np.flatnonzero(redundant).tolist()
        named = tuple(names[j] if names else f"x{j}" for j in columns)
        return Diagnostics(*self.plan, method, rank, condition_number, duality_gap, residual, named)

    @property
    def _summary(self) -> Summary:
        assert self.summary is not None
        return self.summary

    def _joined(self, field: str) -> Vector:
        return np.concatenate([getattr(moments, field) for moments in self.moments or ()])

    def _penalty_weights(self, power: int) -> Vector:
        factors = self.settings.factors
        weights = np.ones(self.n_features) if factors is None else factors
        if not self.settings.standardize:
            return weights
        return weights * np.maximum(self.features.scale(), self.settings.least_scale) ** power


@dataclass(frozen=True, slots=True)
class Fit:
    """One model. `coefficients` has a row per target."""

    coefficients: Matrix
    intercepts: Vector
    diagnostics: Diagnostics
    iterations: int = 1
    gaps: Vector | None = None  # Each target's duality gap, in the units of the objective.
    shortfall: str | None = None  # Set when the answer is less accurate than was asked for.
    # Gives those of XᵀX, where the method left enough to find them without the rows.
    eigenvalues: Callable[[], Vector] | None = None


def pose(
    source: Summary | AnyRows,
    settings: Settings = Settings(),  # noqa: B008
    *,
    rows: Rows | None = None,
    plan: Plan | None = None,
) -> Problem:
    """Plan a route and make its pass. Beside a summary, `rows` lets a solver read them again."""
    if isinstance(source, Summary):
        if source.n_targets == 0 or source.count == 0:
            raise InputError("this Summary has no target: build it with summarize(X, y).")
        return Problem(plan or Plan("summary", "a summary was given"), settings, source, rows)
    plan = plan or plan_for(source)
    if isinstance(source, PartitionedRows):
        return Problem(plan, settings, scan(source), source)
    if source.sparse and (plan.route != "operator" or source.count < len(source)):
        source = source.by_rows()
    if plan.route == "summary":
        return Problem(plan, settings, scan(source), source)
    source = source.gathered()
    source = replace(source, y=fetch(source.y))
    targets = ArrayRows.of(source.y, source.weights)
    with one_blas_thread() if len(source) > LARGEST_SPARSE_SQUARE else nullcontext():
        of_x, of_y = column_moments(source), column_moments(targets, checked=False)
    check_spread(of_y.squares, of_y.minimum, of_y.maximum, source, first=source.n_features)
    return Problem(plan, settings, None, source, (of_x, of_y))


def plan_for(rows: AnyRows) -> Plan:
    if isinstance(rows, PartitionedRows):
        return PARTITIONED
    return choose_route(rows.count, rows.n_features, sparse=rows.sparse)
