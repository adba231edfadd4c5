"""PCA from end to end: choose the route, choose how many components, and compute them."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal

from comoment.errors import InputError
from comoment.linalg.krylov import TOLERANCE, Effort
from comoment.linalg.tiles import tiled_effort
from comoment.linalg.truncated import block_width, table_effort
from comoment.plan import LARGEST_SQUARE, PARTITIONED, Plan, choose_route
from comoment.selection import dimension
from comoment.shapes import EPSILON
from comoment.solvers.pca.components import Components
from comoment.solvers.pca.history import History
from comoment.solvers.pca.routes import SMALLEST_ITERATED, Route, SummaryRoute, TableRoute
from comoment.sources.inputs import AnyRows
from comoment.sources.partitions import PartitionedRows
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan

Wanted = int | float | str | None
# "square" forms a square matrix, and may iterate on it. "direct" decomposes it too.
Method = Literal["auto", "direct", "square", "iterative"]

_MOST_ITERATED = 2048
# So few cells take less time than setting up sparse products does.
_LARGEST_FILLED_IN = 1 << 16
# Products with the table that polishing may take, before the whole spectrum is found instead.
_MOST_POLISHING = 30
_POLISHED = Plan("operator", "the variances kept are too unequal for a square matrix to resolve")
_GIVEN_SUMMARY = Plan("summary", "the rows came as a summary")


@dataclass(frozen=True, slots=True)
class Request:
    """`wanted` is a count, a share of variance, a rule's name, or None for every component.

    With `more_to_come`, a count may exceed the rows seen so far. `with_scipy` is for callers that
    always import SciPy, whose routines then serve small jobs too.
    """

    wanted: Wanted = None
    standardize: bool = False
    method: Method = "auto"
    tolerance: float = TOLERANCE
    seed: int = 0
    more_to_come: bool = False
    with_scipy: bool = False

    @property
    def effort(self) -> Effort:
        return Effort(tolerance=self.tolerance, with_scipy=self.with_scipy)


def checked_wanted(name: str, value: Any) -> Wanted:
    if value is None or (isinstance(value, str) and value in dimension.RULES):
        return value
    if isinstance(value, int | Integral) and not isinstance(value, bool) and int(value) >= 0:
        return int(value)
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    raise InputError(
        f"{name} must be a count, a share of variance between 0 and 1, or one of "
        f"{', '.join(map(repr, dimension.RULES))}, not {value!r}."
    )


def fit_components(
    source: AnyRows | Summary, request: Request, rows: Rows | None = None
) -> tuple[Components, History | None]:
    """The components, and what more batches would need. `rows` are those behind a Summary."""
    settings = request.standardize, request.with_scipy
    if isinstance(source, Summary):
        route = SummaryRoute(source, rows, *settings)
        return _from_square(route, request, _GIVEN_SUMMARY, request.more_to_come)
    if isinstance(source, PartitionedRows):
        route = SummaryRoute(scan(source), source, *settings)
        return _from_square(route, request, PARTITIONED, False)
    n_rows, n_columns = len(source), source.n_features
    if source.sparse and source.X.shape[0] * n_columns <= _LARGEST_FILLED_IN:
        source = replace(source, X=source.X.toarray())
    plan, table = choose_route(n_rows, n_columns), None
    if iteration := _plan_iteration(source, plan, request):
        table = TableRoute(source, *settings)
        if found := _iterate(table, request, *iteration):
            return found, None
        if plan.route == "operator":
            raise InputError(
                "the leading components did not converge: their variances are too close to those "
                "that follow. Ask for another number of them, or raise tol."
            )
    if plan.route == "summary":
        return _from_square(SummaryRoute(scan(source), source, *settings), request, plan, True)
    return _from_square(table or TableRoute(source, *settings), request, plan, True)


def _from_square(
    route: Route, request: Request, plan: Plan, may_iterate: bool
) -> tuple[Components, History | None]:
    k = _count(route, request)
    if may_iterate and route.worth_iterating and _is_partial(request, route.size):
        # Products with the square matrix are cheap, so it is solved almost to its rounding error.
        strict = replace(request.effort, tolerance=request.tolerance / 1e4, noise=EPSILON)
        effort = tiled_effort(route.side, k, strict)
        if effort and (found := route.iterated(k, plan, effort)):
            return found, route.history()
        effort = replace(request.effort, max_products=_MOST_POLISHING)
        if request.method == "auto" and (found := route.polished(k, _POLISHED, effort)):
            return found, None
    return route.components(k, plan), route.history()


def _is_partial(request: Request, size: int) -> bool:
    """Whether the request can be met without the whole spectrum."""
    k = request.wanted
    return isinstance(k, int) and 0 < k < size and request.method != "direct"


def _count(route: Route, request: Request) -> int:
    wanted, columns = request.wanted, route.columns
    n_rows, n_columns = columns.n_samples, len(columns.mean)
    if wanted is None:
        return route.size
    if isinstance(wanted, int):
        if wanted > (n_columns if request.more_to_come else route.size):
            raise InputError(
                f"cannot keep {wanted:,} components: {columns.count:,} sample(s) of "
                f"{n_columns:,} feature(s) have at most {route.size:,}."
            )
        return wanted
    if wanted == "mle":
        if columns.count < n_columns and not request.more_to_come:
            raise InputError(
                f"'mle' needs at least as many rows as columns, and got {columns.count:,} by "
                f"{n_columns:,}. Use 'parallel', 'elbow' or a share of variance."
            )
        return dimension.minka(route.solve(n_columns).values / columns.divisor, n_rows)
    variances = route.solve(1).values[: min(n_rows - 1, n_columns)] / columns.divisor
    if wanted == "kaiser":
        return dimension.kaiser(variances, columns.variances)
    if wanted == "elbow":
        return dimension.elbow(variances)
    if wanted == "parallel":
        return dimension.parallel(variances, columns.variances, n_rows, request.seed)
    return dimension.by_share(variances, variances.sum(), float(wanted))


def _plan_iteration(rows: ArrayRows, plan: Plan, request: Request) -> tuple[Plan, Effort] | None:
    """Iterate where no square matrix fits, or where few components of a large one are wanted."""
    k, side = request.wanted, min(len(rows), rows.n_features)
    if plan.route != "operator" and request.method == "auto" and side < SMALLEST_ITERATED:
        return None
    effort = request.effort
    if plan.route == "operator":
        if isinstance(k, float) or (isinstance(k, int) and 0 < k <= _MOST_ITERATED):
            return plan, effort
        raise InputError(
            f"a table with over {LARGEST_SQUARE:,} rows and columns is too large to decompose "
            f"whole. Ask for 1 to {_MOST_ITERATED:,} components, or for a share of variance."
        )
    if not isinstance(k, int) or not _is_partial(request, side) or request.method == "square":
        return None
    if request.method == "iterative":
        return Plan("operator", "an iterative solver was asked for"), effort
    affordable = table_effort(rows.X, k, effort)
    reason = f"{k:,} of {side:,} components cost less by iteration than a square matrix does"
    return (Plan("operator", reason), affordable) if affordable else None


def _iterate(table: TableRoute, request: Request, plan: Plan, effort: Effort) -> Components | None:
    def leading(k: int) -> Components | None:
        return table.leading(k, plan, replace(effort, width=block_width(table.table.stored, k)))

    if isinstance(request.wanted, int):
        return leading(_count(table, request))
    assert isinstance(request.wanted, float)
    k = 16
    while found := leading(k):
        enough = dimension.by_share(found.variances, found.total_variance, request.wanted)
        if enough <= k:
            return replace(found, axes=found.axes[:, :enough])
        # No later component explains more than the last one found.
        least = k + int((request.wanted - found.ratios.sum()) / found.ratios[-1])
        if least >= _MOST_ITERATED:
            raise InputError(
                f"explaining {request.wanted:.1%} of the variance takes over {_MOST_ITERATED:,} "
                f"components: the first {k:,} explain {found.ratios.sum():.1%}. Ask for less."
            )
        k = min(max(2 * k, least), _MOST_ITERATED)
    return None
