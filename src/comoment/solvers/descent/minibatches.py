"""Mini-batch training of an auto-encoder, in float32: the batches' noise dwarfs its rounding."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from comoment.kernels import network as kernel
from comoment.kernels.worth import worth_compiling
from comoment.runtime.devices import DENSE, allocate, beside, piece_cells, sent_to
from comoment.runtime.progress import advance
from comoment.runtime.threads import one_blas_thread
from comoment.shapes import Indices, Matrix, Sparse, Vector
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
# A network with fewer parameters gains nothing from a second core.
_LARGE = 1 << 16
_THREADED_PRODUCT = 1 << 18
# Short epochs share one call of the compiled loop, up to this many steps.
_STEPS_AT_ONCE = 128
# What compiling spares a step of the smallest network, in the units of `worth_compiling`.
_CALLS_AS_CELLS = 256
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
        n_steps = math.ceil(first.shape[0] / recipe.batch_size) * len(piles)
        chosen = min(max(math.ceil(_STEPS / n_steps), _FEWEST_EPOCHS), _MOST_EPOCHS)
        n_epochs = chosen if recipe.max_iter == "auto" else recipe.max_iter
        schedule = as_schedule("cosine" if recipe.schedule == "auto" else recipe.schedule, n_epochs)
        self._start(first, n_epochs * n_steps)
        singly = recipe.early_stopping or len(piles) > 1 or piles[0].sparse
        at_once = 1 if singly else max(1, _STEPS_AT_ONCE // n_steps)
        for done in range(0, n_epochs, at_once):
            dealt = (
                self._prepared(sent_to(device, piles[k].X)) if k else first
                for k in self._rng.permutation(len(piles))
            )
            count = min(at_once, n_epochs - done)
            losses = self._epochs(dealt, count, lambda steps: schedule(steps / n_steps))
            if done + count == n_epochs:
                self._require_below(losses[-1], _USELESS)
            advance("Training", (done + count) / n_epochs)
            yield from losses

    def resume(self, codec: Codec, memory: Any) -> None:
        self.codec, self.memory = replace(self.codec, parameters=codec.parameters), memory

    def extend(self, rows: ArrayRows, added: Moments, epoch: int) -> float:
        """One more epoch, on these rows."""
        recipe, X = self._recipe, self._prepared(rows.X)
        self._start(X, math.ceil(X.shape[0] / recipe.batch_size))
        if recipe.schedule == "auto":
            return self._epochs([X], 1, _OPEN_ENDED)[0]
        length = _MOST_EPOCHS if recipe.max_iter == "auto" else recipe.max_iter
        share = as_schedule(recipe.schedule, length)(epoch)
        return self._epochs([X], 1, lambda _: share)[0]

    def _start(self, near: Matrix | Sparse, n_steps: int) -> None:
        """Work on copies, so that a run that fails leaves the last model as it was."""
        if not len(theta := self.codec.parameters):
            theta = self.codec.architecture.initial(self._rng)
            self.memory = self._method.init(theta)
        first, second, steps = self.memory
        self.codec = replace(self.codec, parameters=beside(theta.copy(), near))
        self.memory = State(beside(first.copy(), near), beside(second.copy(), near), steps)
        self._gradient = np.empty_like(self.codec.parameters)
        shape, size = self.codec.architecture, min(self._recipe.batch_size, near.shape[0])
        weights = (self.codec.scale / self._units) ** 2 / (self._variance * size * near.shape[1])
        self._size, self._weights = size, beside(weights.astype(np.float32), near)
        self._compiled = None
        on_host = isinstance(self._gradient, np.ndarray)
        if on_host and worth_compiling((steps + n_steps) * (_CALLS_AS_CELLS + len(theta) / 16)):
            self._compiled = kernel.Network.of(shape.widths, shape.activations, self._weights, size)
        # BLAS keeps the smallest products on one thread unasked, and asking takes a step's time.
        self._one_thread = len(theta) <= _LARGE and size * len(theta) > _THREADED_PRODUCT

    def _prepared(self, X: Matrix | Sparse) -> Matrix | Sparse:
        """Dense rows, scaled. Sparse ones are left as they are."""
        if not isinstance(X, DENSE):
            return X
        scaled = allocate(X.shape, X, np.float32)
        step = max(1, piece_cells(X, PIECE_CELLS) // X.shape[1])
        for start in range(0, len(X), step):
            scaled[start : start + step] = self.codec.scaled(X[start : start + step])
        return scaled

    @np.errstate(all="ignore")
    def _epochs(self, piles: Iterable[Matrix | Sparse], count: int, share: Schedule) -> list[float]:
        """The loss in each of so many epochs. `share` takes the number of steps made."""
        squares, n_rows = np.zeros(count), 0
        with one_blas_thread() if self._one_thread else nullcontext():
            for X in piles:
                n_rows += X.shape[0]
                self._deal(X, share, squares)
        for moment in self.memory[:2]:
            moment *= np.abs(moment) > 1e-30  # An idle unit's would decay into slow subnormals.
        losses = squares * (self._size / n_rows * self._variance)
        bounded = np.abs(self.codec.parameters).max() < 1e6
        self._require_below(losses.max() if bounded else math.inf, _BLOWN_UP)
        return losses.tolist()

    def _require_below(self, loss: float, multiple: float) -> None:
        if not loss <= multiple * self._variance:
            raise DivergenceError(
                f"training diverged at learning_rate={self._rate:g}. Choose a rate below "
                f"{min(self._safe_rate, self._rate / 3):.2g}, or leave it on 'auto'."
            )

    def _deal(self, X: Matrix | Sparse, share: Schedule, squares: Vector) -> None:
        """Step through the shuffled rows once for each of `squares`, and add the losses to it."""
        n_rows, size, done = X.shape[0], self._size, self.memory.steps
        orders = np.array([self._rng.permutation(n_rows) for _ in squares])
        shares = [share(done + step) for step in range(len(squares) * math.ceil(n_rows / size))]
        rates = self._rate * np.reshape(shares, (len(squares), -1)).astype(np.float64)
        # Sparse rows are filled in a batch at a time. A long call would not heed Ctrl-C.
        span = _STEPS_AT_ONCE if isinstance(X, DENSE) else 1
        for start in range(0, rates.shape[1], span):
            rows, chosen = X, orders[:, start * size : (start + span) * size]
            if not isinstance(rows, DENSE):
                rows, chosen = self._prepared(X[chosen[0]].toarray()), np.arange(chosen.size)[None]
            self._step(rows, chosen, rates[:, start : start + span], squares)

    def _step(self, X: Matrix, orders: Indices, rates: Matrix, losses: Vector) -> None:
        """Once for each rate, on the next batch from that row of `orders`."""
        theta, shape, size = self.codec.parameters, self.codec.architecture, self._size
        method, (first, second, done) = self._method, self.memory
        if self._compiled:
            vectors, loop = (theta, self._gradient, first, second), kernel.steps(type(method).rule)
            loop(X, orders, size, rates, done, vectors, method.constants, self._compiled, losses)
            self.memory = State(first, second, done + rates.size)
            return
        layers, slopes = shape.layers(theta), shape.layers(self._gradient)
        for (epoch, place), rate in np.ndenumerate(rates):
            batch = X[orders[epoch, place * size : (place + 1) * size]]
            losses[epoch] += shape.backpropagate(layers, batch, slopes, self._weights)
            direction, self.memory = method.update(self._gradient, self.memory)
            theta -= float(rate) * direction


def _input_scale(moments: Moments) -> Vector:
    """Columns in other units are evened out by range, which leaves a seldom-lit pixel small."""
    spread, span = np.sqrt(moments.squares / moments.weight), moments.maximum - moments.minimum
    if not (varies := spread > 0).any():
        return np.ones(len(spread))
    typical = np.sqrt(np.mean((spread[varies] / span[varies]) ** 2))
    return np.where(varies, np.minimum(span * typical, spread.max()), spread.max())
