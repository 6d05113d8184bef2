"""Order statistics for the trimmed distances. Quicker than numba's own, to run and to compile."""

import numpy as np

from ..core.arrays import Array
from ..core.threads import kernel


@kernel
def select(values: Array, rank: int) -> float:
    """The value of this rank, from 0. It ends at that index, with none larger before it."""
    low, high, one = np.uint64(0), np.uint64(len(values)), np.uint64(1)
    while True:
        a, b, c = values[low], values[(low + high) >> one], values[high - one]
        pivot, less = max(min(a, b), min(max(a, b), c)), low
        for i in range(low, high):  # no branch, so none is mispredicted
            value = values[i]
            values[i], values[less] = values[less], value
            less += np.uint64(value < pivot)
        if np.uint64(rank) < less:
            high = less
            continue
        low = less
        for i in range(less, high):
            value = values[i]
            values[i], values[low] = values[low], value
            low += np.uint64(not value > pivot)
        if np.uint64(rank) < low:
            return pivot


@kernel
def trimmed_mean(values: Array, kept: int) -> float:
    """The mean of the `kept` smallest. It reorders the values."""
    select(values, kept - 1)
    total = 0.0
    for i in range(kept):
        total += values[i]
    return total / kept


@kernel
def median(values: Array) -> float:
    """It reorders the values."""
    upper = select(values, len(values) // 2)
    return upper if len(values) % 2 else (upper + select(values, len(values) // 2 - 1)) / 2
