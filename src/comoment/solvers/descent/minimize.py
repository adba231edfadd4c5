"""Descend any function that has a gradient, and keep the whole path for study."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from comoment.errors import InputError
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.descent.optimizers import Optimizer, as_optimizer
from comoment.solvers.descent.schedules import Schedule, as_schedule
from comoment.sources.arguments import count, number
from comoment.sources.arrays import as_matrix

Loss: TypeAlias = Callable[[Vector], Any]
Gradient: TypeAlias = Callable[[Vector], ArrayLike]
Status: TypeAlias = Literal["converged", "converging", "oscillating", "diverging"]

# A path ends before its numbers pass this size, so that their products are still finite.
_ESCAPED = 1e150
_RECENT_STEPS = 10
# Differences smaller than this share of a number may be rounding.
_MARGIN = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Row k holds the point after k steps, with its gradient and its loss. All are finite."""

    points: Matrix
    gradients: Matrix
    losses: Vector
    tol: float
    overflowed: bool = False

    @property
    def n_steps(self) -> int:
        return len(self.losses) - 1

    @property
    def status(self) -> Status:
        """How the run stands at its last point. A zigzag that still descends is oscillating."""
        slopes = np.linalg.norm(self.gradients, axis=1)
        if slopes[-1] <= self.tol:
            return "converged"
        recent = slice(-max(_RECENT_STEPS, self.n_steps // 4) - 1, None)
        losses, steps = self.losses[recent], np.diff(self.points[recent], axis=0)
        rises = np.diff(losses) > _MARGIN * np.abs(losses[1:])
        # Along a valley the steps may all lead forward, while each turn still undoes the last.
        rounding = _MARGIN * np.abs(self.points[recent]).max()
        zigzags = _reverses(steps, 0.0) or _reverses(np.diff(steps, axis=0), rounding)
        steepest = self.n_steps > 0 and slopes[-1] > (1 + _MARGIN) * slopes[:-1].max()
        running_away = steepest and (
            self.losses.argmax() == self.n_steps or slopes[-1] > 10 * slopes[0]
        )
        if self.overflowed or running_away or (zigzags and rises.all()):
            return "diverging"
        return "oscillating" if zigzags or rises.any() else "converging"

    def until(self, step: int) -> "Path":
        """The run as it stood after this many steps."""
        if count("step", step, 0) >= self.n_steps:
            return self
        kept = slice(step + 1)
        return Path(self.points[kept], self.gradients[kept], self.losses[kept], self.tol)

    def __repr__(self) -> str:
        return f"Path({self.status} after {self.n_steps} steps, loss {self.losses[-1]:.6g})"


class LearningRates(NamedTuple):
    """Plain descent converges at any rate below `limit`, and fastest at `best`."""

    limit: float
    best: float


@np.errstate(all="ignore")
def minimize(
    loss: Loss,
    gradient: Gradient,
    start: ArrayLike,
    *,
    optimizer: Optimizer | str = "plain",
    learning_rate: float = 0.1,
    schedule: Schedule | str = "constant",
    max_steps: int = 1000,
    tol: float = 1e-6,
) -> Path:
    """Step from `start` until the gradient's norm is within `tol`. A diverging path is returned."""
    rate, tol = number("learning_rate", learning_rate), number("tol", tol)
    method, shares = (
        as_optimizer(optimizer),
        as_schedule(schedule, count("max_steps", max_steps, 0)),
    )
    point = _as_point(start, "start")
    state = method.init(point)
    visited: list[tuple[Vector, Vector, float]] = []
    while (found := _evaluate(loss, gradient, point)) is not None:
        visited.append(found)
        if state.steps == max_steps or found[1] @ found[1] <= tol * tol:
            break
        share = shares(state.steps)
        direction, state = method.update(found[1], state)
        point = point - rate * share * direction
    if not visited:
        raise InputError(f"the loss or its gradient is not finite at {point}. Start elsewhere.")
    points, gradients, losses = map(np.array, zip(*visited, strict=True))
    return Path(points, gradients, losses, tol, overflowed=found is None)


def check_gradient(loss: Loss, gradient: Gradient, point: ArrayLike) -> float:
    """The gap between `gradient` and central differences of `loss`, relative to the larger.

    A right gradient gives about 1e-9, and a wrong one far more than 1e-5.
    """
    found = _evaluate(loss, gradient, _as_point(point, "point"))
    if found is None:
        raise InputError(f"the loss or its gradient is not finite at {point!r}. Check elsewhere.")
    at, claimed, value = found
    widths = EPSILON ** (1 / 3) * np.maximum(np.abs(at), 1.0)
    measured, bends = np.empty_like(at), np.empty_like(at)
    for j, width in enumerate(widths):
        nudge = width * (np.arange(len(at)) == j)
        above, below = (np.asarray(loss(at + sign * nudge)).item() for sign in (1, -1))
        measured[j], bends[j] = (above - below) / (2 * width), (above + below - 2 * value) / width
    # Where the slope vanishes, its change over the nudge gives the scale instead.
    size = max(np.linalg.norm(claimed), np.linalg.norm(measured), 100 * np.linalg.norm(bends))
    return float(np.linalg.norm(claimed - measured) / size) if size else 0.0


def learning_rates(hessian: ArrayLike) -> LearningRates:
    """2/L and 2/(L + μ), from a quadratic's greatest and least curvature.

    Flat directions never move, so μ is the least curvature that is not zero.
    """
    matrix = as_matrix(hessian)[0]
    if matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError(f"hessian must be square and finite, and has shape {matrix.shape}.")
    curvatures = np.linalg.eigvalsh(matrix / 2 + matrix.T / 2)
    flat = len(matrix) * EPSILON * curvatures[-1]
    if curvatures[-1] <= 0 or curvatures[0] < -flat:
        raise InputError(
            f"the least curvature is {curvatures[0]:g}, so there is no minimum to reach."
        )
    greatest, least = float(curvatures[-1]), float(curvatures[curvatures > flat][0])
    return LearningRates(2 / greatest, 2 / (greatest + least))


def _as_point(values: ArrayLike, argument: str) -> Vector:
    point = np.array(values, dtype=np.float64, ndmin=1)
    if point.ndim != 1 or not point.size:
        raise InputError(f"{argument} must be a list of numbers, but has shape {point.shape}.")
    return point


def _evaluate(loss: Loss, gradient: Gradient, point: Vector) -> tuple[Vector, Vector, float] | None:
    """The point, its gradient and its loss, or None once any has left the range of numbers."""
    try:
        value, slope = np.asarray(loss(point)), np.array(gradient(point), np.float64, ndmin=1)
    except OverflowError:
        return None
    if value.size != 1 or slope.shape != point.shape:
        raise InputError(
            f"loss must give one number and gradient {len(point)}, but they gave shapes "
            f"{value.shape} and {slope.shape}."
        )
    bounded = abs(value.item()) + slope @ slope + point @ point < _ESCAPED
    return (point, slope, float(value.item())) if bounded else None


def _reverses(moves: Matrix, rounding: float) -> bool:
    """Whether most moves point against the one before."""
    agreement = np.einsum("ij,ij->i", moves[1:], moves[:-1])
    return 3 * int(np.count_nonzero(agreement < -(rounding**2))) > 2 * len(agreement)
