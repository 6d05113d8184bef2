"""What a chain or a branch may be made of, and the library that the searches start from."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from ...procedure.steps import grey as g
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ..data.views import View
from ..genetic import Choice, Ordinal, RecordGene, Slots, fill_slots
from ..priors import Priors


class Filters(NamedTuple):
    """The filters of a chain or a branch, in order. Any may be left out.

    `drop` is for a chain: by how many steps its low threshold lies under the best single one.
    """

    channel: Step | None = None
    logarithm: Step | None = None
    invert: Step | None = None
    denoise: Step | None = None
    flatten: Step | None = None
    enhance: Step | None = None
    shape: Step | None = None
    pool: Step | None = None
    damp: Step | None = None
    outline: Step | None = None
    drop: int = 2

    @property
    def steps(self) -> list[Step]:
        return [value for value in self if isinstance(value, Step)]

    @property
    def reach(self) -> int:
        return sum(step.reach for step in self.steps)


def _gene(kind: type[Step], **values: list[Any]) -> RecordGene:
    return RecordGene(kind, {name: Ordinal(own) for name, own in values.items()})


# Sizes rise by about √2: nearer ones give the same answer.
_LENGTHS = [5, 7, 9, 13, 17, 25, 33]
_RADII = [1, 2, 3, 5, 7, 11, 15, 23, 31, 47, 63]
_NEAR = [2, 3, 5, 8, 12]
_DENOISE = Choice([_gene(g.Smooth, radius=_RADII[:6]), _gene(g.Median, radius=[1, 2])], 0.15)
_ENHANCE = Choice(
    [
        _gene(g.TopHat, radius=_RADII[1:]),
        _gene(g.LocalContrast, radius=_RADII[2:]),
        _gene(g.Ridges, length=_LENGTHS, width=[2, 3, 4, 6, 8, 11]),
        _gene(g.Spots, length=[*_LENGTHS, 49]),
        _gene(g.Gradient, radius=_RADII[:5]),
    ],
    0.2,
)
_DISCS = [_gene(kind, radius=_RADII[:7]) for kind in (g.OpenDisc, g.CloseDisc)]
_LINES = [_gene(kind, length=_LENGTHS) for kind in (g.OpenLines, g.CloseLines, g.AverageLines)]
_TRIM = _gene(g.TrimFlanks, radius=_NEAR, share=[0.25, 0.375, 0.5])
INVERT = g.Invert()


def channel_choices(count: int) -> list[g.Mix]:
    """Each channel and, for a few channels, their differences, which isolate a hue."""
    if count == 1:
        return []
    pairs = combinations(range(count), 2) if count <= 4 else ()
    return [g.Mix(index=i) for i in range(count)] + [g.Mix(index=i, minus=j) for i, j in pairs]


def black_level(calibration: Calibrate) -> int:
    return -round(calibration.scale * max(channel.background for channel in calibration.channels))


def branch_slots(calibration: Calibrate) -> dict[str, Any]:
    channels = channel_choices(max(1, len(calibration.channels) - 1))
    logarithm = _gene(g.Logarithm, black=[black_level(calibration)], softness=[0.1, 0.3, 1.0])
    slots = {
        "logarithm": Choice([logarithm], 0.5),
        "invert": Choice([RecordGene(g.Invert)], 0.5),
        "denoise": _DENOISE,
        "enhance": _ENHANCE,
        "shape": Choice([*_LINES, *_DISCS], 0.4),
        "pool": Choice([_gene(g.Smooth, radius=_RADII[:10]), *_DISCS], 0.4),
        "damp": Choice([_gene(g.AgainstTexture, radius=[31, 63, 127])], 0.6),
        "outline": Choice([_TRIM, _gene(g.ShareOfPeak, radius=_NEAR)], 0.6),
    }
    return {"channel": Choice([Ordinal(channels)], 0.3), **slots} if channels else slots


def chain_slots(calibration: Calibrate) -> Slots:
    """A chain has to do everything by itself, so it may be longer than a branch."""
    return branch_slots(calibration) | {
        "flatten": Choice([_gene(g.AboveMean, radius=[15, 31, 63])], 0.5),
        "pool": Choice([_gene(g.Smooth, radius=_RADII[:6]), *_DISCS, *_LINES], 0.4),
        "outline": Choice([_TRIM], 0.3),
        "drop": Ordinal([-2, 0, 2, 4, 6, 9]),
    }


def _smooth(radius: int) -> g.Smooth:
    return g.Smooth(radius=radius)


def _smoothed(radius: int, enhance: Step | None = None, **more: Any) -> Filters:
    return Filters(denoise=_smooth(radius), enhance=enhance, **more)


_DAMP, _FLANKS = g.AgainstTexture(radius=127), g.TrimFlanks(radius=5, share=0.375)
_LONG = g.OpenLines(length=25)
# Chains for bright blobs, lines, pits and textures.
CHAINS = [
    _smoothed(2),
    _smoothed(2, g.TopHat(radius=7)),
    _smoothed(2, g.Ridges(length=13, width=4)),
    _smoothed(2, g.Spots(length=17)),
    _smoothed(2, outline=_FLANKS),
    _smoothed(3, g.TopHat(radius=47), outline=_FLANKS),
    _smoothed(2, g.LocalContrast(radius=23), shape=g.OpenLines(length=17)),
    _smoothed(1, g.TopHat(radius=5), shape=g.AverageLines(length=13)),
    _smoothed(3, g.Ridges(length=9, width=8), damp=_DAMP),
    _smoothed(2, g.Spots(length=33), damp=_DAMP),
    _smoothed(2, g.LocalContrast(radius=31), shape=_LONG, damp=_DAMP),
    _smoothed(
        2,
        g.Ridges(length=13, width=4),
        flatten=g.AboveMean(radius=31),
        shape=g.OpenLines(length=17),
        damp=_DAMP,
    ),
    _smoothed(2, flatten=g.AboveMean(radius=15), shape=_LONG, pool=_smooth(2)),
    _smoothed(2, g.Gradient(radius=2), pool=_smooth(7)),
]
# Branches for each channel: its level near and far, and its texture.
_COLOUR = [
    *(_smoothed(radius) for radius in (1, 3, 7)),
    _smoothed(3, pool=_smooth(23)),
    _smoothed(2, g.LocalContrast(radius=31)),
    _smoothed(1, g.Gradient(radius=2), pool=_smooth(7)),
    *(_smoothed(2, shape=kind(radius=7), pool=_smooth(7)) for kind in (g.OpenDisc, g.CloseDisc)),
]
# For the brightness: contrast and texture at more sizes.
_TEXTURE = [
    *(
        _smoothed(a, g.LocalContrast(radius=b))
        for a, b in [(1, 3), (1, 7), (3, 11), (7, 23), (3, 63)]
    ),
    *(_smoothed(a, g.Gradient(radius=b)) for a, b in [(1, 1), (3, 2)]),
    *(
        _smoothed(a, g.Gradient(radius=a), pool=_smooth(b))
        for a, b in [(1, 3), (1, 15), (3, 15), (2, 31)]
    ),
    *(_smoothed(2, g.Gradient(radius=2), shape=g.CloseDisc(radius=r)) for r in (5, 11)),
]
# For bright things, and inverted for dark ones: their size and shape.
_SHAPES = [
    *(_smoothed(2, shape=g.OpenDisc(radius=r)) for r in (3, 7, 15)),
    *(_smoothed(2, g.TopHat(radius=r)) for r in (3, 7, 23, 47)),
    *(_smoothed(1, g.TopHat(radius=a), pool=_smooth(b)) for a, b in [(3, 7), (5, 23)]),
    *(_smoothed(2, g.Ridges(length=a, width=b)) for a, b in [(9, 3), (17, 6)]),
    _smoothed(2, g.LocalContrast(radius=15), shape=_LONG),
    _smoothed(2, g.Spots(length=17)),
    _smoothed(2, g.TopHat(radius=31), outline=g.ShareOfPeak(radius=5)),
]


def branch_library(channels: int) -> list[Filters]:
    mixes = channel_choices(channels)
    few = _COLOUR if channels <= 8 else _COLOUR[1::4]  # so that the time grows slowly with channels
    colours = [branch._replace(channel=mix) for mix in mixes for branch in few]
    return [*_COLOUR, *_TEXTURE, *_SHAPES, *(b._replace(invert=INVERT) for b in _SHAPES), *colours]


def genome_of(slots: Slots, steps: Sequence[Step]) -> Filters:
    """An earlier result's filters, as far as the slots can hold them."""
    in_order = {name: slots[name] for name in Filters._fields if name in slots}
    return Filters(**fill_slots(in_order, steps))  # type: ignore[arg-type]


def far_looks(genome: Filters, sample: View, priors: Priors) -> float:
    """How far the filters look, in distances that count as far for a sample of this size."""
    side = min(sample.truth.size**0.5, priors.far_side)
    return float(genome.reach / (priors.far_share * side))
