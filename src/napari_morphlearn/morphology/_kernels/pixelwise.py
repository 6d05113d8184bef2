"""Arithmetic on levels, compiled so that each takes one pass and no temporary image.

`reference` defines each of these in NumPy.
"""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel

LIMIT = 16383  # levels stay within ±LIMIT, so that the sum of two fits an int16


@kernel
def _minus(a: Array, b: Array) -> Array:
    out = np.empty_like(a)
    for i in range(np.uint64(len(a))):
        out[i] = min(max(np.int16(a[i] - b[i]), np.int16(-LIMIT)), np.int16(LIMIT))
    return out


def minus(a: Array, b: Array) -> Array:
    return _minus(a.ravel(), b.ravel()).reshape(a.shape)


@kernel
def _minus_share(a: Array, b: Array, parts: int) -> Array:
    out = np.empty_like(a)
    for i in range(np.uint64(len(a))):
        part = np.int16(np.int32(max(b[i], np.int16(0)) >> 3) * np.int32(parts) >> 7)
        out[i] = max(np.int16(a[i] - part), np.int16(-LIMIT))
    return out


def minus_share(a: Array, b: Array, parts: int) -> Array:
    return _minus_share(a.ravel(), b.ravel(), parts).reshape(a.shape)


@kernel
def _scaled(levels: Array, base: int, factor: float) -> Array:
    out, zero, times = np.empty_like(levels), np.int16(base), np.float32(factor)
    for i in range(np.uint64(len(levels))):
        value = np.float32(np.int16(levels[i] - zero)) * times
        out[i] = np.int32(min(max(value, np.float32(-LIMIT)), np.float32(LIMIT)))
    return out


def scaled(image: Array, base: int, factor: float) -> Array:
    return _scaled(image.ravel(), base, factor).reshape(image.shape)


@kernel
def _divided(a: Array, b: Array, times: int, floor: int) -> Array:
    out, up, least = np.empty_like(a), np.float32(times), np.float32(floor)
    for i in range(np.uint64(len(a))):
        value = np.float32(a[i]) * up / (np.float32(b[i]) + least)
        out[i] = np.int32(min(max(value, np.float32(-LIMIT)), np.float32(LIMIT)))
    return out


def divided(a: Array, b: Array, times: int, floor: int) -> Array:
    return _divided(a.ravel(), b.ravel(), times, floor).reshape(a.shape)


@kernel
def _look_up(table: Array, indices: Array) -> Array:
    out = np.empty(len(indices), table.dtype)
    for i in range(np.uint64(len(indices))):
        out[i] = table[indices[i]]
    return out


def look_up(table: Array, indices: Array) -> Array:
    """Unchecked: every index must lie in the table."""
    unsigned = indices.ravel().view(f"u{indices.itemsize}")
    return _look_up(table, unsigned).reshape(indices.shape)


@kernel
def _level_range(levels: Array) -> tuple[int, int]:
    low = high = levels[0]
    for i in range(np.uint64(len(levels))):
        low, high = min(low, levels[i]), max(high, levels[i])
    return low, high


def level_range(image: Array) -> tuple[int, int]:
    return _level_range(image.ravel())


@kernel
def _running_counts(levels: Array) -> tuple[int, Array]:
    low, high = _level_range(levels)
    counts, total = np.zeros(high - low + 1, np.int64), 0
    for i in range(np.uint64(len(levels))):
        counts[np.uint64(levels[i] - low)] += 1
    for i in range(np.uint64(len(counts))):
        total += counts[i]
        counts[i] = total
    return low, counts


def running_counts(image: Array) -> tuple[int, Array]:
    return _running_counts(image.ravel())


@kernel
def _areas_and_seeds(mask: Array, labels: Array, count: int) -> Array:
    sums = np.zeros((2, count), np.int64)
    for first in range(0, len(labels), 64):  # most stretches are empty, and vectors tell so
        owners, values, anyone = labels[first : first + 64], mask[first : first + 64], np.int32(0)
        for i in range(np.uint64(len(owners))):
            anyone = max(anyone, owners[i])
        last = area = seeds = 0
        for i in range(np.uint64(len(owners) if anyone else 0)):
            if owners[i] != last:
                sums[0, last] += area
                sums[1, last] += seeds
                last, area, seeds = owners[i], 0, 0
            area += 1
            seeds += values[i] > 1
        sums[0, last] += area
        sums[1, last] += seeds
    sums[0, 0] = sums[1, 0] = 0
    return sums


def areas_and_seeds(mask: Array, labels: Array, count: int) -> Array:
    return _areas_and_seeds(mask.ravel().view(np.uint8), labels.ravel(), count)
