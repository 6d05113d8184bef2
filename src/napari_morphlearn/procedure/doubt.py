"""How much a result needs a look, judged without its truth."""

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from .plan import PIXELS, REGION, Plan
from .steps.assembly import PaintClasses
from .steps.grey import Threshold

_SIDE = 1200  # of a larger plane, only the middle is judged
# These three were chosen on the development sets, for how well they find the worst quarter by Dice.
_NUDGE = 0.15  # of each threshold, either way
_LEAST = 0.01  # keeps one perfect factor from hiding the others
_UNLIKE_FLOOR, _UNLIKE_POWER = 0.2, 0.3
_FAR = 0.5  # of each threshold. If even that finds nothing, the image is surely empty.


def middle_part(image: Image) -> Image:
    plane = image.plane(tuple(size // 2 for size in image.label_shape[:-2]))
    starts = [max(0, (size - _SIDE) // 2) for size in plane.label_shape]
    rows, columns = (slice(start, start + _SIDE) for start in starts)
    return plane.cropped((rows, columns)).computed()


class _Rethresholding:
    """Runs a plan with its thresholds scaled. The filters before them run only once."""

    def __init__(self, plan: Plan, plane: Image) -> None:
        painting = next(n for n in plan.nodes.values() if isinstance(n.step, PaintClasses))
        self._nodes = plan.leading_to(painting.output)
        self._settled = {PIXELS: plane.pixels, REGION: plane.valid}

    def __call__(self, factor: float) -> Array:
        values = dict(self._settled)
        for node in self._nodes:
            if node.output in values:
                continue
            step = node.step
            if isinstance(step, Threshold):
                step = step.model_copy(
                    update={"low": step.low * factor, "high": step.high * factor}
                )
            values[node.output] = step.run(*(values[name] for name in node.inputs))
            if not isinstance(step, Threshold) and set(node.inputs) <= set(self._settled):
                self._settled[node.output] = values[node.output]
        return values[self._nodes[-1].output]


def _difference(first: Array, second: Array) -> float:
    """1 less their Dice. It is 1 if both are empty."""
    total = int(np.count_nonzero(first) + np.count_nonzero(second))
    return 1 - 2 * int(np.count_nonzero((first == second) & (first > 0))) / max(1, total)


def doubt_of(plan: Plan, plane: Image, unlikeness: float) -> float:
    """From 0 to about 1: the product of how much the result changes with the thresholds, how much
    of it lies at its outlines, and how unlike the training images the plane is."""
    labels_at = _Rethresholding(plan, plane)
    lenient, found = labels_at(1 - _NUDGE), (labels_at(1) > 0).view(np.uint8)
    if not lenient.any() and not labels_at(_FAR).any():
        instability = at_outlines = 0.0
    else:
        instability = _difference(lenient, labels_at(1 + _NUDGE))
        at_outlines = _difference(cv2.erode(found, None), cv2.dilate(found, None))
    unlike = (_UNLIKE_FLOOR + unlikeness) ** _UNLIKE_POWER
    return float(np.sqrt((_LEAST + instability) * (_LEAST + at_outlines) * unlike))
