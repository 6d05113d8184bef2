"""The parts of a watershed in three dimensions. Arrays are flat, with a border of zeros."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel

OPEN = -1  # marks a voxel whose neighbours are not all in sight, so that a path ends there


@kernel
def nearest_along_z(squares: Array, gaps: Array) -> Array:
    """From squared distances within each plane, to those in space.

    A row of `squares` is a plane. `gaps[n]` is the squared distance to a plane n steps away.
    """
    count, size = squares.shape
    least = squares.copy()
    for z in range(count):
        own = least[z]
        for other in range(max(0, z - len(gaps) + 1), min(count, z + len(gaps))):
            row, gap = squares[other], gaps[abs(other - z)]
            for i in range(np.uint64(size)):
                own[i] = min(own[i], np.int16(row[i] + gap))
    return least


@kernel
def ascend(
    heights: Array, labels: Array, count: int, starts: Array, steps: Array, closeness: Array
) -> Array:
    """Give each of the `starts` the label of the place at which its steepest way up ends.

    `labels` comes with seeds from 1 to `count`, and with OPEN. Each other end gets the next number,
    and the result has their places. On level ground, the way leads to the later neighbour.
    """
    ends, path, found = np.empty(len(starts), np.int64), np.empty(1024, np.int64), 0
    for start in starts:
        at, length = start, 0
        while labels[at] <= 0:
            best, steepest = at, np.float32(0)
            for k in range(len(steps) if labels[at] != OPEN else 0):
                slope = np.float32(heights[at + steps[k]] - heights[at]) * closeness[k]
                if slope > steepest or (slope == steepest and at + steps[k] > best):
                    best, steepest = at + steps[k], slope
            if best == at:
                ends[found], labels[at] = at, count + found + 1
                found += 1
            elif length < len(path):  # the rest of a longer way is labelled by later starts
                path[length] = at
                length += 1
            at = best
        for k in range(length):
            labels[path[k]] = labels[at]
    return ends[:found].copy()


@kernel
def saddles(heights: Array, labels: Array, starts: Array, steps: Array, table: Array) -> bool:
    """Fill a hash table with rows of two labels and the highest pass between them.

    Its length is a power of two. False means that it is too small.
    """
    mask, room = len(table) - 1, len(table) // 2
    for at in starts:
        for step in steps:
            low, high = min(labels[at], labels[at + step]), max(labels[at], labels[at + step])
            if low == high or not heights[at + step]:
                continue
            row = (np.int64(low) * 1_000_003 + np.int64(high) * 7919) & mask
            while table[row, 0] and (table[row, 0] != low or table[row, 1] != high):
                row = (row + 1) & mask
            if not table[row, 0]:
                room -= 1
                if not room:
                    return False
            table[row, 0], table[row, 1] = low, high
            table[row, 2] = max(table[row, 2], min(heights[at], heights[at + step]))
    return True


@kernel
def merge(passes: Array, peaks: Array, seeded: Array, neck: int, least: int) -> Array:
    """Each basin's object. `passes` are rows of two basins and a height, the highest first.

    Two objects stay apart if both are seeded; or if the lower peak reaches `least`, and stands
    `neck` above the pass. An object is named after its seeded basin, if it has one.
    """
    owners, peaks = np.arange(len(peaks)), peaks.copy()
    for row in range(len(passes)):
        a, b = passes[row, 0], passes[row, 1]
        while owners[a] != a:
            owners[a] = owners[owners[a]]
            a = owners[a]
        while owners[b] != b:
            owners[b] = owners[owners[b]]
            b = owners[b]
        lower = min(peaks[a], peaks[b])
        if not (seeded[a] and seeded[b]) and (lower < least or lower - passes[row, 2] < neck):
            a, b = (b, a) if seeded[b] else (a, b)
            owners[b], peaks[a] = a, max(peaks[a], peaks[b])
    for basin in range(len(owners)):
        while owners[basin] != owners[owners[basin]]:
            owners[basin] = owners[owners[basin]]
    return owners
