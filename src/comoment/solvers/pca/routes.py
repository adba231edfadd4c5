"""The three routes to a table's spectrum. Each can give its first k axes."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from comoment.errors import InputError, Notice
from comoment.linalg.bases import completed, leading_signs
from comoment.linalg.krylov import Effort
from comoment.linalg.operators import Standardized
from comoment.linalg.truncated import leading_directions, remaining_powers
from comoment.plan import Diagnostics, Plan
from comoment.shapes import Matrix, Vector
from comoment.solvers.dual import row_spectrum
from comoment.solvers.pca.components import Columns, Components
from comoment.solvers.spectrum import TRUSTED, Spectrum, feature_spectrum
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary, safe_scale, variance_divisor
from comoment.summary.moments import column_moments
from comoment.summary.operators import standardized


@dataclass(slots=True)
class SummaryRoute:
    """The eigenvectors of the co-moments. `rows` are read again if small eigenvalues need it."""

    summary: Summary
    rows: Rows | None
    columns: Columns
    spectrum: Spectrum | None = None

    @classmethod
    def of(cls, summary: Summary, rows: Rows | None, standardize: bool) -> "SummaryRoute":
        d = summary.n_features
        moments = summary.mean[:d], summary.comoments.diagonal()[:d]
        columns = _columns(*moments, summary.count, summary.weight, standardize)
        if (coarsest := float(np.max(summary.resolution))) != columns.resolution:
            columns = replace(columns, resolution=coarsest)
        return cls(summary, rows, columns)

    @property
    def size(self) -> int:
        return min(self.summary.n_features, self.columns.n_samples)

    def solve(self, needed: int) -> Spectrum:
        if self.spectrum is None or _too_coarse(self.spectrum, needed):
            scale = self.columns.scale
            self.spectrum = feature_spectrum(self.summary, self.rows, scale, needed=needed)
        return self.spectrum

    def components(self, k: int, plan: Plan) -> Components:
        # One more than is kept, since the first value left out sets the size of the residuals.
        spectrum = self.solve(k + 1)
        if not spectrum.resolved and k and spectrum.values[k - 1] <= TRUSTED * spectrum.values[0]:
            message = (
                "the smallest components kept are near the rounding error of a Summary, so they "
                "may have few correct digits. Fit the rows themselves for all of them."
            )
            warnings.warn(message, Notice, stacklevel=4)
        axes = spectrum.vectors[:, : min(k, spectrum.rank)]
        return _finished(self.columns, axes, k, spectrum.values[: self.size], plan, spectrum.method)


@dataclass(slots=True)
class TableRoute:
    """The table itself: all of it from its rows' inner products, or its top from products."""

    table: Standardized
    columns: Columns
    spectrum: Spectrum | None = None

    @classmethod
    def of(cls, rows: ArrayRows, standardize: bool) -> "TableRoute":
        rows = rows.gathered()
        moments = column_moments(rows)
        weight = float(moments.weight[0])
        columns = _columns(moments.mean, moments.squares, len(rows), weight, standardize)
        return cls(standardized(rows, moments, columns.scale), columns)

    @property
    def size(self) -> int:
        return min(self.table.shape)

    def solve(self, needed: int) -> Spectrum:
        if self.spectrum is None or _too_coarse(self.spectrum, needed):
            self.spectrum = row_spectrum(self.table, needed=needed)
        return self.spectrum

    def components(self, k: int, plan: Plan) -> Components:
        spectrum = self.solve(k + 1)
        values = spectrum.values[: min(k, spectrum.rank)]
        axes = self.table.transposed_times(spectrum.vectors[:, : len(values)] / np.sqrt(values))
        if k and values[-1] <= TRUSTED * values[0]:
            # A trace of a large axis in a small one would swamp the small one's scores.
            axes = np.linalg.qr(axes).Q
        return _finished(self.columns, axes, k, spectrum.values[: self.size], plan, spectrum.method)

    def leading(self, k: int, plan: Plan, effort: Effort) -> Components | None:
        """The first k components alone. None if the iteration runs out of products."""
        trace = float(self.columns.variances.sum()) * self.columns.divisor
        found = leading_directions(self.table, k, trace, effort)
        if found is None:
            return None
        components = _finished(self.columns, found.vectors, k, found.values, plan, "block Krylov")
        powers = remaining_powers(self.table, found.vectors, trace)
        if (rest := 1 - found.values.sum() / trace) > TRUSTED:
            powers[0] = rest
        return replace(
            components,
            diagnostics=replace(components.diagnostics, rank=None, residual=found.residual),
            beyond=tuple(powers * (found.values[-1] > 0)),
        )


def _columns(mean: Vector, squares: Vector, count: int, weight: float, scaled: bool) -> Columns:
    if count < 2:
        raise InputError(f"PCA needs at least 2 rows, but got {count} sample(s).")
    if not np.count_nonzero(squares):
        raise InputError("every column is constant, so there is no variance for PCA to explain.")
    divisor = float(variance_divisor(weight, count, 1))
    variances = squares / divisor
    if scaled:
        return Columns(mean, safe_scale(variances), (variances > 0) * 1.0, count, weight, divisor)
    return Columns(mean, None, variances, count, weight, divisor)


def _too_coarse(spectrum: Spectrum, needed: int) -> bool:
    """Whether this came from an eigendecomposition, and the values needed are too small for one."""
    last = spectrum.values[min(needed, len(spectrum.values)) - 1]
    return spectrum.method.startswith("eigen") and last <= TRUSTED * spectrum.values[0]


def _finished(
    columns: Columns, axes: Matrix, k: int, squares: Vector, plan: Plan, method: str
) -> Components:
    axes = completed(axes, k)
    if len(squares) < k:  # A first batch may have fewer rows than there are components.
        squares = np.pad(squares, (0, k - len(squares)))
    diagnostics = Diagnostics(*plan, method, int(np.count_nonzero(squares)))
    return Components(columns, axes * leading_signs(axes), squares / columns.divisor, diagnostics)
