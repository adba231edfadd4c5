"""`comoment pca`: a table in, a few scores for each row out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from comoment.archive import Location, replacing
from comoment.errors import InputError
from comoment.plan import Diagnostics
from comoment.selection import dimension
from comoment.selection.components import Wanted, checked_wanted
from comoment.shapes import Matrix, Vector
from comoment.solvers.kernel.functions import KERNELS
from comoment.sources import arguments
from comoment.sources.tables import Table
from comoment.workflow.account import Account
from comoment.workflow.columns import (
    Names,
    choose_features,
    find_columns,
    label_column,
    require_features,
)
from comoment.workflow.numeric import NumericTable
from comoment.workflow.opening import opened, sorted_keywords
from comoment.workflow.outputs import check_outputs, require_csv_name, write_csv
from comoment.workflow.projection import PCAModel, ProjectionModel
from comoment.workflow.reducers import Options, Reduced, by_kernel, by_pca
from comoment.workflow.reportable import Reportable
from comoment.workflow.sample import Sample


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Reportable):
    """`spectrum` has every variance computed, of which the first `model.k` are kept."""

    account: Account
    model: ProjectionModel
    method: str  # In words.
    wanted: Wanted  # The count, share or rule that chose how many to keep.
    standardized: bool
    spectrum: Vector
    total_variance: float
    diagnostics: Diagnostics
    sample: Sample
    sampled_rows: Matrix  # The sample's features, with gaps filled.
    _table: Table

    @property
    def explained_variance(self) -> Vector:
        return self.spectrum[: self.model.k]

    @property
    def explained_variance_ratio(self) -> Vector:
        return self.explained_variance / self.total_variance

    @property
    def loadings(self) -> Matrix | None:
        """A unit column per component and a row per feature. Only linear components have them."""
        return self.model.components.axes if isinstance(self.model, PCAModel) else None

    @property
    def elbow(self) -> int:
        return dimension.elbow(self.spectrum[: self.account.rows_used - 1])

    def transform(self, data: Any, **reading: Any) -> Matrix:
        return self.model.transform(data, **reading)

    def save(self, path: Location) -> None:
        check_outputs([path], self.account.paths)
        self.model.save(path)

    def score_frames(self, keep: Names = ()) -> Iterator[pl.DataFrame]:
        """Every row's scores, after its label, its categories and the columns in `keep`."""
        model, schema = self.model, self._table.schema
        fitted = replace(model, training=True) if isinstance(model, PCAModel) else model
        dropped = find_columns(schema, self.account.options["drop"], "--drop")
        label = label_column(schema)
        labels = [*([label] if label and label not in dropped else []), *self.sample.categories]
        return fitted.frames(self._table, [*labels, *find_columns(schema, keep, "--keep")])

    def write_scores(self, path: Location, keep: Names = ()) -> None:
        require_csv_name(path)
        check_outputs([path], self.account.paths)
        with replacing(path) as file:
            write_csv(self.score_frames(keep), file)

    def to_dict(self) -> dict[str, Any]:
        """What `comoment pca --json` prints."""
        axes, names = self.loadings, self.model.encoding.names
        return {
            "method": self.method,
            "standardized": self.standardized,
            "n_components": self.model.k,
            "chosen_by": self.wanted,
            "explained_variance": self.explained_variance.tolist(),
            "explained_variance_ratio": self.explained_variance_ratio.tolist(),
            "loadings": None if axes is None else dict(zip(names, axes.tolist(), strict=True)),
            "spectrum": self.spectrum.tolist(),
            "total_variance": self.total_variance,
            "diagnostics": asdict(self.diagnostics),
            **self.account.to_dict(),
        }

    def __repr__(self) -> str:
        share = self.explained_variance_ratio.sum()
        return f"<{self.method}: {self.model.k} of them hold {share:.1%} of the variance>"


def reduce(data: Any, **options: Any) -> Reduction:
    """Reduce a path, a data frame or "example:NAME". The keywords are `comoment pca`'s options."""
    own, reading = sorted_keywords(Options, options)
    return reduce_table(data, Options(**own), reading)


def reduce_table(data: Any, options: Options, reading: Mapping[str, Any]) -> Reduction:
    _check(options)
    method = _method(options)
    table = opened(data, reading)
    features = choose_features(table.schema, options.features, options.drop, categories=False)
    require_features(features, table.label)
    numeric = NumericTable.read(table, features, options.seed)
    found = method(numeric, options)
    notices = [*_about_columns(numeric, options), *found.notices]
    return Reduction(
        Account.of(numeric.design, {**asdict(options), **reading}, notices),
        found.model,
        found.method,
        found.wanted,
        options.standardize,
        found.spectrum,
        found.total_variance,
        found.diagnostics,
        numeric.sample,
        numeric.sampled_rows,
        table,
    )


def _method(options: Options) -> Callable[[NumericTable, Options], Reduced]:
    arguments.choice("--method", options.method, ("pca", "autoencoder"))
    if options.method == "autoencoder":
        from comoment.workflow.autoencoder import by_autoencoder, recipe_of

        recipe_of(options)  # A bad option is refused before the table is read.
        return by_autoencoder
    for name in ("layers", "activation", "epochs"):
        if getattr(options, name) is not None:
            raise InputError(f"--{name} needs --method autoencoder.")
    return by_pca if options.kernel is None else by_kernel


def _check(options: Options) -> None:
    if checked_wanted("--components", options.components) == 0:
        raise InputError("--components must be at least 1.")
    arguments.count("--seed", options.seed, 0)
    if options.kernel is not None:
        arguments.choice("--kernel", options.kernel, KERNELS)
    kernels_with = {
        "gamma": ("rbf", "poly", "sigmoid"),
        "degree": ("poly",),
        "coef0": ("poly", "sigmoid"),
        "landmarks": KERNELS,
    }
    for name, kernels in kernels_with.items():
        if (value := getattr(options, name)) is not None:
            arguments.number(f"--{name}", value, -np.inf if name == "coef0" else 0.0)
            if options.kernel not in kernels:
                raise InputError(f"--{name} needs --kernel {' or '.join(kernels)}.")


def _about_columns(numeric: NumericTable, options: Options) -> Iterator[str]:
    names, design = numeric.encoding.names, numeric.design
    gappiest, n_gaps = max(design.gaps.items(), key=lambda item: item[1])
    if n_gaps > design.n_rows / 5:
        yield (
            f"{gappiest!r} is {n_gaps / design.n_rows:.0%} gaps. Filling them with its mean "
            "weakens its correlations, so consider leaving it out with --drop."
        )
    if not options.standardize and len(names) > 2:
        squares = numeric.moments().squares
        if (share := squares.max() / squares.sum()) > 0.9:
            yield (
                f"{names[squares.argmax()]!r} alone has {share:.1%} of the variance. If the "
                "columns have different units, leave out --no-standardize."
            )
