"""The compiled operators, defined in plain NumPy and SciPy.

Exported scripts carry these in their place, and the tests check that each pair agrees.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.arrays import Array
from . import binary, exposure, objects
from ._kernels import flooding, matching, pixelwise, sweeps
from ._kernels.pixelwise import LIMIT
from ._kernels.sweeps import MAX, MIN, Moves
from .binary import Stage, reach_of


def run_padded(mask: Array, stages: Sequence[Stage], border: Any) -> Array:
    """Erode and dilate in turn, on a mask that is padded once."""
    reach, (height, width) = reach_of(stages), mask.shape
    mask = np.pad(mask > 0, reach, border)
    for erodes, footprint, repeats in stages:
        for _ in range(repeats):
            mask = (ndimage.binary_erosion if erodes else ndimage.binary_dilation)(mask, footprint)
    return mask[reach : reach + height, reach : reach + width]


def sweep(
    image: Array, fans: tuple[Moves, ...], mirror: bool = False, pick: int = MAX,
    sides: tuple[tuple[int, int], ...] = (),
) -> Array:  # fmt: skip
    """Run each list of moves, centred, and `pick` the MIN or MAX of the results.

    A result first loses the higher of its two pixels at ± its (dy, dx) in `sides`.
    """
    results = []
    for number, moves in enumerate(fans):
        side = np.array(sides[number] if sides else (0, 0))
        margin = np.abs(moves).sum(axis=0)[1:] // 2 + np.abs(side)
        part = np.pad(image, margin[:, None], "symmetric" if mirror else "edge")
        for op, dy, dx in moves:
            height, width = part.shape[0] - abs(dy), part.shape[1] - abs(dx)
            a, b = (part[max(0, s * dy) :, max(0, s * dx) :][:height, :width] for s in (-1, 1))
            part = np.minimum(a, b) if op == MIN else np.maximum(a, b) if op == MAX else a + b >> 1
        corners = (np.abs(side) + k * side for k in (-1, 0, 1))
        left, centre, right = (part[y:, x:][: len(image), : image.shape[1]] for y, x in corners)
        results.append(minus(centre, np.maximum(left, right)) if sides else centre)
    return np.min(results, axis=0) if pick == MIN else np.max(results, axis=0)


def minus(a: Array, b: Array) -> Array:
    return (a - b).clip(-LIMIT, LIMIT)


def minus_share(a: Array, b: Array, parts: int) -> Array:
    """Subtract so many 1024ths of `b`, where it is positive, in steps of eight levels."""
    return minus(a, ((np.maximum(b, 0) >> 3).astype(np.int32) * parts >> 7).astype(np.int16))


def scaled(image: Array, base: int, factor: float) -> Array:
    return ((image - base) * np.float32(factor)).clip(-LIMIT, LIMIT).astype(np.int16)


def divided(a: Array, b: Array, times: int, floor: int) -> Array:
    return (a * np.float32(times) / (b + floor)).clip(-LIMIT, LIMIT).astype(np.int16)


def look_up(table: Array, indices: Array) -> Array:
    """A negative int16 counts from the end of a table of 65,536."""
    return table.take(indices)


def level_range(image: Array) -> tuple[int, int]:
    return int(image.min()), int(image.max())


def running_counts(image: Array) -> tuple[int, Array]:
    """The lowest level; and from there up, how many pixels are at or under each level."""
    low = int(image.min())
    return low, np.bincount(image.ravel().astype(int) - low).cumsum()


def areas_and_seeds(mask: Array, labels: Array, count: int) -> Array:
    """For each label but 0: its pixels, and those of them where the mask is over 1."""
    inside = labels > 0
    chosen = labels[inside], labels[inside & (mask > 1)]
    return np.array([np.bincount(owners, minlength=count) for owners in chosen])


def flood(labels: Array, heights: Array, dry: Array, stops: Array, around: Array) -> None:
    """Each round, the `dry` places before its stop take their highest wet neighbour's label."""
    waiting, opened = dry[:0], 0
    for stop in stops:
        waiting, opened = np.concatenate([waiting, dry[opened:stop]]), stop
        neighbours = waiting[:, None] + around
        highest = np.where(labels[neighbours] > 0, heights[neighbours], -1).argmax(axis=1)
        labels[waiting] = labels[waiting + around[highest]]
        waiting = waiting[labels[waiting] == 0]


def total_misfits(table: Array, means: Array, textures: Array, offsets: Array) -> Array:
    """For each gain and each of its offsets, the sum over blocks of `table[texture, mean]`."""
    bins = (means[:, None] + offsets[..., None]).clip(0, table.shape[1] - 1).astype(int)
    return table[textures[:, None], bins].sum(axis=-1, dtype=np.int64)


TWINS: dict[Any, Any] = {
    matching.total_misfits: total_misfits,
    matching.moments: exposure.plain_moments,
    objects.filter_objects: objects.filter_labelled,
    flooding.flood: flood,
    binary.run_padded: run_padded,
    sweeps.sweep: sweep,
    pixelwise.minus: minus,
    pixelwise.minus_share: minus_share,
    pixelwise.scaled: scaled,
    pixelwise.divided: divided,
    pixelwise.look_up: look_up,
    pixelwise.level_range: level_range,
    pixelwise.running_counts: running_counts,
    pixelwise.areas_and_seeds: areas_and_seeds,
}
