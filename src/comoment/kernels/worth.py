"""Whether a job repays a kernel, which loads in 30 ms and, the first time, compiles for seconds."""

from collections.abc import Iterator
from contextlib import contextmanager

# A program that fits one table usually fits many, whereas a command exits after its one job.
_REPEATED_CELLS, _ONE_JOB_CELLS = 1 << 16, 1 << 22
# The pass reads all its directions for every few rows, so beyond the cache, BLAS is faster.
CACHED_DIRECTIONS = 1 << 15
_least_cells = [_REPEATED_CELLS]


def worth_compiling(cells: float) -> bool:
    """For work that NumPy would do in the time that it takes to summarise so many cells."""
    return cells >= _least_cells[-1]


@contextmanager
def one_job() -> Iterator[None]:
    """For a process that exits afterwards."""
    _least_cells.append(_ONE_JOB_CELLS)
    try:
        yield
    finally:
        _least_cells.pop()
