"""The search for the grey part of a chain: from an image's pixels to a first mask."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..morphology.contrast import measure_contrast, to_units
from ..morphology.intensity import NOISE
from ..morphology.surveys import survey
from ..procedure import grey_steps as g
from ..procedure.mask_steps import KeepSeeded
from ..procedure.step import Step
from .counting import LEVELS
from .cuts import Cuts
from .genetic import Candidate, Genome, generations, genome_from
from .grey_genes import RECIPES, channel_choices, cost_of, slots_for
from .prefixes import Prefixes
from .settings import SearchSettings
from .views import OBJECT, View

_ALL_CHANNELS, _NORMALISE = g.Channel(), g.Normalise()
_ROUGH = g.Rescale(by="peak", times_noise=8, least=1)


def _trimmed(trim: Step | None, result: Array) -> Array:
    return trim.run(result) if trim else result


class GreySearch:
    """A genome has a value for each of `slots_for`; a step's may be None."""

    def __init__(self, views: list[View]) -> None:
        self.views = views
        self.channels = channel_choices(views[0].pixels.shape[-1])
        self.prefixes = Prefixes()
        self.first = next(view for view in views if not view.empty)
        self.cuts, self.first_cuts = Cuts(views), Cuts([self.first])
        self._glances: dict[Genome, float] = {}
        self._contrasts: dict[Genome, list[tuple[float, float, float]]] = {}
        self.painted = sum(int(n) for n, view in zip(self.cuts.wanted, views) if view.painted)
        # Objects far above the noise are best measured by their own kind, as noise varies more.
        # They also need no filter for spots, which would drop them once they touch.
        levels = self.prefixes.runner([_ALL_CHANNELS, _NORMALISE])(self.first)
        inside, rest = levels[self.first.truth == OBJECT], levels[self.first.truth != OBJECT]
        low, middle = np.quantile(rest, [0.1, 0.5]) if len(rest) else (-np.inf, 0)
        self.glaring = bool(abs(np.median(inside) - middle) > 10 * (middle - low + NOISE / 4))
        self.slots = slots_for(self.channels)

    def _rescale(self, contrasts: list[Any], by: Any, share: float) -> g.Rescale:
        """A floor for the unit that the faintest view with objects still clears."""
        _, noise, height = np.array(contrasts)[self.cuts.wanted > 0].T
        height = np.maximum(height, 1) if by != "noise" else 8 * noise
        times = 8.0 if by == "noise" else share * (height / noise).min()
        least = max(1, round(share * height.min()))
        if by == "otsu":  # well clear of the noise is enough: new images may be far noisier
            times, least = min(times, 12 * share), min(least, round(256 * share))
        return g.Rescale(by=by, times_noise=float(f"{times:.3g}"), least=least)

    def glance(self, front: tuple[Step, ...], trim: Step | None, drop: int) -> float:
        """The score on the first view alone."""
        if (key := (front, trim, drop)) not in self._glances:
            quick = [_trimmed(trim, _ROUGH.run(self.prefixes.runner(front)(self.first)))]
            low = self.first_cuts.low(quick, drop)
            self._glances[key] = self.first_cuts.hysteresis(quick, low)[2]
        return self._glances[key]

    def contrasts(self, front: tuple[Step, ...], by: str) -> list[tuple[float, float, float]]:
        if (key := (front, by)) not in self._contrasts:
            results = map(self.prefixes.runner(front), self.views)
            self._contrasts[key] = [measure_contrast(survey(result), by) for result in results]
        return self._contrasts[key]

    def evaluate(self, genome: Genome, leader: Candidate | None) -> Candidate:
        channel, *middle, trim, by, share, drop = genome
        front = (channel or _ALL_CHANNELS, _NORMALISE, *filter(None, middle))
        chosen = [step for step in (channel, *middle, trim) if step]
        glance = self.glance(front, trim, drop)
        glance -= cost_of(chosen, glance, self.painted)
        if leader and (behind := leader.glance - glance) > 0.1 * (1 - leader.glance):
            return Candidate(leader.fitness - 2 * behind, (), genome)  # one view weeds out most
        contrasts = self.contrasts(front, by)
        rescale = self._rescale(contrasts, by, share)
        units, run = rescale.arguments(), self.prefixes.runner(front)
        results = [
            _trimmed(trim, to_units(run(view), contrast, **units))
            for view, contrast in zip(self.views, contrasts)
        ]
        low = self.cuts.low(results, drop)
        high, area, fitness = self.cuts.hysteresis(results, low)
        cost = cost_of(chosen, fitness, self.painted)
        # If Otsu's split lies in the background, it is erratic.
        cost += 0.05 * (by == "otsu" and LEVELS[low] > 0.9)
        cost += 0.03 * self.glaring * ((by != "otsu") + any(type(s) is g.Spots for s in chosen))
        steps = [*front, rescale, trim, g.Threshold(low=LEVELS[low], high=LEVELS[high])]
        if high > low or area:
            steps.append(KeepSeeded(min_area=area))
        return Candidate(fitness - cost, tuple(filter(None, steps)), genome, glance)

    def _starts(self) -> list[list[Step]]:
        """The two most telling pairs of channel and polarity."""

        def promise(start: list[Step]) -> float:
            front = [start[0], g.Normalise(), *start[1:], g.Smooth(radius=2)]
            return max(
                self.first_cuts.plain([_ROUGH.run(self.prefixes.runner(steps)(self.first))])[1]
                for steps in (front, [*front, g.TopHat(radius=8)])
            ) + 0.03 * (start[0] == g.Channel())

        polarities: list[list[Step]] = [[], [g.Invert()]]
        starts = [[c, *p] for c in [g.Channel(), *self.channels] for p in polarities]
        return sorted(starts, key=promise, reverse=True)[:2]

    def _genome(self, steps: Sequence[Step], *rest: Any) -> Genome:
        return (*genome_from(self.slots[:10], steps), *rest)

    def run(
        self, earlier: Sequence[Sequence[Step]], settings: SearchSettings, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        seeds = [
            self._genome(steps, step.by, share, drop)
            for steps in earlier
            for step in steps
            if isinstance(step, g.Rescale)
            for share in (0.5, 0.35, 0.7, 0.25)
            for drop in (0, 2, 4, 6)
        ]
        best, other = self._starts()
        log = [best[0], g.Compress(softness=0.3), *best[1:]]
        for start in best, log, other:
            seeds += [self._genome([*start, *steps], by, 0.5, 2) for steps, by in RECIPES]
        return generations(self.slots, self.evaluate, seeds, settings, rng, settings.patience)
