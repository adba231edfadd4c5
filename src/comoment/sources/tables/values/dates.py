"""Dates and times, read as days since 1970, and clock times, read as hours."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from comoment.shapes import Mask, Vector
from comoment.sources.tables.schema import DateOrder
from comoment.sources.tables.values.cells import NUMBER_GAPS, as_text, is_among

_MICROSECONDS_A_DAY = 86_400e6
_FIRST_DAY = -354_285  # The year 1000. Earlier ones are two-digit years, misread by %Y.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATES = (
    (r"\d{4}([-/.])\d\d?\1\d\d?", "%Y{0}%m{0}%d"),
    (r"\d{4}-(?:0[1-9]|1[0-2])", "%Y-%m"),
    (r"\d{8}", "%Y%m%d"),
    (r"\d\d?([-/.])\d\d?\1\d{4}", "{first}{0}{second}{0}%Y"),
    (r"\d\d?([-/.])\d\d?\1\d\d", "{first}{0}{second}{0}%y"),
    (rf"\d\d?([-/ ]?){_MONTH}\1\d{{4}}", "%d{0}%B{0}%Y"),
    (rf"\d\d?([-/ ]){_MONTH}\1\d\d", "%d{0}%B{0}%y"),
    (rf"{_MONTH} \d\d?(,?) \d{{4}}", "%B %d{0} %Y"),
    (rf"{_MONTH}([- ])\d{{4}}", "%B{0}%Y"),
)
_TIME = r"(?i)(T|,? )\d\d?:\d\d(:\d\d(?:\.\d+)?)?( ?[AP]M)?( ?(?:Z|UTC)| ?[+-]\d\d(?::?\d\d)?)?$"
_CLOCK = r"(?i)^(-?)([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([AP]M)?$"
MONTH_AND_NUMBER = rf"(?i)^({_MONTH})-(\d\d)$"


def spelled_out(cells: pl.Series) -> pl.Series:
    """Quarters such as 2000 Q1 and months such as Jan-15, in forms that strftime has."""
    cells = cells.str.replace(r"(?i)^(Q[1-4])[-/ ]?(\d{4})$", "${2}${1}")
    for quarter in range(4):
        cells = cells.str.replace(
            rf"(?i)^(\d{{4}})[-/ ]?Q{quarter + 1}$", f"$1-{3 * quarter + 1:02}"
        )
    return cells.str.replace(MONTH_AND_NUMBER, "01-$1-$2")


def parse_clock(cells: pl.Series) -> Vector:
    """The hours in 13:45, 1:45 PM or 85:30:00, and NaN for anything else."""
    sign, *parts, half = cells.str.extract_groups(_CLOCK).struct.unnest()
    hours, minutes, seconds = (part.cast(pl.Float64, strict=False) for part in parts)
    afternoon = (half.str.to_uppercase() == "PM").cast(pl.Float64)
    hours = (hours % 12 + 12 * afternoon).fill_null(hours)
    total = (hours + minutes / 60 + seconds.fill_null(0) / 3600).to_numpy()
    return np.where((sign == "-").fill_null(False), -total, total)


def date_format(cell: str, order: DateOrder | None) -> str | None:
    """The strftime format that a cell is written in, from its shape."""
    if len(cell) > 48 or not re.search(r"\d\d", cell):
        return None
    time = re.search(_TIME, cell)
    day = cell[: time.start()] if time else cell
    for pattern, template in _DATES:
        if (match := re.fullmatch(pattern, day, re.IGNORECASE)) and (
            order or "first" not in template
        ):
            first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
            return template.format(*match.groups(), first=first, second=second) + _clock(time)
    return None


def parse_dates(
    column: pl.Series, order: DateOrder | None, missing: Sequence[str]
) -> tuple[Vector, Mask]:
    """The days, and which cells are neither dates nor gaps. Formats may change from row to row."""
    if column.dtype in (pl.Date, pl.Datetime):
        return _days(column), np.zeros(len(column), dtype=bool)
    cells = as_text(column).str.strip_chars()
    words = ~is_among(cells, [*NUMBER_GAPS, *missing])
    days = _read(cells, words, order)
    if (left := words & np.isnan(days)).any():
        days[left] = _read(spelled_out(cells), left, order)[left]
    return days, words & np.isnan(days)


def _read(cells: pl.Series, wanted: Mask, order: DateOrder | None) -> Vector:
    days = np.full(len(cells), np.nan)
    tried: set[str | None] = {None}
    left = np.flatnonzero(wanted)
    while len(left):
        rest = cells.gather(left)
        # Cells of the same shape have the same format, so one of each is enough to look at.
        examples = rest if len(tried) == 1 else rest.filter(_shapes(rest).is_first_distinct())
        formats = (date_format(cell, order) for cell in examples.head(50))
        if (untried := next((f for f in formats if f not in tried), None)) is None:
            break
        tried.add(untried)
        found = _days(rest.str.to_datetime(untried, time_unit="us", strict=False))
        days[left] = np.where(found >= _FIRST_DAY, found, np.nan)
        left = left[np.isnan(days[left])]
    return days


def _clock(time: re.Match[str] | None) -> str:
    if time is None:
        return ""
    joint, seconds, half, zone = time.groups(default="")
    clock = joint + ("%I:%M" if half else "%H:%M") + (":%S%.f" if seconds else "")
    return clock + re.sub(r"\S+", "%p", half) + re.sub(r"[+-].*", "%#z", zone)


def _shapes(cells: pl.Series) -> pl.Series:
    return cells.str.replace_all("[0-9]", "0")


def _days(moments: pl.Series) -> Vector:
    return moments.dt.epoch("us").cast(pl.Float64).to_numpy() / _MICROSECONDS_A_DAY
