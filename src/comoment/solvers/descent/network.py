"""A fully connected network whose parameters are one flat vector, and its back-propagation."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from comoment.shapes import Matrix, Vector

Layer: TypeAlias = tuple[Matrix, Vector]


class Activation(NamedTuple):
    """`apply` may overwrite its input, so `slope` takes the output."""

    apply: Callable[[Matrix], Matrix]
    slope: Callable[[Matrix], Any] | None
    # The variance of first weights, times the layer's mean width, that keeps signals their size.
    gain: float


ACTIVATIONS = {
    "linear": Activation(lambda x: x, None, 1.0),
    "relu": Activation(lambda x: np.maximum(x, 0, out=x), lambda y: y > 0, 2.0),
    "elu": Activation(
        lambda x: np.maximum(x, np.exp(np.minimum(x, 0)) - 1, out=x),
        lambda y: np.minimum(y, 0) + 1,
        1.5,
    ),
    "tanh": Activation(lambda x: np.tanh(x, out=x), lambda y: 1 - y * y, 1.0),
    "sigmoid": Activation(lambda x: np.tanh(x / 2) / 2 + 0.5, lambda y: y * (1 - y), 4.0),
}


@dataclass(frozen=True)
class Architecture:
    """`widths` runs from the input to the output, with one activation after each layer."""

    widths: tuple[int, ...]
    activations: tuple[str, ...]

    @property
    def n_parameters(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.widths))

    def layers(self, flat: Vector) -> list[Layer]:
        """Each layer's weights and biases, as views of a flat vector."""
        layers, start = [], 0
        for inputs, outputs in pairwise(self.widths):
            block = flat[start : (start := start + (inputs + 1) * outputs)].reshape(-1, outputs)
            layers.append((block[:-1], block[-1]))
        return layers

    def initial(self, rng: np.random.Generator) -> Vector:
        flat = np.zeros(self.n_parameters, dtype=np.float32)
        for (weights, _), name in zip(self.layers(flat), self.activations, strict=True):
            reach = (6 * ACTIVATIONS[name].gain / sum(weights.shape)) ** 0.5
            weights[:] = rng.uniform(-reach, reach, weights.shape)
        weights /= 10  # The output starts near the mean, with no noise of its own to unlearn.
        return flat

    def forward(self, layers: list[Layer], X: Matrix, part: slice = slice(None)) -> list[Matrix]:
        """X, and then the output of each layer in `part`."""
        outputs = [X]
        for (weights, biases), name in zip(layers[part], self.activations[part], strict=True):
            summed = outputs[-1].dot(weights)
            summed += biases
            outputs.append(ACTIVATIONS[name].apply(summed))
        return outputs

    def backpropagate(
        self, layers: list[Layer], X: Matrix, slopes: list[Layer], weights: Vector
    ) -> float:
        """The sum of (output − X)², with a weight for each column. Its gradient fills `slopes`."""
        outputs = self.forward(layers, X)
        gap = outputs.pop()
        gap -= X
        error, ones = gap * (2 * weights), np.ones(len(X), dtype=X.dtype, like=X)
        loss = float(np.vdot(gap, error)) / 2
        for depth in reversed(range(len(layers))):
            outputs[depth].T.dot(error, slopes[depth][0])
            ones.dot(error, slopes[depth][1])
            if depth:
                error = error.dot(layers[depth][0].T)
                if slope := ACTIVATIONS[self.activations[depth - 1]].slope:
                    error *= slope(outputs[depth])
        return loss
