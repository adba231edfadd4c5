"""A description's charts. A wide table shows the columns that are most related to the others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from comoment.present.chart import Chart
from comoment.present.charts import tables
from comoment.present.focus import column_note, largest, most_related, sampled
from comoment.present.views.shown import Shown
from comoment.shapes import Indices, Matrix
from comoment.workflow.description import Description

MOST_CELLS = 40  # Along the side of a heat map.
_MOST_PANELS, _MOST_PANEL_ROWS = 6, 500
_MOST_MATRIX_ROWS = 150
_CANDIDATES, _ROWS_TO_CHOOSE_BY = 300, 150


@dataclass(frozen=True, eq=False)
class TableView:
    description: Description
    shown: Shown

    @classmethod
    def of(cls, description: Description) -> "TableView":
        return cls(description, Shown.of(description.sample, description.account.rows_used))

    @cached_property
    def related(self) -> tuple[Indices, Matrix]:
        """Columns and their correlations. Those of a very wide table come from the sample."""
        if (whole := self.description.correlation) is not None:
            return np.arange(len(whole)), whole
        rows = sampled(len(self.shown.labels), _ROWS_TO_CHOOSE_BY)
        few = np.nan_to_num(self.standardized(slice(None), rows))
        # Each column's sum of squared correlations, without forming their matrix.
        columns = np.sort(largest(np.sum(few * (few @ few.T @ few), axis=0), _CANDIDATES))
        with np.errstate(invalid="ignore", divide="ignore"):
            return columns, np.asarray(np.corrcoef(np.nan_to_num(self.standardized(columns)).T))

    def standardized(self, columns: Indices | slice, rows: Indices | slice = slice(None)) -> Matrix:
        found = self.description
        spreads = np.where(found.sd > 0, found.sd, np.inf)
        return (found.sample.numbers[rows][:, columns] - found.mean[columns]) / spreads[columns]

    def data_matrix(self, most: int = MOST_CELLS, *, standardize: bool = True) -> Chart:
        columns, names, _ = self._chosen(most)
        rows = sampled(len(self.shown.labels), _MOST_MATRIX_ROWS)
        raw, shown = self.description.sample.numbers[np.ix_(rows, columns)], self.shown.take(rows)
        values = self.standardized(columns, rows) if standardize else raw
        chart = tables.data_matrix(values, names, shown.labels, standardized=standardize)
        return shown.noted(chart, self._note(names))

    def scatter_matrix(self, color: str | None = None) -> Chart:
        columns, names, correlations = self._chosen(_MOST_PANELS)
        rows = sampled(len(self.shown.labels), _MOST_PANEL_ROWS)
        values, shown = (
            self.description.sample.numbers[np.ix_(rows, columns)],
            self.shown.take(rows),
        )
        chart = tables.scatter_matrix(values, names, shown.labels, shown.color(color), correlations)
        return shown.noted(chart, self._note(names))

    def correlation(self, most: int = MOST_CELLS) -> Chart:
        _, names, correlations = self._chosen(most)
        return self._matrix(tables.correlation(correlations, names))

    def covariance(self, most: int = MOST_CELLS) -> Chart:
        columns, names, correlations = self._chosen(most)
        spreads = self.description.sd[columns]
        return self._matrix(
            tables.covariance(np.nan_to_num(correlations) * np.outer(spreads, spreads), names)
        )

    def _matrix(self, chart: Chart) -> Chart:
        chart = replace(chart, caption=self._note(list(chart.x.categories)))
        return self.shown.noted(chart) if self.description.correlation is None else chart

    def _chosen(self, most: int) -> tuple[Indices, list[str], Matrix]:
        columns, correlations = self.related
        kept = most_related(correlations, most)
        names = [self.description.names[column] for column in columns[kept].tolist()]
        return columns[kept], names, correlations[np.ix_(kept, kept)]

    def _note(self, names: list[str]) -> str:
        return column_note(len(names), len(self.description.names))
