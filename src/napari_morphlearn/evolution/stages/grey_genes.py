"""What the grey search may choose from, where it starts, and what each step costs."""

from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from ...procedure.steps import grey as g
from ...procedure.steps.base import Step
from ..genetic import Choice, Ordinal, RecordGene, Slots
from .elements import Pattern

# Steps that adapt to each image are cheap, and a free element, which fits anything, is dear.
_SHARES: dict[type[Step], float] = {
    g.Invert: 0,
    g.AgainstTexture: 0.2,
    g.TrimFlanks: 0.5,
    g.Smooth: 0.5,
    g.Compress: 0.5,
    g.ByElement: 3,
}


def _family(kind: type[Step], **ladders: list[Any]) -> RecordGene:
    return RecordGene(kind, {name: Ordinal(values) for name, values in ladders.items()})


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
        RecordGene(g.ByElement, {"element": Pattern(), "closing": Ordinal([False, True])}),
    ],
    0.35,
)
_DAMP = Choice([_family(g.AgainstTexture, radius=[31, 63, 127])], 0.5)
_TRIM = Choice([_family(g.TrimFlanks, radius=[2, 3, 5, 8, 12], share=[0.25, 0.375, 0.5])], 0.3)
_UNITS = Ordinal(["noise", "peak", "otsu"])
_FLOORS = Ordinal([0.25, 0.35, 0.5, 0.7])  # the least unit, as a share of the views' own
_DROPS = Ordinal([-2, 0, 2, 4, 6, 9])  # how many LEVELS the low threshold is under the plain one
_DAMPED = g.AgainstTexture(radius=63)
# Starting points: what an expert would try first on blobs, lines, pits and textures.
RECIPES: list[tuple[list[Step], str]] = [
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


def cost_of(steps: list[Step], score: float, painted: int) -> float:
    """Steps pay for their place: more if the fit is poor and little is painted, as gains are
    then mostly luck."""
    kinds = [type(step) for step in steps]
    price = 0.004 + 0.03 * (1 - score) * min(1, np.sqrt(2000 / painted))
    cost = price * sum(_SHARES.get(kind, 1) for kind in kinds)
    # Openings on raw pixels tune themselves to this sample's noise and focus.
    filters = [kind for kind in kinds if kind not in (g.Channel, g.Compress, g.Invert)]
    if filters and filters[0] not in (g.Smooth, g.Median):
        cost += 0.015
    # A logarithm evens out light on dark objects. On a black ground it blows up the glow.
    if g.Compress in kinds:
        cost += -0.025 * (1 - score) - 0.003 if g.Invert in kinds else 0.03
    return cost


def channel_choices(count: int) -> list[g.Channel]:
    """Each channel and, for a few channels, their differences, which isolate a hue."""
    if count == 1:
        return []
    pairs = permutations(range(count), 2) if count <= 4 else ()
    return [g.Channel(index=i) for i in range(count)] + [
        g.Channel(index=i, minus=j) for i, j in pairs if i < j
    ]


class GreyGenome(NamedTuple):
    """Ten steps, any of which may be left out, and how the result is cut."""

    channel: Step | None = None
    compress: Step | None = None
    invert: Step | None = None
    denoise: Step | None = None
    flatten: Step | None = None
    enhance: Step | None = None
    shape: Step | None = None
    second_shape: Step | None = None
    damp: Step | None = None
    trim: Step | None = None
    unit: str = "otsu"
    floor: float = 0.5
    drop: int = 2

    @property
    def filters(self) -> list[Step]:
        """The steps between normalising and rescaling."""
        tone = self.compress, self.invert
        space = self.denoise, self.flatten, self.enhance, self.shape, self.second_shape, self.damp
        return [step for step in (*tone, *space) if step]


def slots_for(channels: list[g.Channel]) -> Slots:
    return {
        "channel": Choice([Ordinal(channels)], 0.3 if channels else 1),
        "compress": Choice([_family(g.Compress, softness=[0.1, 0.3, 1.0])], 0.4),
        "invert": Choice([RecordGene(g.Invert)], 0.5),
        "denoise": _DENOISE,
        "flatten": _FLATTEN,
        "enhance": _ENHANCE,
        "shape": _SHAPE,
        "second_shape": _SHAPE,
        "damp": _DAMP,
        "trim": _TRIM,
        "unit": _UNITS,
        "floor": _FLOORS,
        "drop": _DROPS,
    }
