"""What the trees know of each pixel: the library's filters, at full size and on a coarser grid."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.threads import spread
from ...core.tiles import Window, coarsened, grown, refined, relative
from ...morphology.scaling import shrink
from ...procedure.plan import Plan
from ...procedure.run import run_to
from ...procedure.steps.grey import Gradient
from ..stages.genes import CHAINS, INVERT, Filters, branch_library

COARSE = 3  # the coarser grid shows larger objects, and those of a higher magnification
_REACH = 42  # pixels of the image. Filters that look further tell where a stroke is, not what.
_NARROW = 7  # filters of this reach tell only a pixel's own looks
_SHARP = 3  # pixels of smoothing
_BLUR = 1.1  # pixels, of what the trees say. More wipes out thin objects.
BLUR_REACH = 4
_TILE = 900  # pixels a side, whose features take about 150 MB
_GROUPS = 6  # of filters that share their first steps and run on one core


@cache
def _filters(channels: int, factor: int) -> list[Filters]:
    """Those for the grid that is this many times coarser."""
    inverted = [chain._replace(invert=INVERT) for chain in CHAINS]
    every = dict.fromkeys([*branch_library(channels), *CHAINS, *inverted])
    return [filters for filters in every if factor * filters.reach <= _REACH]


def narrow_features(channels: int) -> Array:
    """The numbers of the features that look no further than a few pixels."""
    return np.flatnonzero([filters.reach <= _NARROW for filters in _filters(channels, 1)])


def sharp_features(channels: int) -> Array:
    """The numbers of the features that end where an object does. Others spread past its outline."""

    def is_sharp(filters: Filters) -> bool:
        spreads = filters.pool or filters.shape or isinstance(filters.enhance, Gradient)
        return not spreads and filters.denoise is not None and filters.denoise.reach <= _SHARP

    return np.flatnonzero([is_sharp(filters) for filters in _filters(channels, 1)])


def level_features(channels: int) -> Array:
    """The numbers of the features that are just a channel's levels, a little smoothed."""
    filters = _filters(channels, 1)
    plain = [each == Filters(channel=each.channel, denoise=each.denoise) for each in filters]
    return np.intersect1d(np.flatnonzero(plain), sharp_features(channels))


def blurred(plane: Array) -> Array:
    return cv2.GaussianBlur(plane, (2 * BLUR_REACH + 1,) * 2, _BLUR)


def _planes(levels: Array, filters: list[Filters]) -> Array:
    planes = np.empty((len(filters), *levels.shape[:2]), np.int16)

    def fill(numbers: Array) -> None:
        plan = Plan()
        names = [plan.add_grey(filters[number].steps)[-1] for number in numbers]
        results = run_to(plan, names, levels, None)
        for number, name in zip(numbers, names):
            planes[number] = results[name]

    spread(fill, np.array_split(np.arange(len(filters)), _GROUPS))
    return planes


class Features:
    """`fine` and `coarse` have a plane for each filter. Features count the fine ones first."""

    def __init__(self, levels: Array) -> None:
        channels = levels.shape[-1]
        self.fine = _planes(levels, _filters(channels, 1))
        self.coarse = _planes(shrink(levels, COARSE), _filters(channels, COARSE))


def tiles_of(window: Window) -> list[Window]:
    """Tiles of about one size that cover a window."""
    tiles = []
    for side in window:
        count = -(-(side.stop - side.start) // _TILE)
        ends = np.linspace(side.start, side.stop, count + 1).astype(int).tolist()
        tiles.append([slice(*pair) for pair in pairwise(ends)])
    return [(rows, columns) for rows in tiles[0] for columns in tiles[1]]


def seen_for(tile: Window, shape: tuple[int, ...]) -> Window:
    """The window that gives a tile the same features as the whole plane does."""
    outer = grown(tile, _REACH + COARSE + BLUR_REACH, shape)[0]
    return refined(coarsened(outer, COARSE), COARSE, shape)


def in_tiles(levels: Array) -> Iterator[tuple[Window, Window, Features]]:
    """Each tile of a plane, its place in its features, and those."""
    shape = levels.shape[:2]
    for tile in tiles_of((slice(0, shape[0]), slice(0, shape[1]))):
        outer = seen_for(tile, shape)
        yield tile, relative(tile, outer), Features(levels[outer])


def features_at(levels: Array, every_y: Array, every_x: Array) -> Array:
    """A row of features for each place."""
    count = sum(len(_filters(levels.shape[-1], factor)) for factor in (1, COARSE))
    table = np.empty((len(every_y), count), np.int16)
    for (rows, columns), inner, features in in_tiles(levels):
        inside = (rows.start <= every_y) & (every_y < rows.stop)
        inside &= (columns.start <= every_x) & (every_x < columns.stop)
        y = every_y[inside] - rows.start + inner[0].start
        x = every_x[inside] - columns.start + inner[1].start
        coarse = features.coarse[:, y // COARSE, x // COARSE]
        table[inside] = np.vstack([features.fine[:, y, x], coarse]).T
    return table
