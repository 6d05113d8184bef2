"""From masks to a procedure's labels."""

import cv2
import numpy as np

from ..core.arrays import Array
from .objects import label, number_in_reading_order
from .points import EVEN, POINT

RESPONSE = 1024  # levels of `attraction` for a response of 1
_SURE = 2.5  # a higher response says nothing more of where one cell ends and the next begins
_PER_SEAM_POINT = 0.32  # of the response. From half of this to twice, cells come out alike.


def usable_pixels(pixels: Array, region: Array | None) -> Array | None:
    """The pixels that have a value in every channel, and lie in the region. None stands for all."""
    inside = None if region is None else region != 0
    if pixels.dtype.kind != "f":
        return inside
    finite = np.asarray(np.isfinite(pixels).all(axis=-1))
    return finite if inside is None else finite & inside


def restrict(found: Array, usable: Array | None) -> Array:
    """Clear a mask, or labels, outside the usable pixels."""
    return found if usable is None else np.where(usable, found, found.dtype.type(0))


def paint_classes(*masks: Array, values: tuple[int, ...], dtype: str) -> Array:
    """Each mask's pixels get its value. Where masks overlap, the earlier one has them."""
    labels = np.zeros(masks[0].shape, dtype)
    for mask, value in zip(masks[::-1], values[::-1]):
        # This is `labels[mask > 0] = value`, in a form that vectorises.
        labels += (value - labels) * mask.astype(bool, copy=False)
    return labels


def floored(levels: Array, level: int) -> Array:
    return np.maximum(levels, np.int16(level))


def attraction(
    labels: Array, *scores: Array, levels: tuple[int, ...], scales: tuple[float, ...]
) -> Array:
    """How surely a pixel lies inside one object: from 1 up on the labels, and 0 elsewhere.

    `scores` are the classes', which respond from `levels`. Any further one is the seams'.
    """
    sureness = np.zeros(labels.shape, np.float32)
    for score, level, scale in zip(scores, levels, scales):
        np.maximum(sureness, 1 + (score - np.float32(level)) / np.float32(scale), out=sureness)
    sureness = np.minimum(sureness, _SURE)
    for seams in scores[len(levels) :]:
        sureness -= _PER_SEAM_POINT / POINT * seams.clip(0, 2 * EVEN)
    lowest = -_PER_SEAM_POINT / POINT * 2 * EVEN
    return np.rint((1 + RESPONSE * (sureness - lowest)) * (labels > 0)).astype(np.int16)


def connected_pieces(mask: Array) -> Array:
    return label(mask)[1]


def number_usable(pieces: Array, usable: Array | None) -> Array:
    return number_in_reading_order(restrict(pieces, usable))


def all_objects(labels: Array, apart: bool) -> Array:
    """The mask of every class. With `apart`, a line of background runs between two classes."""
    mask = labels > 0
    if apart:
        values = labels.astype(np.float64)
        mask &= cv2.dilate(values, None) == values
    return mask


def seed_strong(mask: Array, *scores: Array, levels: tuple[int, ...]) -> Array:
    """1 on the mask, and 2, a seed, where any score also reaches its level."""
    strong = np.logical_or.reduce([score >= level for score, level in zip(scores, levels)])
    return (mask > 0).view(np.uint8) << strong.view(np.uint8)
