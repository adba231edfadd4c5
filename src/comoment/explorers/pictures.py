"""The first rows of a table, as they are or as a model rebuilds them."""

from comoment.explorers.tables import Table
from comoment.present.chart import Chart
from comoment.present.charts.components import images
from comoment.present.charts.tables import data_matrix
from comoment.shapes import Matrix

ROWS_SHOWN, COLUMNS_SHOWN = 10, 16


def digit_pictures(pixels: Matrix) -> Chart:
    return images(list(pixels.clip(0, 16).reshape(-1, 8, 8)), columns=5)


def first_cells(rows: Matrix, table: Table, *, standardized: bool = False) -> Chart:
    names, labels = table.names[:COLUMNS_SHOWN], table.labels[: len(rows)]
    return data_matrix(rows[:, :COLUMNS_SHOWN], names, labels, standardized=standardized)
