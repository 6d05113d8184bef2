"""How large a mask's objects typically are, and whether that is far from a model's."""

import numpy as np

from ..core.arrays import Array
from ..morphology.objects import depths, filter_objects, label, open_or_large

_FEWEST = 5  # objects that tell a size. Fewer may just be large defects.
_MOST_COVER = 0.8  # of the image. In a fuller one, objects have run together.
_FAR = 2.1  # times the learnt size, either way, which is past the variations that it was shown
_BLUR = 1  # pixels by which found objects may be too wide, which matters to thin ones


def typical_radius(mask: Array) -> float:
    """The objects' half-width, from their pixels' mean depth, which is a third of it in a disc.

    Of a much larger object a model may find only the rim, so rings are filled. A network, which
    reaches the frame, is not.
    """
    clear = filter_objects(mask, lambda table: table["frame"] == 0, holes=False, moments=False)
    mask = mask | filter_objects(
        clear, open_or_large, holes=True, moments=False, max_area=mask.size
    )
    return 3 * (float(depths(mask)[mask].mean()) - 0.5)


def why_another_size(mask: Array, learnt: tuple[float, float]) -> str:
    """`learnt` has the least and the greatest typical radius of the training images."""
    if label(mask)[0] <= _FEWEST or mask.mean() > _MOST_COVER:
        return ""
    radius = typical_radius(mask)
    if learnt[0] / _FAR <= radius <= (learnt[1] + _BLUR) * _FAR - _BLUR:
        return ""
    times = radius / np.clip(radius, *learnt)
    return f"size: its objects are {times:.2g} times as wide as the training images'"
