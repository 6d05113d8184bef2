"""Finding a scale bar and its caption that were burnt into an image."""

import cv2
import numpy as np

from ..core.arrays import Array

BAR = 24  # pixels for which a bar's edge runs perfectly level. No optics give that.
CAPTION = 64  # pixels from the bar within which its caption lies
HALO = 2  # pixels of smoothing around the letters
STRIDE = 8  # between the columns that are looked at first


def bar_edges(levels: Array, height: int) -> Array:
    """Pixels that equal those to their right and below, and stand this high over that above."""
    edges = np.zeros(levels.shape, np.uint8)
    own = levels[1:-1, :-1]
    flat = (own == levels[1:-1, 1:]) & (own == levels[2:, :-1])
    edges[1:-1, :-1] = flat & (own - levels[:-2, :-1] > height)
    return edges


def without_captions(usable: Array | None, levels: Array, height: int) -> Array | None:
    """The usable pixels, less bars and whatever is of their ink beside them. None stands for all.

    A bar stands out from the row above it by at least `height` levels, bright or dark.
    """
    drawn = None
    for sign in 1, -1:
        if not bar_edges(sign * levels[:, ::STRIDE, 0], height).any():
            continue
        plane = sign * levels[..., 0]
        bars = cv2.erode(bar_edges(plane, height), np.ones((1, BAR + 1), np.uint8), borderValue=0)
        if not bars.any():
            continue
        square = np.ones((2 * CAPTION + 1,) * 2, np.uint8)
        ink = cv2.erode(np.where(bars > 0, plane, np.int16(2**15 - 1)), square)
        own = cv2.dilate((plane >= ink).view(np.uint8), None, iterations=HALO) > 0
        drawn = own if drawn is None else drawn | own
    if drawn is None:
        return usable
    return ~drawn if usable is None else usable & ~drawn
