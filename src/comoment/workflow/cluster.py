"""The workflow's passes on a partitioned table: each worker runs the ordinary pass on its share."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from comoment.sources.tables import Table
from comoment.workflow.batches import Batches

Result = TypeVar("Result")


def over_partitions(
    batches: Batches, work: Callable[[Batches], Result], merge: Callable[[Result, Result], Result]
) -> Result:
    """Run `work` on each partition's own batches, and merge the results in the table's order."""
    if not batches.table.partitioned:
        return work(batches)
    blank = copy.copy(batches)
    del blank.table

    def of_partition(table: Table) -> Result:
        own = copy.deepcopy(blank)
        own.table = table
        return work(own)

    return batches.table.reduce(of_partition, merge)


def totals_of(counter: Any) -> dict[str, Any]:
    """What a pass has added up in the attributes that the object lists as its `totals`."""
    return {name: getattr(counter, name) for name in counter.totals}


def added(first: Any, second: Any) -> Any:
    """The totals of two runs of rows. Neither is changed, as Dask may need it again."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return type(first)(
            {key: added(first.get(key), second.get(key)) for key in {**first, **second}}
        )
    if isinstance(first, np.ndarray):  # Counts by level, which stop at the last level met.
        size = max(len(first), len(second))
        first, second = (np.pad(one, (0, size - len(one))) for one in (first, second))
    return first + second
