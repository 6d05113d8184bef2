"""The search for the grey part of a chain: from an image's pixels to a first mask."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from ..arrays import Array
from ..morphology.intensity import NOISE, measure_contrast, survey, to_units
from ..procedure import grey_steps as g
from ..procedure.mask_steps import KeepSeeded
from ..procedure.step import Step
from .counting import LEVELS
from .cuts import Cuts
from .elements import Pattern
from .genetic import Candidate, Choice, Family, Gene, Genome, Ladder, generations, genome_from
from .prefixes import Prefixes
from .settings import SearchSettings
from .views import OBJECT, View

# Steps that adapt to each image are cheap, and a free element, which fits anything, is dear.
_SHARES: dict[type[Step], float] = {
    g.Invert: 0,
    g.AgainstTexture: 0.2,
    g.TrimFlanks: 0.5,
    g.Smooth: 0.5,
    g.Compress: 0.5,
    g.ByElement: 3,
}
_ALL_CHANNELS, _NORMALISE = g.Channel(), g.Normalise()
_ROUGH = g.Rescale(by="peak", times_noise=8, least=1)


def _family(kind: type[Step], **ladders: list[Any]) -> Family:
    return Family(kind, {name: Ladder(values) for name, values in ladders.items()})


_LENGTHS = [5, 7, 9, 13, 17, 25, 33]
_DENOISE = Choice(
    [_family(g.Smooth, radius=[1, 2, 3, 5, 7, 11]), _family(g.Median, radius=[1, 2])], 0.2
)
_FLATTEN = Choice([_family(g.AboveMean, radius=[15, 31, 63])], 0.5)
_ENHANCE = Choice(
    [
        _family(g.TopHat, radius=[2, 3, 4, 6, 8, 11, 15, 22, 32, 45, 64]),
        _family(g.LocalContrast, radius=[5, 7, 11, 15, 23, 31, 47, 63, 95]),
        _family(g.Ridges, length=_LENGTHS, width=[2, 3, 4, 6, 8, 11]),
        _family(g.Spots, length=[*_LENGTHS, 49]),
        _family(g.Gradient, radius=[1, 2, 3, 4, 6]),
    ],
    0.15,
)
_SHAPE = Choice(
    [
        _family(g.OpenLines, length=_LENGTHS),
        _family(g.AverageLines, length=_LENGTHS),
        _family(g.CloseLines, length=_LENGTHS),
        _family(g.OpenDisc, radius=[1, 2, 3, 4, 6, 8]),
        _family(g.CloseDisc, radius=[1, 2, 3, 4, 6, 8]),
        _family(g.Smooth, radius=[1, 2, 3, 5, 7, 11]),
        Family(g.ByElement, {"element": Pattern(), "closing": Ladder([False, True])}),
    ],
    0.35,
)
_DAMP = Choice([_family(g.AgainstTexture, radius=[31, 63, 127])], 0.5)
_TRIM = Choice([_family(g.TrimFlanks, radius=[2, 3, 5, 8, 12], share=[0.25, 0.375, 0.5])], 0.3)
_UNITS = Ladder(["noise", "peak", "otsu"])
_FLOORS = Ladder([0.25, 0.35, 0.5, 0.7])  # the least unit, as a share of the views' own
_DROPS = Ladder([-2, 0, 2, 4, 6, 9])  # how many LEVELS the low threshold is under the plain one

_DAMPED = g.AgainstTexture(radius=63)
# Starting points: what an expert would try first on blobs, lines, pits and textures.
_RECIPES: list[tuple[list[Step], str]] = [
    ([g.Smooth(radius=2)], "otsu"),
    ([g.Smooth(radius=2), g.TopHat(radius=8)], "noise"),
    ([g.Smooth(radius=2), g.Ridges(length=13, width=4)], "noise"),
    ([g.Smooth(radius=2), g.Spots(length=17)], "peak"),
    ([g.Smooth(radius=2), g.TrimFlanks(radius=5, share=0.375)], "otsu"),
    ([g.Smooth(radius=3), g.TopHat(radius=45), g.TrimFlanks(radius=5, share=0.375)], "otsu"),
    ([g.Smooth(radius=2), g.LocalContrast(radius=23), g.OpenLines(length=17)], "noise"),
    ([g.Smooth(radius=1), g.TopHat(radius=4), g.AverageLines(length=13)], "peak"),
    ([g.Smooth(radius=3), g.Ridges(length=9, width=8), _DAMPED], "peak"),
    ([g.Smooth(radius=2), g.Spots(length=33), _DAMPED], "peak"),
    ([g.Smooth(radius=2), g.LocalContrast(radius=31), g.OpenLines(length=25), _DAMPED], "peak"),
    ([g.Smooth(radius=2), g.AboveMean(radius=31), g.Ridges(length=13, width=4)], "peak"),
    (
        [g.Smooth(radius=2), g.AboveMean(radius=15), g.OpenLines(length=25), g.Smooth(radius=2)],
        "peak",
    ),
    ([g.Gradient(radius=2), g.Smooth(radius=7)], "otsu"),
]


def _cost(steps: list[Step], score: float, painted: int) -> float:
    """Steps pay for their place: more if the fit is poor and little is painted, as gains are
    then mostly luck."""
    kinds = [type(step) for step in steps]
    price = 0.004 + 0.03 * (1 - score) * min(1, np.sqrt(2000 / painted))
    cost = price * sum(_SHARES.get(kind, 1) for kind in kinds)
    # Openings on raw pixels tune themselves to this sample's noise and focus.
    filters = [kind for kind in kinds if kind not in (g.Channel, g.Compress, g.Invert)]
    cost += 0.015 * (bool(filters) and filters[0] not in (g.Smooth, g.Median))
    # A logarithm evens out light on dark objects. On a black ground it blows up the glow.
    return cost + (g.Compress in kinds) * (
        -0.025 * (1 - score) - 0.003 if g.Invert in kinds else 0.03
    )


def _trimmed(trim: Step | None, result: Array) -> Array:
    return trim.run(result) if trim else result


def channel_choices(count: int) -> list[g.Channel]:
    """Each channel and, for a few channels, their differences, which isolate a hue."""
    if count == 1:
        return []
    pairs = permutations(range(count), 2) if count <= 4 else ()
    return [g.Channel(index=i) for i in range(count)] + [
        g.Channel(index=i, minus=j) for i, j in pairs if i < j
    ]


class GreySearch:
    """A genome is ten steps or None (channel, compress, invert, denoise, flatten, enhance, shape,
    shape, damp, trim), then the unit, the floor and the drop."""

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
        levels = self.prefixes.run(self.first, [g.Channel(), g.Normalise()])
        inside, rest = levels[self.first.truth == OBJECT], levels[self.first.truth != OBJECT]
        low, middle = np.quantile(rest, [0.1, 0.5]) if len(rest) else (-np.inf, 0)
        self.glaring = bool(abs(np.median(inside) - middle) > 10 * (middle - low + NOISE / 4))
        self.slots: list[Gene] = [
            Choice([Ladder(self.channels)], 0.3 if self.channels else 1),
            Choice([_family(g.Compress, softness=[0.1, 0.3, 1.0])], 0.4),
            Choice([Family(g.Invert)], 0.5),
            *(_DENOISE, _FLATTEN, _ENHANCE, _SHAPE, _SHAPE, _DAMP, _TRIM, _UNITS, _FLOORS, _DROPS),
        ]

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
            quick = [_trimmed(trim, _ROUGH.run(self.prefixes.run(self.first, front)))]
            low = self.first_cuts.low(quick, drop)
            self._glances[key] = self.first_cuts.hysteresis(quick, low)[2]
        return self._glances[key]

    def contrasts(self, front: tuple[Step, ...], by: str) -> list[tuple[float, float, float]]:
        if (key := (front, by)) not in self._contrasts:
            results = (self.prefixes.run(view, front) for view in self.views)
            self._contrasts[key] = [measure_contrast(survey(result), by) for result in results]
        return self._contrasts[key]

    def evaluate(self, genome: Genome, leader: Candidate | None) -> Candidate:
        channel, *middle, trim, by, share, drop = genome
        front = (channel or _ALL_CHANNELS, _NORMALISE, *filter(None, middle))
        chosen = [step for step in (channel, *middle, trim) if step]
        glance = self.glance(front, trim, drop)
        glance -= _cost(chosen, glance, self.painted)
        if leader and (behind := leader.glance - glance) > 0.1 * (1 - leader.glance):
            return Candidate(leader.fitness - 2 * behind, (), genome)  # one view weeds out most
        contrasts = self.contrasts(front, by)
        rescale = self._rescale(contrasts, by, share)
        units = rescale.arguments()
        results = [
            _trimmed(trim, to_units(self.prefixes.run(view, front), contrast, **units))
            for view, contrast in zip(self.views, contrasts)
        ]
        low = self.cuts.low(results, drop)
        high, area, fitness = self.cuts.hysteresis(results, low)
        cost = _cost(chosen, fitness, self.painted)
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
                self.first_cuts.plain([_ROUGH.run(self.prefixes.run(self.first, steps))])[1]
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
            seeds += [self._genome([*start, *steps], by, 0.5, 2) for steps, by in _RECIPES]
        return generations(self.slots, self.evaluate, seeds, settings, rng, settings.patience)
