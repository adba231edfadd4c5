"""A wide table without its empty columns, such as the levels or words that some rows lack."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from comoment.linalg.graded import within
from comoment.shapes import Indices, Matrix
from comoment.solvers.problem import Fit, Problem, plan_for, pose

_FEWEST_CELLS = 1 << 13  # A smaller table is solved sooner than it is posed again.
_VAST = 1e16  # Columns this far apart are told from their redundancy better among the rows.


class Occupied(NamedTuple):
    """`problem` has these `columns` of the `whole`, or is the whole itself."""

    whole: Problem
    problem: Problem
    columns: Indices | None = None

    def spread(self, coefficients: Matrix) -> Matrix:
        """With zeros for the empty columns, along the last axis."""
        if self.columns is None:
            return coefficients
        found = np.zeros((*coefficients.shape[:-1], self.whole.n_features))
        found[..., self.columns] = coefficients
        return found

    def widened(self, fit: Fit) -> Fit:
        if self.columns is None:
            return fit
        diagnostics = replace(fit.diagnostics, redundant=())  # A wide table has no end of them.
        return replace(fit, coefficients=self.spread(fit.coefficients), diagnostics=diagnostics)


def occupied(whole: Problem) -> Occupied:
    """They are left out if they are most of the table, or are all that makes it wide."""
    n, d = whole.count, whole.n_features
    if whole.plan.route != "dual" or n * d < _FEWEST_CELLS:
        return Occupied(whole, whole)
    if not (0 < np.count_nonzero(whole.squares) < max(n, d // 2) and within(whole.sizes, _VAST)):
        return Occupied(whole, whole)
    columns, settings = np.flatnonzero(whole.squares), whole.settings
    rows = whole.arrays.with_columns(columns)
    settings = settings._replace(
        factors=None if settings.factors is None else settings.factors[columns],
        least_scale=np.broadcast_to(settings.least_scale, d)[columns],
    )
    plan = plan_for(rows)
    plan = plan._replace(reason=f"without {d - len(columns):,} empty columns, {plan.reason}")
    return Occupied(whole, pose(rows, settings, plan=plan), columns)
