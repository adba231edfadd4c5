"""`comoment fit`: compare models of a target, test the choice, and save it."""

from functools import partial
from pathlib import Path
from typing import Any

from comoment.cli import options
from comoment.cli.options import Option, Reading, columns_option, command, open_data
from comoment.cli.terminal import conclude

_of_model = partial(Option, panel="The model")
_of_split = partial(Option, panel="Validation")


@command(
    options.DATA,
    Option("--target -t", "COL", "The column to predict.", required=True),
    options.FEATURES,
    options.DROP,
    options.OUTPUT,
    options.REPORT,
    options.JSON,
    options.SEED,
    _of_model(
        "--model",
        "NAME",
        "auto compares them: ols, ridge, lasso, elastic-net or pcr.",
        default="auto",
    ),
    _of_model("--alpha", "A", "Fix the penalty, and do not search.", type=float),
    _of_model("--l1-ratio", "R", "The elastic net's share of lasso. Adds it to auto.", type=float),
    _of_model("--components", "K", "Fix the components of pcr.", type=int),
    _of_model(
        "--solver",
        "NAME",
        "Refit by gradient descent: batch, mini-batch or stochastic.",
        default="exact",
    ),
    _of_model("--one-se", None, "Take the simplest model within one standard error."),
    columns_option("--force", "Never penalise these columns.", "The model"),
    _of_model("--log-target", None, "Fit the target's logarithm."),
    _of_model("--weights", "COL", "The column of row weights."),
    _of_split("--group", "COL", "Keep each of its values in one fold."),
    _of_split("--time", "COL", "Predict later rows from earlier ones."),
    _of_split("--folds", "K", "Rounds of cross-validation.", default=5),
    _of_split("--test-size", "P", "The share of rows set aside to test.", default=0.2),
)
def fit(
    data: str, output: Path | None, report: Path | None, json: bool, reading: Reading, **asked: Any
) -> None:
    """Compare regression models by cross-validation, test the choice, and refit it on all rows."""
    from comoment.cli.fit_tables import print_analysis
    from comoment.workflow.fitting import fit_table
    from comoment.workflow.request import Request

    request = Request(**asked)
    analysis = fit_table(open_data(data, reading, [output, report]), request, reading)
    if output is not None:
        analysis.save(output)
    conclude(analysis, None if json else print_analysis, report, model=output)
