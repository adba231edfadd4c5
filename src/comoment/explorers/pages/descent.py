"""Gradient descent on a surface, one step at a time or all at once."""

from dataclasses import replace
from functools import cache
from typing import Annotated, Self

import numpy as np

from comoment import optimize
from comoment.explorers.controls import Choice, Slider
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import curve, dots, links
from comoment.explorers.landscapes import (
    MOST_STEPS,
    TOLERANCE,
    contour_map,
    descend,
    in_sight,
    scales,
    surface_code,
    surface_named,
)
from comoment.explorers.view import Reading, View
from comoment.plurals import counted
from comoment.present.chart import Chart, Scale
from comoment.present.charts.regression import loss_curves
from comoment.present.marks import Surface
from comoment.present.wording import number
from comoment.shapes import Matrix, Vector

_SURFACES = {
    "quadratic": "Quadratic bowl",
    "valley": "Ill-conditioned valley",
    "rosenbrock": "Rosenbrock",
    "saddle": "Saddle",
    "regression": "A real regression loss",
}
_OPTIMIZERS = {
    "batch": "Batch",
    "stochastic": "Stochastic",
    "mini-batch": "Mini-batch",
    "momentum": "Momentum",
    "rmsprop": "RMSprop",
    "adam": "Adam",
}
_SCHEDULES = {
    "constant": optimize.Constant(),
    "step decay": optimize.Step(every=25),
    "exponential": optimize.Exponential(0.98),
    "inverse time": optimize.InverseTime(0.05),
    "cosine": optimize.Cosine(MOST_STEPS),
}
_BATCHES = {"stochastic": 1, "mini-batch": 16}
_PLAIN = Formula("The rule, for the loss J", r"\theta \leftarrow \theta - \eta \nabla J(\theta)")
_RULES = {
    "momentum": Formula(
        "The rule, where v is the velocity",
        r"v \leftarrow \beta v + \nabla J, \quad & \theta \leftarrow \theta - \eta v",
    ),
    "rmsprop": Formula(
        "The rule, where s is a running mean of (∇J)²",
        r"\theta \leftarrow \theta - \eta \nabla J / \sqrt{s}",
    ),
    "adam": Formula(
        "The rule, where m and s are running means of ∇J and (∇J)²",
        r"\theta \leftarrow \theta - \eta \, m / \sqrt{s}",
    ),
}


@cache
def _landscape(name: str) -> Surface:
    return Surface(*surface_named(name).grid(17), key="surface", opacity=0.7)


class GradientDescent(Explorer):
    title = "Gradient descent"
    summary = "Roll downhill on five surfaces, with six optimisers."
    advice = (
        "Slide the learning rate, and the whole path redraws. "
        "Click the map to start elsewhere, or press Step to go one step at a time."
    )
    cover = "map", "surface=valley&optimizer=momentum&rate=0.03"
    tour = (
        ("steps=0&playing=1", "Each step goes against the gradient, and shortens as it flattens."),
        ("surface=valley", "In a valley, a safe rate zigzags across and crawls along."),
        ("surface=valley&optimizer=momentum&beta=0.7", "Momentum gathers speed along the floor."),
        ("optimizer=stochastic", "A gradient from one row is noisy, and the path never settles."),
        ("optimizer=stochastic&schedule=inverse+time", "Let the rate decay, and it calms down."),
        ("surface=saddle&steps=32", "A saddle is flat but is no minimum. The path slides off."),
    )

    surface: Annotated[str, Choice("Surface", _SURFACES)] = "quadratic"
    optimizer: Annotated[str, Choice("Optimiser", _OPTIMIZERS)] = "batch"
    rate: Annotated[float, Slider("Learning rate η", 0.001, 1, 0.001, log=True)] = 0.1
    beta: Annotated[
        float, Slider("Momentum β", 0, 0.99, 0.01, when=lambda s: s.optimizer == "momentum")
    ] = 0.9
    schedule: Annotated[str, Choice("Schedule", {key: key.capitalize() for key in _SCHEDULES})] = (
        "constant"
    )
    x: Annotated[float, Slider("", -9, 9, 0.01)] = -2.5
    y: Annotated[float, Slider("", -9, 9, 0.01)] = 2.0
    steps: Annotated[int, Slider("Steps allowed", 0, MOST_STEPS)] = MOST_STEPS

    @property
    def options(self) -> dict[str, object]:
        adaptive = {"rmsprop": optimize.RMSprop(), "adam": optimize.Adam()}
        methods = {"momentum": optimize.Momentum(self.beta), **adaptive}
        return {
            "optimizer": methods.get(self.optimizer, optimize.Plain()),
            "learning_rate": self.rate,
            "schedule": _SCHEDULES[self.schedule],
            "max_steps": MOST_STEPS,
            # One batch's gradient can be short by chance.
            "tol": 0 if self.optimizer in _BATCHES else TOLERANCE,
        }

    @property
    def whole(self) -> optimize.Path:
        return descend(self.surface, (self.x, self.y), _BATCHES.get(self.optimizer), **self.options)

    @button("Step")
    def step(self) -> Self:
        return replace(
            self, steps=self.steps + 1 if self.steps < self.whole.n_steps else 0, playing=False
        )

    @button("Run", plays=True)
    def run(self) -> Self:
        return replace(self, steps=self.steps * (self.steps < self.whole.n_steps), playing=True)

    @property
    def frame_seconds(self) -> float:
        return 0.12 if self.steps < 20 else 0.05

    def next_frame(self) -> Self:
        steps = self.steps + 1 + self.steps // 40
        going = steps < self.whole.n_steps
        return replace(self, steps=steps if going else MOST_STEPS, playing=going)

    def after(self, name: str) -> Self:
        """Only the regression has rows to sample, and Rosenbrock's walls need a small rate."""
        if name == "optimizer" and self.optimizer in _BATCHES and self.surface != "regression":
            return replace(self.changed("surface", "regression"), optimizer=self.optimizer)
        if name != "surface":
            return self
        x, y = (round(place, 2) for place in surface_named(self.surface).start)
        optimizer = "batch" if self.optimizer in _BATCHES else self.optimizer
        rate = 0.001 if self.surface == "rosenbrock" else 0.1
        return replace(self, x=x, y=y, optimizer=optimizer, rate=rate)

    def dragged(self, at: Pointer) -> Self:
        return replace(self, x=at.x, y=at.y)

    clicked = dragged

    def view(self) -> View:
        surface, whole, name = surface_named(self.surface), self.whole, self.surface
        path = whole.until(self.steps)
        here, arrived = path.points[-1], whole.status == "converged"
        # At the end of a run the gradient has vanished, so the arrow shows how it began.
        at = whole.points[0] if path is whole else here
        slope = surface.gradient(at)
        tip = at - slope * min(0.15, 1.1 / max(float(np.linalg.norm(slope)), 1e-300))
        arrow = links(
            at, tip, key="gradient", name="−∇J, downhill", color="green", width=2.5, arrow=True
        )
        ahead = curve(
            in_sight(name, whole.points[path.n_steps :]),
            key="ahead",
            color="grey",
            width=1,
            dash="dotted",
        )
        batch = _BATCHES.get(self.optimizer)
        gradient = f"surface.sampled_gradient({batch}, 0)" if batch else "surface.gradient"
        options = "".join(
            f"    {key}={'' if isinstance(value, int | float) else 'optimize.'}{value!r},\n"
            for key, value in self.options.items()
        )
        return View(
            [
                {
                    "surface": self._relief(path, np.array([at, tip])),
                    "map": contour_map(name, path, "red", [ahead, arrow], title="From above"),
                },
                {"loss": self._losses(path)},
            ],
            [
                Reading("Step", path.n_steps, "path.n_steps"),
                Reading("Loss", path.losses[-1], "path.losses[-1]"),
                Reading("Status", path.status, "path.status", str.capitalize),
                Reading(
                    "Steps to converge",
                    whole.n_steps if arrived else None,
                    'run.n_steps if run.status == "converged" else None',
                ),
            ],
            self._remark(whole),
            self._formulas(whole, 0 if path is whole else path.n_steps),
            f"{surface_code(name)}\n"
            f"run = optimize.minimize(\n    surface.loss,\n    {gradient},\n"
            f"    start={[self.x, self.y]},\n{options})\n"
            f"path = run.until({self.steps})",
            f"The loss is {surface.formula}. A run has converged when its gradient is shorter "
            f"than {TOLERANCE}, and is given {MOST_STEPS} steps.",
        )

    def _remark(self, whole: optimize.Path) -> str:
        steps, last = counted(whole.n_steps, "step"), number(whole.losses[-1], 3)
        if self.surface == "saddle":
            if whole.status == "converged":
                return (
                    "The path has stopped on the saddle itself. The least nudge would send it off."
                )
            return "A saddle has no minimum: sooner or later the path falls off one side."
        if whole.status == "converged" and not whole.n_steps:
            return "The start is the minimum, so there is nowhere to go. Click the map to move it."
        if self.optimizer in _BATCHES and whole.status != "diverging":
            rows = counted(_BATCHES[self.optimizer], "row")
            return f"Each step sees {rows} of 442, so the path jitters. A decaying rate calms it."
        return {
            "converged": f"It reaches the minimum in {steps}. Can you find a faster rate?",
            "converging": f"After {steps} it is still on its way down, at a loss of {last}.",
            "oscillating": f"After {steps} it is still bouncing from side to side.",
            "diverging": "Each step overshoots by more than the last, and it diverges. Lower η.",
        }[whole.status]

    def _formulas(self, whole: optimize.Path, step: int) -> list[Formula]:
        formulas = [_RULES.get(self.optimizer, _PLAIN)]
        if step < whole.n_steps:
            rate = self.rate * _SCHEDULES[self.schedule](step)  # type: ignore[operator]
            before, then = whole.points[step : step + 2]
            worked: list[Vector | float] = [before, rate, (before - then) / (rate or 1), then]
            formulas.append(Formula(f"Step {step + 1}", r"? - ? \, ? & = ?", *worked))
        return formulas

    def _losses(self, path: optimize.Path) -> Chart:
        """A saddle's loss falls without end, so it is followed only to the edge of the map."""
        last = self.whole.n_steps
        if self.surface == "saddle":
            last = int(np.isfinite(in_sight(self.surface, self.whole.points)[:, 0]).sum())
        chart = loss_curves({"loss": path.losses[: last + 1]}, step="iteration", first=0)
        x = replace(chart.x, domain=(0, max(last, 1)))
        return replace(chart, x=x, title="Loss at each iteration", aspect=0.2)

    def _relief(self, path: optimize.Path, arrow: Matrix) -> Chart:
        name = self.surface

        def lifted(points: Matrix) -> Matrix:
            return np.c_[in_sight(name, points), surface_named(name).loss(points)]

        trail, (tail, tip) = lifted(path.points), lifted(arrow)
        marks = [
            _landscape(name),
            curve(trail, key="path", color="red", fit=False),
            links(tail, tip, key="gradient", color="green", width=2.5, arrow=True, fit=False),
            dots(trail[-1], key="current", color="red", size=6, shape="diamond", fit=False),
        ]
        x, y = scales(name)
        return Chart(marks, x, y, Scale("loss"), title="The loss surface", view=(-60, 35))
