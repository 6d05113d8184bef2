"""What every threshold would give, counted in one pass over a grey result.

Pixels count by their `worth`: above 0 for an object, below 0 for background, and 0 if unknown.
"""

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel
from ...morphology.contrast import UNIT
from ...morphology.intensity import LIMIT
from ...morphology.points import EVEN

# Thresholds that are tried, in units: 8 % apart, and with a rule's even odds among them.
_POSITIVE = np.unique(np.round(EVEN / UNIT * 1.08 ** np.arange(-48, 54), 3))
LEVELS = np.concatenate([[-15.9], -_POSITIVE[80::-4], [0], _POSITIVE])
EDGES = np.rint(LEVELS * UNIT).astype(np.int64)  # the same, in levels
AREAS = np.array([0, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 180, 256, 360, 512, 724])
_BIN = (np.searchsorted(EDGES, np.arange(-LIMIT, LIMIT + 1), "right") - 1).clip(0).astype(np.uint8)
_AREA_BIN = np.searchsorted(AREAS, np.arange(AREAS[-1] + 1), "right") - 1
_PARENT, _START, _STOP, _PEAK, _EXTRA, _HITS, _AREA = range(7)  # the columns for a run of pixels


@kernel
def bin_of(level: int) -> int:
    """The index of the highest of LEVELS that a level reaches."""
    return _BIN[np.uint64(level + LIMIT)]


@kernel
def _pixels_above(levels: Array, places: Array, step: float) -> Array:
    copies = np.zeros((4, len(LEVELS)), np.int64)  # four, so that increments do not wait
    for i in range(np.uint64(len(places))):
        copies[i & np.uint64(3), bin_of(levels[places[i]])] += 1
    counts, total = np.empty(len(LEVELS)), 0
    for at in range(len(LEVELS) - 1, -1, -1):
        total += copies[0, at] + copies[1, at] + copies[2, at] + copies[3, at]
        counts[at] = total * step
    return counts


@kernel
def dice_by_level(
    levels: Array,
    outside: Array,
    outside_step: float,
    inside: Array,
    inside_step: float,
    wanted: int,
) -> Array:
    """Dice at each of LEVELS, from flat places of background and of object, each worth a `step`."""
    extra = _pixels_above(levels, outside, outside_step)
    hits, dice = _pixels_above(levels, inside, inside_step), np.empty(len(LEVELS))
    for at in range(len(LEVELS)):
        dice[at] = 2 * hits[at] / (hits[at] + extra[at] + wanted)
    return dice


@kernel
def _runs(levels: Array, worth: Array, cut: int) -> Array:
    """The runs of pixels from `cut` up, each with an earlier run of its 8-connected object."""
    height, width = levels.shape
    runs = np.empty((height * (width // 2 + 1), 7), np.int32)
    reached = np.zeros(width // 8 * 8 + 8, np.uint8)
    eights, least, count, above = reached.view(np.uint64), np.int16(cut), 0, 0
    for y in range(height):
        row, wanted, begin, x = levels[y], worth[y], count, 0
        for i in range(np.uint64(width)):
            reached[i] = row[i] >= least
        while x < width:
            if not eights[np.uint64(x >> 3)]:
                x = (x | 7) + 1
                continue
            start, peak, hits, extra = x, least, 0, 0
            while reached[np.uint64(x)]:
                peak = max(peak, row[np.uint64(x)])
                hits += max(wanted[np.uint64(x)], 0)
                extra -= min(wanted[np.uint64(x)], 0)
                x += 1
            if x > start:
                runs[count, _PARENT], runs[count, _START], runs[count, _STOP] = count, start, x
                runs[count, _PEAK], runs[count, _AREA] = peak, x - start
                runs[count, _EXTRA], runs[count, _HITS] = extra, hits
                while above < begin and runs[above, _STOP] < start:
                    above += 1
                other, mine = above, count
                while other < begin and runs[other, _START] <= x:
                    root = other
                    while runs[root, _PARENT] != root:
                        runs[root, _PARENT] = runs[runs[root, _PARENT], _PARENT]
                        root = runs[root, _PARENT]
                    runs[max(root, mine), _PARENT] = min(root, mine)
                    mine = min(root, mine)
                    other += 1
                count += 1
            x += 1
        above = begin
    return runs[:count]


@kernel
def pixels_kept(levels: Array, worth: Array, cut: int) -> Array:
    """By truth, seed level and least area: the pixels of the objects above `cut` that are kept."""
    runs, counts = _runs(levels, worth, cut), np.zeros((2, len(LEVELS), len(AREAS)), np.int32)
    for run in range(len(runs) - 1, -1, -1):  # a parent always comes before its children
        parent = runs[run, _PARENT]
        if parent != run:
            runs[parent, _PEAK] = max(runs[parent, _PEAK], runs[run, _PEAK])
            for column in range(_EXTRA, _AREA + 1):
                runs[parent, column] += runs[run, column]
            continue
        peak, area = bin_of(runs[run, _PEAK]), _AREA_BIN[min(runs[run, _AREA], AREAS[-1])]
        for value in range(2):
            counts[value, peak, area] += runs[run, _EXTRA + value]
    for value in range(2):
        for peak in range(len(LEVELS) - 1, -1, -1):
            running = 0
            for area in range(len(AREAS) - 1, -1, -1):
                running += counts[value, peak, area]
                higher = counts[value, peak + 1, area] if peak + 1 < len(LEVELS) else 0
                counts[value, peak, area] = running + higher
    return counts


@kernel
def agreement(hits: int, extra: int, wanted: int, typical: float) -> float:
    """Dice; or, for a view with nothing in it, half for staying empty and half for staying near."""
    if wanted:
        return 2 * hits / (hits + extra + wanted)
    return 1.0 if extra == 0 else 0.5 / (1 + 10 * extra / typical)


@kernel
def agreements(
    levels: Array, worth: Array, cut: int, wanted: int, typical: float, out: Array
) -> None:
    """Fill `out` with the `agreement` for each seed level and least area."""
    counts = pixels_kept(levels, worth, cut)
    extra, hits, flat = counts[0].ravel(), counts[1].ravel(), out.ravel()
    for i in range(np.uint64(len(flat))):
        flat[i] = agreement(hits[i], extra[i], wanted, typical)
