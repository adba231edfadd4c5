"""`comoment pca`: the principal components of a table's numeric columns."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from comoment.cli.terminal import (
    heading,
    notify,
    print_account,
    print_json,
    print_table,
    say,
    say_saved,
)
from comoment.errors import InputError
from comoment.present.wording import counted, how_chosen, number, percent

if TYPE_CHECKING:
    from comoment.workflow.reduction import Reduction

_MOST_VARIANCES, _MOST_COMPONENTS, _MOST_FEATURES = 20, 6, 20


def _of_kernel(text: str, metavar: str) -> Any:
    return option(text, metavar, panel="Kernel PCA")


def _of_network(text: str, metavar: str) -> Any:
    return option(text, metavar, panel="Auto-encoder")


@reads_table
def pca(
    data: Data,
    components: Annotated[
        str | None,
        option(
            "How many to keep: a count, a share of the variance, or mle, kaiser, elbow or "
            "parallel. The default is 0.95, or 2 with a kernel or an auto-encoder.",
            "K",
            "--components",
            "-k",
        ),
    ] = None,
    standardize: Annotated[bool, option("Give every column a variance of 1 first.")] = True,
    features: Features = None,
    drop: Drop = None,
    scores: Annotated[Path | None, option("Write each row's scores as CSV.", "FILE")] = None,
    keep: Annotated[list[str] | None, option("Copy these columns to --scores.", "COLS")] = None,
    output: Annotated[
        Path | None, option("Save the model here.", "MODEL", "--output", "-o")
    ] = None,
    report: Report = None,
    json: Json = False,
    kernel: Annotated[
        str | None, _of_kernel("linear, rbf, poly, sigmoid or cosine.", "NAME")
    ] = None,
    gamma: Annotated[
        float | None, _of_kernel("Its scale. The default is 1 / columns.", "G")
    ] = None,
    degree: Annotated[float | None, _of_kernel("The power of poly. The default is 3.", "D")] = None,
    coef0: Annotated[float | None, _of_kernel("Its constant term. The default is 1.", "C")] = None,
    landmarks: Annotated[
        int | None, _of_kernel("Approximate from this many rows, for a table of any length.", "M")
    ] = None,
    method: Annotated[str, _of_network("autoencoder trains a network instead.", "NAME")] = "pca",
    layers: Annotated[
        str | None, _of_network("Hidden layers, or none. The default is 128,64.", "SIZES")
    ] = None,
    activation: Annotated[
        str | None, _of_network("elu (the default), relu, tanh, sigmoid or linear.", "NAME")
    ] = None,
    epochs: Annotated[int | None, _of_network("Passes over the rows.", "N")] = None,
    seed: Seed = 0,
    *,
    reading: Reading,
) -> None:
    """Find the directions of greatest variance, and each row's scores along them."""
    from comoment.workflow.columns import find_columns
    from comoment.workflow.outputs import require_csv_name
    from comoment.workflow.reducers import Options
    from comoment.workflow.reduction import reduce_table

    options = Options(
        components=_wanted(components),
        standardize=standardize,
        features=features or (),
        drop=drop or (),
        kernel=kernel,
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        landmarks=landmarks,
        method=method,
        layers=None if layers is None else _sizes(layers),
        activation=activation,
        epochs=epochs,
        seed=seed,
    )
    if keep and scores is None:
        raise InputError("--keep copies columns to the file of scores. Name one with --scores.")
    require_csv_name(scores)
    table = open_data(data, reading, [scores, output, report])
    kept = find_columns(table.schema, keep or (), "--keep")
    found = reduce_table(table, options, reading)
    if scores is not None:
        found.write_scores(scores, kept)
    if output is not None:
        found.save(output)
    if report is not None:
        found.report(report)
    if json:
        print_json(found.to_dict())
    else:
        print_account(found.account)
        _print_variances(found)
        _print_loadings(found)
    notify(found.notices)
    if not json:
        say_saved(scores=scores, model=output, report=report)


def _sizes(text: str) -> list[int | str]:
    sizes = [] if text == "none" else text.split(",")
    return [int(size) if size.strip().isdecimal() else size for size in sizes]


def _wanted(text: str | None) -> int | float | str | None:
    if text is None:
        return None
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text.lower()


def _print_variances(found: "Reduction") -> None:
    k, shares = found.model.k, found.spectrum / found.total_variance
    cumulative = shares.cumsum()
    heading(f"{found.method} of the {'standardised' if found.standardized else 'unscaled'} columns")
    kept, left_out = "█░" if sys.stdout.encoding.lower().startswith("utf") else "#."
    shown = sorted({*range(min(len(shares), max(k + 2, 10), _MOST_VARIANCES)), k - 1})
    rows = (
        [
            f"{found.model.prefix}{at + 1}",
            number(found.spectrum[at] ** 0.5),
            number(found.spectrum[at]),
            percent(shares[at]),
            percent(cumulative[at]),
            (kept if at < k else left_out) * round(20 * shares[at] / shares[0]),
        ]
        for at in shown
    )
    print_table(["component", "SD", "variance", "share", "cumulative", ""], rows, left=(0, 5))
    how = how_chosen(found.wanted)
    say(
        f"Kept {counted(k, 'component')}, {how}, with {percent(cumulative[k - 1])} of the variance."
    )


def _print_loadings(found: "Reduction") -> None:
    if found.loadings is None:
        return
    axes, names = found.loadings[:, :_MOST_COMPONENTS], found.model.encoding.names
    strongest = sorted((-abs(axes).max(axis=1)).argsort(kind="stable")[:_MOST_FEATURES])
    partial = len(strongest) < len(names) or axes.shape[1] < found.model.k
    heading("Largest loadings (--json has them all)" if partial else "Loadings")
    rows = (
        [names[at], *(f"{value:z.3f}".replace("-", "−") for value in axes[at])] for at in strongest
    )
    print_table(["column", *found.model.score_names[: axes.shape[1]]], rows)
