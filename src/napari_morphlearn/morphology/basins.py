"""Distances and basins in a box of voxels. `aspect` is how many pixels apart its planes are."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.volumes import Box
from ._kernels import basins
from ._kernels.basins import OPEN
from ._kernels.pixelwise import look_up
from .grey import smooth
from .watershed import PIXEL

MAX_DEPTH = 64  # pixels. Greater distances would need too wide a margin around each box.
merge = basins.merge
_ROOTS = np.rint(PIXEL * np.sqrt(np.arange(MAX_DEPTH**2 + 1))).astype(np.int16)


def distances(inside: Array, depth: int, aspect: float) -> tuple[Array, Array]:
    """To the outside, as a relief, capped at `depth`: within each plane, and in space."""
    squares = np.zeros(inside.shape, np.int16)
    for plane, own in zip(inside, squares):
        if plane.any():
            flat = cv2.distanceTransform(plane.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
            own[:] = np.rint(np.square(np.minimum(flat, depth, out=flat), out=flat), out=flat)
    # The outside starts half a plane before its first voxel, as it does half a pixel in a plane.
    gaps = np.append(0, (np.arange(1, depth / aspect + 1) - 0.5) * aspect + 0.5).clip(0, depth)
    spatial = basins.nearest_along_z(
        squares.reshape(len(inside), -1), np.rint(gaps**2).astype(np.int16)
    )
    return look_up(_ROOTS, squares), look_up(_ROOTS, spatial).reshape(inside.shape)


def rounds_along_z(radius: int, aspect: float) -> int:
    """Of blurring by a plane each way. Even one evens out the steps between planes."""
    return max(1, round(radius / aspect))


def blurred(relief: Array, radius: int, aspect: float) -> Array:
    for plane in relief:
        plane[:] = smooth(plane, radius) if plane.any() else 0
    for _ in range(rounds_along_z(radius, aspect) if len(relief) > 1 else 0):
        between = np.concatenate([relief[:1], (relief[1:] + relief[:-1]) >> 1, relief[-1:]])
        relief = (between[1:] + between[:-1]) >> 1
    return relief


@dataclass(frozen=True)
class Basins:
    """Those that reach into a box's core. Their `labels` count from 1: first seeds, then `ends`.

    `ends` has the (z, y, x) in the box at which each basin's ways up end, at the height `peaks`.
    At an `open` end, the way goes on outside. `passes` has rows of two labels and a height.
    """

    labels: Array
    ends: Array
    peaks: Array
    open: Array
    passes: Array


def basins_in(
    heights: Array, seeds: Array | None, core: Box, open_sides: Array, aspect: float
) -> Basins:
    """`heights` are above 0 on the objects. `seeds` count from 1, and lie on them.

    `open_sides[axis]` says if the volume goes on before the box, and after it. There, the box must
    be at least two voxels larger than its core.
    """
    padded, inner = np.pad(heights, 1), (slice(1, -1),) * 3
    labels = np.zeros(padded.shape, np.int32)
    for axis, side in np.argwhere(open_sides).tolist():
        np.moveaxis(labels[inner], axis, 0)[-side] = OPEN
    is_open = (labels == OPEN).ravel()
    if seeds is not None:
        np.copyto(labels[inner], seeds, where=seeds > 0)

    moves = np.delete(np.argwhere(np.ones((3, 3, 3))) - 1, 13, axis=0)
    moves = moves if len(heights) > 1 else moves[moves[:, 0] == 0]
    steps = moves @ (np.array(labels.strides) // labels.itemsize)
    closeness = (1 / np.linalg.norm(moves * (aspect, 1, 1), axis=1)).astype(np.float32)

    def places(ring: int) -> Array:
        chosen = np.zeros(padded.shape, bool)
        window = tuple(slice(side.start + 1 - ring, side.stop + 1 + ring) for side in core)
        chosen[window] = padded[window] > 0
        return np.flatnonzero(chosen)

    flat, count = (padded.ravel(), labels.ravel()), int(labels.max(initial=0))
    starts = places(1)
    ends = basins.ascend(*flat, count, starts, steps, closeness)
    starts = places(0) if open_sides.any() else starts
    table = np.zeros((1 << (16 * (count + len(ends) + 1)).bit_length(), 3), np.int32)
    while not basins.saddles(*flat, starts, steps[steps > 0], table):
        table = np.zeros((4 * len(table), 3), np.int32)
    return Basins(
        labels[inner][core],
        np.column_stack(np.unravel_index(ends, padded.shape)) - 1,
        flat[0][ends],
        is_open[ends],
        table[table[:, 0] > 0],
    )
