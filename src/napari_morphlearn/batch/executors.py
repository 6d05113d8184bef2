"""Where tasks run: on this machine's cores, or on a dask.distributed cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import as_completed

from ..core.errors import MorphLearnError
from ..core.threads import outer_pool
from .task import BatchSpec, Outcome, Stopped, Task, process

Outcomes = Iterator[tuple[int, Outcome]]


def run_here(spec: BatchSpec, tasks: list[Task], stopped: Callable[[], bool]) -> Outcomes:
    """A file on each core. A single file spreads its tiles over them instead."""
    closed = False
    pool = outer_pool(len(tasks))
    try:
        futures = {
            pool.submit(process, spec, task, lambda: closed or stopped()): number
            for number, task in enumerate(tasks)
        }
        for future in as_completed(futures):
            yield futures[future], future.result()
    except Stopped:
        return
    finally:
        closed = True
        pool.shutdown(cancel_futures=True)


def run_on_cluster(spec: BatchSpec, tasks: list[Task], address: str) -> Outcomes:
    """The workers need this package, and must see the inputs and outputs at the same paths."""
    try:
        import distributed
    except ImportError:
        raise MorphLearnError("A cluster needs the extra: install with [cluster].") from None
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MorphLearnError(f"Cannot reach a scheduler at {address}: {error}.") from None
    with client:
        shared = client.submit(_same, spec, pure=False)  # remade if its worker is lost
        futures = client.map(process, [shared] * len(tasks), tasks, pure=False)
        numbers = {future.key: number for number, future in enumerate(futures)}
        waiting = distributed.as_completed(futures, loop=client.loop)
        del futures
        for future in waiting:
            try:
                outcome = future.result()
            except Exception as error:  # this file killed worker after worker, or the cluster went
                outcome = Outcome.failed(
                    f"The cluster could not run it: {type(error).__name__}: {error}"
                )
            yield numbers[future.key], outcome


def _same(spec: BatchSpec) -> BatchSpec:
    return spec
