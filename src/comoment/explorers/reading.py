"""A user's file or frame as a table for the explorers."""

import os
from pathlib import PurePath
from typing import Any

import numpy as np

from comoment.errors import InputError
from comoment.explorers.tables import Table
from comoment.plurals import counted
from comoment.present.wording import listed
from comoment.runtime.progress import advance

MOST_CELLS = 50_000_000
_MOST_GROUPS = 10


def read_table(data: Any, **options: Any) -> Table:
    """The numeric columns of a path, a data frame or "example:NAME", as the explorers see them.

    The keywords are the options of `comoment explore`. The result's `X` has NaN for gaps.
    """
    from comoment.workflow.columns import choose_features, require_features
    from comoment.workflow.opening import opened

    reading = dict(options)
    chosen = reading.pop("features", ()), reading.pop("drop", ())
    table = opened(data, reading)
    features = choose_features(table.schema, *chosen, categories=False)
    require_features(features, table.label)
    grouping = features.groupings[:1]
    numbers, codes, texts = [], [], []
    for block in table.blocks(features.numbers, grouping, [*filter(None, [features.label])]):
        if (block.first_row + block.n_rows) * len(features.numbers) > MOST_CELLS:
            raise InputError(
                f"{table.label} has over {MOST_CELLS:,} numbers, the most that the explorers hold. "
                "Explore a part of it, or use comoment describe, pca or fit, which have no limit."
            )
        numbers.append(block.numbers.copy())
        codes.append(block.codes.copy())
        texts += [text.fill_null("").to_numpy() for text in block.texts]
        advance("Reading the table", block.progress)
    X = np.concatenate(numbers) if numbers else np.empty((0, len(features.numbers)))
    usable = (~np.isnan(X)).sum(axis=0) > 1
    if not usable.any():
        raise InputError(f"{table.label} needs a column with numbers in at least 2 rows.")
    names = tuple(name for name, used in zip(features.numbers, usable, strict=True) if used)
    named = isinstance(data, str | os.PathLike)
    arguments = [repr(os.fspath(data)) if named else "data"]
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    code = f"from comoment.explorers import read_table\n\nX = read_table({', '.join(arguments)}).X"
    title = PurePath(table.label).name if named else "Your table"
    size = f"{title}: {counted(len(X), 'row')} and {counted(int(usable.sum()), 'numeric column')}."
    unused = [name for name in table.schema.names if name not in names]
    size += f" Not used as numbers: {listed(unused, 6)}." * bool(unused)
    levels = [*table.levels[grouping[0]], None] if grouping else []
    grouped = 0 < len(levels) - 1 <= _MOST_GROUPS
    return Table(
        X if usable.all() else X[:, usable],
        names,
        code if named else f"{code}  # data is what you gave to comoment.explore",
        title,
        " ".join([size, *table.notices]),
        np.concatenate(texts) if texts else None,
        np.array(levels, dtype=object)[np.concatenate(codes)[:, 0]] if grouped else None,
        table.schema,
    )
