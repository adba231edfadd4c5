"""The methods of `comoment pca`. Each turns a numeric table into a `Reduced`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from comoment.errors import InputError
from comoment.plan import Diagnostics
from comoment.runtime.devices import fetch, sent_to
from comoment.selection import dimension
from comoment.selection.components import Request, Wanted, fit_components
from comoment.shapes import Matrix, Vector
from comoment.solvers.kernel.components import KernelComponents
from comoment.solvers.kernel.exact import exact_kernel_pca, require_exact_fits
from comoment.solvers.kernel.functions import Kernel
from comoment.solvers.kernel.nystroem import nystroem_kernel_pca, require_few_landmarks
from comoment.sources.rows import ArrayRows, Rows
from comoment.workflow.columns import Names, as_names
from comoment.workflow.numeric import NumericTable
from comoment.workflow.projection import KernelModel, PCAModel, ProjectionModel

Result = TypeVar("Result")

_USUAL_SHARE = 0.95
_USUAL_KERNEL_COMPONENTS = 2
# Enough variances for a scree plot, and enough for a rule to choose among.
_SHOWN, _CANDIDATES = 10, 100


@dataclass(frozen=True)
class Options:
    """The options of `comoment pca`, under the same names."""

    components: Wanted = None
    standardize: bool = True
    features: Names = ()
    drop: Names = ()
    kernel: str | None = None
    gamma: float | None = None
    degree: float | None = None
    coef0: float | None = None
    landmarks: int | None = None
    method: str = "pca"
    layers: Sequence[int | str] | None = None
    activation: str | None = None
    epochs: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "features", "drop":
            object.__setattr__(self, name, as_names(getattr(self, name)))


class Reduced(NamedTuple):
    model: ProjectionModel
    method: str
    wanted: Wanted
    spectrum: Vector
    total_variance: float
    diagnostics: Diagnostics
    notices: Sequence[str] = ()


def by_pca(numeric: NumericTable, options: Options) -> Reduced:
    wanted = options.components or _USUAL_SHARE
    request = Request(wanted, options.standardize, seed=options.seed)
    found, _ = fit_components(numeric.source, request, numeric.rows)
    model = PCAModel(numeric.design.table.schema, numeric.encoding, found)
    method = "Principal components"
    return Reduced(model, method, wanted, found.spectrum, found.total_variance, found.diagnostics)


def by_kernel(numeric: NumericTable, options: Options) -> Reduced:
    wanted, n_rows = options.components or _USUAL_KERNEL_COMPONENTS, numeric.design.n_rows
    if isinstance(wanted, str) and wanted != "elbow":
        raise InputError(f"--components {wanted} has no meaning for a kernel. Give a count.")
    if isinstance(wanted, int) and wanted > n_rows:
        raise InputError(f"cannot keep {wanted:,} components of {n_rows:,} rows.")
    d, moments = len(numeric.encoding.centre), numeric.moments()
    shift, scale = (
        (moments.mean, moments.scale()) if options.standardize else (np.zeros(d), np.ones(d))
    )
    given: dict[str, Any] = {key: getattr(options, key) for key in ("gamma", "degree", "coef0")}
    settings = {key: value for key, value in given.items() if value is not None}
    kernel = replace(Kernel(str(options.kernel), gamma=1 / d), **settings)
    computed = min(max(wanted, _SHOWN) if isinstance(wanted, int) else _CANDIDATES, n_rows)
    found = _kernel_components(numeric, options, kernel, computed, lambda X: (X - shift) / scale)
    k = _kernel_count(found, wanted)
    kept = replace(found, coefficients=found.coefficients[:, :k], eigenvalues=found.eigenvalues[:k])
    model = KernelModel(numeric.design.table.schema, numeric.encoding, shift, scale, kept)
    notices = [] if options.landmarks is None else [f"Approximate: {found.diagnostics.reason}."]
    method, total = f"Kernel principal components ({kernel.name})", found.trace / (n_rows - 1)
    return Reduced(model, method, wanted, found.variances, total, found.diagnostics, notices)


def _kernel_components(
    numeric: NumericTable,
    options: Options,
    kernel: Kernel,
    k: int,
    scaled: Callable[[Matrix], Matrix],
) -> KernelComponents:
    if options.landmarks is None:
        require_exact_fits(numeric.design.n_rows, k, "--landmarks 1000")
        X = np.concatenate([scaled(piece.X) for piece in numeric.rows])
        return fetch(
            exact_kernel_pca(sent_to(numeric.design.table.options.device, X), kernel, k)[0]
        )
    count = options.components if isinstance(options.components, int) else None
    require_few_landmarks(options.landmarks, count or _USUAL_KERNEL_COMPONENTS)
    landmarks = numeric.encoding.matrix(numeric.design.sampler.few(options.landmarks))
    return nystroem_kernel_pca(_Scaled(numeric.rows, scaled), scaled(landmarks), kernel, k)


def _kernel_count(found: KernelComponents, wanted: int | float | str) -> int:
    if isinstance(wanted, int):
        return wanted
    if isinstance(wanted, str):
        return dimension.elbow(found.eigenvalues)
    if (k := dimension.by_share(found.eigenvalues, found.trace, wanted)) > found.k:
        raise InputError(
            f"the first {found.k} kernel components explain only {found.ratios.sum():.1%} of the "
            "variance. Give --components a smaller share, or a count."
        )
    return k


@dataclass(frozen=True)
class _Scaled:
    rows: Rows
    scaled: Callable[[Matrix], Matrix]

    def reduce(
        self, work: Callable[[ArrayRows], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        scaled = self.scaled  # The work may be sent to other machines, and `rows` cannot be.
        return self.rows.reduce(lambda part: work(replace(part, X=scaled(part.X))), merge)
