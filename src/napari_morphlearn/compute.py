"""How work uses the cores: serial, GIL-free kernels on a pool of threads.

numba's own `parallel=True` is never used. On its workqueue layer it aborts the process when
napari runs a parallel kernel at the same time.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import current_thread
from typing import Any, TypeVar

import numba
from dask.system import CPU_COUNT

T = TypeVar("T")
R = TypeVar("R")
_PREFIX = "morphlearn-pool"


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
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, since a forked child does not inherit the threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=_PREFIX)


def outer_pool(jobs: int) -> ThreadPoolExecutor:
    """Threads for long jobs. If there are enough to fill the cores, each runs its work serially."""
    threads = thread_count()
    return ThreadPoolExecutor(threads, _PREFIX if jobs >= threads else "morphlearn-outer")


def spread(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` over the threads, in order. Inside a pool thread it runs serially."""
    work, threads = list(items), thread_count()
    if threads == 1 or len(work) < 2 or current_thread().name.startswith(_PREFIX):
        return [function(item) for item in work]
    return list(_pool(threads, os.getpid()).map(function, work))
