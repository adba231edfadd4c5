"""The whole job in eight stages. The code that a stage shows is the code that is run."""

from dataclasses import replace
from functools import cache
from typing import Annotated, Self

import numpy as np

from comoment.explorers.controls import OWN, Choice, Column, Columns, Data, Flow, Slider, Toggle
from comoment.explorers.explorer import Download, Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import restyled
from comoment.explorers.pipeline.downloads import model_file, report_page
from comoment.explorers.pipeline.outcome import Outcome, run_job
from comoment.explorers.pipeline.snippets import Job
from comoment.explorers.pipeline.stages import STAGES
from comoment.explorers.reading import read_table
from comoment.explorers.tables import Table, example
from comoment.explorers.view import Console, Panel, Reading, View

_DATA = {"diabetes": "Diabetes", "housing": "Housing"}
_MODELS = {"ols": "OLS", "ridge": "Ridge", "lasso": "Lasso"}
_FLOW = Flow(
    "Stages",
    {name: stage.title for name, stage in STAGES.items()},
    {
        name: (stage.color, f"{at} · {stage.kind}", stage.hint)
        for at, (name, stage) in enumerate(STAGES.items(), 1)
    },
)


def _solvers(state: "Pipeline") -> dict[str, str]:
    """The lasso has no closed form."""
    exact = "Exact solver" if state.model == "lasso" else "Closed form"
    return {"exact": exact, "iterative": "Iterative"}


@cache
def _with_target(name: str) -> Table:
    return replace(read_table(f"example:{name}"), about=example(name).about)


class Pipeline(Explorer):
    title = "Pipeline"
    summary = "From a raw table to a tested model, with each stage's code and output."
    advice = (
        "Click a stage to see its code and what it printed. "
        "Change a choice, and everything downstream runs again."
    )
    cover = "chart", ""
    tour = (
        ("stage=split", "Split first. What is learned from the test rows can no longer test you."),
        ("stage=scale", "The means and spreads come from the training rows alone."),
        ("pca=1&stage=pca", "So do the components. Drag the threshold to choose how many."),
        ("solver=iterative&stage=optimise", "Gradient descent reaches the closed form's answer."),
        ("model=lasso&alpha=3&stage=trained", "The lasso drops features. Download what is left."),
    )

    data: Annotated[str, Data("Data", _DATA)] = "diabetes"
    target: Annotated[int, Column("Target")] = -1
    features: Annotated[tuple[int, ...], Columns("Columns used", 300)] = ()
    test_size: Annotated[float, Slider("Share held out", 0.1, 0.5, 0.05)] = 0.2
    seed: Annotated[int, Slider("Seed of the split", 0, 20)] = 0
    pca: Annotated[bool, Toggle("Reduce with PCA")] = False
    threshold: Annotated[
        float, Slider("Variance to keep", 0.3, 0.99, 0.01, when=lambda s: s.pca)
    ] = 0.95
    model: Annotated[str, Choice("Model", _MODELS)] = "ridge"
    alpha: Annotated[
        float, Slider("Penalty α", 0.001, 1000, 0.001, log=True, when=lambda s: s.model != "ols")
    ] = 1.0
    solver: Annotated[str, Choice("Optimisation", _solvers)] = "exact"
    stage: Annotated[str, _FLOW] = "evaluate"

    def built_in(self, name: str) -> Table:
        return _with_target(name)

    @property
    def outcome(self) -> Outcome:
        features = tuple(column for column in self.features if column != self.target)
        threshold = self.threshold if self.pca else None
        choices = self.test_size, self.seed, threshold, self.model, self.alpha, self.solver
        return self.source.remember(run_job, Job(features, self.target, *choices))

    @button("Download model")
    def model_download(self) -> Download:
        return Download("model.comoment", model_file(self.source, self.outcome))

    @button("Download report")
    def report_download(self) -> Download:
        return Download("report.html", report_page(self.source, self.outcome).encode())

    def dragged(self, at: Pointer) -> Self:
        return replace(self, threshold=round(at.y, 2))

    def view(self) -> View:
        outcome, stage = self.outcome, STAGES[self.stage]
        code, printed, chart = outcome.stages[self.stage]
        variance = outcome.mse / (1 - outcome.r2) if outcome.r2 != 1 else np.nan
        return View(
            [
                {"flow": Panel(control="stage")},
                {
                    "stage": Panel(Console(stage.title, code, printed), 1.3),
                    "chart": restyled(chart, "threshold", draggable=True),
                },
            ],
            [
                Reading("Training rows", outcome.rows[0], "len(train)"),
                Reading("Test rows", outcome.rows[1], "len(test)"),
                Reading("Model's inputs", outcome.inputs, "Z_train.shape[1]"),
                Reading("Test MSE", outcome.mse, "mse"),
                Reading("Test R²", outcome.r2, "r2"),
            ],
            stage.hint,
            [
                Formula(
                    "On the test rows",
                    r"R^2 = 1 - \frac{\mathrm{MSE}}{\mathrm{var}(y)} & = 1 - \frac{?}{?} = ?",
                    *(outcome.mse, variance, outcome.r2),
                )
            ],
            outcome.script,
            "The split comes before scaling and PCA because both learn from the rows that they are "
            "given. Had they seen the test rows, the test would flatter the model. "
            + self.source.about
            + " Only numeric columns are used here. comoment fit uses categories too."
            * (self.data == OWN),
        )
