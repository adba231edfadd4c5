"""The auto-encoder as a method of `comoment pca`, and its two kinds of model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from comoment.archive import Archive
from comoment.errors import InputError
from comoment.plan import Diagnostics
from comoment.shapes import Matrix, Vector
from comoment.solvers.descent.codec import Codec
from comoment.solvers.descent.network import ACTIVATIONS
from comoment.solvers.descent.recipe import Recipe
from comoment.solvers.descent.training import train
from comoment.sources import arguments
from comoment.sources.arrays import as_matrix
from comoment.sources.spool import spooled
from comoment.sources.tables import Schema
from comoment.summary.comoments import safe_scale
from comoment.workflow.encoding import Encoding
from comoment.workflow.numeric import NumericTable
from comoment.workflow.projection import ProjectionModel
from comoment.workflow.reducers import Options, Reduced, by_pca


@dataclass(frozen=True, eq=False, repr=False)
class AutoEncoderModel(ProjectionModel):
    kind: ClassVar[str] = "autoencoder"
    prefix: ClassVar[str] = "code"

    codec: Codec

    @property
    def k(self) -> int:
        return self.codec.n_components

    def scores(self, X: Matrix) -> Matrix:
        return self.codec.transform(X)

    def inverse_transform(self, codes: Any) -> Matrix:
        return self.codec.restore(as_matrix(codes)[0])

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.codec.saved()

    @classmethod
    def _restored(cls, schema: Schema, encoding: Encoding, archive: Archive) -> Self:
        return cls(schema, encoding, Codec.from_saved(archive, len(encoding.centre)))


@dataclass(frozen=True, eq=False)
class SavedAutoEncoder:
    """What `AutoEncoder.save` wrote. A frame's columns are matched by name."""

    codec: Codec
    names: Sequence[str] | None

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        names = archive.metadata["names"]
        return cls(Codec.from_saved(archive, None if names is None else len(names)), names)

    def transform(self, X: Any) -> Matrix:
        return self.codec.transform(as_matrix(X, self.names)[0])

    def inverse_transform(self, codes: Any) -> Matrix:
        return self.codec.restore(as_matrix(codes)[0])


def recipe_of(options: Options) -> Recipe:
    if options.kernel is not None:
        raise InputError("--kernel and --method autoencoder are two methods. Pass one.")
    k = 2 if options.components is None else options.components
    recipe = Recipe(n_components=arguments.count("an auto-encoder's --components", k))
    if options.layers is not None:
        sizes = [arguments.count("each of --layers", size) for size in options.layers]
        recipe = replace(recipe, hidden_layer_sizes=sizes)
    if options.activation is not None:
        arguments.choice("--activation", options.activation, ACTIVATIONS)
        recipe = replace(recipe, activation=options.activation)
    if options.epochs is not None:
        recipe = replace(recipe, max_iter=arguments.count("--epochs", options.epochs))
    return replace(recipe, standardize=options.standardize)


def by_autoencoder(numeric: NumericTable, options: Options) -> Reduced:
    recipe, moments = recipe_of(options), numeric.moments()
    k, n_rows = recipe.n_components, numeric.design.n_rows
    linear = by_pca(numeric, replace(options, components=k))
    rng = np.random.default_rng(options.seed)
    with spooled(numeric.rows, rng) as piles:
        trained = train(piles, moments, recipe, rng, numeric.design.table.options.device)
        squares = sum(trained.codec.errors(pile.X) * len(pile) for pile in piles)
    units, total = recipe.units(moments) ** 2, linear.total_variance
    held = max(total - float(np.sum(squares / units)) / (n_rows - 1), 0.0)
    codec, variances = _like_components(trained.codec, numeric.sampled_rows, units, held)
    model = AutoEncoderModel(linear.model.schema, numeric.encoding, codec)
    diagnostics = Diagnostics("operator", f"{len(trained.losses):,} epochs", "auto-encoder")
    notice = (
        f"On the rows that trained it, the code holds {held / total:.1%} of the variance, and as "
        f"many principal components hold {linear.spectrum[:k].sum() / total:.1%}. The units work "
        "together: the total is shared among them by how much of a row each one changes."
    )
    return Reduced(model, "Auto-encoder", k, variances, total, diagnostics, [notice])


def _like_components(codec: Codec, X: Matrix, units: Vector, held: float) -> tuple[Codec, Vector]:
    """Share `held` among the units, then centre, scale and sort them to match, as PCA's scores are.

    A share is how far rows move when the unit is held at its mean. For PCA, that is its variance.
    """
    codes = codec.transform(X)
    rebuilt, centre, moved = codec.restore(codes), codes.mean(axis=0), []
    for still in np.eye(codec.n_components, dtype=bool):
        without = codec.restore(np.where(still, centre, codes))
        moved.append(np.sum((without - rebuilt) ** 2 / units) + np.finfo(float).tiny)
    variances = held * np.array(moved) / sum(moved)
    order = np.argsort(-variances, kind="stable")
    # The weights are float32, which columns in extreme units must not overflow.
    stretch = np.clip(safe_scale(variances) / safe_scale(codes.var(axis=0, ddof=1)), 1e-20, 1e20)
    return codec.recoded(centre, stretch, order), variances[order]
