"""The parts in which defects are sought: their whole bodies, their insides, and their chips."""

from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import Array
from ..core.margins import check_margin
from ..core.tiles import Window, grown
from ..morphology.objects import label, number_in_reading_order

MAX_PIXELS = 100_000_000  # in all of an image's planes, since its parts are held in memory
_SEALED = 3  # the radius of a closing. A crack as dark as the tray must not cut its part in two.
_FILLED = 0.05  # of a part's area. A smaller hole is a pit, and a larger one a bore.
_SPECK = 0.02  # of the largest part's area. Anything smaller is dust on the tray.
_LEAST_CHIP = 2.5, 0.03  # its depth in pixels, and as a share of the part's width: not roughness


def _bodies(parts: Array) -> Iterator[tuple[int, Window, Array]]:
    """Each one's number, a window with room around it, and its mask in that window."""
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        if box is not None:
            window = grown(box, _SEALED + 1, parts.shape)[0]
            yield number, window, parts[window] == number


def _sealed(mask: Array) -> Array:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SEALED + 1,) * 2)
    padded = np.pad(mask.view(np.uint8), _SEALED)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, disc, borderValue=0)
    return (closed[_SEALED:-_SEALED, _SEALED:-_SEALED] > 0) | mask


def whole_parts(labels: Array, numbered: bool) -> Array:
    """Numbered parts, with the cracks and pits that a procedure has left out of them."""
    parts = labels.astype(np.int32) if numbered else label(_sealed(labels > 0))[1]
    areas = np.bincount(parts.ravel())
    parts[(areas < _SPECK * areas[1:].max(initial=0))[parts]] = 0
    for number, window, body in list(_bodies(parts)):
        body = _sealed(body)
        holes, _ = ndimage.label(ndimage.binary_fill_holes(body) & ~body)
        small = np.bincount(holes.ravel()) <= _FILLED * body.sum()
        parts[window][(body | (small[holes] & (holes > 0))) & (parts[window] == 0)] = number
    return number_in_reading_order(parts)


def insides(parts: Array, margin: float) -> Array:
    """In each plane, what is further than `margin` from its part's rim. The frame is no rim."""
    check_margin(margin)
    inside = np.zeros(parts.shape, bool)
    for index in np.ndindex(parts.shape[:-2]):
        for _, window, body in _bodies(parts[index]):
            inside[index][window] |= _depths(body) > margin
    return inside


def _depths(mask: Array) -> Array:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _chips(body: Array) -> list[tuple[float, int]]:
    """The depth and area of each place where the outline falls short of its convex hull."""
    solid, hull = ndimage.binary_fill_holes(body), np.zeros(body.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(solid.view(np.uint8))), 1)
    depths = _depths(np.pad(hull, 1))[1:-1, 1:-1]
    least = max(_LEAST_CHIP[0], _LEAST_CHIP[1] * 2 * float(depths.max()))
    bays, count = ndimage.label((hull > 0) & ~solid & (depths > 1.5))  # past the pixels' steps
    deepest = ndimage.maximum(depths, bays, np.arange(1, count + 1)) if count else []
    areas = np.bincount(bays.ravel())[1:]
    return [(float(depth), int(area)) for depth, area in zip(deepest, areas) if depth > least]


def measure_parts(parts: Array, margin: float, pixel_side: float) -> pd.DataFrame:
    """A row for each part of a plane. `searched` is the area inside its margin."""
    rows = []
    for number, window, body in _bodies(parts):
        places = np.argwhere(body) + np.array([window[0].start, window[1].start])
        cut = bool((places == 0).any() or (places == np.subtract(parts.shape, 1)).any())
        chips, searched = _chips(body), np.count_nonzero(_depths(body) > margin)
        depths, areas = zip(*chips) if chips else ((0,), (0,))
        sizes = np.array([len(places), searched, sum(areas)]) * pixel_side**2
        centre, deepest = places.mean(axis=0).tolist(), max(depths) * pixel_side
        rows.append((number, *centre, cut, len(chips), deepest, *sizes.tolist()))
    names = "part row column touches_border chips chip_depth area searched chip_area"
    return pd.DataFrame(rows, columns=names.split())


def nearest_parts(parts: Array, places: Array) -> Array:
    """The part at each (row, column), or else the nearest. A bent crack's centre may be off it."""
    at = tuple(np.rint(places).astype(int).clip(0, np.subtract(parts.shape, 1)).T)
    if parts[at].all() or not parts.any():
        return parts[at]
    rows, columns = ndimage.distance_transform_edt(parts == 0, None, False, True)
    return parts[rows[at], columns[at]]
