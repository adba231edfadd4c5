"""`comoment pca`: the principal components of a table's numeric columns."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from comoment.cli import options
from comoment.cli.options import Option, Reading, columns_option, command, file_option, open_data
from comoment.cli.terminal import conclude
from comoment.errors import InputError

_of_kernel = partial(Option, panel="Kernel PCA")
_of_network = partial(Option, panel="Auto-encoder")


@command(
    options.DATA,
    Option(
        "--components -k",
        "K",
        "How many to keep: a count, a share of the variance, or mle, kaiser, elbow or parallel. "
        "The default is 0.95, or 2 with a kernel or an auto-encoder.",
    ),
    Option(
        "--standardize/--no-standardize",
        None,
        "Give every column a variance of 1 first, as by default.",
        default=True,
    ),
    options.FEATURES,
    options.DROP,
    file_option("--scores", "FILE", "Write each row's scores as CSV."),
    columns_option("--keep", "Copy these columns to --scores."),
    options.OUTPUT,
    options.REPORT,
    options.JSON,
    options.SEED,
    _of_kernel("--kernel", "NAME", "linear, rbf, poly, sigmoid or cosine."),
    _of_kernel("--gamma", "G", "Its scale. The default is 1 / columns.", type=float),
    _of_kernel("--degree", "D", "The power of poly. The default is 3.", type=float),
    _of_kernel("--coef0", "C", "Its constant term. The default is 1.", type=float),
    _of_kernel(
        "--landmarks", "M", "Approximate from this many rows, for a table of any length.", type=int
    ),
    _of_network("--method", "NAME", "autoencoder trains a network instead.", default="pca"),
    _of_network("--layers", "SIZES", "Hidden layers, or none. The default is 128,64."),
    _of_network("--activation", "NAME", "elu (the default), relu, tanh, sigmoid or linear."),
    _of_network("--epochs", "N", "Passes over the rows.", type=int),
)
def pca(
    data: str,
    components: str | None,
    layers: str | None,
    scores: Path | None,
    keep: Sequence[str],
    output: Path | None,
    report: Path | None,
    json: bool,
    reading: Reading,
    **asked: Any,
) -> None:
    """Find the directions of greatest variance, and each row's scores along them."""
    from comoment.cli.pca_tables import print_reduction
    from comoment.workflow.columns import find_columns
    from comoment.workflow.outputs import require_csv_name
    from comoment.workflow.reducers import Options
    from comoment.workflow.reduction import reduce_table

    request = Options(
        _wanted(components), layers=None if layers is None else _sizes(layers), **asked
    )
    if keep and scores is None:
        raise InputError("--keep copies columns to the file of scores. Name one with --scores.")
    require_csv_name(scores)
    table = open_data(data, reading, [scores, output, report])
    kept = find_columns(table.schema, keep, "--keep")
    found = reduce_table(table, request, reading)
    if scores is not None:
        found.write_scores(scores, kept)
    if output is not None:
        found.save(output)
    conclude(found, None if json else print_reduction, report, scores=scores, model=output)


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
