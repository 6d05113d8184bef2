"""Trying other thresholds on one plane, without running its filters again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from ..core.tiles import Window
from .plan import PIXELS, REGION, Node, Plan
from .run import execute, run_to
from .steps.grey import Threshold

SIDE = 1200  # of a larger plane, only a part is tried


def window_around(centre: Array, shape: tuple[int, ...]) -> Window:
    last = np.maximum(np.subtract(shape, SIDE), 0)
    rows, columns = (slice(at, at + SIDE) for at in (centre - SIDE // 2).clip(0, last).tolist())
    return rows, columns


@dataclass(frozen=True)
class Rethresholding:
    """`scores` are the levels that the plan's thresholds get on a plane in memory."""

    plan: Plan
    plane: Image
    usable: Array | None
    scores: Sequence[Array]

    @classmethod
    def of(cls, plan: Plan, plane: Image) -> Self:
        plane, names = plane.computed(), [name for name, _ in plan.scores]
        values = run_to(plan, [plan.usable, *names], plane.pixels, plane.valid)
        return cls(plan, plane, values[plan.usable], [values[name] for name in names])

    def cropped(self, window: Window) -> "Rethresholding":
        usable = None if self.usable is None else self.usable[window]
        scores = [score[window] for score in self.scores]
        return Rethresholding(self.plan, self.plane.cropped(window), usable, scores)

    def labels(self, change: Callable[[Threshold], Threshold]) -> Array:
        """Each pixel's class, with every threshold changed."""
        plan = self.plan
        values = {PIXELS: self.plane.pixels, REGION: self.plane.valid, plan.usable: self.usable}
        values |= {name: score for (name, _), score in zip(plan.scores, self.scores)}

        def run(node: Node, inputs: list[Array]) -> Array:
            step = change(node.step) if isinstance(node.step, Threshold) else node.step
            return step.run(*inputs)

        execute(plan.leading_to(plan.classes, known=values), values, run)
        return np.asarray(values[plan.classes])
