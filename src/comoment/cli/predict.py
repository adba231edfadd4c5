"""`comoment predict`: a saved model's results for new rows, as CSV."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from comoment.cli.options import Data, Reading, option, protect, reads_table
from comoment.cli.terminal import notify
from comoment.errors import InputError
from comoment.runtime.progress import listening

if TYPE_CHECKING:
    import polars as pl

_MEANINGS = {
    "imputed": "gaps that were filled",
    "new_levels": "levels that the model has not seen",
    "extrapolated": "values far outside those that the model was fitted on",
}


@reads_table
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from --output.")],
    data: Data,
    output: Annotated[
        Path | None, option("Write here, not to standard output.", "FILE", "--output", "-o")
    ] = None,
    keep: Annotated[list[str] | None, option("Copy these columns to the output.", "COLS")] = None,
    level: Annotated[float, option("The coverage of the prediction intervals.", "P")] = 0.95,
    *,
    reading: Reading,
) -> None:
    """Predict every row of DATA, in order, with intervals and flags."""
    from comoment.archive import replacing
    from comoment.present.wording import counted
    from comoment.workflow.models import TableModel, load
    from comoment.workflow.outputs import require_csv_name, write_csv

    require_csv_name(output)
    fitted = load(model)
    if not isinstance(fitted, TableModel):
        raise InputError(f"{model} was not fitted to a table. Open it with comoment.load.")
    table = fitted.open(data, **reading)
    protect(data, [model, *table.paths], [output])
    flagged: Counter[str] = Counter()

    def frames() -> Iterator["pl.DataFrame"]:
        for frame in fitted.frames(table, keep or (), level):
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
