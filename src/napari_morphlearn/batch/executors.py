"""Where tasks run: on this machine's cores, or on a dask.distributed cluster."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from ..core.errors import MorphLearnError, Stopped
from ..core.threads import outer_pool
from ..core.version import __version__
from .per_image.task import BatchSpec, Outcome, Task, process, record_failure

Outcomes = Iterator[tuple[int, Outcome]]
_PATIENCE = 5  # seconds for a scheduler to answer, or for a first worker to join
_RESTART = 8  # seconds in which a worker that has died is usually started again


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


def _release() -> str:
    return __version__


def _same(spec: BatchSpec) -> BatchSpec:
    return spec


class Cluster:
    """The workers need this package, and must see the inputs and outputs at the same paths."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MorphLearnError("A cluster needs the extra: install with [cluster].") from None
        self.address = address
        try:
            self.client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MorphLearnError(f"Cannot reach a scheduler at {address}: {error}.") from None
        try:
            self._check()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError):
            self.client.close(timeout=_PATIENCE)

    def _check(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise MorphLearnError(
                f"The cluster at {self.address} has no worker. Start one with `dask worker`."
            ) from None
        asking = {
            "scheduler": lambda: [self.client.run_on_scheduler(_release)],
            "workers": lambda: self.client.run(_release).values(),
        }
        for where, ask in asking.items():
            try:
                others = set(ask()) - {__version__}
            except Exception as error:
                others = {f"{type(error).__name__}: {error}"}
            if others:
                raise MorphLearnError(
                    f"Install the package napari-morphlearn {__version__} on the cluster's "
                    f"{where}. Asking for it there gave: {others.pop()}."
                )

    def _workers(self) -> int:
        """How many there are. A scheduler that does not answer is an error."""
        try:
            if self.client.status == "running":
                return len(
                    self.client.sync(self.client.scheduler.ncores, callback_timeout=_PATIENCE)
                )
        except OSError:
            pass
        raise self._gone("has gone away")

    def _gone(self, how: str) -> MorphLearnError:
        return MorphLearnError(
            f"The cluster at {self.address} {how}. What is done is kept: run again to resume."
        )

    def run(self, spec: BatchSpec, tasks: list[Task]) -> Outcomes:
        shared = self.client.submit(_same, spec, pure=False)  # remade if its worker is lost
        futures = self.client.map(process, [shared] * len(tasks), tasks, pure=False)
        numbers = {future.key: number for number, future in enumerate(futures)}
        finished: SimpleQueue[Any] = SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        staffed = time.monotonic()
        while numbers:
            try:
                future = finished.get(timeout=1)
            except Empty:
                staffed = time.monotonic() if self._workers() else staffed
                if time.monotonic() - staffed > _RESTART:
                    raise self._gone("has lost all its workers") from None
                continue
            number, staffed = numbers.pop(future.key), time.monotonic()
            yield number, self._outcome(future, spec, tasks[number])

    def _outcome(self, future: Any, spec: BatchSpec, task: Task) -> Outcome:
        if future.cancelled():
            raise self._gone("has gone away")
        try:
            return future.result()
        except Exception as error:  # this file killed worker after worker
            self._workers()
            cause = f"The cluster could not run it: {type(error).__name__}: {error}"
            outcome = Outcome.failed(spec, task, cause)
            record_failure(task, outcome.record)
            return outcome
