"""Choosing thresholds for a grey result. They come from counts, and need no genes.

Scores are blurred along each threshold's axis before the best is taken. That is the score to
expect when new objects are somewhat fainter or smaller, and it leaves a margin on both sides.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from ...core.arrays import Array
from ...morphology.objects import label
from ..data.views import BACKGROUND, OBJECT, View
from .counting import AREAS, EDGES, LEVELS, agreements, bin_of, dice_by_level

_HIGHEST_SEED = len(LEVELS) - 8  # nearer the top, saturated objects would seem to have a margin
_SPARE = 3  # LEVELS by which seeds may be raised further, if there are clean samples
_CLUTTER_SPREAD = 3  # LEVELS over which the strongest clutter varies from image to image
_CLEAN_MARGIN = 5  # LEVELS by which unseen clutter may exceed a clean sample's
_INDICES = np.arange(len(LEVELS))


def _blur(size: int, sigma: float) -> Array:
    return gaussian_filter1d(np.eye(size), sigma, axis=0, mode="nearest")


_LOW_BLUR = _blur(len(LEVELS), 1.5)
# A seed is one strong spot, and the next image's strongest may be half as strong.
_FAINTER = _blur(len(LEVELS), 4)[(_INDICES + 3).clip(0, len(LEVELS) - 1)]
_AREA_BLUR = _blur(len(AREAS), 2)


def _some(mask: Array) -> tuple[Array, int]:
    """The flat indices of every n-th pixel, and n. So many tell a histogram well enough."""
    places = np.flatnonzero(mask)
    step = min(len(places) // 12_000, 4) | 1
    return places[::step].astype(np.uint32), step


def _area_costs(truths: Sequence[Array]) -> Array:
    """For each of AREAS: a bar on dropping real objects, and a slight wish to drop specks."""
    sizes = [np.bincount(label(truth == OBJECT)[1].ravel())[1:] for truth in truths]
    areas = np.sort(np.concatenate(sizes))
    usual = areas[np.searchsorted(areas.cumsum(), areas.sum() / 3)]  # of most object pixels
    largest = usual / 10  # new objects may be far smaller
    costs = 2e-4 * np.abs(np.log2(3 * (AREAS + 1) / (largest + 1)))
    costs[largest < AREAS] += 1
    return costs


class ThresholdFinder:
    """Thresholds for the grey results of some views."""

    def __init__(self, views: Sequence[View]) -> None:
        self.truths = [view.truth for view in views]
        self.wanted = np.array([np.count_nonzero(truth == OBJECT) for truth in self.truths])
        has_objects = self.wanted > 0
        self.typical = float(self.wanted[has_objects].mean())
        self.full, self.empty = (np.flatnonzero(x).tolist() for x in (self.wanted, ~has_objects))
        self.backgrounds = {
            at: (self.truths[at] == BACKGROUND).astype(np.int16) for at in self.empty
        }
        self.clean = np.array([view.painted for view in views]) & ~has_objects
        weights = np.where(self.clean, 0, [view.weight for view in views])
        self.weights = np.where([has_objects, ~has_objects], weights, 0) / weights.sum()
        self.shares = weights / weights[self.full].sum()
        self.places = {
            at: (*_some(self.truths[at] == BACKGROUND), *_some(self.truths[at] == OBJECT))
            for at in self.full
        }
        self.area_costs = _area_costs([self.truths[at] for at in self.full])

    def plain(self, results: Sequence[Array], margin: bool = True) -> tuple[int, float]:
        """The best single threshold for the views with objects: its index in LEVELS, its score."""
        scores = np.zeros(len(LEVELS))
        for at, places in self.places.items():
            scores += self.shares[at] * dice_by_level(results[at].ravel(), *places, self.wanted[at])
        scores, slack = (_LOW_BLUR @ scores, 1e-3) if margin else (scores, 0)
        best = np.flatnonzero(scores >= (top := scores.max()) - slack)
        return int(best[len(best) // 2]), float(top)

    def low(self, results: Sequence[Array], drop: int) -> int:
        """The index of the level that lies `drop` steps under the best single threshold."""
        return min(max(self.plain(results)[0] - drop, 0), len(LEVELS) - 1)

    def _wary(self, at: int, result: Array, scores: Array) -> Array:
        """One empty view understates the clutter of all: the higher the seeds, the safer."""
        peak = bin_of(max(0, int((result * self.backgrounds[at]).max())))
        margin, share = (_CLEAN_MARGIN, 0.1) if self.clean[at] else (-1, 0.3)
        clear = expit((_INDICES - peak - margin) / _CLUTTER_SPREAD)
        return share * scores + (1 - share) * clear[:, None]

    def hysteresis(self, results: Sequence[Array], low: int) -> tuple[int, int, float]:
        """For a low threshold: the best seed level's index, the best least area, their score."""
        dice = np.empty((len(results), len(LEVELS), len(AREAS)))
        for result, truth, wanted, out in zip(results, self.truths, self.wanted.tolist(), dice):
            agreements(result, truth, EDGES[low], wanted, self.typical, out)
        for at in self.empty:
            dice[at] = self._wary(at, results[at], dice[at])
        found, emptiness = (self.weights @ dice.reshape(len(dice), -1)).reshape(2, *dice.shape[1:])
        found, emptiness, any_clean = _FAINTER[low:] @ found, emptiness[low:], self.clean.any()
        if any_clean:  # as factors, so that finding nothing anywhere never pays
            scores = found * ((1 + emptiness) * (0.2 + 0.8 * dice[self.clean, low:].min(axis=0)))
        else:
            scores = found + emptiness
        scores[max(1, _HIGHEST_SEED - low) :] = -1
        scores = (scores @ _AREA_BLUR.T).round(9) - self.area_costs
        scores -= 1e-4 * _INDICES[: len(scores), None]  # of nearly equal seed levels, the lowest
        above, area = divmod(int(scores.argmax()), len(AREAS))
        high = low + above
        if any_clean:  # the search fits its few clean samples, so leave further room
            kept = dice[self.full[0], high : high + _SPARE + 1, area]
            high += int(np.count_nonzero(kept >= 0.9 * kept[0])) - 1
        return high, int(AREAS[area]), float(scores[above, area])
