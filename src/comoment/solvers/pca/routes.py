"""The three routes to a table's spectrum. Each can give its first k axes."""

import math
import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from comoment.errors import InputError, Notice
from comoment.linalg.bases import completed, leading_signs, orthonormalized
from comoment.linalg.graded import within
from comoment.linalg.krylov import Effort, Eigenpairs
from comoment.linalg.normal import normal_product
from comoment.linalg.operators import Standardized
from comoment.linalg.stairs import STEEP, steepness
from comoment.linalg.symmetric import LARGEST_ON_DEVICE, is_sent
from comoment.linalg.truncated import (
    POLISHABLE,
    leading_directions,
    remaining_powers,
    remaining_squares,
)
from comoment.plan import Diagnostics, Plan
from comoment.runtime.threads import after_decomposing
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.balanced import UNEVEN, Spectrum
from comoment.solvers.basis import Basis
from comoment.solvers.dual import row_spectrum
from comoment.solvers.dual_basis import uncorrected
from comoment.solvers.pca.components import Columns, Components
from comoment.solvers.pca.history import History
from comoment.solvers.pca.square import Square
from comoment.solvers.problem import pose
from comoment.solvers.ridge import ridge_basis
from comoment.solvers.spectrum import TRUSTED, feature_spectrum
from comoment.sources.rows import ArrayRows, Rows, held_as
from comoment.summary.comoments import Summary, in_units, safe_scale, variance_divisor
from comoment.summary.moments import Moments, column_moments
from comoment.summary.operators import standardized

# Down to this share, what the values leave of the trace is known better than probes estimate it.
_LEAST_BY_DIFFERENCE = 1e-12
# Below this share, the difference lacks ten digits, and up to so many sparse cells are summed.
_CANCELLED, _FILLED = 1e-5, 1 << 27
# Axes from the rows' products overlap by rounding over this share: 13 digits are left above it.
_ORTHOGONAL = 1e-2
_PROBES = 4  # With as many scouts, they fill one product with a dense table.
# A smaller matrix is not worth reducing, and no direction can dominate it.
_SMALLEST_SHORTCUT = 9
# Below this many rows or columns, iteration saves little, and the whole spectrum is worth having.
SMALLEST_ITERATED = 256


class Route(ABC):
    """The eigenvectors of a square matrix of the table's products, whose `side` is given."""

    matrix_name: str

    def __init__(
        self, columns: Columns, side: int, size: int, rows: Rows | None, with_scipy: bool
    ) -> None:
        self.columns, self.side, self.size, self._with_scipy = columns, side, size, with_scipy
        self._sent = is_sent(side, held_as(rows))
        self.spectrum: Spectrum | None = None

    @property
    def worth_iterating(self) -> bool:
        """Whether a few components may come sooner that way than the whole spectrum does."""
        return self.side > LARGEST_ON_DEVICE if self._sent else self.side >= SMALLEST_ITERATED

    def solve(self, needed: int) -> Spectrum:
        """Every value, the first `needed` to ten digits, and at least their vectors."""
        if self.spectrum is None or _falls_short(self.spectrum, needed):
            self.spectrum = self._few(needed) or self._whole(needed)
        return self.spectrum

    def components(self, k: int, plan: Plan) -> Components:
        # One more than is kept, since the first value left out sets the size of the residuals.
        spectrum = self.solve(k + 1)
        values = spectrum.values
        if not spectrum.resolved and k and values[k - 1] <= TRUSTED * values[0]:
            message = (
                "the smallest components kept are near the rounding error of a Summary, so they "
                "may have few correct digits. Fit the rows themselves for all of them."
            )
            warnings.warn(message, Notice, stacklevel=4)
        rank = int(np.count_nonzero(values[:k]))
        with after_decomposing(self.side, len(self.columns.mean)):
            axes = self._first_axes(spectrum, rank)
        found = self._finished(axes, k, values[: self.size], plan, spectrum.method)
        if spectrum.method.startswith("eigen") and _may_count_rounding(values):
            return replace(found, diagnostics=replace(found.diagnostics, rank=None))
        return found

    def iterated(self, k: int, plan: Plan, effort: Effort) -> Components | None:
        """The first k components alone. None if that is slow, or the matrix cannot resolve them."""
        if (found := self._square.iterated(k, effort)) is None:
            return None
        powers = self._square.remaining_powers(found.vectors)
        found = replace(found, vectors=self._axes(found.vectors, found.values))
        return self._truncated(found, powers, plan, f"block Krylov on {self.matrix_name}")

    def polished(self, k: int, plan: Plan, effort: Effort) -> Components | None:
        """The first k components, if the matrix finds them and only the table has their digits."""
        if (rough := self._square.rough(k)) is None:
            return None
        (values, vectors), trace = rough, self.columns.total_squares
        # What is left over may be found as a difference, and must then keep six digits.
        if min(values[-1], (trace - values.sum()) / 100) <= POLISHABLE * trace:
            return None
        guess, table = self._axes(vectors, values).T, self._operator()
        if (found := leading_directions(table, k, trace, effort, guess)) is None:
            return None
        powers = self._square.remaining_powers(vectors)
        return self._truncated(found, powers, plan, f"block Krylov from {self.matrix_name}", table)

    def history(self) -> History | None:
        """What more batches would need, if the route keeps it."""
        return None

    @abstractmethod
    def _operator(self) -> Standardized: ...

    @abstractmethod
    def _form(self) -> Matrix: ...

    @abstractmethod
    def _whole(self, needed: int) -> Spectrum:
        """Every vector. The rows are read again if the values needed are too small."""

    @abstractmethod
    def _axes(self, vectors: Matrix, values: Vector) -> Matrix: ...

    def _first_axes(self, spectrum: Spectrum, count: int) -> Matrix:
        return self._axes(spectrum.vectors[:, :count], spectrum.values[:count])

    @cached_property
    def _products(self) -> Matrix:
        return self._form()

    @cached_property
    def _square(self) -> Square:
        return Square(self._products, self._with_scipy)

    def _few(self, needed: int) -> Spectrum | None:
        if self._sent or self.side < max(_SMALLEST_SHORTCUT, needed + 1):
            return None
        if not (found := self._square.decomposed(needed)):
            return None
        values = np.maximum(found[0], 0.0)
        values[min(np.count_nonzero(self.columns.variances), self.columns.count - 1) :] = 0.0
        return Spectrum(values, found[1], f"eigendecomposition of {self.matrix_name}")

    def _finished(
        self, axes: Matrix, k: int, squares: Vector, plan: Plan, method: str
    ) -> Components:
        if axes.shape[1] < k:
            # An axis of no variance would pick up the rounding of vast redundant columns.
            sizes = self.columns.variances
            axes = completed(axes, k, sizes / UNEVEN > sizes[sizes > 0].min())
        if len(squares) < k:  # A first batch may have fewer rows than there are components.
            squares = np.pad(squares, (0, k - len(squares)))
        diagnostics = Diagnostics(*plan, method, int(np.count_nonzero(squares)))
        variances = squares / self.columns.divisor
        return Components(self.columns, axes * leading_signs(axes), variances, diagnostics)

    def _truncated(
        self,
        found: Eigenpairs,
        powers: Matrix,
        plan: Plan,
        method: str,
        table: Standardized | None = None,
    ) -> Components:
        """`powers` are those of the shares of variance that `found` leaves out."""
        components = self._finished(found.vectors, len(found.values), found.values, plan, method)
        (exact, probed), total = powers, self.columns.total_squares
        rest = 1 - found.values.sum() / total
        if rest < _CANCELLED and table and not (table.sparse and math.prod(table.shape) > _FILLED):
            rest = remaining_squares(table, found.vectors) / total
        elif rest <= _LEAST_BY_DIFFERENCE:
            rest = exact[0] + probed[0]
        # Probes that overstate the sum overstate the higher powers about as much.
        higher = exact[1:] + probed[1:] * np.clip((rest - exact[0]) / (probed[0] or 1.0), 0, 4)
        return replace(
            components,
            diagnostics=replace(components.diagnostics, rank=None, residual=found.residual),
            beyond=tuple(np.append(rest, higher) * (found.values[-1] > 0)),
        )


class SummaryRoute(Route):
    """From the co-moments. `rows` are those behind them, if they can be read again."""

    matrix_name = "the co-moments"

    def __init__(
        self, summary: Summary, rows: Rows | None, standardize: bool, with_scipy: bool
    ) -> None:
        self.summary, self.rows, d = summary, rows, summary.n_features
        moments = summary.mean[:d], summary.comoments.diagonal()[:d]
        coarsest = summary.resolution
        coarsest = coarsest if isinstance(coarsest, float) else float(np.max(coarsest))
        columns = _columns(*moments, summary.count, summary.weight, standardize, coarsest)
        super().__init__(columns, d, min(d, columns.n_samples), rows, with_scipy)

    def history(self) -> History:
        return History(self.summary, self.spectrum, self.columns.scale)

    def _operator(self) -> Standardized:
        assert isinstance(self.rows, ArrayRows)
        return standardized(self.rows.gathered(), Moments.of(self.summary), self.columns.scale)

    def _form(self) -> Matrix:
        square, scale = self.summary.comoments[: self.side, : self.side], self.columns.scale
        return square if scale is None else in_units(square, scale)

    def _whole(self, needed: int) -> Spectrum:
        return feature_spectrum(self.summary, self.rows, self.columns.scale, needed=needed)

    def _axes(self, vectors: Matrix, values: Vector) -> Matrix:
        return vectors


class TableRoute(Route):
    """From the inner products of the table's rows, or from products with the table itself."""

    matrix_name = "the rows' inner products"

    def __init__(self, rows: ArrayRows, standardize: bool, with_scipy: bool) -> None:
        rows = rows.gathered()
        moments = column_moments(rows)
        totals = len(rows), float(moments.weight[0])
        coarsest = float(np.max(rows.resolution))
        columns = _columns(moments.mean, moments.squares, *totals, standardize, coarsest)
        self.table = standardized(rows, moments, columns.scale)
        super().__init__(columns, len(rows), min(self.table.shape), rows, with_scipy)
        self._rows = rows
        self._basis: Basis | None = None

    def leading(self, k: int, plan: Plan, effort: Effort) -> Components | None:
        """The first k components, with no square matrix. None if that takes too many products."""
        table, trace = self.table, self.columns.total_squares
        if (found := leading_directions(table, k, trace, effort)) is None:
            return None
        powers = remaining_powers(
            lambda block: normal_product(table, block) / trace, found.vectors, _PROBES
        )
        return self._truncated(found, powers, plan, "block Krylov", table)

    def _operator(self) -> Standardized:
        return self.table

    def _form(self) -> Matrix:
        return self.table.row_products()

    def _whole(self, needed: int) -> Spectrum:
        sizes = self.columns.variances
        if steepness(sizes, self.side) < STEEP:
            noise = 0.0 if within(sizes, UNEVEN) else np.inf
            spectrum = row_spectrum(self.table, needed=needed, products=self._products, noise=noise)
            if spectrum.resolved:
                return spectrum
        # Columns that dwarf the others are set apart as for ridge, whose basis is the same.
        rows = replace(self._rows.as_stored(), y=np.zeros((self.side, 1)))
        problem = pose(rows, plan=Plan("dual", self.matrix_name))
        self._basis = basis = uncorrected(ridge_basis(problem))
        assert basis.left is not None
        lacking = self.side - len(basis.values)
        vectors = np.pad(basis.left, ((0, 0), (0, lacking)))
        return Spectrum(np.pad(basis.values, (0, lacking)), vectors, basis.method)

    def _first_axes(self, spectrum: Spectrum, count: int) -> Matrix:
        if self._basis is None:
            return super()._first_axes(spectrum, count)
        return orthonormalized(self._basis.lift(np.diag(np.sqrt(self._basis.values))[:, :count]))

    def _axes(self, vectors: Matrix, values: Vector) -> Matrix:
        axes = self.table.transposed_times(vectors / np.sqrt(values))
        if len(values) and values[-1] <= _ORTHOGONAL * values[0]:
            # A trace of a large axis in a small one could also swamp the small one's scores.
            return orthonormalized(axes)
        return axes


def _columns(
    mean: Vector, squares: Vector, count: int, weight: float, scaled: bool, resolution: float
) -> Columns:
    if count < 2:
        raise InputError(f"PCA needs at least 2 rows, but got {count} sample(s).")
    if not np.count_nonzero(squares):
        raise InputError("every column is constant, so there is no variance for PCA to explain.")
    divisor = float(variance_divisor(weight, count, 1))
    variances = squares / divisor
    sizes = count, weight, divisor, resolution
    if scaled:
        return Columns(mean, safe_scale(variances), (variances > 0) * 1.0, *sizes)
    return Columns(mean, None, variances, *sizes)


def _may_count_rounding(values: Vector) -> bool:
    return bool(values[np.count_nonzero(values) - 1] <= 8 * len(values) * EPSILON * values[0])


def _falls_short(spectrum: Spectrum, needed: int) -> bool:
    """Whether it lacks vectors, or came from an eigendecomposition too coarse for the values."""
    values = spectrum.values[:needed]
    coarse = spectrum.method.startswith("eigen") and values[-1] <= TRUSTED * values[0]
    return coarse or spectrum.vectors.shape[1] < len(values)
