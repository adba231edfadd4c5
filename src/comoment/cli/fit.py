"""`comoment fit`: compare models of a target, test the choice, and save it."""

from pathlib import Path
from typing import Annotated, Any

from comoment.cli.options import (
    Data,
    Drop,
    Features,
    Json,
    Reading,
    Report,
    Seed,
    open_data,
    option,
    reads_table,
)
from comoment.cli.terminal import notify, print_json, say_saved


def _of_model(text: str, metavar: str | None = None, *names: str) -> Any:
    return option(text, metavar, *names, panel="The model")


def _of_split(text: str, metavar: str) -> Any:
    return option(text, metavar, panel="Validation")


@reads_table
def fit(
    data: Data,
    target: Annotated[str, option("The column to predict.", "COL", "--target", "-t")],
    features: Features = None,
    drop: Drop = None,
    output: Annotated[
        Path | None, option("Save the model here.", "MODEL", "--output", "-o")
    ] = None,
    report: Report = None,
    json: Json = False,
    model: Annotated[
        str, _of_model("auto compares them: ols, ridge, lasso, elastic-net or pcr.", "NAME")
    ] = "auto",
    alpha: Annotated[float | None, _of_model("Fix the penalty, and do not search.", "A")] = None,
    l1_ratio: Annotated[
        float | None, _of_model("The elastic net's share of lasso. Adds it to auto.", "R")
    ] = None,
    components: Annotated[int | None, _of_model("Fix the components of pcr.", "K")] = None,
    solver: Annotated[
        str, _of_model("Refit by gradient descent: batch, mini-batch or stochastic.", "NAME")
    ] = "exact",
    one_se: Annotated[
        bool, _of_model("Take the simplest model within one standard error.", None, "--one-se")
    ] = False,
    force: Annotated[list[str] | None, _of_model("Never penalise these columns.", "COLS")] = None,
    log_target: Annotated[
        bool, _of_model("Fit the target's logarithm.", None, "--log-target")
    ] = False,
    weights: Annotated[str | None, _of_model("The column of row weights.", "COL")] = None,
    group: Annotated[str | None, _of_split("Keep each of its values in one fold.", "COL")] = None,
    time: Annotated[str | None, _of_split("Predict later rows from earlier ones.", "COL")] = None,
    folds: Annotated[int, _of_split("Rounds of cross-validation.", "K")] = 5,
    test_size: Annotated[float, _of_split("The share of rows set aside to test.", "P")] = 0.2,
    seed: Seed = 0,
    *,
    reading: Reading,
) -> None:
    """Compare regression models by cross-validation, test the choice, and refit it on all rows."""
    from comoment.cli.fit_tables import print_analysis
    from comoment.workflow.fitting import fit_table
    from comoment.workflow.request import Request

    request = Request(
        target=target,
        features=features or (),
        drop=drop or (),
        model=model,
        alpha=alpha,
        l1_ratio=l1_ratio,
        components=components,
        solver=solver,
        one_se=one_se,
        force=force or (),
        log_target=log_target,
        weights=weights,
        group=group,
        time=time,
        folds=folds,
        test_size=test_size,
        seed=seed,
    )
    analysis = fit_table(open_data(data, reading, [output, report]), request, reading)
    if output is not None:
        analysis.save(output)
    if report is not None:
        analysis.report(report)
    if json:
        print_json(analysis.to_dict())
    else:
        print_analysis(analysis)
    notify(analysis.notices)
    if not json:
        say_saved(model=output, report=report)
