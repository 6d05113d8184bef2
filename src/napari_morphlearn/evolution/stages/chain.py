"""The search for a single chain: filters, and a threshold with seeds."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.threads import spread
from ...procedure.steps import grey as g
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ..cache import ResultCache
from ..data.shapes import elongation_of
from ..data.traits import Traits
from ..data.views import View
from ..genetic import Candidate, generations
from ..priors import Priors
from ..settings import SearchSettings
from .genes import (
    CHAINS,
    INVERT,
    Filters,
    black_level,
    chain_slots,
    channel_choices,
    far_looks,
    genome_of,
)
from .thresholds import ThresholdFinder


def _limits_length(step: Step, priors: Priors) -> bool:
    too_long = isinstance(step, g.OpenLines) and step.length > priors.short_line
    return too_long or isinstance(step, g.Spots)


class ChainSearch:
    def __init__(
        self,
        views: list[View],
        thresholds: ThresholdFinder,
        calibration: Calibrate,
        traits: Traits,
        cache: ResultCache,
        priors: Priors,
    ) -> None:
        self.views = views
        self.thresholds = thresholds
        self.calibration = calibration
        self.traits = traits
        self.cache = cache
        self.priors = priors
        self.first = views[0]
        self.screening = ThresholdFinder([self.first], priors)
        self.lines = (
            thresholds.clean.any()
            and traits.is_sparse
            and self.first.trust is None
            and elongation_of(self.first) > priors.line_elongation
        )

    def cost_of(self, genome: Filters, score: float) -> float:
        """Steps pay more if the fit is poor and little is painted: gains are then mostly luck.

        Smoothing and trimming are free, since they can hardly overfit.
        """
        priors = self.priors
        count: float = len(genome._replace(invert=None, denoise=None, outline=None).steps)
        count += priors.raw_prices * (genome.denoise is None)
        if self.lines:
            count += priors.length_limit * sum(_limits_length(s, priors) for s in genome.steps)
        if genome.invert and genome.logarithm:
            count -= priors.adaptive_rebate
        if not self.traits.is_sparse:
            count += priors.far_prices * far_looks(genome, self.first, priors)
        elif genome.damp:
            count -= priors.adaptive_rebate
        luck = (1 - score) * self.traits.scarcity**0.5
        return count * (priors.step_price + priors.luck_price * luck)

    def evaluate(self, genome: Filters, leader: Candidate | None) -> Candidate:
        run = self.cache.grey_runner(genome.steps)
        quick = self.screening.cut([run(self.first)], genome.drop)[1]
        quick -= self.cost_of(genome, quick)
        if leader:
            behind = leader.screening_score - quick
            if behind > self.priors.screening * max(0, 1 - leader.screening_score):
                return Candidate(leader.fitness - 2 * behind, (), genome)
        cut, score = self.thresholds.cut([run(view) for view in self.views], genome.drop)
        return Candidate(
            score - self.cost_of(genome, score), (*genome.steps, *cut), genome, quick, score
        )

    def starts(self) -> list[Filters]:
        """Each pair of channel and polarity, the most telling first."""

        def promise(start: Filters) -> float:
            plain = start._replace(denoise=g.Smooth(radius=2))
            tries = plain, plain._replace(enhance=g.TopHat(radius=7))
            results = (self.cache.grey_runner(each.steps)(self.first) for each in tries)
            best = max(self.screening.plain([result])[1] for result in results)
            return best - self.priors.luck_price if start.channel else best

        channels = [None, *channel_choices(self.first.pixels.shape[-1])]
        starts = [Filters(channel=c, invert=i) for c in channels for i in (None, INVERT)]
        promises = dict(zip(starts, spread(promise, starts)))
        return sorted(starts, key=promises.__getitem__, reverse=True)

    def _library(self) -> Iterator[Filters]:
        best, other = self.starts()[:2]
        logarithm = g.Logarithm(black=black_level(self.calibration), softness=0.3)
        for start in best, best._replace(logarithm=logarithm), other:
            tone = {name: getattr(start, name) for name in ("channel", "logarithm", "invert")}
            yield from (chain._replace(**tone) for chain in CHAINS)

    def run(
        self,
        earlier: Sequence[Sequence[Step]],
        settings: SearchSettings,
        rng: np.random.Generator,
    ) -> Iterator[Candidate]:
        slots = chain_slots(self.calibration)
        seeds = [
            genome_of(slots, steps)._replace(drop=drop)
            for steps in earlier
            for drop in (0, 2, 4, 6)
        ]
        seeds += self._library()
        patience = round(settings.patience * self.traits.scarcity**0.5)
        return generations(slots, self.evaluate, seeds, settings, rng, patience)
