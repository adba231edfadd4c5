"""Measure what the cost model of docs/scale.md predicts: `python -m benchmarks.costs`."""

import logging
import resource
import time
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, get_worker

import comoment

COLUMNS, PARTITION_ROWS = 200, 25_000


def _partition(seed: Any) -> Any:
    """Made when it is asked for, as if read from a file, and counted."""
    values = np.random.default_rng(seed.item()).random((PARTITION_ROWS, COLUMNS))
    get_worker().log_event("read", values.nbytes)
    return values


def _moved(dask_worker: Any) -> int:
    return sum(transfer["compressed"] for transfer in dask_worker.transfer_outgoing_log)


def _peak() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _totals(client: Client) -> np.ndarray:
    read = sum(size for _, size in client.get_events("read"))
    return np.array([read, sum(client.run(_moved).values())])


def _fit(n_partitions: int) -> None:
    chunks = (PARTITION_ROWS,) * n_partitions, (COLUMNS,)
    seeds = da.arange(n_partitions, chunks=1)[:, None]
    comoment.PCA(5).fit(seeds.map_blocks(_partition, chunks=chunks, meta=np.empty((0, 0))))


def main() -> None:
    workers = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": logging.ERROR}
    with Client(host="127.0.0.1", dashboard_address=None, **workers) as client:
        client.run(lambda: comoment.summarize(np.ones((1 << 16, 8))))  # Load the compiled pass.
        idle = max(client.run(_peak).values())
        print(f"idle worker: {idle / 1e6:.0f} MB")
        for n_partitions in (16, 160):
            before, start = _totals(client), time.perf_counter()
            _fit(n_partitions)
            seconds = time.perf_counter() - start
            time.sleep(0.5)  # The workers' counts arrive a moment later.
            (read, moved), peak = _totals(client) - before, max(client.run(_peak).values())
            print(
                f"{n_partitions * PARTITION_ROWS:>10,} rows: {seconds:.2f} s,",
                f"read {read / 1e6:,.0f} MB, moved {moved / 1e6:.1f} MB,",
                f"peak {(peak - idle) / 1e6:.0f} MB over idle",
            )


if __name__ == "__main__":
    main()
