"""How work uses the cores: serial, GIL-free kernels on a pool of threads.

numba's own `parallel=True` is never used. On its workqueue layer it aborts the process when
napari runs a parallel kernel at the same time.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import local
from typing import Any, TypeVar

import numba
from dask.system import CPU_COUNT

T = TypeVar("T")
R = TypeVar("R")
_WAKING = 400  # µs of work that make it worth waking a thread


class _Thread(local):
    serial = False  # whether the other cores are busy with work like this thread's


_this = _Thread()


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, and keep the machine code on disk if any folder can be written."""
    try:
        return numba.njit(nogil=True, cache=True, error_model="numpy", **options)(function)
    except RuntimeError:
        return numba.njit(nogil=True, error_model="numpy", **options)(function)


def fast_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose floating-point sums may be reordered, which lets them use vectors."""
    return kernel(function, fastmath={"reassoc", "contract", "nnan", "nsz"})


def thread_count() -> int:
    """The cores that this process may use, or `MORPHLEARN_THREADS`."""
    return max(1, int(os.environ.get("MORPHLEARN_THREADS", CPU_COUNT)))


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, since a forked child does not inherit the threads."""
    return ThreadPoolExecutor(count, "morphlearn-helper")


def outer_pool(jobs: int) -> ThreadPoolExecutor:
    """Threads for long jobs. If there are enough to fill the cores, each runs its work serially."""
    threads = thread_count()
    serial = _this, "serial", jobs >= threads
    return ThreadPoolExecutor(threads, "morphlearn-outer", setattr, serial)


def spread(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` over the cores, in order. Within another `spread` it runs serially.

    The calling thread works too, so it never waits for helpers that are busy elsewhere.
    """
    waiting, threads = deque(enumerate(items)), thread_count()
    if threads == 1 or len(waiting) < 2 or _this.serial:
        return [function(item) for _, item in waiting]
    results: list[Any] = [None] * len(waiting)

    def work() -> None:
        _this.serial = True
        try:
            while True:
                try:
                    at, item = waiting.popleft()
                except IndexError:
                    return
                results[at] = function(item)
        finally:
            waiting.clear()  # after an error, the others stop too
            _this.serial = False

    pool = _helpers(threads - 1, os.getpid())
    helping = [pool.submit(work) for _ in range(min(threads, len(waiting)) - 1)]
    try:
        work()
    finally:
        for helper in helping:
            if not helper.cancel():
                helper.result()
    return results


def shares(cost: float) -> int:
    """Into how many parts to split work that takes about `cost` µs on one core."""
    return 1 if _this.serial else max(1, min(thread_count(), int(cost / _WAKING)))
