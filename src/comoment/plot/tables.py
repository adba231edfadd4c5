"""Plots of a table: a data frame, an array, a path, or the result of `describe`."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from comoment.errors import InputError
from comoment.plot.inputs import colored
from comoment.present.chart import Chart
from comoment.present.charts import tables
from comoment.present.focus import column_note, most_related
from comoment.present.paper import paint
from comoment.present.views.table import MOST_CELLS, TableView
from comoment.summary.comoments import Summary
from comoment.workflow.description import Description, describe


def data_matrix(data: Any, *, standardize: bool = True, ax: Axes | None = None) -> Axes:
    return paint(_view(data).data_matrix(standardize=standardize), ax)


def scatter_matrix(data: Any, *, color: Any = None, ax: Axes | None = None) -> Axes:
    """`color` is a column's name, or a value for each row."""
    view = _view(data)
    found = view.description
    shown, name = colored(view.shown, color, found.sample.rows, found.account.rows_read)
    return paint(replace(view, shown=shown).scatter_matrix(name), ax)


def covariance(data: Any, *, ax: Axes | None = None) -> Axes:
    """Also takes a `Summary`."""
    summarised = isinstance(data, Summary)
    return paint(_of_summary(data, "covariance") if summarised else _view(data).covariance(), ax)


def correlation(data: Any, *, ax: Axes | None = None) -> Axes:
    """Also takes a `Summary`."""
    summarised = isinstance(data, Summary)
    return paint(_of_summary(data, "correlation") if summarised else _view(data).correlation(), ax)


def _view(data: Any) -> TableView:
    found = data if isinstance(data, Description) else describe(data)
    if not found.names:
        raise InputError(f"{found.account.source} has no numeric columns to draw.")
    return TableView.of(found)


def _of_summary(summary: Summary, statistic: str) -> Chart:
    features = summary.names or [f"x{at}" for at in range(summary.n_features)]
    names = [*features, *(f"y{at}" for at in range(summary.n_targets))]
    kept = most_related(summary.correlation(), MOST_CELLS)
    matrix = getattr(summary, statistic)()[np.ix_(kept, kept)]
    chart = getattr(tables, statistic)(matrix, [names[at] for at in kept.tolist()])
    return replace(chart, caption=column_note(len(kept), len(names)))
