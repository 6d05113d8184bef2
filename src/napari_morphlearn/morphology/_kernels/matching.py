"""Describing blocks, and looking up every block's misfit at every gain and offset."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import fast_kernel, kernel


@kernel
def total_misfits(table: Array, means: Array, textures: Array, offsets: Array) -> Array:
    """`reference.total_misfits`."""
    totals, top = np.zeros(offsets.shape, np.int64), table.shape[1] - 1
    for gain in range(len(offsets)):
        for block in range(means.shape[1]):
            row, mean = table[textures[gain, block]], means[gain, block]
            for k in range(offsets.shape[1]):
                totals[gain, k] += row[int(min(max(mean + offsets[gain, k], 0.0), top))]
    return totals


@fast_kernel
def _moments(flat: Array, side: int) -> Array:
    found = np.empty((len(flat), 3))
    for number in range(len(flat)):
        block, total, squares, roughness = flat[number], 0.0, 0.0, 0.0
        for i in range(np.uint64(len(block))):
            total += block[i]
        mean = total / len(block)
        for i in range(np.uint64(len(block))):
            squares += (block[i] - mean) ** 2
        for gap in 2, 2 * side:
            later, jumps = block[gap:], 0.0
            for i in range(np.uint64(len(later))):
                jumps += abs(later[i] - block[i])
            roughness += jumps / len(later)
        found[number, 0], found[number, 2] = mean, roughness / 2
        found[number, 1] = np.sqrt(squares / len(block))
    return found


def moments(flat: Array, side: int) -> Array:
    """`exposure.plain_moments`, for blocks that lack no pixel."""
    return _moments(np.array(flat, np.float64, order="C", copy=None), side)
