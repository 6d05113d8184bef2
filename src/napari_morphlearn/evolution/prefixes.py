"""Running chains on views, reusing the results of the steps that they start with."""

from collections import OrderedDict
from collections.abc import Sequence
from threading import Lock

import numpy as np

from ..arrays import Array
from ..procedure.step import Step
from .views import View

MAX_BYTES = 192 * 2**20


class Prefixes:
    """A cache that drops its least recently used results past `MAX_BYTES`."""

    def __init__(self) -> None:
        self._results: OrderedDict[tuple[View, tuple[Step, ...]], Array] = OrderedDict()
        self._lock = Lock()
        self.bytes = 0

    def run(self, view: View, steps: Sequence[Step]) -> Array:
        if not steps:
            return view.pixels
        key = view, tuple(steps)
        with self._lock:
            if (known := self._results.get(key)) is not None:
                self._results.move_to_end(key)
                return known
        result = np.ascontiguousarray(steps[-1].run(self.run(view, steps[:-1])))
        with self._lock:
            if self._results.setdefault(key, result) is result:
                self.bytes += result.nbytes
            while self.bytes > MAX_BYTES:
                self.bytes -= self._results.popitem(last=False)[1].nbytes
        return result
