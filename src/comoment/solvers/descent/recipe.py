"""What an auto-encoder is asked to be, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comoment.errors import InputError
from comoment.shapes import Vector
from comoment.solvers.descent.network import ACTIVATIONS, Architecture
from comoment.solvers.descent.settings import Controls
from comoment.sources.arguments import choice, count
from comoment.summary.moments import Moments

_MOST_PARAMETERS = 1 << 28


@dataclass(frozen=True, kw_only=True)
class Recipe(Controls):
    """The parameters of `AutoEncoder`, which describes them."""

    n_components: int = 2
    hidden_layer_sizes: Sequence[int] | int = (128, 64)
    activation: Sequence[str] | str = "elu"
    code_activation: str = "linear"
    standardize: bool = False
    batch_size: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        choice("code_activation", self.code_activation, ACTIVATIONS)
        count("n_components", self.n_components)

    @property
    def steps_naturally(self) -> bool:
        """Whether the network is linear, and its steps are left for us to choose."""
        linear = {self.code_activation, *self._hidden()[1]} == {"linear"}
        return linear and self.optimizer == "auto" and self.chooses_rates

    def units(self, moments: Moments) -> Vector:
        """What the loss measures each column's error in."""
        return moments.scale() if self.standardize else np.ones(len(moments.mean))

    def architecture(self, n_features: int) -> Architecture:
        """The decoder mirrors the encoder, and its last layer is linear."""
        hidden, names = self._hidden()
        widths = n_features, *hidden, int(self.n_components), *hidden[::-1], n_features
        shape = Architecture(widths, (*names, self.code_activation, *names[::-1], "linear"))
        if shape.n_parameters > _MOST_PARAMETERS:
            raise InputError(
                f"layers of {widths} units have {shape.n_parameters:,} parameters, and the limit "
                f"is {_MOST_PARAMETERS:,}. Choose smaller hidden_layer_sizes."
            )
        return shape

    def _hidden(self) -> tuple[list[int], list[str]]:
        """The width and the activation of each of the encoder's hidden layers."""
        sizes = np.array(self.hidden_layer_sizes, dtype=object, ndmin=1)
        hidden = [count("each of hidden_layer_sizes", size) for size in sizes]
        names = list(np.array(self.activation, dtype=object, ndmin=1))
        for name in names:
            choice("activation", name, ACTIVATIONS)
        if len(names := names * len(hidden) if len(names) == 1 else names) != len(hidden):
            raise InputError(f"activation names {len(names)} for {len(hidden)} hidden layer(s).")
        return hidden, names
