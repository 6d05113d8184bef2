"""The search for the grey part of a chain: from an image's pixels to a first mask."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...morphology.contrast import measure_contrast, to_units
from ...morphology.intensity import NOISE
from ...morphology.statistics import statistics_of
from ...procedure.steps import grey as g
from ...procedure.steps.base import Step
from ...procedure.steps.mask import KeepSeeded
from ..cache import ResultCache
from ..data.views import OBJECT, View
from ..genetic import Candidate, fill_slots, generations
from ..settings import SearchSettings
from .counting import LEVELS
from .grey_genes import RECIPES, GreyGenome, channel_choices, cost_of, slots_for
from .thresholds import ThresholdFinder

_ALL_CHANNELS, _NORMALISE = g.Channel(), g.Normalise()
_ROUGH = g.Rescale(by="peak", times_noise=8, least=1)


def _trimmed(trim: Step | None, result: Array) -> Array:
    return trim.run(result) if trim else result


class GreySearch:
    def __init__(self, views: list[View]) -> None:
        self.views = views
        self.channels = channel_choices(views[0].pixels.shape[-1])
        self.cache = ResultCache()
        self.first = next(view for view in views if not view.empty)
        self.thresholds, self.first_thresholds = (
            ThresholdFinder(views),
            ThresholdFinder([self.first]),
        )
        self._screened: dict[tuple[Any, ...], float] = {}
        self._contrasts: dict[tuple[Any, ...], list[tuple[float, float, float]]] = {}
        self.painted = sum(int(n) for n, view in zip(self.thresholds.wanted, views) if view.painted)
        # Objects far above the noise are best measured by their own kind, as noise varies more.
        # They also need no filter for spots, which would drop them once they touch.
        levels = self.cache.runner([_ALL_CHANNELS, _NORMALISE])(self.first)
        inside, rest = levels[self.first.truth == OBJECT], levels[self.first.truth != OBJECT]
        low, middle = np.quantile(rest, [0.1, 0.5]) if len(rest) else (-np.inf, 0)
        self.far_above_noise = bool(
            abs(np.median(inside) - middle) > 10 * (middle - low + NOISE / 4)
        )
        self.slots = slots_for(self.channels)

    def _rescale(self, contrasts: list[Any], by: Any, share: float) -> g.Rescale:
        """A floor for the unit that the faintest view with objects still clears."""
        _, noise, height = np.array(contrasts)[self.thresholds.wanted > 0].T
        height = np.maximum(height, 1) if by != "noise" else 8 * noise
        times = 8.0 if by == "noise" else share * (height / noise).min()
        least = max(1, round(share * height.min()))
        if by == "otsu":  # well clear of the noise is enough: new images may be far noisier
            times, least = min(times, 12 * share), min(least, round(256 * share))
        return g.Rescale(by=by, times_noise=float(f"{times:.3g}"), least=least)

    def screening_score(self, front: tuple[Step, ...], trim: Step | None, drop: int) -> float:
        """The score on the first view alone."""
        if (key := (front, trim, drop)) not in self._screened:
            quick = [_trimmed(trim, _ROUGH.run(self.cache.runner(front)(self.first)))]
            low = self.first_thresholds.low(quick, drop)
            self._screened[key] = self.first_thresholds.hysteresis(quick, low)[2]
        return self._screened[key]

    def contrasts(self, front: tuple[Step, ...], by: str) -> list[tuple[float, float, float]]:
        if (key := (front, by)) not in self._contrasts:
            results = map(self.cache.runner(front), self.views)
            self._contrasts[key] = [
                measure_contrast(statistics_of(result), by) for result in results
            ]
        return self._contrasts[key]

    def evaluate(self, genome: GreyGenome, leader: Candidate | None) -> Candidate:
        trim, by, drop = genome.trim, genome.unit, genome.drop
        front = (genome.channel or _ALL_CHANNELS, _NORMALISE, *genome.filters)
        chosen = [step for step in (genome.channel, *genome.filters, trim) if step]
        screening_score = self.screening_score(front, trim, drop)
        screening_score -= cost_of(chosen, screening_score, self.painted)
        if leader and (behind := leader.screening_score - screening_score) > 0.1 * (
            1 - leader.screening_score
        ):
            return Candidate(leader.fitness - 2 * behind, (), genome)  # one view weeds out most
        contrasts = self.contrasts(front, by)
        rescale = self._rescale(contrasts, by, genome.floor)
        units, run = rescale.arguments(), self.cache.runner(front)
        results = [
            _trimmed(trim, to_units(run(view), contrast, **units))
            for view, contrast in zip(self.views, contrasts)
        ]
        low = self.thresholds.low(results, drop)
        high, area, fitness = self.thresholds.hysteresis(results, low)
        cost = cost_of(chosen, fitness, self.painted)
        if by == "otsu" and LEVELS[low] > 0.9:  # Otsu's split lies in the background: it is erratic
            cost += 0.05
        if self.far_above_noise:
            misfits = [by != "otsu", isinstance(genome.enhance, g.Spots)]
            cost += 0.03 * misfits.count(True)
        steps = [*front, rescale, trim, g.Threshold(low=LEVELS[low], high=LEVELS[high])]
        if high > low or area:
            steps.append(KeepSeeded(min_area=area))
        return Candidate(fitness - cost, tuple(filter(None, steps)), genome, screening_score)

    def _starts(self) -> list[list[Step]]:
        """The two most telling pairs of channel and polarity."""

        def promise(start: list[Step]) -> float:
            front = [start[0], g.Normalise(), *start[1:], g.Smooth(radius=2)]
            best = max(
                self.first_thresholds.plain([_ROUGH.run(self.cache.runner(steps)(self.first))])[1]
                for steps in (front, [*front, g.TopHat(radius=8)])
            )
            return best + 0.03 if start[0] == _ALL_CHANNELS else best

        polarities: list[list[Step]] = [[], [g.Invert()]]
        starts = [[c, *p] for c in [g.Channel(), *self.channels] for p in polarities]
        return sorted(starts, key=promise, reverse=True)[:2]

    def _genome(self, steps: Sequence[Step], **cut: Any) -> GreyGenome:
        return GreyGenome(**fill_slots(self.slots, steps), **cut)  # type: ignore[arg-type]

    def run(
        self, earlier: Sequence[Sequence[Step]], settings: SearchSettings, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        seeds = [
            self._genome(steps, unit=step.by, floor=share, drop=drop)
            for steps in earlier
            for step in steps
            if isinstance(step, g.Rescale)
            for share in (0.5, 0.35, 0.7, 0.25)
            for drop in (0, 2, 4, 6)
        ]
        best, other = self._starts()
        log = [best[0], g.Compress(softness=0.3), *best[1:]]
        for start in best, log, other:
            seeds += [self._genome([*start, *steps], unit=by) for steps, by in RECIPES]
        return generations(self.slots, self.evaluate, seeds, settings, rng, settings.patience)
