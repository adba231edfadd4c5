"""Checks of single arguments, each raising one error that names the argument."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from comoment.errors import InputError


def number(name: str, value: Any, least: float = 0.0, most: float = math.inf) -> float:
    """A finite real number from `least` to `most`, inclusive."""
    if not (
        isinstance(value, float | Real) and least <= float(value) <= most and math.isfinite(value)
    ):
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a finite number {span}, not {value!r}.")
    return float(value)


def count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def choice(name: str, value: Any, options: Collection[Any]) -> None:
    if (
        not (value is None or isinstance(value, str | int | np.bool_ | Real))
        or value not in options
    ):
        listed = ", ".join(map(repr, options))
        raise InputError(f"{name} must be one of {listed}, not {value!r}.")
