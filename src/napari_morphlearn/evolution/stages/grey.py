"""The search for grey or colour images: the clues that earn their place."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.threads import spread
from ...procedure.lowering import score_steps
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ...procedure.steps.rule import MAX_BRANCHES, Branch
from ..cache import ResultCache
from ..data.traits import Traits
from ..data.variations import grey_variations
from ..data.views import View
from ..priors import Priors
from ..settings import SearchSettings
from .chain import ChainSearch
from .competition import classes_found, competing
from .genes import Filters
from .mask import Chains
from .rule import RuleSearch
from .thresholds import ThresholdFinder

_LENGTHS = 1, 2, 3, 5, 7, 10  # of a rule, in clues, that are compared


def _clues(chains: Sequence[Sequence[Step]]) -> int:
    return max(1, *(sum(isinstance(step, Branch) for step in steps) for steps in chains))


class GreySearch:
    """`golds` are calibrated. Candidates are scored on `views`: those, and their variations."""

    def __init__(
        self,
        golds: list[View],
        classes: int,
        calibration: Calibrate,
        cache: ResultCache,
        settings: SearchSettings,
        priors: Priors,
    ) -> None:
        self.classes = classes
        self.calibration = calibration
        self.cache = cache
        self.settings = settings
        self.priors = priors
        self.rng = np.random.default_rng(settings.seed)
        self.traits = Traits.of(golds, calibration, priors)
        varied = grey_variations(golds, calibration, self.traits, self.rng, priors)
        self._luck = self.traits.scarcity * self.traits.thinness**2
        self._price = priors.clue_price + priors.clue_luck_price * self._luck
        if self.traits.is_flat:
            golds = [replace(gold, weight=gold.weight * priors.flat_weight) for gold in golds]
            self._price += priors.flat_clue_price
        self.views = golds + varied
        self._thresholds = ThresholdFinder(self.views, priors)

    def _results(self, steps: Sequence[Step]) -> list[Array]:
        return spread(self.cache.grey_runner(steps), self.views)

    def _priced(self, steps: Sequence[Sequence[Step]], score: float) -> Chains:
        """Each clue has to gain its price. A plain chain of filters is one clue."""
        return Chains(steps, score - self._price * _clues(steps))

    def run(self, earlier: Sequence[Sequence[Step]]) -> Iterator[Chains]:
        """Yield the best so far."""
        seeds: list[Sequence[Step]] = [
            step.filters for steps in earlier for step in steps if isinstance(step, Branch)
        ]
        best = Chains([], -math.inf)
        candidates = []
        if self.classes == 1:
            search = ChainSearch(
                self.views, self._thresholds, self.calibration, self.traits, self.cache, self.priors
            )
            chains = [steps for steps in earlier if not isinstance(steps[0], Branch)]
            for chain in search.run(chains, self.settings, self.rng):
                best = self._priced([chain.steps], chain.score)
                yield best
            candidates.append(best)
            first = chain.genome
        else:
            plain = self._rule_search([view for view in self.views if view.painted])
            deque(plain.run(1, seeds, broods=0))
            first = plain.chosen[0]
        for rule in self._rules(first, seeds):
            candidates.append(rule)
            best = max(best, rule, key=lambda each: each.fitness)
            yield best
        best = self._fittest(candidates)
        if isinstance(best.steps[0][0], Branch):
            best = self._cut([score_steps(steps) for steps in best.steps], final=True)
        yield best

    def _rule_search(self, views: list[View]) -> RuleSearch:
        return RuleSearch(views, self.classes, self.calibration, self.cache, self.rng, self.priors)

    def _rules(self, first: Filters, seeds: Sequence[Sequence[Step]]) -> Iterator[Chains]:
        """A rule as it grows from its first clue, with rough thresholds."""
        priors = self.priors
        search = self._rule_search(self.views)
        search.add(first)
        most = min(priors.branches + priors.branches_per_class * (self.classes - 1), MAX_BRANCHES)
        broods = math.ceil(self.settings.patience / priors.tries_a_brood)
        smoothing = 1 if self.traits.is_flat else priors.score_smoothing
        growing = search.run(most, seeds, min(broods, self.settings.generations - 1))
        for is_last in itertools.chain([False] * (self.classes > 1), growing):
            if is_last or len(search.chosen) in _LENGTHS:
                yield self._cut(
                    [search.steps(n, smoothing) for n in range(self.classes)], final=False
                )

    def _fittest(self, candidates: Sequence[Chains]) -> Chains:
        """For flat phases, the fittest of those with few clues."""
        priors = self.priors
        if self.traits.is_flat:
            dice = [self._dice_on_golds(candidate.steps) for candidate in candidates]
            candidates = [
                candidate
                for candidate, own in zip(candidates, dice)
                if _clues(candidate.steps) <= priors.flat_clues
                and own >= max(dice) - priors.flat_loss
            ] or candidates
        return max(candidates, key=lambda candidate: candidate.fitness)

    def _dice_on_golds(self, chains: Sequence[Sequence[Step]]) -> float:
        """The mean over the classes."""
        both, total = np.zeros((2, self.classes))
        for view in (view for view in self.views if view.painted):
            found = classes_found(chains, view, self.cache)
            worth = np.abs(view.worth)
            for number in range(self.classes):
                own = found == number + 1
                wanted = view.labels == number + 1
                both[number] += worth.sum(where=own & wanted)
                total[number] += worth.sum(where=own) + worth.sum(where=wanted)
        return float(np.mean(2 * both / total.clip(1)))

    def _cut(self, rules: Sequence[list[Step]], final: bool) -> Chains:
        if self.classes > 1:
            scores = [self._results(rule) for rule in rules]
            return self._priced(*competing(rules, scores, self.views, final, self.priors))
        drops = round(self.priors.rule_drops * math.sqrt(self._luck)) if final else 0
        results = self._results(rules[0])
        cuts = (self._thresholds.cut(results, drop) for drop in range(1 + drops))
        cut, score = max(cuts, key=lambda each: each[1])
        return self._priced([[*rules[0], *cut]], score)
