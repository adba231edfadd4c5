"""Work on a Dask cluster. Dask is imported only once one of its objects or addresses turns up."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from importlib.util import find_spec
from typing import Any

from comoment.errors import InputError
from comoment.runtime.threads import one_blas_thread

Task = Any  # A dask.delayed value.

_MERGED_AT_ONCE = 8
_PATIENCE_SECONDS = 3


def is_dask(data: Any) -> bool:
    """An array, a frame or a series. Other collections, such as xarray's, hold one inside."""
    return type(data).__module__.startswith("dask") and hasattr(data, "to_delayed")


def task(function: Callable[..., Any], *inputs: Any) -> Task:
    """`function(*inputs)` later, once the inputs that are tasks have their results."""
    import dask

    return dask.delayed(function, pure=False)(*inputs)


def merged(results: Sequence[Task], merge: Callable[[Any, Any], Any]) -> Task:
    """Merge in order up a tree that the count alone shapes, so any cluster gives the same bits.

    A result of None, as from an empty partition, is passed over.
    """
    join, step = functools.partial(merge_present, merge), _MERGED_AT_ONCE
    while len(results) > 1:
        results = [task(join, *results[at : at + step]) for at in range(0, len(results), step)]
    return results[0]


def run(tasks: Sequence[Task], address: str | None = None) -> list[Any]:
    """The results, from the scheduler at this address or else the one that Dask is set to use."""
    import dask

    if address is not None:
        with closing(_connect(address)) as client:
            _require_workers(client, address)
            return list(dask.compute(*tasks, scheduler=client.get))
    scheduler = dask.base.get_scheduler(collections=tasks)
    # Dask's own threads already fill the cores of this process.
    with one_blas_thread() if scheduler is dask.threaded.get else nullcontext():
        return list(dask.compute(*tasks, scheduler=scheduler))


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise InputError('--scheduler needs Dask: pip install "comoment[dask]".')


def _connect(address: str) -> Any:
    import asyncio

    from distributed import Client, Security, comm

    async def greet() -> None:
        """A client would wait for ever on a port that is open and says nothing."""
        secured = Security().get_connection_args("client")
        greeting = comm.connect(address, _PATIENCE_SECONDS, **secured)
        await (await asyncio.wait_for(greeting, _PATIENCE_SECONDS)).close()

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has a loop already.
            thread.submit(asyncio.run, greet()).result()
        return Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address}. Start one with `dask "
            "scheduler`, and pass the address that it prints, such as tcp://HOST:8786."
        ) from error


def _require_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
    except TimeoutError:
        raise InputError(
            f"--scheduler: {address} has no workers. Start some with `dask worker {address}`."
        ) from None
    installed = client.run(lambda: find_spec("comoment") is not None)
    if lacking := [worker for worker, found in installed.items() if not found]:
        raise InputError(
            f'--scheduler: worker {lacking[0]} lacks comoment. Run pip install "comoment[dask]" '
            "wherever the scheduler and the workers run."
        )


def merge_present(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return functools.reduce(merge, present) if present else None
