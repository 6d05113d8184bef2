"""The lengths of curved and branched objects, along their skeletons."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage, sparse
from skimage.morphology import skeletonize

from ..core.arrays import Array
from ..core.records import PixelSize
from ..core.tiles import Window
from ..morphology.objects import filter_objects, open_or_large

MARGIN = 160  # thinning near a tile's seam is exact for objects up to about this wide
_SPUR = 2.0  # a branch shorter than this many half-widths comes from a corner or a rough edge
_PINHOLE = 4  # pixels. Such a hole is noise, and the skeleton would go round both its sides.
_SMOOTHINGS = 16  # enough to straighten the staircase of pixels, at any angle, to within 1 %


def _apart(numbers: Array) -> Iterator[tuple[Window, Array]]:
    """Masks in which no two objects touch: one for all free objects, and one for each other."""
    values = numbers.astype(np.float64)
    highest = cv2.dilate(values, None)
    lowest = cv2.erode(np.where(numbers > 0, values, np.inf), None)
    touching = np.unique(numbers[(numbers > 0) & (highest != lowest)])
    boxes = ndimage.find_objects(numbers)
    for number in touching:
        yield boxes[number - 1], numbers[boxes[number - 1]] == number
    free = (numbers > 0) & ~np.isin(numbers, touching)
    for box in ndimage.find_objects(free.view(np.uint8)):
        yield box, free[box]


def _links(thin: Array) -> tuple[Array, sparse.csr_array]:
    """The skeleton's pixels, and which are neighbours. A diagonal does not cut a corner."""
    places, width = np.flatnonzero(thin), thin.shape[1]

    def has(offset: int) -> Array:
        return thin.ravel()[places + offset]

    linked = {
        1: has(1),
        width: has(width),
        width + 1: has(width + 1) & ~has(1) & ~has(width),
        width - 1: has(width - 1) & ~has(-1) & ~has(width),
    }
    first = np.concatenate([np.flatnonzero(own) for own in linked.values()])
    second = np.concatenate([np.searchsorted(places, places[own] + o) for o, own in linked.items()])
    graph = sparse.csr_array((np.ones(len(first)), (first, second)), (len(places),) * 2)
    return np.column_stack(np.divmod(places, width)), graph + graph.T


def _without_spurs(graph: sparse.csr_array, half_widths: Array) -> Array:
    """Which pixels stay."""
    degrees = np.diff(graph.indptr)
    inner = np.flatnonzero(degrees < 3)
    count, branches = sparse.csgraph.connected_components(graph[inner][:, inner], directed=False)
    at_a_fork = graph @ np.where(degrees > 2, half_widths, 0)
    has_an_end = np.bincount(branches, degrees[inner] == 1, count) > 0
    shortest = _SPUR * np.bincount(branches, at_a_fork[inner], count)
    spurs = has_an_end & (np.bincount(branches, minlength=count) < shortest)
    kept = np.ones(len(degrees), bool)
    kept[inner[spurs[branches]]] = False
    return kept


def _shares(mask: Array, size: PixelSize) -> tuple[Array, Array]:
    """The skeleton's pixels, and each one's share of the length."""
    padded = filter_objects(np.pad(mask, 1), open_or_large, True, False, max_area=_PINHOLE) > 0
    places, graph = _links(skeletonize(padded))
    depth = cv2.distanceTransform(padded.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    half_widths = depth[tuple(places.T)].astype(float)
    kept = np.flatnonzero(_without_spurs(graph, half_widths))
    places, graph, half_widths = places[kept], graph[kept][:, kept], half_widths[kept]
    degrees, smooth = np.diff(graph.indptr)[:, None], places * np.array(size, float)
    for _ in range(_SMOOTHINGS):
        smooth = np.where(degrees == 2, (graph @ smooth + smooth) / 3, smooth)
    first, second = graph.nonzero()
    halves = np.hypot(*(smooth[first] - smooth[second]).T) / 2
    # A skeleton stops half a width short of each end.
    tips = np.maximum(2 - degrees[:, 0], 0) * (half_widths - 0.5) * np.sqrt(size[0] * size[1])
    return places - 1, np.bincount(first, halves, len(places)) + tips


def skeleton_lengths(numbers: Array, inner: Window, count: int, size: PixelSize) -> Array:
    """For each number below `count`, the length of that object's skeleton inside `inner`."""
    lengths = np.zeros(count)
    low, high = np.array([(side.start, side.stop) for side in inner]).T
    for window, mask in _apart(numbers):
        places, shares = _shares(mask, size)
        # A pixel of the skeleton that lies in a pinhole belongs to the object around it.
        owners = cv2.dilate(np.where(mask, numbers[window], 0).astype(float), None)[tuple(places.T)]
        places = places + np.array([window[0].start, window[1].start])
        inside = ((places >= low) & (places < high)).all(axis=1)
        lengths += np.bincount(owners[inside].astype(int), shares[inside], count)
    return lengths
