"""`comoment predict`: a saved model's results for new rows, as CSV."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from comoment.cli.options import (
    DATA,
    Option,
    Reading,
    columns_option,
    command,
    file_option,
    protect,
)
from comoment.cli.terminal import notify
from comoment.errors import InputError
from comoment.plurals import counted
from comoment.runtime.progress import listening

if TYPE_CHECKING:
    import polars as pl

_MEANINGS = {
    "imputed": "gaps that were filled",
    "new_levels": "levels that the model has not seen",
    "extrapolated": "values far outside those that the model was fitted on",
}


@command(
    click.Argument(["model"], type=click.Path(readable=False, path_type=Path)),
    DATA,
    file_option("--output -o", "FILE", "Write here, not to standard output."),
    columns_option("--keep", "Copy these columns to the output."),
    Option("--level", "P", "The coverage of the prediction intervals.", default=0.95),
)
def predict(
    model: Path, data: str, output: Path | None, keep: Sequence[str], level: float, reading: Reading
) -> None:
    """Predict every row of DATA, with intervals and flags. MODEL is a file from --output."""
    from comoment.archive import replacing
    from comoment.workflow.models import TableModel, load
    from comoment.workflow.outputs import require_csv_name, write_csv

    require_csv_name(output)
    if data.endswith(".comoment") and model.suffix != ".comoment":
        raise InputError(f"the model comes first: comoment predict {data} {model}")
    fitted = load(model)
    if not isinstance(fitted, TableModel):
        raise InputError(f"{model} was not fitted to a table. Open it with comoment.load.")
    table = fitted.open(data, **reading)
    protect(data, [model, *table.paths], [output])
    flagged: Counter[str] = Counter()

    def frames() -> Iterator["pl.DataFrame"]:
        for frame in fitted.frames(table, keep, level):
            flagged.update({flag: frame[flag].count() for flag in _MEANINGS})
            yield frame

    # A bar would be drawn over the rows if both went to the screen.
    quiet = listening(lambda *_: None) if output is None and sys.stdout.isatty() else nullcontext()
    with quiet, replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        write_csv(frames(), file)
    notify(table.notices)
    notify(
        f"{counted(count, 'row')} with {_MEANINGS[flag]}: see the {flag} column."
        for flag, count in flagged.items()
        if count
    )
