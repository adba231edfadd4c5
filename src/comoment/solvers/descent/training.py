"""Mini-batch training of an auto-encoder, in float32: the batches' noise dwarfs its rounding."""

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from comoment.errors import InputError
from comoment.runtime.devices import DENSE, allocate, beside, fetch, piece_factor, sent_to
from comoment.runtime.progress import advance
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.descent.codec import Codec
from comoment.solvers.descent.optimizers import Adam, State, as_optimizer
from comoment.solvers.descent.recipe import Recipe
from comoment.solvers.descent.schedules import InverseTime, Schedule, as_schedule
from comoment.solvers.descent.stopping import DivergenceError, EarlyStopping, hold_out
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.moments import Moments

# Left to choose, training takes about this many steps, within these numbers of epochs.
_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 6000, 3, 2000
# A short memory lets the steps grow again once the large directions have been learned.
_ADAM = Adam(beta2=0.99, epsilon=1e-12)
_OPEN_ENDED = InverseTime(0.001, 0.5)
# A network with fewer parameters gains nothing from a compiled update or from a second core.
_LARGE = 1 << 16
# Multiples of the error of rebuilding every row as the mean: in any epoch, and in the last.
_BLOWN_UP, _USELESS = 1e6, 10


@dataclass(frozen=True, eq=False)
class Trained:
    """`losses` holds each epoch's mean squared error per cell, as its batches met it."""

    codec: Codec
    moments: Moments
    state: State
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
    first, stopping = sent_to(device, piles[0].X), None
    trainer = _Trainer(recipe, moments, rng, None, first)
    if recipe.early_stopping:
        held = hold_out(first.shape[0], recipe.validation_fraction, rng)
        held_out, first = first[held], first[~held]
        stopping = EarlyStopping(lambda _: trainer.loss(held_out), recipe.n_iter_no_change)
    first = trainer.prepared(first)
    n_steps = math.ceil(first.shape[0] / recipe.batch_size) * len(piles)
    chosen = min(max(math.ceil(_STEPS / n_steps), _FEWEST_EPOCHS), _MOST_EPOCHS)
    n_epochs = chosen if recipe.max_iter == "auto" else recipe.max_iter
    schedule = as_schedule("cosine" if recipe.schedule == "auto" else recipe.schedule, n_epochs)
    losses: list[float] = []
    while len(losses) < n_epochs:
        dealt = (
            trainer.prepared(sent_to(device, piles[k].X)) if k else first
            for k in rng.permutation(len(piles))
        )
        losses.append(trainer.epoch(dealt, lambda steps: schedule(steps / n_steps)))
        advance("Training", len(losses) / n_epochs)
        if stopping is not None and stopping.exhausted(trainer.codec.parameters):
            break
    trainer.require_below(losses[-1], _USELESS)
    if stopping is None or stopping.best is None:
        return fetch(Trained(trainer.codec, moments, trainer.state, losses))
    codec = replace(trainer.codec, parameters=stopping.best)
    return fetch(Trained(codec, moments, trainer.state, losses, stopping.losses))


def train_further(
    past: Trained | None, X: Matrix, moments: Moments, recipe: Recipe, rng: np.random.Generator
) -> Trained:
    """One more epoch, on rows that may be new. The scaling follows all the rows so far."""
    recipe.require_no_early_stopping()
    moments, losses = (moments, []) if past is None else (past.moments + moments, past.losses)
    trainer, length = _Trainer(recipe, moments, rng, past, X), recipe.max_iter
    if recipe.schedule == "auto":
        loss = trainer.epoch([trainer.prepared(X)], _OPEN_ENDED)
    else:
        schedule = as_schedule(recipe.schedule, _MOST_EPOCHS if length == "auto" else length)
        loss = trainer.epoch([trainer.prepared(X)], lambda _: schedule(len(losses)))
    return fetch(Trained(trainer.codec, moments, trainer.state, [*losses, loss]))


class _Trainer:
    def __init__(
        self,
        recipe: Recipe,
        moments: Moments,
        rng: np.random.Generator,
        past: Trained | None,
        near: Matrix,
    ) -> None:
        """If the rows `near` are on a device, the weights are trained there."""
        shape = recipe.architecture(len(moments.mean))
        if past is not None and past.codec.architecture != shape:
            raise InputError("the layers have changed since the last call: use fit to start anew.")
        method = _ADAM if recipe.optimizer == "auto" else as_optimizer(recipe.optimizer)
        theta = shape.initial(rng) if past is None else past.codec.parameters.copy()
        first, second, steps = method.init(theta) if past is None else past.state
        scale = moments.scale() if recipe.standardize else _input_scale(moments)
        self.codec = Codec(shape, beside(theta, near), moments.mean, scale)
        self.state = State(beside(first.copy(), near), beside(second.copy(), near), steps)
        self._method, self._rng, self._batch_size = method, rng, recipe.batch_size
        self._gradient = np.empty_like(self.codec.parameters)
        # The loss counts each column in these units, and is near `_variance` before any training.
        self._units = scale if recipe.standardize else np.ones_like(scale)
        self._variance = float(np.mean(moments.squares / moments.weight / self._units**2)) or 1.0
        distance = min(0.01, 0.05 / max(shape.widths) ** 0.5)
        self._safe_rate = distance if method.adaptive else 0.2 / method.gain**0.5
        self._rate = self._safe_rate if recipe.learning_rate == "auto" else recipe.learning_rate

    def prepared(self, X: Matrix | Sparse) -> Matrix | Sparse:
        """Dense rows are scaled once. Sparse ones are filled in a batch at a time."""
        if not isinstance(X, DENSE):
            return X
        scaled, step = (
            allocate(X.shape, X, np.float32),
            max(1, PIECE_CELLS // X.shape[1]) * piece_factor(X),
        )
        for start in range(0, len(X), step):
            scaled[start : start + step] = self.codec.scaled(X[start : start + step])
        return scaled

    def loss(self, X: Matrix | Sparse) -> float:
        return float(np.mean(self.codec.errors(X) / self._units**2))

    @np.errstate(all="ignore")
    def epoch(self, piles: Iterable[Matrix | Sparse], share: Schedule) -> float:
        """One step for each batch of each prepared pile. `share` takes the number of steps made."""
        theta = self.codec.parameters
        with nullcontext() if len(theta) > _LARGE else one_blas_thread():
            squares, n_rows = np.sum([(self._pass(X, share), X.shape[0]) for X in piles], axis=0)
        for moment in self.state[:2]:
            moment *= np.abs(moment) > 1e-30  # An idle unit's would decay into slow subnormals.
        loss = float(squares / n_rows * self._variance) if np.abs(theta).max() < 1e6 else math.inf
        self.require_below(loss, _BLOWN_UP)
        return loss

    def require_below(self, loss: float, multiple: float) -> None:
        if not loss <= multiple * self._variance:
            raise DivergenceError(
                f"training diverged at learning_rate={self._rate:g}. Choose a rate below "
                f"{min(self._safe_rate, self._rate / 3):.2g}, or leave it on 'auto'."
            )

    def _pass(self, X: Matrix | Sparse, share: Schedule) -> float:
        codec, shape = self.codec, self.codec.architecture
        layers, slopes = shape.layers(codec.parameters), shape.layers(self._gradient)
        order, squares = self._rng.permutation(X.shape[0]), 0.0
        size = min(self._batch_size, len(order))
        weights = (codec.scale / self._units) ** 2 / (self._variance * size * X.shape[1])
        weights = beside(weights.astype(np.float32), X)
        for start in range(0, len(order), size):
            batch = X[order[start : start + size]]
            if not isinstance(batch, DENSE):
                batch = codec.scaled(batch).astype(np.float32)
            squares += size * shape.backpropagate(layers, batch, slopes, weights)
            self._step(self._rate * share(self.state.steps))
        return squares

    def _step(self, rate: float) -> None:
        theta, method = self.codec.parameters, self._method
        if len(theta) > _LARGE and isinstance(theta, np.ndarray):
            from comoment.kernels.descent import update_in_place

            self.state = self.state._replace(steps=self.state.steps + 1)
            update = update_in_place(type(method).rule)
            update(theta, self._gradient, tuple(self.state), rate, method.constants)
        else:
            direction, self.state = method.update(self._gradient, self.state)
            theta -= rate * direction


def _input_scale(moments: Moments) -> Vector:
    """Columns in other units are evened out by range, which leaves a seldom-lit pixel small."""
    spread, span = np.sqrt(moments.squares / moments.weight), moments.maximum - moments.minimum
    if not (varies := spread > 0).any():
        return np.ones(len(spread))
    typical = np.sqrt(np.mean((spread[varies] / span[varies]) ** 2))
    return np.where(varies, np.minimum(span * typical, spread.max()), spread.max())
