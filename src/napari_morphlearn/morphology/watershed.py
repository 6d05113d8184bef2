"""Splitting touching objects: watersheds of the distance map, with a bounded reach."""

import cv2
import numpy as np

from ..core.arrays import Array
from ._kernels.flooding import flood
from ._kernels.sweeps import MAX
from .grey import disc, run_moves, smooth
from .objects import label

PIXEL = 64  # levels of a relief for one pixel of distance


def flood_rounds(depth: int) -> int:
    return 3 * depth + 16


def relief_of(inside: Array, depth: int, blur_radius: int) -> Array:
    """The distance to the outside, capped at `depth` and blurred."""
    distance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    squared = np.rint(np.minimum(distance, depth) ** 2)
    return smooth(np.rint(PIXEL * np.sqrt(squared)).astype(np.int16), blur_radius)


def flooded(inside: Array, relief: Array, markers: Array, depth: int) -> Array:
    """Markers flood downhill, a pixel a round. What they do not reach is an object of its own."""
    count, numbered = label(markers)
    labels, heights = np.pad(numbered, 1), np.pad(relief, 1).ravel()
    width = labels.shape[1]
    around = np.array([-width, -1, 1, width, -width - 1, 1 - width, width - 1, width + 1])
    dry = np.flatnonzero(np.pad(inside & ~markers, 1))
    dry = dry[np.argsort(-heights[dry], kind="stable")]
    water = np.maximum(0, PIXEL * depth - PIXEL // 2 * np.arange(flood_rounds(depth)))
    flood(labels.ravel(), heights, dry, np.searchsorted(-heights[dry], -water, "right"), around)
    reached = labels[1:-1, 1:-1]
    rest = label(inside & (reached == 0))[1]
    return np.where(rest > 0, rest + count, reached)


def split_objects(mask: Array, depth: int, blur_radius: int, spacing: int, dip: float) -> Array:
    """Markers are where the relief comes within `dip` pixels of its top within `spacing`."""
    inside = mask > 0
    relief = relief_of(inside, depth, blur_radius)
    peaks = run_moves(relief, disc(MAX, spacing))
    return flooded(inside, relief, inside & (peaks - relief <= round(PIXEL * dip)), depth)


def reconstruct(seed: Array, ceiling: Array, rounds: int) -> Array:
    """Grey reconstruction: `seed` spreads a pixel a round, and never rises above `ceiling`."""
    for _ in range(rounds):
        seed = cv2.min(cv2.dilate(seed, None), ceiling)
    return seed


def split_at_necks(
    mask: Array,
    seams: Array | None = None,
    *,
    depth: int,
    blur_radius: int,
    neck: float,
    least_radius: float,
) -> Array:
    """Label the objects, parting them along `seams` and wherever they narrow.

    Markers are the summits of the relief, large or small, that stand `neck` pixels above the
    saddle to a higher one, and at least `least_radius` above the ground.
    """
    inside = mask > 0
    relief = relief_of(inside if seams is None else inside & (seams == 0), depth, blur_radius)
    levelled = reconstruct(relief - np.int16(round(PIXEL * neck)), relief, depth)
    summits = levelled > reconstruct(levelled - np.int16(1), levelled, depth)
    high = levelled >= round(PIXEL * (least_radius - neck))
    return flooded(inside, relief, inside & summits & high, depth)
