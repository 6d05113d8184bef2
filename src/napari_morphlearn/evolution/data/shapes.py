"""What a gold's objects are like: how thick, how long and how solid."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from ...core.arrays import Array
from ...core.tiles import Window
from ...morphology.labelling import all_objects
from ...morphology.objects import label, radius_of, shape_measure, tabulate
from .views import OBJECT, View

_LINES = 2.5  # lines spread more than this, against 1 for a disc
_THIN = 4  # and are less deep, in pixels
LARGEST_SQUARE = 48  # pixels a side. A larger one would show nothing more.
RARE = 0.025  # objects that cover less are defects: they never fill a field


def window_at(centre: Array, side: int, shape: tuple[int, ...]) -> Window:
    """Of about side × side pixels, even in a narrow image."""
    rows = min(shape[0], max(side, side * side // shape[1]))
    size = np.array([rows, min(shape[1], side * side // rows)])
    first = np.clip(centre - size // 2, 0, np.subtract(shape, size))
    return slice(first[0], first[0] + size[0]), slice(first[1], first[1] + size[1])


def object_radius(view: View) -> float:
    """Of the thicker objects."""
    return max(1, radius_of(view.truth == OBJECT))


def least_radius(labels: Array, objects: Array | None = None) -> float:
    """The `radius_of` the class whose objects are the thinnest. Numbered `objects` count apart."""
    apart = labels if objects is None else labels * all_objects(objects, apart=True)
    return max(1, min(radius_of(apart == value) for value in np.unique(labels[labels > 0])))


def length_of(view: View) -> float:
    """The longer side of the box, for the longer of the numbered objects."""
    boxes = filter(None, find_objects(view.objects))
    return float(np.quantile([max(side.stop - side.start for side in box) for box in boxes], 0.8))


def deepest_of(objects: Array, depth: Array) -> Array:
    """For each pixel, the greatest depth in its numbered object."""
    deepest = np.zeros(objects.max() + 1, np.float32)
    np.maximum.at(deepest, objects.ravel(), depth.ravel())
    return deepest[objects]


def largest_square(mask: Array) -> Window | None:
    """The largest square inside a mask, unless that is lines: those never fill a field."""
    count, pieces = label(mask)
    spreads = shape_measure(tabulate(mask, pieces, count, moments=True), "spread")[pieces[mask]]
    if not len(spreads):
        return None
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    half = min(int(depth.max()) - 2, LARGEST_SQUARE // 2)
    if half < 2 or (np.median(spreads) > _LINES and np.median(depth[mask]) < _THIN):
        return None
    return window_at(
        np.array(np.unravel_index(depth.argmax(), mask.shape)), 2 * half + 1, mask.shape
    )


def elongation_of(view: View) -> float:
    """Of the object that a typical object pixel belongs to."""
    mask = view.truth == OBJECT
    count, pieces = label(mask)
    table = tabulate(mask, pieces, count, moments=True)
    return float(np.median(shape_measure(table, "elongation")[pieces[mask]]))
