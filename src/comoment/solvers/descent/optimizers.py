"""The optimisers. Each rule is plain arithmetic, so it runs on arrays and compiles for scalars."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from comoment.shapes import Vector
from comoment.sources.arguments import choice, number

# The direction, the gain, and the new first and second moments. The gain is the direction that a
# steady unit gradient would give: a proximal step must weigh its penalty by as much.
Update: TypeAlias = tuple[Any, Any, Any, Any]


class State(NamedTuple):
    """What an optimiser remembers between steps."""

    first: Vector
    second: Vector
    steps: int


@dataclass(frozen=True)
class Optimizer:
    """θ ← θ − η·direction. `rule(gradient, first, second, step, *constants)` counts from step 1."""

    rule: ClassVar[Callable[..., Update]]
    # An adaptive optimiser divides by the gradient's size, so its rate is a distance.
    adaptive: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            number(name, value, *((1e-30, 1.0) if name == "epsilon" else (0.0, 0.999999)))

    @cached_property
    def constants(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, field.name)) for field in fields(self))

    @property
    def stability(self) -> float:
        """On a quadratic whose greatest curvature is L, rates below this over L converge."""
        return math.inf

    @cached_property
    def gain(self) -> float:
        """How many times further than plain descent a steady gradient carries each step."""
        return float(type(self).rule(1.0, 1.0, 1.0, math.inf, *self.constants)[1])

    def init(self, parameters: Vector) -> State:
        return State(np.zeros_like(parameters), np.zeros_like(parameters), 0)

    def update(self, gradient: Vector, state: State) -> tuple[Vector, State]:
        """The direction to step against, and the next state."""
        step = state.steps + 1
        direction, _, first, second = type(self).rule(gradient, *state[:2], step, *self.constants)
        return direction, State(first, second, step)


@dataclass(frozen=True)
class Plain(Optimizer):
    """θ ← θ − η∇J."""

    @staticmethod
    def rule(gradient: Any, first: Any, second: Any, step: int) -> Update:
        return gradient, 1.0, first, second

    @property
    def stability(self) -> float:
        return 2.0


@dataclass(frozen=True)
class Momentum(Optimizer):
    """v ← βv + ∇J, θ ← θ − ηv."""

    beta: float = 0.9

    @staticmethod
    def rule(gradient: Any, first: Any, second: Any, step: int, beta: float) -> Update:
        velocity = beta * first + gradient
        return velocity, 1 / (1 - beta), velocity, second

    @property
    def stability(self) -> float:
        return 2 * (1 + self.beta)


@dataclass(frozen=True)
class Nesterov(Optimizer):
    """v ← βv + ∇J, θ ← θ − η(∇J + βv)."""

    beta: float = 0.9

    @staticmethod
    def rule(gradient: Any, first: Any, second: Any, step: int, beta: float) -> Update:
        velocity = beta * first + gradient
        return gradient + beta * velocity, 1 / (1 - beta), velocity, second

    @property
    def stability(self) -> float:
        return 2 * (1 + self.beta) / (1 + 2 * self.beta)


@dataclass(frozen=True)
class RMSprop(Optimizer):
    """s ← βs + (1 − β)∇J², θ ← θ − η∇J / (√s + ε)."""

    beta: float = 0.99
    epsilon: float = 1e-8
    adaptive: ClassVar[bool] = True

    @staticmethod
    def rule(
        gradient: Any, first: Any, second: Any, step: int, beta: float, epsilon: float
    ) -> Update:
        second = beta * second + (1 - beta) * gradient * gradient
        gain = 1 / (np.sqrt(second) + epsilon)
        return gain * gradient, gain, first, second


@dataclass(frozen=True)
class Adam(Optimizer):
    """Running means m of ∇J and s of ∇J², corrected for starting at 0: θ ← θ − ηm / (√s + ε)."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    adaptive: ClassVar[bool] = True

    @staticmethod
    def rule(
        gradient: Any,
        first: Any,
        second: Any,
        step: int,
        beta1: float,
        beta2: float,
        epsilon: float,
    ) -> Update:
        first = beta1 * first + (1 - beta1) * gradient
        second = beta2 * second + (1 - beta2) * gradient * gradient
        gain = 1 / (np.sqrt(second * (1 / (1 - beta2**step))) + epsilon)
        return gain * first * (1 / (1 - beta1**step)), gain, first, second


OPTIMIZERS = {kind.__name__.lower(): kind() for kind in (Plain, Momentum, Nesterov, RMSprop, Adam)}


def as_optimizer(optimizer: Optimizer | str) -> Optimizer:
    if isinstance(optimizer, Optimizer):
        return optimizer
    choice("optimizer", optimizer, OPTIMIZERS)
    return OPTIMIZERS[optimizer]
