"""How much a result needs a look, judged without its truth."""

import cv2
import numpy as np

from ..core.arrays import Array
from .rethresholding import Rethresholding
from .steps.rule import AddUp

# These three were chosen on the development sets, for how well they find the worst quarter by Dice.
_NUDGE = 0.15  # of each threshold, either way
_LEAST = 0.01  # keeps one perfect factor from hiding the others
_UNLIKE_FLOOR, _UNLIKE_POWER = 0.2, 0.3
_FAR = 0.5  # of each threshold. If even that finds nothing, the image is surely empty.
_FAR_FOR_A_RULE = 0.2  # whose points fall more steeply than a filter's result as objects fade


def _difference(first: Array, second: Array) -> float:
    """1 less their Dice. It is 1 if both are empty."""
    total = int(np.count_nonzero(first) + np.count_nonzero(second))
    return 1 - 2 * int(np.count_nonzero((first == second) & (first > 0))) / max(1, total)


def doubt_of(trials: Rethresholding, unlikeness: float) -> float:
    """From 0 to about 1: the product of how much the result changes with the thresholds, how much
    of it lies at its outlines, and how unlike the training images the plane is."""

    def labels_at(factor: float) -> Array:
        return trials.labels(
            lambda cut: cut.model_copy(update={"low": cut.low * factor, "high": cut.high * factor})
        )

    lenient, found = labels_at(1 - _NUDGE), (labels_at(1) > 0).view(np.uint8)
    is_rule = any(isinstance(node.step, AddUp) for node in trials.plan.nodes.values())
    if not lenient.any() and not labels_at(_FAR_FOR_A_RULE if is_rule else _FAR).any():
        instability = at_outlines = 0.0
    else:
        instability = _difference(lenient, labels_at(1 + _NUDGE))
        at_outlines = _difference(cv2.erode(found, None), cv2.dilate(found, None))
    unlike = (_UNLIKE_FLOOR + unlikeness) ** _UNLIKE_POWER
    return float(np.sqrt((_LEAST + instability) * (_LEAST + at_outlines) * unlike))
