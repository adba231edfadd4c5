"""Mini-batch training of an auto-encoder, in float32: the batches' noise dwarfs its rounding."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from comoment.kernels.descent import update_in_place
from comoment.runtime.devices import DENSE, allocate, beside, piece_factor, sent_to
from comoment.runtime.progress import advance
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import Matrix, Sparse, Vector
from comoment.solvers.descent.codec import Codec
from comoment.solvers.descent.optimizers import Adam, State, as_optimizer
from comoment.solvers.descent.recipe import Recipe
from comoment.solvers.descent.schedules import InverseTime, Schedule, as_schedule
from comoment.solvers.descent.stopping import DivergenceError
from comoment.sources.rows import PIECE_CELLS, ArrayRows
from comoment.summary.moments import Moments

# Left to choose, training takes about this many steps, within these numbers of epochs.
_STEPS, _FEWEST_EPOCHS, _MOST_EPOCHS = 6000, 3, 2000
# A short memory lets the steps grow again once the large directions have been learned.
_ADAM = Adam(beta2=0.99, epsilon=1e-12)
_OPEN_ENDED = InverseTime(0.001, 0.5)
# A network with fewer parameters gains nothing from a compiled update or from a second core.
_LARGE = 1 << 16
_THREADED_PRODUCT = 1 << 18
# Multiples of the error of rebuilding every row as the mean: in any epoch, and in the last.
_BLOWN_UP, _USELESS = 1e6, 10


class BatchTrainer:
    """`memory` is the optimiser's state. The weights are trained wherever the rows are."""

    def __init__(self, recipe: Recipe, moments: Moments, rng: np.random.Generator) -> None:
        shape, self._units = recipe.architecture(len(moments.mean)), recipe.units(moments)
        method = _ADAM if recipe.optimizer == "auto" else as_optimizer(recipe.optimizer)
        scale = self._units if recipe.standardize else _input_scale(moments)
        self.codec = Codec(shape, np.empty(0), moments.mean, scale)
        self._recipe, self._method, self._rng = recipe, method, rng
        # The loss is near this before any training.
        self._variance = float(np.mean(moments.squares / moments.weight / self._units**2)) or 1.0
        distance = min(0.01, 0.05 / max(shape.widths) ** 0.5)
        self._safe_rate = distance if method.adaptive else 0.2 / method.gain**0.5
        self._rate = self._safe_rate if recipe.learning_rate == "auto" else recipe.learning_rate

    def run(self, piles: Sequence[ArrayRows], device: str | None) -> Iterator[float]:
        """Train from random weights, and give each epoch's loss as its batches met it."""
        recipe, first = self._recipe, self._prepared(sent_to(device, piles[0].X))
        self._start(first)
        n_steps = math.ceil(first.shape[0] / recipe.batch_size) * len(piles)
        chosen = min(max(math.ceil(_STEPS / n_steps), _FEWEST_EPOCHS), _MOST_EPOCHS)
        n_epochs = chosen if recipe.max_iter == "auto" else recipe.max_iter
        schedule = as_schedule("cosine" if recipe.schedule == "auto" else recipe.schedule, n_epochs)
        for epoch in range(1, n_epochs + 1):
            dealt = (
                self._prepared(sent_to(device, piles[k].X)) if k else first
                for k in self._rng.permutation(len(piles))
            )
            loss = self._epoch(dealt, lambda steps: schedule(steps / n_steps))
            self._require_below(loss, _USELESS if epoch == n_epochs else _BLOWN_UP)
            advance("Training", epoch / n_epochs)
            yield loss

    def resume(self, codec: Codec, memory: Any) -> None:
        self.codec, self.memory = replace(self.codec, parameters=codec.parameters), memory

    def extend(self, rows: ArrayRows, added: Moments, epoch: int) -> float:
        """One more epoch, on these rows."""
        recipe, X = self._recipe, self._prepared(rows.X)
        self._start(X)
        if recipe.schedule == "auto":
            loss = self._epoch([X], _OPEN_ENDED)
        else:
            length = _MOST_EPOCHS if recipe.max_iter == "auto" else recipe.max_iter
            share = as_schedule(recipe.schedule, length)(epoch)
            loss = self._epoch([X], lambda _: share)
        self._require_below(loss, _BLOWN_UP)
        return loss

    def _start(self, near: Matrix | Sparse) -> None:
        """Work on copies, so that a run that fails leaves the last model as it was."""
        if not len(theta := self.codec.parameters):
            theta = self.codec.architecture.initial(self._rng)
            self.memory = self._method.init(theta)
        first, second, steps = self.memory
        self.codec = replace(self.codec, parameters=beside(theta.copy(), near))
        self.memory = State(beside(first.copy(), near), beside(second.copy(), near), steps)
        self._gradient = np.empty_like(self.codec.parameters)
        shape, size = self.codec.architecture, min(self._recipe.batch_size, near.shape[0])
        self._layers, self._slopes = map(shape.layers, (self.codec.parameters, self._gradient))
        weights = (self.codec.scale / self._units) ** 2 / (self._variance * size * near.shape[1])
        self._size, self._weights = size, beside(weights.astype(np.float32), near)
        # BLAS keeps the smallest products on one thread unasked, and asking takes a step's time.
        self._one_thread = len(theta) <= _LARGE and size * len(theta) > _THREADED_PRODUCT

    def _prepared(self, X: Matrix | Sparse) -> Matrix | Sparse:
        """Dense rows are scaled once. Sparse ones are filled in a batch at a time."""
        if not isinstance(X, DENSE):
            return X
        scaled = allocate(X.shape, X, np.float32)
        step = max(1, PIECE_CELLS // X.shape[1]) * piece_factor(X)
        for start in range(0, len(X), step):
            scaled[start : start + step] = self.codec.scaled(X[start : start + step])
        return scaled

    @np.errstate(all="ignore")
    def _epoch(self, piles: Iterable[Matrix | Sparse], share: Schedule) -> float:
        """One step for each batch of each prepared pile. `share` takes the number of steps made."""
        theta, squares, n_rows = self.codec.parameters, 0.0, 0
        with one_blas_thread() if self._one_thread else nullcontext():
            for X in piles:
                squares, n_rows = squares + self._pass(X, share), n_rows + X.shape[0]
        for moment in self.memory[:2]:
            moment *= np.abs(moment) > 1e-30  # An idle unit's would decay into slow subnormals.
        return float(squares / n_rows * self._variance) if np.abs(theta).max() < 1e6 else math.inf

    def _require_below(self, loss: float, multiple: float) -> None:
        if not loss <= multiple * self._variance:
            raise DivergenceError(
                f"training diverged at learning_rate={self._rate:g}. Choose a rate below "
                f"{min(self._safe_rate, self._rate / 3):.2g}, or leave it on 'auto'."
            )

    def _pass(self, X: Matrix | Sparse, share: Schedule) -> float:
        codec, shape, size = self.codec, self.codec.architecture, self._size
        order, squares = self._rng.permutation(X.shape[0]), 0.0
        for start in range(0, len(order), size):
            batch = X[order[start : start + size]]
            if not isinstance(batch, DENSE):
                batch = codec.scaled(batch).astype(np.float32)
            squares += size * shape.backpropagate(self._layers, batch, self._slopes, self._weights)
            self._step(self._rate * share(self.memory.steps))
        return squares

    def _step(self, rate: float) -> None:
        theta, method = self.codec.parameters, self._method
        if len(theta) > _LARGE and isinstance(theta, np.ndarray):
            self.memory = self.memory._replace(steps=self.memory.steps + 1)
            update = update_in_place(type(method).rule)
            update(theta, self._gradient, tuple(self.memory), rate, method.constants)
        else:
            direction, self.memory = method.update(self._gradient, self.memory)
            theta -= rate * direction


def _input_scale(moments: Moments) -> Vector:
    """Columns in other units are evened out by range, which leaves a seldom-lit pixel small."""
    spread, span = np.sqrt(moments.squares / moments.weight), moments.maximum - moments.minimum
    if not (varies := spread > 0).any():
        return np.ones(len(spread))
    typical = np.sqrt(np.mean((spread[varies] / span[varies]) ** 2))
    return np.where(varies, np.minimum(span * typical, spread.max()), spread.max())
