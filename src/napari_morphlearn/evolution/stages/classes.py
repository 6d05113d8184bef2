"""Learning every class's chain: which searches run, and in what order."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Array
from ...core.threads import spread
from ...procedure.run import run_grey, run_steps
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ...procedure.steps.mask import KeepSeeded
from ...procedure.steps.rule import MAX_BRANCHES, Branch
from ..cache import ResultCache
from ..data.variations import mask_variations
from ..data.views import View
from ..paper.search import search_paper
from ..priors import Priors
from ..settings import SearchSettings
from .chain import ChainSearch
from .competition import competing
from .drawing import ink_of, plain_threshold
from .mask import MaskGenome, MaskSearch
from .rule import RuleSearch
from .thresholds import ThresholdFinder


@dataclass(frozen=True)
class Chains:
    """The steps of each class, and their mean fitness."""

    steps: Sequence[Sequence[Step]]
    fitness: float


def _mask_steps(steps: Sequence[Step]) -> list[Step]:
    return [s for s in steps if s.takes == s.gives == "mask" and not isinstance(s, KeepSeeded)]


def search_masks(
    painted: list[View],
    classes: int,
    drawing: bool,
    earlier: Sequence[Sequence[Step]],
    settings: SearchSettings,
    priors: Priors,
) -> Iterator[Chains]:
    """For drawings and the paper method: a plain first mask, then steps on it, class by class."""
    own = [
        sorted((v.of_class(n + 1) for v in painted), key=lambda v: v.empty) for n in range(classes)
    ]
    fronts = [[ink_of(views)] if drawing else plain_threshold(views, priors) for views in own]
    chains, fitnesses = list(fronts), [0.0] * classes
    for number, (views, front) in enumerate(zip(own, fronts)):
        run, rng = run_steps if drawing else run_grey, np.random.default_rng(settings.seed)
        masks = [replace(view, pixels=run(front, view.pixels) > 0) for view in views]
        if settings.method == "paper":
            tails = search_paper(masks, settings, rng)
        else:
            search = MaskSearch(masks + mask_variations(masks, rng), True, priors)
            tails = search.run([_mask_steps(steps) for steps in earlier], settings, rng)
        for tail in tails:
            chains[number], fitnesses[number] = [*front, *tail.steps], tail.fitness
            yield Chains(list(chains), float(np.mean(fitnesses[: number + 1])))


class GreySearch:
    """For grey or colour images, from calibrated views."""

    def __init__(
        self,
        views: list[View],
        classes: int,
        calibration: Calibrate,
        cache: ResultCache,
        settings: SearchSettings,
        priors: Priors,
    ) -> None:
        self.views, self.classes, self.calibration, self.cache = views, classes, calibration, cache
        self.settings, self.priors = settings, priors
        self.rng = np.random.default_rng(settings.seed)
        self.scarcity = 0.0
        self.broods = min(
            math.ceil(settings.patience / priors.tries_a_brood), settings.generations - 1
        )

    @cached_property
    def _thresholds(self) -> ThresholdFinder:
        return ThresholdFinder(self.views, self.priors)

    def _chain_search(self) -> ChainSearch:
        return ChainSearch(self.views, self._thresholds, self.calibration, self.cache, self.priors)

    def results(self, steps: Sequence[Step]) -> list[Array]:
        return spread(self.cache.grey_runner(steps), self.views)

    def run(self, earlier: Sequence[Sequence[Step]]) -> Iterator[Chains]:
        """A single chain, unless a rule does clearly better; then steps that tidy the mask."""
        branches = [s.filters for steps in earlier for s in steps if isinstance(s, Branch)]
        if self.classes > 1:
            yield from self.rules(branches, self.broods)
            return
        search = self._chain_search()
        chains = [steps for steps in earlier if not isinstance(steps[0], Branch)]
        for chain in search.run(chains, self.settings, self.rng):
            yield (best := Chains([chain.steps], chain.fitness))
        self.scarcity = search.scarcity
        saving = self.priors.rule_saving + self.priors.rule_saving_if_scarce * self.scarcity
        bar = chain.score + min(saving * (1 - chain.score), self.priors.sure_gain)
        for rule in self.rules([*branches, chain.genome.steps], self.broods):
            best = rule if rule.fitness > bar else best
            yield best
        if self.views[0].trust is None:  # strokes say nothing of holes and outlines
            yield from self.tidied(best, earlier)

    def touch_up(self, last: Sequence[Sequence[Step]], widely: bool) -> Iterator[Chains]:
        """The last result's filters and some others, fitted to a little more painting."""
        search = self._chain_search()
        self.scarcity = search.scarcity
        if isinstance(last[0][0], Branch):
            branches = [s.filters for steps in last for s in steps if isinstance(s, Branch)]
            *_, best = self.rules(branches, 0, 1 if widely else self.priors.touch_up_library)
        else:
            for chain in search.run(last, self.settings, self.rng, afresh=False):
                yield (best := Chains([chain.steps], chain.fitness))
        tail = _mask_steps(last[0]) if self.classes == 1 and self.views[0].trust is None else []
        yield Chains([[*steps, *tail] for steps in best.steps], best.fitness)

    def rules(
        self,
        earlier: Sequence[Sequence[Step]],
        broods: int,
        thinning: int = 1,
    ) -> Iterator[Chains]:
        priors = self.priors
        search = RuleSearch(
            self.views, self.classes, self.calibration, self.cache, self.rng, priors
        )
        most = min(priors.branches + priors.branches_per_class * (self.classes - 1), MAX_BRANCHES)
        for _ in search.run(most, earlier, broods, thinning):
            if thinning == 1 and len(search.chosen) in (1, 4):  # enough previews to see it grow
                yield self._cut(search, final=False)
        yield self._cut(search, final=True)

    def _cut(self, search: RuleSearch, final: bool) -> Chains:
        rules = [search.steps(number) for number in range(self.classes)]
        scores = [self.results(rule) for rule in rules]
        if self.classes > 1:
            return Chains(*competing(rules, scores, self.views, final, self.priors))
        finder = self._thresholds
        cuts = (
            finder.cut(scores[0], drop)
            for drop in (range(1 + round(self.priors.rule_drops * self.scarcity)) if final else [0])
        )
        cut, score = max(cuts, key=lambda each: each[1])
        return Chains([[*rules[0], *cut]], score)

    def tidied(self, best: Chains, earlier: Sequence[Sequence[Step]]) -> Iterator[Chains]:
        front = best.steps[0]
        masks = [replace(v, pixels=found > 0) for v, found in zip(self.views, self.results(front))]
        search = MaskSearch(masks, False, self.priors)
        untidied = search.evaluate(MaskGenome(), None).fitness
        for tail in search.run([_mask_steps(steps) for steps in earlier], self.settings, self.rng):
            yield Chains([[*front, *tail.steps]], best.fitness + max(0, tail.fitness - untidied))
