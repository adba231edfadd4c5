"""The role of a column that is not plainly a number, from its name and its values' counts."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from comoment.shapes import Mask
from comoment.sources.tables.limits import MOST_LEVELS
from comoment.sources.tables.schema import CLOCK, TRUTH, Column, DateOrder, Reading, Role
from comoment.sources.tables.values.cells import GAPS, NUMBER_GAPS
from comoment.sources.tables.values.dates import (
    MONTH_AND_NUMBER,
    date_format,
    parse_clock,
    parse_dates,
    spelled_out,
)
from comoment.sources.tables.values.levels import label_of
from comoment.sources.tables.values.numbers import (
    NUMBER_LIKE,
    looks_numeric,
    parse_numbers,
    unit_of,
)

ZERO_PADDED = r"^\s*0[0-9]+\s*$"
# Names that say "identifier" whatever the values are, and names that say so if no value repeats.
_ID = re.compile(r"(?i:(?:^|[^a-z])(?:id|uuid|guid)$|^id[^a-z])|[a-z](?:Id|ID)$")
_COUNTER = re.compile(
    r"(?i)(?:#|order|index|idx|obs|observation|case|record|serial|key|subject|patient|[cpsu]id"
    r"|no|nr|row|row[ _.]?names?|(?:row|user|customer|item|object)id"
    r"|(?:row|serial|sl|sr|s|case|record|order|account|sample)[ _.]*(?:no|nr|num|number))\.?"
)
_POSTCODE = re.compile(r"(?i)(?:(?:^|[^a-z])(?:zip|(?:zip|post|postal)[ _.-]?code|plz)|fips)$")
_INDEX = re.compile(r"(?i)unnamed: \d+")
_DATE = re.compile(r"(?i)date|datum|fecha|(?:^|[^a-z])(?:day|dt|time|ymd|yyyymmdd)(?:$|[^a-z])")
_NUMBER_GAPS = frozenset(NUMBER_GAPS)
_COULD_BE_NUMBER = r"(?i)^[^a-z]*(?:[0-9]|inf)"
_WITH_MARKS = r"^\D*\d+(?:[.,]\d{3})*[.,]\d+\D*$"
_BEYOND_LIMIT = r"^[<>≤≥]=? ?[0-9.,]+$"


class Conventions(NamedTuple):
    decimal: str | None
    missing: Sequence[str]
    date_order: DateOrder | None


class Verdict(NamedTuple):
    column: Column
    settled: bool  # False when more rows could show something else.


def name_matters(name: str) -> bool:
    """Whether whole numbers under this name could be something else."""
    return _sounds_like_code(name) or bool(_DATE.search(name))


def _sounds_like_code(name: str) -> bool:
    counts = _COUNTER.fullmatch(name) or _INDEX.fullmatch(name)
    return bool(counts or _ID.search(name) or _POSTCODE.search(name))


def judge(name: str, cells: Counter[str], conventions: Conventions) -> Verdict:
    values = _Values(cells, conventions)
    if len(set(map(label_of, values.labels[:10]))) <= 1 and not values.is_flag:
        reason = "has one value" if values.labels else "is empty"
        column = _by_content(name, values).column if values.labels else Column(name)
        return Verdict(column._replace(role="constant", reason=reason), False)
    verdict = _by_content(name, values)
    return verdict._replace(settled=verdict.settled or len(values.labels) > MOST_LEVELS)


class _Values:
    def __init__(self, cells: Counter[str], conventions: Conventions) -> None:
        self.conventions = conventions
        counts = dict(cells)
        for padded in [cell for cell in cells if cell != cell.strip()]:
            counts[padded.strip()] = counts.pop(padded) + counts.get(padded.strip(), 0)
        gaps = {mark for mark in (*GAPS, *conventions.missing) if mark in counts}
        for gap in gaps:
            del counts[gap]
        self.has_gaps = bool(gaps)
        self.labels = list(counts)
        self.counts = np.array(list(counts.values()), dtype=np.int64)
        self.text = pl.Series(self.labels, dtype=pl.String)
        self.filled = ~np.fromiter(map(_NUMBER_GAPS.__contains__, self.labels), bool)

    @cached_property
    def numbers(self) -> np.ndarray:
        numbers = np.full(len(self.labels), np.nan)
        if (possible := self.match(_COULD_BE_NUMBER)).any():
            parsed = parse_numbers([self.text.filter(possible)], *self.conventions[:2])
            numbers[possible] = parsed.values[:, 0]
        return numbers

    def match(self, pattern: str) -> Mask:
        return self.text.str.contains(pattern).to_numpy()

    @property
    def is_flag(self) -> bool:
        """A word in some rows and nothing in the others tells the rows apart."""
        return self.has_gaps and len(self.labels) == 1 and not looks_numeric(self.labels[0])

    def mostly(self, fits: np.ndarray) -> bool:
        """Whether the cells that do not fit are strays, rather than the stuff of the column."""
        strays = self.filled & ~fits
        n_fitting, n_strays = self.counts[fits].sum(), self.counts[strays].sum()
        rare = n_strays <= max(n_fitting // 19, n_fitting > 1)
        # Labels such as 1, 2 and 3+ are few. Measurements with "<0.5" among them are many.
        many = fits.sum() > 20 and (strays.sum() <= 5 or n_fitting >= 4 * n_strays)
        return bool(n_fitting and (rare or many or fits.sum() >= 3 * n_strays))


def _by_content(name: str, values: _Values) -> Verdict:
    numeric = ~np.isnan(values.numbers)
    if values.mostly(numeric):
        return _of_numbers(name, values, numeric)
    if verdict := _of_dates(name, values):
        return verdict
    answers = {label.lower() for label in islice(compress(values.labels, values.filled), 7)}
    if answers in ({"true", "false"}, {"yes", "no"}):
        return Verdict(Column(name, "category", "category", unit=TRUTH), True)
    clocks = len(values.labels) > 5 and values.match("^-?[0-9]+:").any()
    if clocks and values.mostly(~np.isnan(parse_clock(values.text))):
        return Verdict(
            Column(name, reason="holds times, which are read as hours", unit=CLOCK), True
        )
    # However many lie beyond a limit, measurements are not labels such as 1, 2 and >2.
    measured = numeric.sum() > (2 if (np.modf(values.numbers[numeric])[0]).any() else 10)
    if measured and values.mostly(numeric | values.match(_BEYOND_LIMIT)):
        return Verdict(Column(name), True)
    # Numbers in the other convention are still numbers: reading them says how to settle it.
    like = values.match(NUMBER_LIKE)
    if like.any() and values.mostly(like & values.match(_WITH_MARKS) | numeric):
        return Verdict(Column(name), True)
    if len(values.labels) > 10 and (unit := unit_of(values.labels[np.argmax(values.filled)])):
        with_unit = np.array([unit_of(label) == unit for label in values.labels])
        if values.mostly(with_unit | numeric):
            return Verdict(Column(name, reason=f"is in {unit}", unit=unit), True)
    return _of_labels(name, values)


def _of_numbers(name: str, values: _Values, numeric: np.ndarray) -> Verdict:
    numbers = values.numbers[numeric]
    if numbers.min() == numbers.max() and not (values.filled & ~numeric).any():
        return Verdict(Column(name, "constant", reason="has one value"), False)
    if (numbers != np.round(numbers)).any():
        return Verdict(Column(name), True)
    same_length = values.text.filter(numeric).str.len_bytes().n_unique() == 1
    compact = (values.numbers > 1900_00_00) & (values.numbers < 2100_00_00)
    if _DATE.search(name) and values.mostly(compact) and (verdict := _of_dates(name, values)):
        return verdict
    if _ID.search(name) or _POSTCODE.search(name):
        column, settled = _of_labels(name, values)
        reading: Reading = "number" if column.role == "identifier" else "category"
        return Verdict(column._replace(reads_as=reading, reason="is named as a code"), settled)
    if same_length and values.match(ZERO_PADDED).any():
        column = _of_labels(name, values).column
        return Verdict(column._replace(reason="has zero-padded codes"), False)
    if _INDEX.fullmatch(name) or (values.counts[numeric].max() == 1 and _COUNTER.fullmatch(name)):
        return Verdict(Column(name, "identifier", reason="numbers the rows"), False)
    return Verdict(Column(name), True)


def _of_dates(name: str, values: _Values) -> Verdict | None:
    if not any(re.search(r"\d\d", label) for label in values.labels[:20]):
        return None
    if not any(date_format(label, "dmy") for label in spelled_out(values.text.head(20))):
        return None
    given, missing = values.conventions.date_order, values.conventions.missing
    orders: list[DateOrder | None] = [None, given] if given else [None, "dmy", "mdy"]
    days = {order: parse_dates(values.text, order, missing)[0] for order in orders}
    read = {order: values.counts[~np.isnan(days[order])].sum() for order in orders}
    best = max(orders, key=read.__getitem__)
    if not values.mostly(~np.isnan(days[best])):
        return None
    # Nobody writes the month first with points.
    tied = not given and best == "dmy" and read["dmy"] == read["mdy"]
    if tied and not values.match(r"^\d+\.").any():
        return Verdict(Column(name, "date", "date"), False)
    short = values.match(MONTH_AND_NUMBER).any()
    reason = "is read as months and years, so that Jan-15 is January 2015" if short else ""
    return Verdict(Column(name, "date", "date", reason, given or best), True)


def _of_labels(name: str, values: _Values) -> Verdict:
    """A category's values repeat. Where most do not, they name the rows or are prose."""
    n_cells = values.counts.sum()
    n_labels = len(values.labels)
    named = _sounds_like_code(name)
    unique = n_labels == n_cells and (n_cells > 5 or named)
    if not unique and n_labels <= min(max(n_cells / 2, 20), MOST_LEVELS):
        return Verdict(Column(name, "category", "category"), True)
    prose = "".join(values.labels[:1000]).count(" ") >= 1.5 * min(n_labels, 1000)
    role: Role = "text" if prose and not named else "identifier"
    reason = "has a different value in every row" if unique else "has values that seldom repeat"
    return Verdict(Column(name, role, "category", reason), False)
