"""A mask's objects as runs of pixels, which spares a label image."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel

_ROW, _START, _STOP, _OWNER = range(4)


@kernel
def object_runs(mask: Array) -> tuple[Array, Array]:
    """The runs; and for each 8-connected object, its pixels, seeds and pixels along the frame.

    An object's sums are in the column of its first run. The other columns are 0.
    """
    height, width = mask.shape
    runs, seeds = (
        np.empty((height * (width // 2 + 1), 4), np.int32),
        np.empty(mask.size // 2 + height, np.int32),
    )
    row = np.zeros(width // 8 * 8 + 8, np.uint8)
    eights, count, above = row.view(np.uint64), 0, 0
    for y in range(height):
        begin, x, own = count, 0, mask[y]
        for i in range(np.uint64(width)):
            row[i] = own[i]
        while x < width:
            if not eights[np.uint64(x >> 3)]:
                x = (x | 7) + 1
                continue
            start, strong = x, 0
            while row[np.uint64(x)]:
                strong += row[np.uint64(x)] > 1
                x += 1
            if x > start:
                runs[count, _ROW], runs[count, _START], runs[count, _STOP] = y, start, x
                runs[count, _OWNER], seeds[count] = count, strong
                while above < begin and runs[above, _STOP] < start:
                    above += 1
                other, mine = above, count
                while other < begin and runs[other, _START] <= x:
                    root = other
                    while runs[root, _OWNER] != root:
                        runs[root, _OWNER] = runs[runs[root, _OWNER], _OWNER]
                        root = runs[root, _OWNER]
                    runs[max(root, mine), _OWNER] = min(root, mine)
                    mine, other = min(root, mine), other + 1
                count += 1
            x += 1
        above = begin
    sums = np.zeros((3, count), np.int64)
    for run in range(count):  # an owner always comes before its runs
        owner = runs[run, _OWNER] = runs[runs[run, _OWNER], _OWNER]
        y, start, stop = runs[run, _ROW], runs[run, _START], runs[run, _STOP]
        sums[0, owner] += stop - start
        sums[1, owner] += seeds[run]
        sums[2, owner] += (
            (stop - start) * ((y == 0) + (y == height - 1)) + (start == 0) + (stop == width)
        )
    return runs[:count], sums


@kernel
def paint_runs(runs: Array, kept: Array, mask: Array) -> None:
    for run in range(len(runs)):
        if kept[runs[run, _OWNER]]:
            row = mask[runs[run, _ROW], runs[run, _START] :]
            for x in range(np.uint64(runs[run, _STOP] - runs[run, _START])):
                row[x] = True
