"""Schedules: functions of the time t, from 0, that give the share of the learning rate to use."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from comoment.sources.arguments import choice, count, number

Schedule: TypeAlias = Callable[[float], float]


@dataclass(frozen=True)
class Constant:
    def __call__(self, time: float) -> float:
        return 1.0


@dataclass(frozen=True)
class Step:
    """factor^⌊t / every⌋."""

    every: int = 10
    factor: float = 0.5

    def __post_init__(self) -> None:
        count("every", self.every)
        number("factor", self.factor, 0, 1)

    def __call__(self, time: float) -> float:
        return self.factor ** (time // self.every)


@dataclass(frozen=True)
class Exponential:
    """decayᵗ."""

    decay: float = 0.95

    def __post_init__(self) -> None:
        number("decay", self.decay, 0, 1)

    def __call__(self, time: float) -> float:
        return self.decay**time


@dataclass(frozen=True)
class InverseTime:
    """1 / (1 + decay·t)^power."""

    decay: float = 0.1
    power: float = 1.0

    def __post_init__(self) -> None:
        number("decay", self.decay)
        number("power", self.power)

    def __call__(self, time: float) -> float:
        return (1 + self.decay * time) ** -self.power


@dataclass(frozen=True)
class Cosine:
    """Half a cosine wave, from 1 at the start to 0 at t = length, and 0 from then on."""

    length: int

    def __post_init__(self) -> None:
        count("length", self.length)

    def __call__(self, time: float) -> float:
        return math.cos(math.pi / 2 * time / self.length) ** 2 if time < self.length else 0.0


@dataclass(frozen=True)
class Restarts:
    """Cosine waves, each as long as all before it. The last is stretched to end at `length`.

    Each is cubed, for a long low tail in which the noise of the steps averages out.
    """

    first: int
    length: int

    def __call__(self, time: Any) -> Any:
        """The time may be a rising array of times within one wave."""
        start, end = self.wave(time[0] if isinstance(time, np.ndarray) else time)
        return np.cos((time - start) * (math.pi / 2 / (end - start))) ** 6

    def wave(self, time: float) -> tuple[int, int]:
        start, end = 0, self.first
        while end <= time and 2 * end <= self.length:
            start, end = end, 2 * end
        return start, end if 2 * end <= self.length else self.length


SCHEDULES: dict[str, Callable[[int], Schedule]] = {
    "constant": lambda length: Constant(),
    "step": lambda length: Step(math.ceil(length / 10)),
    "exponential": lambda length: Exponential(0.001 ** (1 / length)),
    "inverse_time": lambda length: InverseTime(100 / length),
    "cosine": Cosine,
}


def as_schedule(schedule: Schedule | str, length: int) -> Schedule:
    """A schedule given by name spreads its decay over a run of this length."""
    if callable(schedule):
        return lambda time: number("the schedule's value", schedule(time))
    choice("schedule", schedule, SCHEDULES)
    return SCHEDULES[schedule](max(length, 1))
