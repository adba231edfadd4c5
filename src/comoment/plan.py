"""Which route a fit takes, and the record of how it went."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

Route = Literal["summary", "dual", "operator"]

# The side of the largest square matrix that a route may form: 512 MB in float64.
LARGEST_SQUARE = 8192
# Up to this side, a sparse table's square matrix is factored faster than iterations converge.
LARGEST_SPARSE_SQUARE = 2048
# So few columns are summarised however few the rows are.
_ALWAYS_SUMMARISED = 64
# From this width, and up to so many rows for each column, one lasso first tries a working set.
_TRIED_COLUMNS, _TRIED_SPARSE_COLUMNS, _TRIED_TALLNESS = 400, 700, 4
# Iteration is tried where so many steps are affordable, up to so many rows for each column.
_FEWEST_STEPS, _ITERATED_TALLNESS = 30, 16
# Without a penalty, even independent columns take about this many steps over ln(rows / columns).
_UNPENALISED_STEPS = 60


class Plan(NamedTuple):
    route: Route
    reason: str


PARTITIONED = Plan("summary", "the rows are in partitions, and only their summaries travel")
# These two are trials, whose solver gives way once the usual route would be faster.
FEW_KEPT = Plan("operator", "the penalty keeps so few columns that their own products suffice")
QUICK_TO_CONVERGE = Plan("operator", "iteration took less time than a square matrix would")


class OutgrownError(Exception):
    """A trial is about to cost more than it was allowed."""


@dataclass(frozen=True, slots=True)
class Diagnostics:
    """How a fit was computed. A field is None where the method has no such quantity."""

    route: Route
    reason: str
    method: str
    rank: int | None = None
    condition_number: float | None = None
    duality_gap: float | None = None
    residual: float | None = None
    redundant: tuple[str, ...] = ()


def choose_route(n_rows: int, n_columns: int, *, sparse: bool = False) -> Plan:
    """Work on the smaller of the two square matrices, or on neither when both are too large."""
    largest = LARGEST_SPARSE_SQUARE if sparse else LARGEST_SQUARE
    shape = f"{n_rows:,} rows by {n_columns:,} columns"
    if min(n_rows, n_columns) > largest:
        return Plan("operator", f"{shape}: too large both ways to form a square matrix")
    if n_columns <= max(n_rows, _ALWAYS_SUMMARISED):
        return Plan("summary", f"{shape}: the co-moments are small")
    return Plan("dual", f"{shape}: the rows' inner products are smaller than the co-moments")


def working_set_trial(n_rows: int, n_columns: int, *, sparse: bool) -> Plan | None:
    """For a table whose co-moments cost many times what one fit that keeps few columns might."""
    # With more sparse rows, a working set has no exact method to fall back on.
    tallest = min(_TRIED_TALLNESS * n_columns, LARGEST_SPARSE_SQUARE if sparse else n_rows)
    narrowest = _TRIED_SPARSE_COLUMNS if sparse else _TRIED_COLUMNS
    tried = narrowest <= n_columns <= LARGEST_SQUARE and n_columns <= n_rows <= tallest
    return FEW_KEPT if tried else None


def iteration_trial(
    n_rows: int, n_columns: int, n_entries: int, n_targets: int, *, penalised: bool
) -> Plan | None:
    """For a sparse table whose square matrix costs more than a usual run of conjugate gradients."""
    # The model will keep the rows in place of their summary, so they must not be much larger.
    very_tall = n_rows > _ITERATED_TALLNESS * n_columns
    bulky = very_tall and n_entries + n_rows > n_columns**2
    if bulky or min(n_rows, n_columns) > LARGEST_SPARSE_SQUARE:
        return None
    fewest = _FEWEST_STEPS * (2.0 if very_tall else 1.0)  # Its penalty is slighter, as a rule.
    if not (penalised or is_very_wide(n_rows, n_columns)):
        if n_rows <= n_columns:
            return None
        fewest, n_targets = _UNPENALISED_STEPS / math.log(n_rows / n_columns), n_targets + 1
    steps = affordable_steps(n_rows, n_columns, n_entries, n_targets)
    return QUICK_TO_CONVERGE if steps >= max(fewest, _FEWEST_STEPS / 2) else None


def affordable_steps(n_rows: int, n_columns: int, n_entries: int, n_targets: int) -> int:
    """The conjugate gradient steps that take as long as factoring a sparse table's products."""
    side, length = sorted((n_rows, n_columns))
    factoring = side**2 * (8 + side / 500) + n_entries**2 / length / 2
    vectors = n_columns * (0.3 if is_very_wide(n_rows, n_columns) else 8)
    return int(factoring / (3e4 + n_targets * (n_entries + vectors)))


def is_very_wide(n_rows: int, n_columns: int) -> bool:
    """Whether iterating among the rows takes fewer steps than among the columns, as a rule."""
    return n_columns >= 2 * n_rows
