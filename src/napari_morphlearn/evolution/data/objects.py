"""What numbered objects say about splitting: where they touch, and how they would."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from ...core.arrays import Array
from ...morphology.objects import depths, label, near
from ..priors import Priors
from .shapes import deepest_of
from .views import BACKGROUND, OBJECT, UNKNOWN, View

_PAIRS = 12


def seam_view(view: View, rim: float, priors: Priors) -> View:
    """Seams, where two objects meet or nearly do, against the objects' insides.

    Outlines count a little as seams too: they show what an edge looks like if no objects touch.
    So does each object's `rim`, as a share of its own depth.
    """
    objects = view.objects
    assert objects is not None
    numbers = objects.astype(np.float32)

    def others_near(reach: int) -> tuple[Array, Array]:
        """Where another object lies within this reach, and where any outline does."""
        highest = cv2.dilate(numbers, None, iterations=reach)
        lowest = cv2.erode(np.where(objects > 0, numbers, np.float32(1e9)), None, iterations=reach)
        return highest > lowest, highest > cv2.erode(numbers, None, iterations=reach)

    outline = others_near(1)[1]
    depth = depths((objects > 0) & ~outline)
    width = rim * deepest_of(objects, depth)
    seam = others_near(2 + round(float(width.max())))[0]
    truth = np.where(depth > width + 1.5, BACKGROUND, UNKNOWN).astype(np.uint8)
    truth[(outline & seam) | ((objects > 0) & (depth <= width))] = OBJECT
    trust = np.where((truth == OBJECT) & ~seam, priors.outline_weight, 0.99).astype(np.float32)
    trust[(truth == OBJECT) & seam] = 1
    if view.stated is not None:
        trust[view.stated > 0] *= priors.stated_trust
    return View(view.pixels, truth, view.weight, view.painted, trust=trust)


def share_apart(objects: Array) -> float:
    """Clumps for each object: 1 if none touch, and near 0 if all do."""
    clumps = label(near(objects > 0, 1))[0] - 1
    return min(1.0, clumps / np.count_nonzero(np.unique(objects)))


def pushed_together(objects: Array, rng: np.random.Generator) -> Array:
    """Pairs of the objects, each pushed until the two overlap a little."""
    shapes = [objects[box] == n for n, box in enumerate(find_objects(objects), 1) if box]
    shapes = [shape for shape in shapes if max(shape.shape) <= 150] or [np.ones((1, 1), bool)]
    pairs = []
    for number in range(_PAIRS):
        first, second = (shapes[i] for i in rng.integers(len(shapes), size=2))
        second = np.rot90(second, number)
        side = max(*first.shape, *second.shape)
        canvas = np.zeros((side + 4, 2 * side + 4), np.int32)
        top = [(side - len(shape)) // 2 + 2 for shape in (first, second)]
        canvas[top[0] :, 2:][: first.shape[0], : first.shape[1]][first] = 2 * number + 1
        overlap = (0.02 + 0.01 * number) * min(first.sum(), second.sum())
        for left in range(first.shape[1] + 2, 1, -1):
            place = canvas[top[1] :, left:][: second.shape[0], : second.shape[1]]
            if np.count_nonzero(place[second]) >= overlap:
                break
        place[second] = 2 * number + 2
        pairs.append(canvas)
    width = max(pair.shape[1] for pair in pairs)
    return np.vstack([np.pad(pair, ((0, 0), (0, width - pair.shape[1]))) for pair in pairs])
