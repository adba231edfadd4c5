from types import SimpleNamespace

import numpy as np
import pytest

from comoment.sources.tables import Fitted, ReadOptions, open_table


def _read(data, *, model=None, **options):
    """Read every usable column. `cells` maps names to numbers or labels, with None for gaps."""
    if model is None:
        table = open_table(data, ReadOptions(**options))
    else:
        features = model.schema.with_role("number", "date", "category")
        fitted = Fitted(model.schema, features, model.table.levels, {})
        table = open_table(data, ReadOptions(**options), fitted)
    schema = table.schema
    numbers, categories = schema.with_role("number", "date"), schema.with_role("category")
    blocks = list(table.blocks(numbers, categories))
    matrix = np.concatenate([block.numbers for block in blocks])
    codes = np.concatenate([block.codes for block in blocks])
    cells = {
        name: [None if value != value else value for value in column]
        for name, column in zip(numbers, matrix.T.tolist(), strict=True)
    }
    for name, column in zip(categories, codes.T.tolist(), strict=True):
        labels = [*table.levels[name], None]
        cells[name] = [labels[code] for code in column]
    return SimpleNamespace(
        table=table,
        schema=schema,
        blocks=blocks,
        cells=cells,
        roles={column.name: column.role for column in schema.columns},
        shape=(len(matrix), len(schema.columns)),
        notices=" ".join(table.notices),
    )


@pytest.fixture(scope="session")
def read():
    return _read


@pytest.fixture(scope="session")
def file(tmp_path_factory):
    """`file(text)` is the path of a file that holds it, until the next call."""
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def write(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("comoment.sources.tables.formats.delimited.LARGEST_CHUNK", 16)


@pytest.fixture
def short_head(monkeypatch):
    monkeypatch.setattr("comoment.sources.tables.survey.MOST_HEAD_ROWS", 30)
