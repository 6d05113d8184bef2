"""Running chains on views, reusing the results of the steps that they start with."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

import numpy as np

from ..arrays import Array
from ..procedure.step import Step
from .views import View

MAX_BYTES = 192 * 2**20


class Prefixes:
    """A cache that drops its least recently used results past `MAX_BYTES`."""

    def __init__(self) -> None:
        self._results: OrderedDict[tuple[View, tuple[int, ...]], Array] = OrderedDict()
        self._numbers: dict[Step, int] = {}  # numbers are far quicker to hash than steps
        self._lock = Lock()
        self.bytes = 0

    def runner(self, steps: Sequence[Step]) -> Callable[[View], Array]:
        """A function that gives these steps' result on any view."""
        with self._lock:
            numbers = tuple(self._numbers.setdefault(step, len(self._numbers)) for step in steps)
        return partial(self._run, steps, numbers)

    def _run(self, steps: Sequence[Step], numbers: tuple[int, ...], view: View) -> Array:
        if not numbers:
            return view.pixels
        key = view, numbers
        with self._lock:
            if (known := self._results.get(key)) is not None:
                self._results.move_to_end(key)
                return known
        before = self._run(steps, numbers[:-1], view)
        result = np.ascontiguousarray(steps[len(numbers) - 1].run(before))
        with self._lock:
            if self._results.setdefault(key, result) is result:
                self.bytes += result.nbytes
            while self.bytes > MAX_BYTES:
                self.bytes -= self._results.popitem(last=False)[1].nbytes
        return result
