"""The parts in which defects are sought: their whole bodies, their insides, and their chips."""

from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from ..core.arrays import Array
from ..core.image import Image
from ..core.margins import check_margin, margin_for
from ..core.tiles import Window, grown
from ..core.volumes import Compressed, by_plane
from ..morphology.objects import label
from .features import measure_scene, scale_of
from .numbering import numbered_pieces
from .runs import overlaps, repainted

MAX_PIXELS = 100_000_000  # of a plane, which is held in memory while its parts are completed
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


def _filled(parts: Array) -> Array:
    """With the cracks and pits that a procedure has left out of them."""
    parts = parts.copy()
    for number, window, body in list(_bodies(parts)):
        body = _sealed(body)
        holes = label(body, holes=True)[1]
        small = np.bincount(holes.ravel()) <= _FILLED * body.sum()
        small[np.concatenate([holes[[0, -1]].ravel(), holes[:, [0, -1]].ravel()])] = False
        parts[window][(body | small[holes]) & (parts[window] == 0)] = number
    return parts


def whole_parts(labels: Compressed, numbered: bool) -> Compressed:
    """Numbered objects keep their numbers. Of a plain mask, specks are no parts."""
    if not numbered:
        pieces = numbered_pieces(by_plane(lambda plane: _sealed(plane > 0), labels))
        sizes = overlaps(pieces, pieces)
        large = sorted(sizes["first"][sizes["pixels"] >= _SPECK * sizes["pixels"].max()])
        labels = repainted(pieces, {piece: number for number, piece in enumerate(large, 1)})
    return by_plane(_filled, labels)


def _inside(body: Array, margin: float) -> Array:
    """The frame is no rim."""
    depths = _depths(body)
    return depths > margin_for(float(depths.max()), margin)


def insides(parts: Compressed, margin: float) -> Compressed:
    """In each plane, what is further than `margin` from its part's rim."""
    check_margin(margin)

    def of_plane(plane: Array) -> Array:
        inside = np.zeros(plane.shape, bool)
        for _, window, body in _bodies(plane):
            inside[window] |= _inside(body, margin)
        return inside

    return by_plane(of_plane, parts)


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


def _flat_parts(parts: Array, margin: float, pixel_side: float) -> pd.DataFrame:
    rows = []
    for number, window, body in _bodies(parts):
        places = np.argwhere(body) + np.array([window[0].start, window[1].start])
        cut = bool((places == 0).any() or (places == np.subtract(parts.shape, 1)).any())
        chips, searched = _chips(body), np.count_nonzero(_inside(body, margin))
        depths, areas = zip(*chips) if chips else ((0,), (0,))
        sizes = np.array([len(places), searched, sum(areas)]) * pixel_side**2
        centre, deepest = places.mean(axis=0).tolist(), max(depths) * pixel_side
        rows.append((number, *centre, cut, len(chips), deepest, *sizes.tolist()))
    names = "part row column touches_border chips chip_depth area searched chip_area"
    return pd.DataFrame(rows, columns=names.split())


def measure_parts(parts: Compressed, margin: float, scene: Image) -> pd.DataFrame:
    """A row for each. `searched` is the area inside its margin, or in a z-stack the share of it."""
    size, unit = scale_of(scene)
    if not scene.is_volume:
        return _flat_parts(parts.whole(), margin, float(np.sqrt(np.prod(size)))).assign(unit=unit)
    table = measure_scene(parts, parts, scene, intensities=False).rename(columns={"object": "part"})
    inside = overlaps(parts, insides(parts, margin)).query("second > 0").set_index("first")
    searched = table["part"].map(inside["pixels"]).fillna(0) / table["voxels"]
    names = "part slice row column touches_border area voxels volume unit"
    return table[names.split()].assign(searched=searched, chips=0, chip_depth=0.0)


def nearest_parts(parts: Compressed, places: Array) -> Array:
    """The part at each (plane, row, column), or else the nearest in that plane."""
    found, places = np.zeros(len(places), int), np.rint(places).astype(int)
    for z in np.unique(places[:, 0]):
        plane, here = parts.planes[z].whole(), places[:, 0] == z
        at = tuple(places[here, 1:].clip(0, np.subtract(plane.shape, 1)).T)
        if plane.any() and not plane[at].all():
            plane = plane[tuple(ndimage.distance_transform_edt(plane == 0, None, False, True))]
        found[here] = plane[at]
    return found
