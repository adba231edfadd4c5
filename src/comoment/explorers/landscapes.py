"""Loss surfaces as the two explorers of gradient descent walk and draw them."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np

from comoment.datasets import load_example
from comoment.explorers.geometry import curve, dots, handle
from comoment.optimize import Path, minimize
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Mark, contours, shading
from comoment.shapes import Matrix
from comoment.teaching import SURFACES, Surface, regression_surface

TOLERANCE = 1e-3  # A run has converged when its gradient is this short.
MOST_STEPS = 500
_MOST_DOTS = 80


@cache
def surface_named(name: str) -> Surface:
    if name != "regression":
        return SURFACES[name]
    patients = load_example("diabetes")
    return regression_surface(patients.X[:, 2] / 10 - 2, np.asarray(patients.y) / 100)


def surface_code(name: str) -> str:
    imports = "from comoment import optimize, teaching\n"
    if name != "regression":
        return f"{imports}\nsurface = teaching.SURFACES[{name!r}]"
    return (
        f"{imports}from comoment.datasets import load_example\n\n"
        'patients = load_example("diabetes")  # Column 2 is the body mass index.\n'
        "surface = teaching.regression_surface(patients.X[:, 2] / 10 - 2, patients.y / 100)"
    )


@lru_cache(64)
def descend(
    name: str, start: tuple[float, float], batch: int | None = None, **options: Any
) -> Path:
    """With `batch`, each gradient is of that many rows, on a surface that has rows."""
    surface = surface_named(name)
    sampled = surface.sampled_gradient(batch, 0) if batch and surface.sampled_gradient else None
    return minimize(surface.loss, sampled or surface.gradient, start, **options)


def scales(name: str) -> list[Scale]:
    titles = ("w", "b") if name == "regression" else ("θ₁", "θ₂")
    return [Scale(*pair) for pair in zip(titles, surface_named(name).bounds, strict=True)]


@cache
def _ground(name: str) -> list[Mark]:
    surface = surface_named(name)
    across, up, losses = surface.grid(90 if name == "rosenbrock" else 40)
    shares = np.linspace(0, 1, 11)[1:-1]
    # Levels at quantiles lie evenly over the map, however steep its sides are.
    levels = np.quantile(losses, shares**2 if surface.minimum else shares)
    ranks = np.searchsorted(np.sort(losses, axis=None), losses) / losses.size
    marks: list[Mark] = [
        shading(
            across, up, np.sqrt(ranks), key="heights", ramp="blues", domain=(0, 1.7), opacity=0.5
        ),
        contours(across, up, losses, levels, key="contours", color="#5b7ca8", opacity=0.6),
    ]
    if surface.minimum:
        marks.append(dots(surface.minimum, key="minimum", color="ink", shape="star", size=5))
    return marks


def contour_map(
    name: str, path: Path, color: str, extra: Sequence[Mark] = (), **rest: Any
) -> Chart:
    """The path so far, with a start that can be dragged or clicked into place."""
    points = in_sight(name, path.points, margin=50)
    marks = [
        *_ground(name),
        curve(_with_exit(points, path.points), key="path", color=color),
        dots(points[:_MOST_DOTS], key="steps", color=color, size=2.6),
        *extra,
        handle(path.points[0], "start", "ink", hollow=True),
        dots(points[-1], key="current", color=color, size=6, shape="diamond"),
    ]
    return Chart(marks, *scales(name), equal=True, clickable=True, **rest)


def _with_exit(seen: Matrix, points: Matrix) -> Matrix:
    """A leap far out of sight is still drawn, for long enough to leave the map."""
    gone = int(np.isnan(seen[:, 0]).argmax())
    if not gone:
        return seen
    leap = points[gone] - points[gone - 1]
    return np.insert(seen, gone, points[gone - 1] + leap * min(1, 50 / np.abs(leap).max()), axis=0)


def in_sight(name: str, points: Matrix, margin: float = 0.0) -> Matrix:
    """With NaN for those that are more than `margin` beyond the surface's edge."""
    low, high = np.add(surface_named(name).bounds, [-margin, margin]).T
    return np.where(((low <= points) & (points <= high)).all(axis=1)[:, None], points, np.nan)
