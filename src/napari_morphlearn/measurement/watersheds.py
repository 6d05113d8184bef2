"""Watersheds of a scene of any size: splitting objects in 3-D, and growing them from seeds.

Each voxel belongs to the summit that its steepest way up leads to. That is worked out a block at a
time, and the summits' basins are then merged over the whole scene, so blocks change nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from ..core import tiles
from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, values_at
from ..core.volumes import Box, Compressed, read_box, shaped_like
from ..morphology.basins import MAX_DEPTH, basins_in, blurred, distances, merge, rounds_along_z
from ..morphology.labelling import RESPONSE
from ..morphology.watershed import PIXEL
from .runs import run_starts
from .seams import joined

_SLAB, _SIDE = 96, 512  # of a block of a volume: about 0.5 GB with its margins
_WAY_UP = 8  # pixels past a block in which most ways end. Others are looked up, which is slower.
_LEAST_NECK = 0.3  # pixels. The steps between planes alone make shallower ones.
# Noise does not go on from plane to plane. So what lies in so few planes, and is under this share
# of a usual object's size both ways, is no object.
_SPECK_PLANES, _SPECK = 2, 0.25
_NEVER = 2**15  # a neck that no relief has
# Where an image shows no border between two cells, these decide. Both are in responses a pixel.
_PULL = 1 / 100  # towards the nearest seed
_NECKS, _NECK_DEPTH = 1 / 40, 16  # away from the outline, for so many pixels
_BY_ITSELF = 0.6  # of response above the pass. From 0.3 to 1 serves; lower, cells lose their arms.
_GAP = 1  # pixels, from each side, that are bridged between a seed and its surroundings
_SEED_RIM = 10  # pixels within which a seed's own outline parts nothing

Relief = Callable[[Box], tuple[Array, Array | None]]
"""The heights in a box, and its seeds."""


def _grown(box: Box, pixels: int, planes: int, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """The box with a margin, and its old place in that."""
    margins = planes, pixels, pixels
    z, y, x = (
        slice(max(0, s.start - m), min(n, s.stop + m)) for s, m, n in zip(box, margins, shape)
    )
    a, b, c = (slice(s.start - o.start, s.stop - o.start) for s, o in zip(box, (z, y, x)))
    return (z, y, x), (a, b, c)


@dataclass(frozen=True)
class _Block:
    """By label, from 0: a basin's name, which is its summit's place or minus its seed; its peak;
    whether it is open; and its first and last run. `planes` are the packed labels."""

    names: Array
    peaks: Array
    open: Array
    firsts: Array
    lasts: Array
    passes: Array
    planes: list[bytes]


def _block(relief: Relief, box: Box, shape: tuple[int, ...], aspect: float) -> _Block:
    outer, core = _grown(box, _WAY_UP, max(2, round(_WAY_UP / aspect)), shape)
    (heights, seeds), numbers = relief(outer), np.zeros(0, int)
    if seeds is not None:
        numbers = np.unique(seeds[seeds > 0]).astype(int)
        seeds[seeds > 0] = 1 + np.searchsorted(numbers, seeds[seeds > 0])
    open_sides = np.array([(side.start > 0, side.stop < n) for side, n in zip(outer, shape)])
    found = basins_in(heights, seeds, core, open_sides, aspect)

    def places(at: Array, within: Box) -> Array:
        return np.ravel_multi_index(tuple((at + [side.start for side in within]).T), shape)

    names = np.concatenate([[0], -numbers, 1 + places(found.ends, outer)])
    firsts, lasts, packed = np.full(len(names), math.prod(shape)), np.zeros(len(names), int), []
    for z, plane in enumerate(found.labels):
        y, x = np.divmod(run_starts(plane), plane.shape[1])
        starts = places(np.column_stack([0 * y + z, y, x]), box)
        np.minimum.at(firsts, plane[y, x], starts)
        np.maximum.at(lasts, plane[y, x], starts)
        packed.append(CompressedPlane.pack(plane))
    peaks, is_open = (np.pad(each, (1 + len(numbers), 0)) for each in (found.peaks, found.open))
    return _Block(names, peaks, is_open, firsts, lasts, found.passes, packed)


def _watershed(
    like: Compressed,
    relief: Relief,
    aspect: float,
    neck: int,
    least: int,
    is_speck: Callable[[Array, Array], Array] | None = None,
) -> Compressed:
    """Objects have their seeds' numbers. Or, without seeds, they go in reading order, less those
    for which `is_speck(planes, peak)` holds."""
    shape = (len(like.planes), *like.shape[-2:])
    grid = Grid(shape[1:], min(tiles.SIDE, _SIDE) if shape[0] > 1 else None)
    slabs = [slice(z, min(z + _SLAB, shape[0])) for z in range(0, shape[0], _SLAB)]
    boxes = [(slab, *window) for slab, window in product(slabs, grid.windows)]
    blocks = spread(lambda box: _block(relief, box, shape, aspect), boxes)
    names, every = np.unique(np.concatenate([b.names for b in blocks]), return_inverse=True)
    basins = np.split(every.astype(np.int32), np.cumsum([len(b.names) for b in blocks])[:-1])

    def plane(z: int, values: Array) -> CompressedPlane:
        """With a value for each basin."""
        first = z // _SLAB * len(grid.windows)
        packed = [block.planes[z % _SLAB] for block in blocks[first : first + len(grid.windows)]]
        local = CompressedPlane(grid, np.dtype(np.int32), packed)

        def tile(index: int) -> Array:
            return values[basins[first + index]].take(local.tile(index))

        return CompressedPlane.of(lambda window: grid.gather(window, tile), Grid(shape[1:]))

    # An open end lies in another block's core, which knows where the way goes on.
    ends = np.unique(every[np.concatenate([block.open for block in blocks])])
    places = np.column_stack(np.unravel_index(names[ends] - 1, shape))
    onward, itself = ends.copy(), np.arange(len(names), dtype=np.int32)
    for z in np.unique(places[:, 0]).tolist():
        here = places[:, 0] == z
        onward[here] = values_at(plane(z, itself), places[here, 1:])
    groups = joined(np.column_stack([ends, onward]), len(names))
    closed = np.setdiff1d(itself, ends[onward != ends])
    summits = closed[np.argsort(groups[closed])][groups]

    peaks = np.zeros(len(names), int)
    peaks[every] = np.concatenate([block.peaks for block in blocks])
    pairs = np.concatenate([summits[own[b.passes[:, :2]]] for b, own in zip(blocks, basins)])
    passes = np.column_stack([np.sort(pairs), np.concatenate([b.passes[:, 2] for b in blocks])])
    passes = passes[np.lexsort((passes[:, 1], passes[:, 0], -passes[:, 2]))]
    owners = merge(passes.astype(int), peaks, names < 0, neck, least)[summits]
    if is_speck is None:
        numbers = np.maximum(-names[owners], 0)
    else:
        (lasts, tops), firsts = (
            np.zeros((2, len(names)), int),
            np.full(len(names), math.prod(shape)),
        )
        np.minimum.at(firsts, owners[every], np.concatenate([block.firsts for block in blocks]))
        np.maximum.at(lasts, owners[every], np.concatenate([block.lasts for block in blocks]))
        np.maximum.at(tops, owners, peaks)
        planes = 1 + lasts // math.prod(shape[1:]) - firsts // math.prod(shape[1:])
        kept = np.flatnonzero((names > 0) & (planes > 0) & ~is_speck(planes, tops))
        numbers = np.zeros(len(names), int)
        numbers[kept[np.argsort(firsts[kept])]] = 1 + np.arange(len(kept))
        numbers = numbers[owners]
    numbers = numbers.astype(np.int32)
    return shaped_like(like, spread(lambda z: plane(z, numbers), range(shape[0])))


def split_in_space(
    mask: Compressed, seams: Compressed | None, aspect: float, *,
    depth: float, blur_radius: float, neck: float, least_radius: float,
) -> Compressed:  # fmt: skip
    """`morphology.watershed.split_at_necks`, for a z-stack.

    The relief is the mean of two distances to the outside. That in space alone would show no neck
    between flat objects, and that in the plane alone none between two that are stacked askew.
    """
    cap, blur = min(math.ceil(depth), MAX_DEPTH), max(1, round(blur_radius))
    reach = cap + blur, math.ceil(cap / aspect) + 1 + rounds_along_z(blur, aspect)

    def relief(box: Box) -> tuple[Array, None]:
        outer, inner = _grown(box, *reach, mask.shape)
        inside = read_box(mask, outer) > 0
        body = inside if seams is None else inside & (read_box(seams, outer) == 0)
        heights, spatial = distances(body, cap, aspect)
        heights = blurred((heights + spatial) >> 1, blur, aspect)[inner]
        return (heights + 1) * inside[inner], None

    limits = round(PIXEL * max(neck, _LEAST_NECK)), round(PIXEL * least_radius)

    def is_speck(planes: Array, peaks: Array) -> Array:
        thin = planes <= min(_SPECK_PLANES, _SPECK * depth / aspect)
        return thin & (peaks < PIXEL * _SPECK * depth / 2)

    return _watershed(mask, relief, aspect, *limits, is_speck)


def _widened(values: Array) -> Array:
    square = np.ones((2 * _GAP + 1,) * 2, np.uint8)
    return np.array([cv2.dilate((plane > 0).view(np.uint8), square) > 0 for plane in values])


def grown_from(
    seeds: Compressed, attraction: Compressed, aspect: float, splits: bool
) -> Compressed:
    """An object for each seed, with its number: itself, and its share of what attracts.

    Two objects meet where the attraction is lowest. What no seed reaches is no object. Nor, if it
    `splits`, is a part that stands clearly by itself, such as a cell whose nucleus is out of sight.
    """
    shape = (len(seeds.planes), *seeds.shape[-2:])
    reach = MAX_DEPTH, math.ceil(MAX_DEPTH / aspect) + 1

    def relief(box: Box) -> tuple[Array, Array]:
        outer, inner = _grown(box, *reach, shape)
        free = read_box(seeds, outer) == 0
        away = distances(free, MAX_DEPTH, aspect)[1][inner]
        outer, near = _grown(box, _NECK_DEPTH + 2 * _GAP, 0, shape)
        levels, numbers = read_box(attraction, outer), read_box(seeds, outer).astype(np.int32)
        inside = (levels > 0) | (numbers > 0) | (_widened(levels) & _widened(numbers))
        deep = distances(inside, _NECK_DEPTH, aspect)[0][near]
        shaping = np.float32(_PULL) * (PIXEL * MAX_DEPTH - away) + np.float32(_NECKS) * deep
        heights = levels[near] + (RESPONSE / PIXEL * shaping).astype(np.int16)
        hill = np.interp(away, [0, PIXEL * _SEED_RIM], [_NEVER // 2, 1]).astype(np.int16)
        return np.maximum(heights, hill) * inside[near], numbers[near]

    return _watershed(seeds, relief, aspect, round(RESPONSE * _BY_ITSELF) if splits else _NEVER, 0)
