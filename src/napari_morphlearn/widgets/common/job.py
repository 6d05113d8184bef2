"""Running a generator off the GUI thread, and handing what it yields back to that thread.

napari's own worker will not do: after a `RuntimeError` it reports neither an error nor its end,
and once it is told to quit it delivers no last result.
"""

import atexit
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from threading import Event, Thread
from typing import Any, TypeVar

from qtpy.QtCore import QTimer

from ... import warmup
from ...core.errors import MorphLearnError
from ..viewer.workarounds import rare_collections

T = TypeVar("T")
ItemHandler = Callable[[Any], Iterator[None] | None]
"""Shows an item. If it is a generator, the event loop has a turn at each of its yields."""
_running: set["Run"] = set()


def describe(error: Exception) -> str:
    if isinstance(error, MorphLearnError):
        return str(error)
    logging.getLogger(__name__).error("Unexpected error", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"


class Doing(str):
    """Words for what a run is doing, which no longer hold once it has stopped."""


@dataclass(eq=False)
class Run:
    """The worker's side of one run."""

    stopping: Event = field(default_factory=Event)
    finished: Event = field(default_factory=Event)
    idle: Event = field(default_factory=Event)  # the GUI has looked, and found no items
    items: deque[Any] = field(default_factory=deque)
    showing: Iterator[None] | None = None  # what is left of showing an item
    error: Exception | None = None

    def until_stopped(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            yield item
            if self.stopping.is_set():
                return

    def wait_for_kernels(self, part: str) -> bool:
        """Whether they were compiled before the run was stopped."""
        while warmup.is_pending(part):
            if self.stopping.wait(0.2):
                return False
        return True

    def wait_until_shown(self) -> None:
        """Leave the GIL to the GUI while it draws what was just yielded."""
        self.idle.clear()
        while not self.idle.wait(0.005) and not self.stopping.is_set():
            pass

    def drain(self, work: Callable[["Run"], Iterator[Any]]) -> None:
        try:
            for item in work(self):
                if item is not None:
                    self.items.append(item)
        except Exception as error:
            self.error = error
        finally:
            self.finished.set()
            _running.discard(self)


@atexit.register
def _finish_runs() -> None:
    """Let workers leave native code before the interpreter goes."""
    for run in list(_running):
        run.stopping.set()
        run.finished.wait(5)


class Job:
    """At most one run at a time. The worker never touches Qt: a timer collects its items."""

    def __init__(self, parent: Any, on_end: Callable[[Exception | None, bool], None]) -> None:
        self._run: Run | None = None
        self._on_item: ItemHandler = print
        self._on_end = on_end
        self._timer = QTimer(parent)
        self._timer.setInterval(15)
        self._timer.timeout.connect(self._collect)

    @property
    def busy(self) -> bool:
        return self._run is not None

    def start(self, work: Callable[[Run], Iterator[Any]], on_item: ItemHandler) -> None:
        self.abandon()
        self._run, self._on_item = Run(), on_item
        _running.add(self._run)
        Thread(target=self._run.drain, args=(work,), name="morphlearn-job", daemon=True).start()
        self._timer.start()
        rare_collections.hold(self)

    def stop(self) -> None:
        """Ask the run to end. What it still yields is delivered."""
        if self._run:
            self._run.stopping.set()

    def abandon(self) -> None:
        """Stop, and deliver nothing more."""
        rare_collections.release(self)
        self.stop()
        self._run = None

    def _collect(self) -> None:
        if (run := self._run) is None:
            self._timer.stop()
            return
        finished, error = run.finished.is_set(), None
        if not (run.items or run.showing):
            run.idle.set()
        try:
            for _ in range(len(run.items)):
                if not run.showing:
                    run.showing = self._on_item(run.items.popleft())
            if run.showing and next(run.showing, run) is run:
                run.showing = None
        except Exception as failure:
            error = failure
        if (error or (finished and not (run.items or run.showing))) and run is self._run:
            stopped = run.stopping.is_set()
            self.abandon()
            self._on_end(error or run.error, stopped)
