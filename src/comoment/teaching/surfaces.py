"""Functions of two variables that show how optimisers behave."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from comoment.errors import InputError
from comoment.shapes import Matrix, Vector
from comoment.sources.arguments import count

Pair: TypeAlias = tuple[float, float]
Gradient: TypeAlias = Callable[[Vector], Vector]


@dataclass(frozen=True, eq=False)
class Surface:
    """`loss` and `gradient` take one point, or any array of points along its last axis.

    `hessian` is taken at the minimum where it varies. `sampled_gradient(batch_size, seed)` gives a
    gradient that sees only a batch of rows at each call, for a surface that has rows.
    """

    formula: str
    loss: Callable[[Any], Any]
    gradient: Callable[[Any], Any]
    hessian: Matrix
    minimum: Pair | None
    start: Pair
    bounds: tuple[Pair, Pair]
    sampled_gradient: Callable[[int, int], Gradient] | None = None

    def grid(self, size: int = 60) -> tuple[Vector, Vector, Matrix]:
        """The two axes, and the loss with one row for each value of the second."""
        across, up = (np.linspace(*span, count("size", size, 2)) for span in self.bounds)
        return across, up, self.loss(np.stack(np.meshgrid(across, up), axis=-1))


def quadratic_surface(first: float, second: float, start: Pair = (-2.5, 2.0)) -> Surface:
    """J = first·θ₁² + second·θ₂². A negative coefficient makes a saddle."""
    weights = np.array([first, second], dtype=float)
    reach = 1.2 * max(abs(start[0]), abs(start[1]), 1.0)
    terms = [f"{abs(w):g} " if abs(w) != 1 else "" for w in weights]
    return Surface(
        formula=f"{'−' * (first < 0)}{terms[0]}θ₁² {'−' if second < 0 else '+'} {terms[1]}θ₂²",
        loss=lambda point: np.square(point) @ weights,
        gradient=lambda point: 2 * weights * point,
        hessian=np.diag(2 * weights),
        minimum=(0.0, 0.0) if weights.min() >= 0 else None,
        start=start,
        bounds=((-reach, reach), (-reach, reach)),
    )


def regression_surface(x: ArrayLike, y: ArrayLike) -> Surface:
    """The mean squared error of the line w·x + b, over the points (w, b)."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if x.ndim != 1 or x.shape != y.shape or not np.isfinite([x, y]).all() or len(set(x)) < 2:
        raise InputError("x and y must be equally long lists of finite numbers, and x must vary.")
    design = np.column_stack([x, np.ones_like(x)])
    w = float((x - x.mean()) @ (y - y.mean()) / (len(x) * x.var()))
    b = float(y.mean() - w * x.mean())
    hessian, least = 2 * design.T @ design / len(x), np.mean((design @ (w, b) - y) ** 2)
    reach = 1.5 * max(abs(w), abs(b), float(y.std())) or 1.0

    def loss(point: Any) -> Any:
        slope, level = np.moveaxis(np.subtract(point, (w, b)), -1, 0)
        return least + x.var() * slope**2 + (x.mean() * slope + level) ** 2

    def sampled_gradient(batch_size: int, seed: int) -> Gradient:
        rng, size = np.random.default_rng(seed), min(count("batch_size", batch_size, 1), len(x))

        def gradient(point: Vector) -> Vector:
            rows = rng.choice(len(x), size, replace=False)
            return 2 / size * design[rows].T @ (design[rows] @ point - y[rows])

        return gradient

    return Surface(
        formula="mean of (w x + b − y)²",
        loss=loss,
        gradient=lambda point: np.subtract(point, (w, b)) @ hessian,
        hessian=hessian,
        minimum=(w, b),
        start=(w - 0.8 * reach, b + 0.7 * reach),
        bounds=((w - reach, w + reach), (b - reach, b + reach)),
        sampled_gradient=sampled_gradient,
    )


def _rosenbrock(point: Any) -> Any:
    x, y = np.moveaxis(np.asarray(point), -1, 0)
    return (1 - x) ** 2 + 100 * (y - x**2) ** 2


def _rosenbrock_gradient(point: Any) -> Any:
    x, y = np.moveaxis(np.asarray(point), -1, 0)
    return np.stack([2 * (x - 1) - 400 * x * (y - x**2), 200 * (y - x**2)], axis=-1)


SURFACES = {
    # Stable below 0.4, so the rates 0.01, 0.1 and 0.5 are too small, good and too large.
    "quadratic": quadratic_surface(1, 2.5),
    "valley": quadratic_surface(0.25, 9),
    "rosenbrock": Surface(
        formula="(1 − θ₁)² + 100 (θ₂ − θ₁²)²",
        loss=_rosenbrock,
        gradient=_rosenbrock_gradient,
        hessian=np.array([[802.0, -400.0], [-400.0, 200.0]]),
        minimum=(1.0, 1.0),
        start=(-1.2, 1.0),
        bounds=((-2.0, 2.0), (-1.0, 3.0)),
    ),
    "saddle": quadratic_surface(1, -1, start=(-2.5, 0.01)),
}
