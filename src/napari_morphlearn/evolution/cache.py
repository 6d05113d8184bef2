"""Running candidates on views. One growing plan holds them all, so they share their first steps."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

import numpy as np

from ..core.arrays import Array
from ..procedure.plan import PIXELS, Plan
from ..procedure.steps.base import Step
from ..procedure.steps.grey import Mix
from .data.views import View

MAX_BYTES = 192 * 2**20


class ResultCache:
    """A cache that drops its least recently used results past `MAX_BYTES`."""

    def __init__(self) -> None:
        self._plan = Plan()
        self._results: OrderedDict[tuple[int, str], Array] = OrderedDict()
        self._inputs: dict[int, Array] = {}  # held, so that their ids stay their own
        self._lock = Lock()
        self.bytes = 0

    def runner(self, steps: Sequence[Step]) -> Callable[[View], Array]:
        """A function that gives these steps' result on any view."""
        with self._lock:
            return partial(self._value, self._plan.add_steps(steps)[-1])

    def grey_runner(self, steps: Sequence[Step]) -> Callable[[View], Array]:
        """The same for steps that start from calibrated levels."""
        with self._lock:
            return partial(self._value, self._plan.add_grey(steps or [Mix()])[-1])

    def _value(self, name: str, view: View) -> Array:
        if name == PIXELS:
            return view.pixels
        key, node = (id(view.pixels), name), self._plan.nodes[name]
        with self._lock:
            if (known := self._results.get(key)) is not None:
                self._results.move_to_end(key)
                return known
        result = np.ascontiguousarray(node.step.run(*(self._value(n, view) for n in node.inputs)))
        with self._lock:
            self._inputs[id(view.pixels)] = view.pixels
            if self._results.setdefault(key, result) is result:
                self.bytes += result.nbytes
            while self.bytes > MAX_BYTES:
                self.bytes -= self._results.popitem(last=False)[1].nbytes
        return result
