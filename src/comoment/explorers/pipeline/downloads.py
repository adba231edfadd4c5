"""What the pipeline explorer downloads: its model as a model file, and its stages as a report."""

import tempfile
from pathlib import Path

import numpy as np

from comoment.explorers.pipeline.outcome import Outcome
from comoment.explorers.pipeline.stages import STAGES
from comoment.explorers.tables import Table
from comoment.present.report import document
from comoment.present.wording import number


def model_file(table: Table, outcome: Outcome) -> bytes:
    """Its prediction intervals come from the errors on the test rows."""
    from comoment.workflow.encoding import Encoding
    from comoment.workflow.intervals import Calibration
    from comoment.workflow.regression import RegressionModel

    assert table.schema is not None
    job, training, errors = outcome.job, outcome.training, outcome.errors
    names = [table.names[column] for column in job.features]
    model = RegressionModel(
        schema=table.schema,
        encoding=Encoding(names, training.mean, training.minimum, training.maximum),
        name=job.model,
        target=table.names[job.target],
        log_target=False,
        baseline=float(outcome.intercept + outcome.weights @ training.mean),
        intercept=outcome.intercept,
        slopes=outcome.weights,
        whitener=np.empty((len(names), 0)),
        level_effects=np.empty((0, 2)),
        calibration=Calibration.of(errors, np.zeros(len(errors)), np.ones(len(errors))),
    )
    with tempfile.TemporaryDirectory(prefix="comoment-") as folder:
        model.save(path := Path(folder, "model"))
        return path.read_bytes()


def report_page(table: Table, outcome: Outcome) -> str:
    from comoment.present.report.page import page

    job, (trained, tested) = outcome.job, outcome.rows
    names = [table.names[column] for column in job.features]
    terms = [("intercept", outcome.intercept), *zip(names, outcome.weights.tolist(), strict=True)]
    weights = document.Table("Weights, in the columns' own units", ["Term", "Weight"], terms)
    sections = [
        document.Section(
            f"{at}. {STAGES[name].title}",
            [STAGES[name].hint, *printed.splitlines() * (name != "trained")],
            [chart],
            [weights] * (name == "trained"),
        )
        for at, (name, (_, printed, chart)) in enumerate(outcome.stages.items(), 1)
    ]
    model = {"ols": "Least squares", "ridge": "Ridge", "lasso": "The lasso"}[job.model]
    r2 = number(outcome.r2, 3)
    return page(
        document.Document(
            kind="Pipeline",
            source=table.title,
            headline=f"{model} predicts {table.names[job.target]} with a test R² of {r2}",
            figures=[
                document.Figure(number(outcome.mse), "test MSE"),
                document.Figure(r2, "test R²"),
            ],
            findings=[
                f"It was trained on {trained:,} rows and tested on {tested:,}. {table.about}"
            ],
            cautions=["If these settings were chosen by their test score, that score is too good."],
            sections=sections,
            command=f"import numpy as np\nimport comoment\n{outcome.script}",
            disclosure="This page holds the table's first rows, and a sample of its target.",
        )
    )
