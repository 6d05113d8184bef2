"""Choosing thresholds for a grey result. They come from counts, and need no genes.

Scores are blurred along each threshold's axis before the best is taken. That is the score to
expect when new objects are somewhat fainter, and it leaves a margin on both sides.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from ...core.arrays import Array
from ...core.threads import spread
from ...morphology.objects import label
from ...procedure.steps.base import Step
from ...procedure.steps.grey import Threshold
from ...procedure.steps.mask import KeepSeeded
from ..data.views import BACKGROUND, OBJECT, View
from ..priors import Priors
from .counting import AREAS, EDGES, LEVELS, agreements, dice_by_level

_HIGHEST_SEED = len(LEVELS) - 8  # nearer the top, saturated objects would seem to have a margin
_PLACES = 12_000  # so many pixels tell a histogram well enough
_TIE = 1e-3  # of scores this near the best, the middle threshold is taken
_NUDGE = 1e-4  # a step's cost that decides only between equal scores
_OWN_SHARE = 0.2  # of an empty view's score is its result; the rest, the margin above its clutter
_INDICES = np.arange(len(LEVELS))


@cache
def _blur(size: int, sigma: float) -> Array:
    return gaussian_filter1d(np.eye(size), sigma, axis=0, mode="nearest")


def _some(worth: Array) -> tuple[Array, float]:
    """Flat places, drawn evenly by their worth above 0, and the worth that each stands for."""
    places = np.flatnonzero(worth > 0)
    total = worth.ravel()[places].cumsum()
    if not len(places):
        return places.astype(np.uint32), 0.0
    count = max(min(len(places), _PLACES), len(places) // 5)
    step = total[-1] / count
    drawn = places[total.searchsorted(step * (np.arange(count) + 0.5))]
    return drawn.astype(np.uint32), float(step)


def _area_costs(truths: Sequence[Array], priors: Priors) -> Array:
    """For each of AREAS: a bar on dropping real objects, and a slight wish to drop specks."""
    sizes = spread(lambda truth: np.bincount(label(truth == OBJECT)[1].ravel())[1:], truths)
    areas = np.sort(np.concatenate(sizes))
    usual = areas[np.searchsorted(areas.cumsum(), areas.sum() / 3)]  # of most object pixels
    largest = usual * priors.least_area_share
    costs = 2 * _NUDGE * np.abs(np.log2(3 * (AREAS + 1) / (largest + 1)))
    costs[largest < AREAS] += 1
    return costs


class ThresholdFinder:
    """Thresholds for the grey results of some views."""

    def __init__(self, views: Sequence[View], priors: Priors) -> None:
        self.priors = priors
        self.truths = [view.truth for view in views]
        self.worths = spread(lambda view: view.worth, views)
        self.wanted = np.array([worth[worth > 0].sum() for worth in self.worths])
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
        places = spread(lambda at: (*_some(-self.worths[at]), *_some(self.worths[at])), self.full)
        self.places = dict(zip(self.full, places))
        self.area_costs = _area_costs([self.truths[at] for at in self.full], priors)

    def plain(self, results: Sequence[Array], margin: bool = True) -> tuple[int, float]:
        """The best single threshold for the views with objects: its index in LEVELS, its score."""
        scores = np.zeros(len(LEVELS))
        for at, places in self.places.items():
            scores += self.shares[at] * dice_by_level(results[at].ravel(), *places, self.wanted[at])
        if margin:
            scores = _blur(len(LEVELS), self.priors.low_blur) @ scores
        top = scores.max()
        best = np.flatnonzero(scores >= top - _TIE * margin)
        return int(best[len(best) // 2]), float(top)

    def _wary(self, at: int, result: Array, scores: Array) -> Array:
        """One empty view understates the clutter of all: the higher the seeds, the safer."""
        clutter = max(0, (result * self.backgrounds[at]).max())
        peak = EDGES.searchsorted(clutter, "right") - 1
        margin = self.priors.clean_margin if self.clean[at] else 0
        clear = expit((_INDICES - peak - margin) / self.priors.clutter_blur)
        return _OWN_SHARE * scores + (1 - _OWN_SHARE) * clear[:, None]

    def hysteresis(self, results: Sequence[Array], low: int) -> tuple[int, int, float]:
        """For a low threshold: the best seed level's index, the best least area, their score."""
        dice = np.empty((len(results), len(LEVELS), len(AREAS)))
        for result, worth, wanted, out in zip(results, self.worths, self.wanted.tolist(), dice):
            agreements(result, worth, EDGES[low], wanted, self.typical, out)
        for at in self.empty:
            dice[at] = self._wary(at, results[at], dice[at])
        found, emptiness = (self.weights @ dice.reshape(len(dice), -1)).reshape(2, *dice.shape[1:])
        priors = self.priors
        found = _blur(len(LEVELS), priors.seed_blur)[low:] @ found
        emptiness = emptiness[low:]
        any_clean = self.clean.any()
        if any_clean:  # as factors, so that finding nothing anywhere never pays
            cleanest = dice[self.clean, low:].min(axis=0)
            scores = (
                found * (1 + emptiness) * (priors.clean_floor + (1 - priors.clean_floor) * cleanest)
            )
        else:
            scores = found + emptiness
        scores[max(1, _HIGHEST_SEED - low) :] = -1
        scores = scores.round(9) - self.area_costs
        scores -= _NUDGE * _INDICES[: len(scores), None]  # of nearly equal seed levels, the lowest
        above, area = divmod(int(scores.argmax()), len(AREAS))
        high = low + above
        if any_clean:  # the search fits its few clean samples, so leave further room
            kept = dice[self.full[0], high : high + priors.spare_steps + 1, area]
            high += int(np.count_nonzero(kept >= (1 - priors.spare_loss) * kept[0])) - 1
        return high, int(AREAS[area]), float(scores[above, area])

    def cut_at(self, results: Sequence[Array], low: int) -> tuple[list[Step], float]:
        """The steps that cut the results from this low threshold, and their score."""
        high, area, score = self.hysteresis(results, low)
        steps: list[Step] = [Threshold(low=LEVELS[low], high=LEVELS[high])]
        if high > low or area:
            steps.append(KeepSeeded(min_area=area))
        return steps, score

    def cut(self, results: Sequence[Array], drop: int) -> tuple[list[Step], float]:
        """The same from the level that lies `drop` steps under the best single threshold."""
        return self.cut_at(results, min(max(self.plain(results)[0] - drop, 0), len(LEVELS) - 1))
