"""Choosing thresholds for a grey result. They come from counts, and need no genes.

Scores are blurred along each threshold's axis before the best is taken. That is the score to
expect when new objects are somewhat fainter or smaller, and it leaves a margin on both sides.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from ..arrays import Array
from ..compute import kernel
from ..morphology.intensity import LIMIT, UNIT
from ..morphology.objects import label
from .views import BACKGROUND, OBJECT, View

_RATIO = 1.08
_POSITIVE = np.unique(np.round(0.01 * _RATIO ** np.arange(96), 3))
LEVELS = np.concatenate([[-15.9], -_POSITIVE[80::-4], [0], _POSITIVE])
_EDGES = np.rint(LEVELS * UNIT).astype(np.int64)
_BIN = (np.searchsorted(_EDGES, np.arange(-LIMIT - 1, LIMIT + 1), "right") - 1).clip(0)
_BIN = _BIN.astype(np.uint8)
_HIGHEST_SEED = len(LEVELS) - 8  # nearer the top, saturated objects would seem to have a margin
_SPARE = 3
_CLUTTER_SPREAD = 3
_CLEAN_MARGIN = 5  # LEVELS by which unseen clutter may exceed a clean sample's
AREAS = np.array([0, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 180, 256, 360, 512, 724])


def _blur(size: int, sigma: float) -> Array:
    return gaussian_filter1d(np.eye(size), sigma, axis=0, mode="nearest")


_LOW_BLUR = _blur(len(LEVELS), 1.5)
# A seed is one strong spot, and the next image's strongest may be half as strong.
_FAINTER = _blur(len(LEVELS), 4)[(np.arange(len(LEVELS)) + 3).clip(0, len(LEVELS) - 1)]
_AREA_BLUR = _blur(len(AREAS), 2)


@kernel
def _count_levels(levels: Array, places: Array, bins: Array, size: int) -> Array:
    counts = np.zeros((4, size), np.int64)  # four copies, so that increments do not wait
    for i in range(np.uint64(len(places))):
        counts[i & np.uint64(3), bins[np.uint64(levels[places[i]] + LIMIT + 1)]] += 1
    return counts.sum(axis=0)[::-1].cumsum()[::-1]


@kernel
def _count_objects(
    levels: Array, truth: Array, cut: int, bins: Array, size: int, areas: Array
) -> Array:
    """Pixels of each truth in the 8-connected objects above `cut` that reach a peak and an area."""
    height, width = levels.shape
    runs = np.empty((height * (width // 2 + 1), 7), np.int32)  # parent, from, to, peak, 3 counts
    count = above = 0
    for y in range(height):
        row, wanted, begin, x = levels[y], truth[y], count, 0
        highest = np.int16(-LIMIT)
        for i in range(np.uint64(width)):
            highest = max(highest, row[i])
        while x < width and highest >= cut:
            if row[np.uint64(x)] < cut:
                x += 1
                continue
            start, peak, hits, unknown = x, cut, 0, 0
            while x < width and row[np.uint64(x)] >= cut:
                peak = max(peak, row[np.uint64(x)])
                hits += wanted[np.uint64(x)] & 1
                unknown += wanted[np.uint64(x)] >> 1
                x += 1
            runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = count, start, x, peak
            runs[count, 4], runs[count, 5] = x - start - hits - unknown, hits
            runs[count, 6] = unknown
            while above < begin and runs[above, 2] < start:
                above += 1
            other, mine = above, count
            while other < begin and runs[other, 1] <= x:
                root = other
                while runs[root, 0] != root:
                    runs[root, 0] = runs[runs[root, 0], 0]
                    root = runs[root, 0]
                runs[max(root, mine), 0] = min(root, mine)
                mine = min(root, mine)
                other += 1
            count += 1
        above = begin
    counts = np.zeros((2, size, len(areas)), np.int64)
    for run in range(count - 1, -1, -1):  # a parent always comes before its children
        parent = runs[run, 0]
        if parent != run:
            runs[parent, 3] = max(runs[parent, 3], runs[run, 3])
            for column in range(4, 7):
                runs[parent, column] += runs[run, column]
            continue
        area = np.searchsorted(areas, runs[run, 4] + runs[run, 5] + runs[run, 6], "right") - 1
        for value in range(2):
            counts[value, bins[runs[run, 3] + LIMIT + 1], area] += runs[run, 4 + value]
    for value in range(2):
        for peak in range(size - 1, -1, -1):
            running = 0
            for area in range(len(areas) - 1, -1, -1):
                running += counts[value, peak, area]
                counts[value, peak, area] = running + (
                    counts[value, peak + 1, area] if peak + 1 < size else 0
                )
    return counts


@kernel
def agreement(hits: Any, extra: Any, wanted: int, typical: float) -> Any:
    """Dice; or, for a view with nothing in it, half for staying empty and half for staying near."""
    if wanted:
        return 2 * hits / (hits + extra + wanted)
    return 0.5 * (extra == 0) + 0.5 / (1 + 10 * extra / typical)


def _some(mask: Array) -> tuple[Array, int]:
    """The flat indices of every n-th pixel, and n. So many tell a histogram well enough."""
    places = np.flatnonzero(mask)
    step = min(len(places) // 12_000, 4) | 1
    return places[::step].astype(np.uint32), step


class Cuts:
    """Thresholds for the grey results of some views."""

    def __init__(self, views: Sequence[View]) -> None:
        self.truths = [view.truth for view in views]
        self.wanted = np.array([np.count_nonzero(truth == OBJECT) for truth in self.truths])
        self.typical = float(self.wanted[self.wanted > 0].mean())
        self.places = [
            [_some(truth == value) for value in (BACKGROUND, OBJECT)] for truth in self.truths
        ]
        self.clean = np.array([view.painted and view.empty for view in views])
        sizes = [np.bincount(label(truth == OBJECT)[1].ravel())[1:] for truth in self.truths]
        areas = np.sort(np.concatenate(sizes))
        usual = areas[np.searchsorted(areas.cumsum(), areas.sum() / 3)]  # of most object pixels
        self.largest_area = usual / 10  # new objects may be far smaller
        self.weights = np.array([view.weight for view in views]) * ~self.clean
        self.weights = self.weights / self.weights.sum()

    def plain(self, results: Sequence[Array], margin: bool = True) -> tuple[int, float]:
        """The best single threshold for the views with objects: its index in LEVELS, its score."""
        full = np.flatnonzero(self.wanted).tolist()
        above = np.array(
            [
                [
                    n * _count_levels(results[i].ravel(), at, _BIN, len(LEVELS))
                    for at, n in self.places[i]
                ]
                for i in full
            ]
        )
        dice = 2 * above[:, OBJECT] / (above.sum(axis=1) + self.wanted[full, None])
        scores = np.average(dice, axis=0, weights=self.weights[full])
        scores = (_LOW_BLUR * scores).sum(axis=1) if margin else scores
        best = np.flatnonzero(scores >= scores.max() - 1e-3 * margin)
        return int(best[len(best) // 2]), float(scores.max())

    def low(self, results: Sequence[Array], drop: int) -> int:
        """The index of the level that lies `drop` steps under the best single threshold."""
        return min(max(self.plain(results)[0] - drop, 0), len(LEVELS) - 1)

    def hysteresis(self, results: Sequence[Array], low: int) -> tuple[int, int, float]:
        """For a low threshold: the best seed level's index, the best least area, their score."""
        kept = np.array(
            [
                _count_objects(result, truth, _EDGES[low], _BIN, len(LEVELS), AREAS)
                for result, truth in zip(results, self.truths)
            ]
        )
        dice = np.array(
            [
                agreement(k[OBJECT], k[BACKGROUND], n, self.typical)
                for k, n in zip(kept, self.wanted)
            ]
        )
        for at in np.flatnonzero(self.wanted == 0).tolist():
            # One clean image understates the clutter of all: the higher the seeds, the safer.
            peak = _BIN[
                max(0, int((results[at] * (self.truths[at] == BACKGROUND)).max())) + LIMIT + 1
            ]
            margin = _CLEAN_MARGIN if self.clean[at] else -1
            clear = (np.arange(len(LEVELS)) - int(peak) - margin) / _CLUTTER_SPREAD
            share = 0.1 if self.clean[at] else 0.3
            dice[at] = share * dice[at] + (1 - share) * expit(clear)[:, None]
        full = self.wanted > 0
        scores = _FAINTER @ (dice.T @ (self.weights * full)).T
        emptiness = (dice.T @ (self.weights * ~full)).T
        if self.clean.any():  # as factors, so that finding nothing anywhere never pays
            scores *= (1 + emptiness) * (0.2 + 0.8 * dice[self.clean].min(axis=0))
        else:
            scores += emptiness
        scores[max(low + 1, _HIGHEST_SEED) :] = -1
        scores = scores @ _AREA_BLUR.T
        # Of nearly equal scores, take the lowest seed level, and an area that drops specks.
        scores = scores.round(9) - 1e-4 * np.arange(len(LEVELS))[:, None].clip(low) + 1e-4 * low
        scores -= 2e-4 * np.abs(np.log2(3 * (AREAS + 1) / (self.largest_area + 1))) + (
            self.largest_area < AREAS
        )
        above, area = np.unravel_index(scores[low:].argmax(), scores[low:].shape)
        high, score = low + int(above), float(scores[low + above, area])
        if self.clean.any():  # the search fits its few clean samples, so leave further room
            found = dice[full][0, high : high + _SPARE + 1, area]
            high += int(np.count_nonzero(found >= 0.9 * found[0])) - 1
        return high, int(AREAS[area]), score
