"""Trying other thresholds on one plane, without running its filters again."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from .plan import PIXELS, REGION, Plan
from .steps.assembly import PaintClasses
from .steps.grey import Threshold

SIDE = 1200  # of a larger plane, only a part is tried


def part_around(plane: Image, centre: Array) -> Image:
    last = np.maximum(np.subtract(plane.label_shape, SIDE), 0)
    rows, columns = (slice(at, at + SIDE) for at in (centre - SIDE // 2).clip(0, last).tolist())
    return plane.cropped((rows, columns)).computed()


class Rethresholding:
    def __init__(self, plan: Plan, plane: Image) -> None:
        self._plan, self._settled = plan, {PIXELS: plane.pixels, REGION: plane.valid}
        self._classes = next(n for n in plan.nodes.values() if isinstance(n.step, PaintClasses))

    def labels(self, change: Callable[[Threshold], Threshold]) -> Array:
        """Each pixel's class, with every threshold changed."""
        return self.value(self._classes.output, change)

    def value(self, name: str, change: Callable[[Threshold], Threshold] = lambda cut: cut) -> Array:
        values = dict(self._settled)
        for node in self._plan.leading_to(name, values):
            step = change(node.step) if isinstance(node.step, Threshold) else node.step
            values[node.output] = step.run(*(values[source] for source in node.inputs))
            if not isinstance(step, Threshold) and set(node.inputs) <= set(self._settled):
                self._settled[node.output] = values[node.output]
        return values[name]
