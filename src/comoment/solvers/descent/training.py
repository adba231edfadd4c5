"""Training an auto-encoder: choose the trainer, hold rows out, and keep the best weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from comoment.errors import InputError
from comoment.runtime.devices import fetch
from comoment.shapes import Matrix
from comoment.solvers.descent.codec import Codec
from comoment.solvers.descent.linear_network import LinearTrainer
from comoment.solvers.descent.minibatches import BatchTrainer
from comoment.solvers.descent.optimizers import State
from comoment.solvers.descent.recipe import Recipe
from comoment.solvers.descent.stopping import EarlyStopping, hold_out
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import Moments, column_moments


@dataclass(frozen=True, eq=False)
class Trained:
    """`losses` holds each epoch's mean squared error per cell. `memory` lets training go on."""

    codec: Codec
    moments: Moments
    memory: State | Matrix
    losses: list[float]
    held_out_losses: list[float] | None = None


def train(
    piles: Sequence[ArrayRows],
    moments: Moments,
    recipe: Recipe,
    rng: np.random.Generator,
    device: str | None = None,
) -> Trained:
    """Train from random weights on rows that come as one pile, or as several random shares."""
    if recipe.early_stopping:
        (rows,) = piles
        return _train_until_worse(rows, recipe, rng)
    trainer = _trainer(recipe, moments, rng)
    losses = list(trainer.run(piles, device))
    return fetch(Trained(trainer.codec, moments, trainer.memory, losses))


def train_further(
    past: Trained | None, rows: ArrayRows, recipe: Recipe, rng: np.random.Generator
) -> Trained:
    """Take in rows that may be new. The scaling follows all the rows so far."""
    recipe.require_no_early_stopping()
    added = column_moments(rows)
    moments, losses = (added, []) if past is None else (past.moments + added, past.losses)
    trainer = _trainer(recipe, moments, rng)
    if past is not None:
        same_steps = isinstance(past.memory, State) != recipe.steps_naturally
        if not same_steps or past.codec.architecture != recipe.architecture(rows.n_features):
            raise InputError(
                "the layers or the kind of step have changed since the last call: use fit to "
                "start anew."
            )
        trainer.resume(past.codec, past.memory)
    loss = trainer.extend(rows, added, len(losses))
    return fetch(Trained(trainer.codec, moments, trainer.memory, [*losses, loss]))


def _train_until_worse(rows: ArrayRows, recipe: Recipe, rng: np.random.Generator) -> Trained:
    held = hold_out(len(rows), recipe.validation_fraction, rng)
    held_out, kept = rows.X[held], ArrayRows.of(rows.X[~held])
    moments = column_moments(kept)
    trainer, units, losses = _trainer(recipe, moments, rng), recipe.units(moments), []
    stopping = EarlyStopping(
        lambda _: float(np.mean(trainer.codec.errors(held_out) / units**2)), recipe.n_iter_no_change
    )
    for loss in trainer.run([kept], None):
        losses.append(loss)
        if stopping.exhausted(trainer.codec.parameters):
            break
    best = trainer.codec.parameters if stopping.best is None else stopping.best
    codec = replace(trainer.codec, parameters=best)
    return fetch(Trained(codec, moments, trainer.memory, losses, stopping.losses))


def _trainer(
    recipe: Recipe, moments: Moments, rng: np.random.Generator
) -> LinearTrainer | BatchTrainer:
    return (LinearTrainer if recipe.steps_naturally else BatchTrainer)(recipe, moments, rng)
