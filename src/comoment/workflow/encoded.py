"""A table's rows as a solver takes them, for the passes after the first."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from comoment.runtime.cluster import merge_present
from comoment.runtime.devices import sent_to
from comoment.sources.rows import ArrayRows
from comoment.workflow.batches import Batch, Batches
from comoment.workflow.cluster import over_partitions
from comoment.workflow.encoding import Encoding

Result = TypeVar("Result")

_PIECE_CELLS = 1 << 20


@dataclass(frozen=True)
class EncodedRows:
    """Imputed and encoded [X, y] a piece at a time. It can be iterated again, and is a `Rows`."""

    batches: Batches | Sequence[Batch]
    encoding: Encoding
    parts: Sequence[int]

    @property
    def n_features(self) -> int:
        return len(self.encoding.centre)

    def __iter__(self) -> Iterator[ArrayRows]:
        width = self.n_features + 1
        for batch in self.batches:
            for piece in batch.within(self.parts).pieces(max(_PIECE_CELLS // width, width)):
                yield encode(self.encoding, piece)

    def reduce(
        self, work: Callable[[ArrayRows], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        batches, encoding, parts = self.batches, self.encoding, self.parts
        if not isinstance(batches, Batches):
            return functools.reduce(merge, (piece.reduce(work, merge) for piece in self))
        join = functools.partial(merge_present, merge)

        def of_partition(own: Batches) -> Result:
            device, pieces = own.table.options.device, EncodedRows(own, encoding, parts)
            sent = (replace(piece, X=sent_to(device, piece.X)) for piece in pieces)
            return functools.reduce(join, (piece.reduce(work, merge) for piece in sent), None)

        return over_partitions(batches, of_partition, join)


def encode(encoding: Encoding, batch: Batch) -> ArrayRows:
    targets = batch.values[:, len(encoding.numbers) :]
    return ArrayRows(encoding.matrix(batch), targets, batch.weights)
