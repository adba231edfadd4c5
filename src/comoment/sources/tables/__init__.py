"""Files and frames as people save them, turned into typed blocks by `open_table`.
May import Polars, fastexcel and the layers below sources; never pandas, PyArrow, SciPy or numba.
"""

from comoment.sources.tables.blocks import Block
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.schema import Column, Fitted, Role, Schema
from comoment.sources.tables.table import Table, open_table

__all__ = ["Block", "Column", "Fitted", "ReadOptions", "Role", "Schema", "Table", "open_table"]
