"""Training a network with no bends, X ≈ X E D, by natural gradient steps on all its rows.

The loss curves along a direction in proportion to its variance, so at any one rate a small
direction is never learned. Dividing each layer's gradient by its own curvature evens them out:
with Z = XE, the decoder steps by (ZᵀZ)⁻¹Zᵀ(X − ZD), and then the encoder by D⁺ − E.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from comoment.linalg.bases import leading_signs
from comoment.linalg.operators import Standardized
from comoment.runtime.devices import sent_to
from comoment.runtime.progress import advance
from comoment.shapes import EPSILON, Matrix
from comoment.solvers.descent.codec import Codec
from comoment.solvers.descent.recipe import Recipe
from comoment.sources.rows import ArrayRows
from comoment.summary.moments import Moments
from comoment.summary.operators import standardized
from comoment.summary.triangle import stack_triangles, triangular_factor

_MOST_EPOCHS = 1000
# Up to this width, one QR costs less than the epochs that it spares from reading the rows.
_CONDENSED_COLUMNS = 256
# A run that passes near a saddle gains little for a while, so only so small a gain ends it.
_LEAST_GAIN = 1e-8
# A loss found by subtraction from the total has lost the digits by which it is smaller.
_TRUSTED_SHARE = 1e-6


class LinearTrainer:
    """`memory` is a few centred rows that stand for all those seen.

    They are the rows' triangular factor, which gives any weights the same loss as the rows do.
    For a table too wide for that, they span the code alone.
    """

    def __init__(self, recipe: Recipe, moments: Moments, rng: np.random.Generator) -> None:
        d = len(moments.mean)
        self._shape, self._moments = recipe.architecture(d), moments
        self._units = recipe.units(moments)
        self._n_epochs = _MOST_EPOCHS if recipe.max_iter == "auto" else recipe.max_iter
        self._encoder = np.linalg.qr(rng.standard_normal((d, min(self._shape.widths)))).Q
        self.memory: Matrix = np.empty((0, d))

    @property
    def codec(self) -> Codec:
        """Linear layers between the first and the last would multiply out, so they only relay."""
        parameters = np.zeros(self._shape.n_parameters)
        first, *between, last = (weights for weights, _ in self._shape.layers(parameters))
        encoder, rank = self._encoder * leading_signs(self._encoder), self._encoder.shape[1]
        first[:, :rank], last[:rank] = encoder, encoder.T
        for weights in between:
            weights[:rank, :rank] = np.eye(rank)
        return Codec(self._shape, parameters, self._moments.mean, self._units)

    def run(self, piles: Sequence[ArrayRows], device: str | None) -> Iterator[float]:
        """Train until the loss settles, and give the mean squared error after each epoch."""
        return self._descend(self._blocks(piles, self._moments, device))

    def resume(self, codec: Codec, memory: Any) -> None:
        weights = codec.architecture.layers(codec.parameters)[0][0][:, : self._encoder.shape[1]]
        # The old weights alone could be a saddle of the new loss, which no gradient leaves.
        self.memory, self._encoder = memory, np.linalg.qr(weights + self._encoder / 10).Q

    def extend(self, rows: ArrayRows, added: Moments, epoch: int) -> float:
        """Train until the loss settles on the rows in memory and on these."""
        whole = self._moments
        if len(self.memory):
            # One more row carries the spread between the old mean and the new rows'.
            gap = (added.origin - whole.origin) + (added.offset - whole.offset)
            reach = np.sqrt(whole.weight * added.weight / (whole.weight - added.weight))
            self.memory = np.vstack([self.memory, gap * reach])
        *_, loss = self._descend(self._blocks([rows], added, None))
        return loss

    def _blocks(
        self, piles: Sequence[ArrayRows], moments: Moments, device: str | None
    ) -> list[Standardized]:
        """The memory and the rows, centred and scaled. Narrow or streamed rows join the memory."""
        d = len(self._units)
        sent = (ArrayRows.of(sent_to(device, pile.X)) for pile in piles)
        if d <= _CONDENSED_COLUMNS or (len(piles) > 1 and moments.count[0] > d):
            factors = (triangular_factor(rows, moments) for rows in sent)
            self.memory, blocks = functools.reduce(stack_triangles, factors, self.memory), []
        else:
            blocks = [standardized(rows, moments, self._units) for rows in sent]
        ones = np.ones(len(self.memory))
        return [Standardized(self.memory, np.zeros(d), self._units, ones), *blocks]

    def _descend(self, blocks: list[Standardized]) -> Iterator[float]:
        total = float(np.sum(self._moments.squares / self._units**2))
        codes = [block.times(self._encoder) for block in blocks]
        for epoch in range(1, self._n_epochs + 1):
            gain, weakest = self._step(blocks, codes)
            codes = [block.times(self._encoder) for block in blocks]
            loss = total - sum(np.square(part).sum() for part in codes)
            if loss < _TRUSTED_SHARE * total:
                loss = sum(map(self._squared_error, blocks, codes))
            yield float(loss / self._moments.weight.sum())
            # Where many directions share the loss, choosing the wrong one of them matters less.
            sharers = min(max(loss / weakest, 1.0), len(self._units)) if weakest else 1.0
            if gain <= _LEAST_GAIN * sharers * loss + (16 * EPSILON) ** 2 * total:
                break
            advance("Training", epoch / self._n_epochs)
        advance("Training", 1.0)

    def _step(self, blocks: list[Standardized], codes: list[Matrix]) -> tuple[float, float]:
        """How far the decoder's step lowered the loss, and the least that any unit held.

        With Z = QR, the stepped decoder is R⁻¹QᵀX. The code is then remixed to make D = Eᵀ
        orthonormal, which changes no output.
        """
        white, root = np.linalg.qr(np.concatenate(codes))
        parts = np.split(white, np.cumsum([len(part) for part in codes[:-1]], dtype=np.intp))
        decoder = functools.reduce(np.add, map(Standardized.transposed_times, blocks, parts)).T
        gain = np.square(decoder - root @ self._encoder.T).sum()
        # Fewer rows than units leave some units with nothing to learn.
        self._encoder = np.linalg.qr(np.hstack([decoder.T, self._encoder[:, len(root) :]])).Q
        if len(blocks) > 1:
            self.memory = decoder * self._units
        return float(gain), float(np.square(root.diagonal()).min())

    def _squared_error(self, block: Standardized, codes: Matrix) -> float:
        runs = block.column_blocks() if len(codes) else ()
        return sum(np.square(block.columns(at) - codes @ self._encoder[at].T).sum() for at in runs)
