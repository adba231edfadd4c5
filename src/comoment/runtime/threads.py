"""Worker threads, and the one guard that keeps BLAS out of their way."""

import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# A square matrix up to this side is decomposed about as fast on one thread.
LARGEST_ONE_THREAD_SIDE = 256


@cache
def thread_count() -> int:
    """The cores that this process may use. OMP_NUM_THREADS lowers it, as joblib's workers do."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(wanted))) if wanted.isdigit() else cores or 1


def map_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[work(item) for item in items]` on all cores, each with a one-thread BLAS."""
    n_threads = min(thread_count(), len(items))
    if n_threads <= 1 or in_thread() or getattr(_this_thread, "left_to_blas", False):
        return [work(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))

    def drain() -> None:
        _this_thread.mapping = True
        try:
            while (index := _take(waiting)) is not None:
                results[index] = work(items[index])
        finally:
            waiting.clear()  # After an error or Ctrl-C, the other threads stop too.
            _this_thread.mapping = False

    with one_blas_thread():
        others = [_pool().submit(drain) for _ in range(n_threads - 1)]
        try:
            drain()
        finally:
            started = [other for other in others if not other.cancel()]
            wait(started)
    for other in started:
        other.result()
    return results


def even_runs(whole: slice, count: int) -> list[slice]:
    """`whole`, cut into so many runs of nearly equal length."""
    ends = (whole.start + (whole.stop - whole.start) * i // count for i in range(count + 1))
    return [slice(*pair) for pair in itertools.pairwise(ends)]


def in_thread() -> bool:
    """Whether this is `map_threads`' work, which has one core to itself."""
    return getattr(_this_thread, "mapping", False)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS at one thread. Counted, as overlapping scopes would never restore it."""
    with _guard.lock:
        if _guard.holders == 0:
            _guard.hold()
        _guard.holders += 1
    try:
        yield
    finally:
        with _guard.lock:
            _guard.holders -= 1
            if _guard.holders == 0:
                _guard.release()


@contextmanager
def after_decomposing(side: int, length: int) -> Iterator[None]:
    """For a pass of matrix products over a table whose square matrix has just been decomposed.

    BLAS's threads spin for a while after such work, on the cores that ours would need. So a pass
    that ends within about that time is left to them.
    """
    before = getattr(_this_thread, "left_to_blas", False)
    _this_thread.left_to_blas = side > LARGEST_ONE_THREAD_SIDE and length < 16 * side
    try:
        yield
    finally:
        _this_thread.left_to_blas = before


class _Guard:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self._before: list[tuple[Any, int]] = []

    def hold(self) -> None:
        self._before = [(blas, blas.num_threads) for blas in _blas("scipy.linalg" in sys.modules)]
        for blas, _ in self._before:
            blas.set_num_threads(1)

    def release(self) -> None:
        for blas, count in self._before:
            blas.set_num_threads(count)


_guard = _Guard()
_this_thread = threading.local()


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, thread_count() - 1), thread_name_prefix="comoment")


@cache
def _blas(with_scipy: bool) -> Any:
    """The libraries loaded by now. SciPy brings its own, so importing it calls for a new look."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _restart_in_child() -> None:
    """A forked child inherits the pool and the guard's holders, but none of their threads."""
    _pool.cache_clear()
    if _guard.holders:
        _guard.release()
    _guard.holders = 0
    _guard.lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_guard.lock.acquire,
        after_in_parent=_guard.lock.release,
        after_in_child=_restart_in_child,
    )
