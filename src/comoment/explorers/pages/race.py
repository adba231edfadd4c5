"""Three learning rates from one start: too small, good and too large."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np

from comoment import optimize
from comoment.explorers.controls import Slider
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.landscapes import TOLERANCE, contour_map, descend, surface_code
from comoment.explorers.view import Panel, Reading, View
from comoment.plurals import counted
from comoment.present.chart import Chart, Scale
from comoment.present.marks import DASHES, Line, Points, Rects, Rule, Text
from comoment.present.wording import listed, number
from comoment.shapes import Vector
from comoment.teaching import SURFACES

_SURFACE = SURFACES["quadratic"]
_CURVATURES = np.linalg.eigvalsh(_SURFACE.hessian)
_LIMIT, _BEST = optimize.learning_rates(_SURFACE.hessian)
_LANES = {"a": "purple", "b": "teal", "c": "brown"}
_STATUS_COLORS = {"converged": "green", "converging": "blue", "oscillating": "orange"}
_STEPS = 60


def _factor(rates: Vector) -> Vector:
    """What one step multiplies the distance to the minimum by, at worst."""
    return np.abs(1 - np.multiply.outer(rates, _CURVATURES)).max(axis=-1)


class LearningRateRace(Explorer):
    title = "Learning-rate race"
    summary = "One start, three rates: too small, just right and too large."
    advice = (
        "Press Run All. Then slide any rate towards 0.4, and see how close to the edge you can go."
    )
    cover = "c", "c=0.37"
    tour = (
        ("a=0.003&b=0.01&c=0.03", "Small rates are safe, but they run out of steps."),
        ("a=0.1&b=0.2&c=0.286", "The best rate is 2/(L + μ), which balances the two directions."),
        ("a=0.38&b=0.4&c=0.42", "At 2/L it bounces for ever. A little more, and it flies apart."),
    )

    a: Annotated[float, Slider("Rate η of A", 0.001, 1, 0.001, log=True)] = 0.01
    b: Annotated[float, Slider("Rate η of B", 0.001, 1, 0.001, log=True)] = 0.1
    c: Annotated[float, Slider("Rate η of C", 0.001, 1, 0.001, log=True)] = 0.5
    x: Annotated[float, Slider("", -3, 3, 0.01)] = -2.5
    y: Annotated[float, Slider("", -3, 3, 0.01)] = 0.8
    speed: Annotated[int, Slider("Speed, steps/s", 1, 30)] = 10
    steps: Annotated[int, Slider("Steps taken", 0, _STEPS)] = _STEPS

    @button("Run All", plays=True)
    def run(self) -> Self:
        return replace(self, steps=self.steps % _STEPS, playing=True)

    @button("Reset All")
    def rewind(self) -> Self:
        return replace(self, steps=0, playing=False)

    @button("Too Small")
    def too_small(self) -> Self:
        return replace(self, a=0.003, b=0.01, c=0.03)

    @button("Just Right")
    def just_right(self) -> Self:
        return replace(self, a=0.1, b=0.2, c=round(_BEST, 3))

    @button("Too Large")
    def too_large(self) -> Self:
        return replace(self, a=0.39, b=0.42, c=0.5)

    @property
    def frame_seconds(self) -> float:
        return 1 / self.speed

    def next_frame(self) -> Self:
        return replace(self, steps=self.steps + 1, playing=self.steps + 1 < _STEPS)

    def dragged(self, at: Pointer) -> Self:
        if at.panel == "rates":
            return self.changed("abc"[at.element % 3], round(at.x, 3))
        return replace(self, x=at.x, y=at.y)

    clicked = dragged

    def view(self) -> View:
        rates = {lane: getattr(self, lane) for lane in _LANES}
        paths = {lane: self._path(rate) for lane, rate in rates.items()}
        lanes = {
            lane: Panel(
                contour_map("quadratic", path, _LANES[lane], description=f"Path of {lane.upper()}"),
                control=lane,
                status=(
                    f"{lane.upper()} · {path.status.title()} · {counted(path.n_steps, 'step')}",
                    _STATUS_COLORS.get(path.status, "red"),
                ),
            )
            for lane, path in paths.items()
        }
        return View(
            [lanes, {"losses": _losses(paths), "rates": _rates(np.array([*rates.values()]))}],
            [
                *(
                    Reading(f"Final loss of {lane.upper()}", path.losses[-1], f"{lane}.losses[-1]")
                    for lane, path in paths.items()
                ),
                Reading("Best rate", _BEST, "rates.best"),
                Reading("Stable below", _LIMIT, "rates.limit"),
            ],
            self._remark(rates, paths),
            [
                Formula("Stable", r"\eta < \frac{2}{L} = \frac{2}{?} = ?", _CURVATURES[1], _LIMIT),
                Formula(
                    "Fastest",
                    r"\eta = \frac{2}{L + \mu} & = \frac{2}{? + ?} = ?",
                    *(*_CURVATURES[::-1], _BEST),
                ),
                Formula(
                    "A step multiplies the distance by at most this, for A, B and C",
                    r"\max(\left|1 - \eta \mu\right|, \left|1 - \eta L\right|) & = ?",
                    _factor(np.array([[*rates.values()]])),
                ),
            ],
            f"{surface_code('quadratic')}\n"
            "a, b, c = (\n"
            f"    optimize.minimize(\n        surface.loss, surface.gradient, {[self.x, self.y]},\n"
            f"        learning_rate=rate, max_steps={self.steps}, tol={TOLERANCE},\n    )\n"
            f"    for rate in {[*rates.values()]}\n)\n"
            "rates = optimize.learning_rates(surface.hessian)",
            f"The loss is {_SURFACE.formula}. L and μ are its greatest and least curvature.",
        )

    def _path(self, rate: float) -> optimize.Path:
        options = {"learning_rate": rate, "max_steps": _STEPS, "tol": TOLERANCE}
        return descend("quadratic", (self.x, self.y), **options).until(self.steps)

    def _remark(self, rates: dict[str, float], paths: dict[str, optimize.Path]) -> str:
        if not self.steps:
            return "All three are at the start. Press Run All."
        if not any(path.n_steps for path in paths.values()):
            return "The start is the minimum, so there is nowhere to go. Click a map to move it."
        wild = [lane for lane, path in paths.items() if path.status == "diverging"]
        if len(wild) == len(paths):
            return "All three diverge, so none leads. Bring a rate below 2/L."
        leader = min(
            (lane for lane in paths if lane not in wild),
            key=lambda lane: (paths[lane].n_steps, paths[lane].losses[-1]),
        )
        remark = f"{leader.upper()} leads, at η = {number(rates[leader])}."
        if rates[leader] > _LIMIT and not self.y:
            remark += " It survives past 2/L only because it starts on the floor of the valley."
        if wild:
            names = listed([lane.upper() for lane in wild])
            remark += f" Past 2/L, each step overshoots by more than the last: that is {names}."
        return remark


def _losses(paths: dict[str, optimize.Path]) -> Chart:
    marks = [
        Line(
            np.arange(path.n_steps + 1),
            path.losses,
            key=lane,
            name=lane.upper(),
            color=color,
            dash=dash,
        )
        for (lane, path), color, dash in zip(paths.items(), _LANES.values(), DASHES, strict=False)
    ]
    x, y = Scale("step", (0, _STEPS), format="integer"), Scale("loss", (1e-8, 1e4), log=True)
    return Chart(marks, x, y, title="The three losses", aspect=0.55)


def _rates(rates: Vector) -> Chart:
    grid, right = np.array([0, _BEST, 1]), max(0.55, 1.05 * rates.max())
    heights, colors = _factor(rates), [*_LANES.values()]
    marks = [
        Rects(0, 0, _LIMIT, 9, key="stable", name="stable", color="green", opacity=0.1, fit=False),
        Rule(x=_BEST, key="best", text="2/(L + μ)", color="green"),
        Rule(x=_LIMIT, key="limit", text="2/L", color="red"),
        Line(grid, _factor(grid), key="factor", color="grey", fit=False),
        Points(rates, heights, key="rates", color=colors, size=7, draggable=True),
        Text(rates, heights + 0.08, ["A", "B", "C"], key="names", anchor="above", bold=True),
    ]
    x, y = (
        Scale("learning rate η", (-0.02, right)),
        Scale("factor", (0, float(_factor(np.array(right))) + 0.2)),
    )
    return Chart(marks, x, y, title="What one step multiplies the distance by", aspect=0.55)
