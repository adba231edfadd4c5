"""A stream of rows, dealt into piles that each fit in memory and each sample the whole stream."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from comoment.errors import InputError
from comoment.sources.rows import ArrayRows

PILE_CELLS = 1 << 22
_RUNS_PER_PILE = 512


@contextmanager
def spooled(pieces: Iterable[ArrayRows], rng: np.random.Generator) -> Iterator[Sequence[ArrayRows]]:
    """Parse once, and read many times in any order: a sorted file would mislead stochastic steps.

    What does not fit in one pile goes to a temporary file that has no name, so none is ever left.
    """
    try:
        with tempfile.SpooledTemporaryFile(8 * PILE_CELLS) as file:
            yield _Piles(file, pieces, rng)
    except OSError as error:
        raise InputError(
            f"cannot keep the shuffled rows in a temporary file: {error.strerror}. "
            "Set TMPDIR to a folder with room for 8 bytes a cell."
        ) from error


class _Piles(Sequence[ArrayRows]):
    """Each piece is shuffled as it is written. Pile k of K then takes every K-th short run."""

    def __init__(self, file: IO[bytes], pieces: Iterable[ArrayRows], rng: np.random.Generator):
        self._file, self._n_rows = file, 0
        for piece in pieces:
            weights = np.empty((len(piece), 0)) if piece.weights is None else piece.weights[:, None]
            self._splits = piece.n_features, piece.n_columns
            self._width = piece.n_columns + weights.shape[1]
            cells = np.hstack([piece.X, piece.y, weights], dtype=np.float64)
            file.write(np.ascontiguousarray(cells[rng.permutation(len(piece))]).data)
            self._n_rows += len(piece)
        self._n_piles = min(math.ceil(self._n_rows * self._width / PILE_CELLS), self._n_rows)

    def __len__(self) -> int:
        return self._n_piles

    def __getitem__(self, pile: Any) -> Any:
        n_runs = self._n_piles * _RUNS_PER_PILE if self._n_piles > 1 else 1
        n_runs = min(n_runs, self._n_rows)
        edges, content = np.arange(n_runs + 1) * self._n_rows // n_runs * self._width * 8, []
        for run in range(range(self._n_piles)[pile], n_runs, self._n_piles):
            self._file.seek(edges[run])
            content.append(self._file.read(edges[run + 1] - edges[run]))
        cells = np.frombuffer(b"".join(content)).reshape(-1, self._width)
        X, y, weights = np.split(cells, self._splits, axis=1)
        return ArrayRows(X, y, weights[:, 0] if weights.size else None)
