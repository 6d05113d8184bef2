"""Pixels that show nothing of the specimen: finding a black surround, and hiding its edge."""

import cv2
import numpy as np

from ..core.arrays import Array
from .objects import Table

FLAT = 5  # a square of so many pixels a side, all 0, is not noise
FRAME_CONTACT = 100  # a surround lies along at least so many pixels of the frame; a pore does not
FRINGE = 8  # JPEG and interpolation leave dark pixels up to this far from a surround
CONTINUED = 96  # how far the image is continued past its usable pixels


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def flat_black(pixels: Array) -> Array:
    """Areas in which every channel is 0."""
    black = pixels[..., 0] == 0
    if np.count_nonzero(black) < FLAT:
        return np.zeros(black.shape, np.uint8)
    for channel in range(1, pixels.shape[-1]):
        black &= pixels[..., channel] == 0
    return cv2.morphologyEx(black.view(np.uint8), cv2.MORPH_OPEN, square(FLAT))


def along_the_frame(table: Table) -> Array:
    return table["frame"] >= FRAME_CONTACT


def without_surround(usable: Array | None, surround: Array, pixels: Array) -> Array | None:
    """The usable pixels, less a black surround and its dark fringe. None stands for all."""
    if not surround.any():
        return usable
    grey = np.nan_to_num(pixels.mean(axis=-1, dtype=np.float32))
    near = cv2.dilate(surround.view(np.uint8), square(2 * FRINGE + 1)) > 0
    dark = 4 * grey < cv2.dilate(grey, square(2 * FRINGE + 1))
    field = cv2.dilate((surround | (near & dark)).view(np.uint8), square(3)) == 0
    return field if usable is None else field & usable


def as_background(levels: Array, field: Array | None) -> Array:
    """Outside the field, levels are the background's."""
    return levels if field is None else levels * field[..., None]


def nearest_rows(known: Array) -> tuple[Array, Array]:
    """For each pixel, the row of the nearest known one in its column, and the distance to it."""
    height = len(known)
    rows = np.arange(height, dtype=np.int32)[:, None]
    above = np.maximum.accumulate(np.where(known, rows, -height - CONTINUED))
    below = np.minimum.accumulate(np.where(known, rows, 2 * height + CONTINUED)[::-1])[::-1]
    nearest = np.where(rows - above <= below - rows, above, below)
    return nearest.clip(0, height - 1), np.abs(rows - nearest)


def continue_outwards(levels: Array, usable: Array | None) -> Array:
    """Repeat the outermost usable pixels, as at the frame. Far from them is background."""
    if usable is None or usable.all():
        return levels
    known = usable
    for _ in range(2):  # along rows or columns, then into the corners
        (rows, down), (columns, across) = nearest_rows(known), nearest_rows(known.T)
        y, x = np.arange(len(known))[:, None], np.arange(known.shape[1])
        upright = down <= across.T
        levels = levels[np.where(upright, rows, y), np.where(upright, x, columns.T)]
        known = np.minimum(down, across.T) <= CONTINUED
        if known.all():
            return levels
    levels[~known] = 0
    return levels
