"""Completing strokes. They say what objects look like, but not where objects end."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from ...core.arrays import Array
from .views import BACKGROUND, OBJECT, UNKNOWN, View

_REACH = 24  # how far from a stroke its object's outline is looked for
_RIM = 5
_EDGE_LEVEL = 0.45  # an outline lies a little under half-way up from the background


def _near(mask: Array, distance: float) -> Array:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= distance


def shows_outlines(view: View) -> bool:
    """Whether most of the painted objects' edge pixels have known background beside them."""
    objects = view.truth == OBJECT
    beside = view.truth[_near(objects, 1) & ~objects]
    return not len(beside) or bool((beside == BACKGROUND).mean() > 0.3)


def outlined(view: View, levels: Array) -> View:
    """Grow each object stroke to its half-height contour in `levels`, with background around it.

    Only unknown pixels change, and only if the levels tell the strokes from the background.
    """
    objects, background = view.truth == OBJECT, view.truth == BACKGROUND
    if not background.any() or np.quantile(levels[objects], 0.25) <= np.quantile(
        levels[background], 0.9
    ):
        return view
    strokes, truth = ndimage.label(objects, np.ones((3, 3)))[0], view.truth.copy()
    for number, box in enumerate(ndimage.find_objects(strokes)[:200], 1):
        window = tuple(slice(max(0, s.start - _REACH), s.stop + _REACH) for s in box)
        own, local, free = strokes[window] == number, levels[window], truth[window] == UNKNOWN
        height = float(np.median(local[own]))
        low = local[local < (height + np.median(levels[background])) / 2]
        if not len(low):
            continue
        above = local > np.median(low) + _EDGE_LEVEL * (height - np.median(low))
        parts = ndimage.label(ndimage.binary_fill_holes(above))[0]
        grown = np.isin(parts, parts[own & above]) & (parts > 0) & _near(own, _REACH - _RIM)
        truth[window][free & grown] = OBJECT
        truth[window][free & (parts == 0) & _near(grown, _RIM)] = BACKGROUND
    return replace(view, truth=truth)
