"""Files whose columns already have types: Parquet, Arrow and .npy."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from comoment.sources.tables.formats.frames import open_frame, reading, without_extensions
from comoment.sources.tables.source import Hint, Piece, Source, rows_at_a_time

_BLOCKS_A_QUERY = 8


def open_scan(
    label: str, path: Path, scan: Callable[..., pl.LazyFrame], constants: Mapping[str, str]
) -> Source:
    """A Parquet or Arrow file. `constants` are columns that its folders name, as in year=2024."""
    with reading(label), path.open("rb") as file:
        stored = scan(file).collect_schema()
        file.seek(0)
        n_rows = scan(file).select(pl.len()).collect().item()
    added = {name: pl.lit(text) for name, text in constants.items() if name not in stored}
    # pandas stores an unnamed index last. In a CSV it comes first, where it is known for one.
    index = [name for name in stored if name.startswith("__index_level_")]
    named = [name for name in stored if name not in index]

    def pieces(_: Hint) -> Iterator[Piece]:
        # Polars' own batches read ahead without bound, so each slice is a query of its own.
        step = rows_at_a_time(len(stored))
        with reading(label), path.open("rb") as file:
            rows = scan(file).with_columns(*without_extensions(stored), **added)
            for start in range(0, n_rows, _BLOCKS_A_QUERY * step):
                for frame in rows.slice(start, _BLOCKS_A_QUERY * step).collect().iter_slices(step):
                    start += frame.height
                    yield Piece(frame[[*index, *named, *added]] if index else frame, start / n_rows)

    return Source(label, [*[""] * len(index), *map(str.strip, named), *added], pieces)


def open_arrow_stream(label: str, path: Path) -> Source:
    with reading(label), path.open("rb") as file:
        return open_frame(label, pl.read_ipc_stream(file))


def open_npy(label: str, path: Path) -> Source:
    with reading(label):
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    return open_frame(label, array)
