"""What each check is shown."""

from typing import NamedTuple

import polars as pl

from comoment.shapes import Matrix, Vector


class Stretch(NamedTuple):
    """Consecutive rows of the columns that are being read as numbers."""

    start: int  # How many of the table's rows come before it.
    values: Matrix
    low: Vector
    high: Vector
    texts: dict[int, pl.Series]  # The cells of those columns that came as text.
    labels: list[pl.Series]  # The table's columns that could name a row.
