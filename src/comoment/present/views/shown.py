"""The rows that a chart shows: what they are called, and what they can be coloured by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comoment.present.chart import Chart
from comoment.present.colors import Color, ColorBy
from comoment.present.focus import sample_note
from comoment.present.wording import shortened
from comoment.shapes import Indices, Matrix
from comoment.workflow.sample import Sample

_LONGEST_LABEL = 48
_MOST_DISTINCT_COLORS, _MOST_TELLING_LEVELS = 8, 16


@dataclass(frozen=True, eq=False)
class Shown:
    labels: Sequence[str]
    count: int  # Of all the rows, shown or not.
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, sample: Sample, count: int) -> "Shown":
        groups = {name: np.array(v, dtype=object) for name, v in sample.categories.items()}
        numbers = dict(zip(sample.names, sample.numbers.T, strict=True))
        return cls(brief(sample.labels), count, groups | numbers)

    def take(self, rows: Indices) -> "Shown":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Shown([self.labels[row] for row in rows.tolist()], self.count, columns)

    def color(self, column: str | None, plain: str = "blue") -> Color:
        return plain if column is None else ColorBy(self.columns[column], column)

    def noted(self, chart: Chart, caption: str = "") -> Chart:
        """The chart, saying so if it has only some of the rows."""
        parts = caption, chart.caption, sample_note(len(self.labels), self.count)
        return replace(chart, caption=" ".join(filter(None, parts)))

    def groupings(self, values: Matrix) -> list[str]:
        """The categories with few levels, those that best separate the `values` first."""
        deviations = np.nan_to_num(values)  # They are centred, so a gap counts as the mean.
        deviations -= deviations.mean(axis=0)
        ranks = {}
        for name, column in self.columns.items():
            if column.dtype == object and 1 < len(set(column)) <= _MOST_TELLING_LEVELS:
                groups = [deviations[column == level] for level in sorted(set(column))]
                between = sum(len(group) * np.sum(group.mean(axis=0) ** 2) for group in groups)
                # Each level explains about one row's share of the variance by chance.
                chance = len(groups) * np.mean(np.sum(deviations**2, axis=1))
                ranks[name] = len(groups) > _MOST_DISTINCT_COLORS, chance - between
        return sorted(ranks, key=ranks.__getitem__)


def brief(labels: Sequence[str]) -> list[str]:
    return [shortened(label, _LONGEST_LABEL) for label in labels]
