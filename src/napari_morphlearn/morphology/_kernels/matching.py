"""Looking up every block's misfit at every gain and offset."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel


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
