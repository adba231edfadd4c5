"""What to say of a cell that is not the number or the date that its column holds."""

import re

from comoment.errors import InputError
from comoment.sources.tables.checks.subtotals import TOTAL_LABEL
from comoment.sources.tables.names import quoted
from comoment.sources.tables.schema import Column
from comoment.sources.tables.values.dates import date_format
from comoment.sources.tables.values.numbers import looks_numeric


def stray_error(
    column: Column, row: int, cell: str, *, infinite: bool, whole_row: bool, decimal: str | None
) -> InputError:
    """`whole_row` says that the row has no number at all, as with units or a note."""
    place = f"column {column.name!r}, row {row:,}: {quoted(cell)}"
    as_gap = f"Pass --missing={quoted(cell)} to read it as empty"
    if infinite:
        return InputError(f"{place} is infinite. {as_gap}, or correct it.")
    kind = "date" if column.reads_as == "date" else "number"
    if (
        kind == "date"
        and column.date_order is None
        and date_format(cell, "dmy") != date_format(cell, "mdy")
    ):
        return InputError(
            f"{place} could have the day or the month first. "
            "Pass --date-order dmy or --date-order mdy."
        )
    if kind == "date" and re.fullmatch(r"[0-9]{5}(?:[.,][0-9]+)?", cell):
        return InputError(
            f"{place} is not a date. If it is a spreadsheet's count of days, give the column a "
            "date format there, and save it again."
        )
    if kind == "number" and looks_numeric(cell) and ("," in cell or "." in cell):
        if decimal is None:
            return InputError(
                f"{place} has a comma, which could mark decimals or thousands. "
                'Pass --decimal "," or --thousands ",".'
            )
        return InputError(
            f'{place} is not a number where the decimal mark is "{decimal}". Correct it, or pass '
            f'--decimal, or --role "{column.name}=category" if these are labels.'
        )
    if re.search(TOTAL_LABEL, cell) and not whole_row:
        return InputError(f"{place} looks like a total. Pass --skip-row {row} to leave it out.")
    if whole_row:
        what = "a row of units" if row == 1 else "a note or a repeated header"
        return InputError(
            f"{place} is not a {kind}, and the row looks like {what}. "
            f"Pass --skip-row {row} to leave it out."
        )
    return InputError(
        f"{place} is not a {kind}. {as_gap}, --skip-row {row} to leave the row out, or "
        f'--role "{column.name}=category" if the column holds labels.'
    )
