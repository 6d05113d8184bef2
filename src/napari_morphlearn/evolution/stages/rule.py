"""The search for a rule: branches are evolved in turn, each to explain what the others miss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.threads import spread
from ...morphology.points import MOST_POINTS
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ...procedure.steps.grey import Smooth
from ...procedure.steps.rule import AddUp, Branch
from ..cache import ResultCache
from ..data.views import UNKNOWN, View
from ..genetic import Candidate, breed
from ..priors import Priors
from .genes import Filters, branch_library, branch_slots, far_looks, genome_of
from .logistic import Regression, knots_for, ramps_of

_EDGE = np.ones((7, 7), np.uint8)  # pixels this near another label are the hard ones


@dataclass(frozen=True)
class _Feature:
    """A branch's levels at the sampled pixels, and the knots of its curve."""

    levels: Array
    knots: Array

    def ramps(self) -> Array:
        return ramps_of(self.levels, self.knots)


def sample_pixels(view: View, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Flat places, and weights that add up to 1. Each label's edges, its inside and its strokes
    get as many places: the rare ones are hard."""
    labels = view.labels
    edges = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _EDGE) > 0
    strata = 3 * labels + edges
    if view.trust is not None:
        strata = np.where(view.trust >= 1, 3 * labels + 2, strata)
    strata = np.where(view.truth == UNKNOWN, 255, strata).astype(np.uint8).ravel()
    present = np.flatnonzero(np.bincount(strata)[:255])
    places, weights = [np.zeros(0, int)], [np.zeros(0)]
    for stratum in present:
        own = np.flatnonzero(strata == stratum)
        some = min(len(own), count // len(present))
        places.append(own if some == len(own) else np.sort(own[rng.integers(len(own), size=some)]))
        weights.append(np.full(some, len(own) / some))
    at, weight = np.concatenate(places), np.concatenate(weights)
    if view.trust is not None:
        weight *= view.trust.ravel()[at]
    return at, weight / weight.sum()


class RuleSearch:
    """Learns a score for each of `classes` labels, against label 0."""

    def __init__(
        self,
        views: list[View],
        classes: int,
        calibration: Calibrate,
        cache: ResultCache,
        rng: np.random.Generator,
        priors: Priors,
    ) -> None:
        self.views = [view for view in views if (view.truth != UNKNOWN).any()]
        self.cache = cache
        self.rng = rng
        self.priors = priors
        self.slots = branch_slots(calibration)
        counts = (
            priors.pixels_per_view * (4 if v.painted else min(1, v.weight)) for v in self.views
        )
        self.places, weights = zip(
            *(sample_pixels(v, int(n), rng) for v, n in zip(self.views, counts))
        )
        labels = np.concatenate([v.labels.ravel()[at] for v, at in zip(self.views, self.places)])
        weight = np.concatenate([own * view.weight for own, view in zip(weights, self.views)])
        weight *= np.bincount(labels, weight)[labels] ** -priors.class_balance
        self.regression = Regression(labels, weight, classes + 1, priors.ridge)
        self.features: dict[Filters, _Feature] = {}
        self.chosen: list[Filters] = []

    def _feature(self, genome: Filters) -> _Feature:
        if genome not in self.features:
            run = self.cache.grey_runner(genome.steps)
            levels = np.concatenate([run(v).ravel()[at] for v, at in zip(self.views, self.places)])
            self.features[genome] = _Feature(levels, knots_for(levels, self.priors.knots))
        return self.features[genome]

    def _best_branch(self, population: list[Filters], broods: int) -> Candidate:
        """The population gains the children that are bred, and ends with the fittest first."""
        gain_of = self.regression.gain_of()

        def evaluate(genome: Filters) -> Candidate:
            price = 1 + far_looks(genome, self.views[0], self.priors)
            return Candidate(gain_of(self._feature(genome).ramps()) / price, (), genome)

        # Gains mostly fall as the rule grows, so every other round asks only the more promising.
        some = (
            population if len(self.chosen) % 2 == 0 else population[: max(2, len(population) // 3)]
        )
        ranked = spread(evaluate, [genome for genome in some if genome not in self.chosen])
        rest = population[len(some) :]
        for _ in range(broods):
            ranked.sort(key=lambda candidate: -candidate.fitness)
            bred = (
                breed(self.slots, ranked[: self.priors.parents], self.rng)
                for _ in range(4 * self.priors.children)
            )
            children = [child for child in dict.fromkeys(bred) if child not in self.features]
            ranked += spread(evaluate, children[: self.priors.children])
        ranked.sort(key=lambda candidate: -candidate.fitness)
        population[:] = [candidate.genome for candidate in ranked] + rest
        return ranked[0]

    def add(self, genome: Filters) -> None:
        self.chosen.append(genome)
        self.regression.add(self._feature(genome).ramps())
        self.regression.fit(6)

    def run(self, most: int, earlier: Sequence[Sequence[Step]], broods: int) -> Iterator[bool]:
        """Yield after each branch that is added: whether it is the last."""
        seeds = [genome_of(self.slots, filters) for filters in earlier]
        library = branch_library(self.views[0].pixels.shape[-1])
        population = [*dict.fromkeys(seeds + library)]
        least_gain = self.priors.least_gain * self.regression.first_loss
        best = self._best_branch(population, broods)
        while True:
            self.add(best.genome)
            if len(self.chosen) == most:
                break
            best = self._best_branch(population, broods)
            if best.fitness < least_gain:
                break
            yield False
        yield True

    def steps(self, number: int, smoothing: int) -> list[Step]:
        """The branches of one class, counted from 0, and their sum."""
        bias, *slopes = self.regression.coefficients[number]
        branches = []
        for genome, own in zip(self.chosen, np.reshape(slopes, (len(self.chosen), -1))):
            curve = np.append(0, own.cumsum()) - own.sum() / 2
            middle, weight = (curve.max() + curve.min()) / 2, max(np.ptp(curve) / 2, 0.01)
            bias += middle
            branches.append(
                Branch.checked({
                    "weight": min(round(weight, 2), MOST_POINTS),
                    "filters": genome.steps,
                    "knots": self.features[genome].knots.tolist(),
                    "curve": ((curve - middle) / weight).round(3).tolist(),
                })
            )  # fmt: skip
        branches.sort(key=lambda branch: -branch.weight)
        total = AddUp(bias=round(float(np.clip(bias, -80, 80)), 2))
        return [*branches, total, Smooth(radius=smoothing)]
