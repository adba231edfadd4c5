"""Running the stages in turn, and what is kept of the run."""

import io
from dataclasses import dataclass
from functools import partial
from textwrap import dedent
from types import SimpleNamespace
from typing import Any

import numpy as np

import comoment
from comoment.errors import InputError
from comoment.explorers.library import load_estimators
from comoment.explorers.pipeline.snippets import Job
from comoment.explorers.pipeline.stages import STAGES
from comoment.explorers.tables import Table
from comoment.present.chart import Chart
from comoment.runtime.progress import advance
from comoment.shapes import Vector

_FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Outcome:
    """What is worth keeping of a run. The weights are in the columns' own units."""

    job: Job
    stages: dict[str, tuple[str, str, Chart]]  # The code, what it printed, and a chart.
    script: str
    rows: tuple[int, int]
    inputs: int
    mse: float
    r2: float
    weights: Vector
    intercept: float
    training: "comoment.Summary"
    errors: Vector


def run_job(table: Table, job: Job) -> Outcome:
    """The code that is run holds only numbers and fixed words. A user's text enters as data."""
    if not job.features:
        raise InputError("choose at least one feature besides the target.")
    if np.count_nonzero(~np.isnan(table.X[:, job.target])) < _FEWEST_ROWS:
        raise InputError(f"a split needs at least {_FEWEST_ROWS} rows that have the target.")
    load_estimators()
    scope: dict[str, Any] = {"np": np, "comoment": comoment, "X": table.X, "names": table.names}
    stages, script = {}, [table.code, f"names = {list(table.names)!r}"]
    for at, (name, stage) in enumerate(STAGES.items()):
        advance(stage.title, at / len(STAGES))
        code, printed = dedent(stage.code(job)).strip(), io.StringIO()
        scope["print"] = partial(print, file=printed)
        exec(code, scope)
        chart = stage.chart(SimpleNamespace(**scope), job)
        stages[name] = code, printed.getvalue().rstrip(), chart
        script.append(f"\n# {at + 1}. {stage.title}\n{code}")
    done = SimpleNamespace(**scope)
    return Outcome(
        job,
        stages,
        "\n".join(script),
        (len(done.train), len(done.test)),
        done.Z_train.shape[1],
        float(done.mse),
        float(done.r2),
        done.weights,
        float(done.intercept),
        comoment.summarize(done.X[done.train]),
        done.y[done.test] - done.predicted,
    )
