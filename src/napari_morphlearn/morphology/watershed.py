"""Splitting touching objects: a watershed of the distance map, with a bounded reach."""

import cv2
import numpy as np

from ..core.arrays import Array
from ._kernels.sweeps import MAX
from .grey import disc, run_moves, smooth
from .objects import label


def flood_rounds(depth: int) -> int:
    return 3 * depth + 16


def split_objects(mask: Array, depth: int, blur_radius: int, spacing: int, dip: float) -> Array:
    """Label the objects, parting them at their necks.

    The relief is the distance to the background, capped at `depth` and blurred. Markers are where
    it comes within `dip` pixels of its highest point within `spacing`. They flood downhill, a pixel
    a round. Whatever they do not reach is an object of its own.
    """
    inside = mask > 0
    distance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    squared = np.rint(np.minimum(distance, depth) ** 2)
    relief = smooth(np.rint(64 * np.sqrt(squared)).astype(np.int16), blur_radius)
    peaks = run_moves(relief, disc(MAX, spacing))
    count, markers = label(inside & (peaks - relief <= round(64 * dip)))

    labels, heights = np.pad(markers, 1), np.pad(relief, 1).ravel()
    flat, width = labels.ravel(), labels.shape[1]
    around = np.array([-width, -1, 1, width, -width - 1, 1 - width, width - 1, width + 1])
    dry = np.flatnonzero(np.pad(inside, 1).ravel() & (flat == 0))
    dry = dry[np.argsort(-heights[dry], kind="stable")]
    depths, waiting, taken = -heights[dry], dry[:0], 0
    for turn in range(flood_rounds(depth)):
        stop = np.searchsorted(depths, -max(0, 64 * depth - 32 * turn), "right")
        waiting, taken = np.concatenate([waiting, dry[taken:stop]]), int(stop)
        neighbours = waiting[:, None] + around
        highest = np.where(flat[neighbours] > 0, heights[neighbours], -1).argmax(axis=1)
        flat[waiting] = flat[waiting + around[highest]]
        waiting = waiting[flat[waiting] == 0]
    flooded = labels[1:-1, 1:-1]
    rest = label(inside & (flooded == 0))[1]
    return np.where(rest > 0, rest + count, flooded)
