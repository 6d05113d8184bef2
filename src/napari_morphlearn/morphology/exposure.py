"""Matching an image's exposure to that of a model's training images.

A histogram would tell how full the field is as much as how bright it is. So the image is cut into
small blocks, each described by its mean, its contrast and its roughness, and the gain and offset
are sought at which each block is like some training block. Any mixture of known things, from an
empty field to a full one, then keeps its levels, and a speck is just a block that fits nowhere.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..core import tiles
from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import Grid, Reader, Window
from ._kernels.matching import moments, total_misfits
from .intensity import by_table

BLOCK = 16  # pixels a side: small enough to lie inside an object, large enough to show a texture
MOST_BLOCKS = 160  # more would hardly change the estimate
STACK_PLANES, STACK_BLOCKS = 16, 480  # more, since many of a stack's blocks show nothing
MEAN_BINS, MEAN_STEPS, MEAN_MARGIN = 128, 64, 32  # bins in all; in the range; below it
LOG_BINS, LOG_STEP, LOG_LOWEST = 40, 0.2, -7.0  # for contrast and roughness, as shares of the range
LOG_TOLERANCE = 0.3  # blocks of one kind differ by about this much in those logarithms
MEAN_TOLERANCE = 0.02  # and in their means by this share of the range, plus half their contrast
ALIKE, UNLIKE = 0.5, 4.0  # in tolerances: a nearer block costs nothing, and a further one no more
MISFIT_STEPS = 64  # whole numbers for a tolerance, so that sums are the same in any order
GAIN_SLACK, OFFSET_SLACK = 0.15, 0.05  # changes up to about these are cheap
RELUCTANCE = 0.08  # the price of any change, which keeps the levels where blocks cannot decide
FEW_BLOCKS = 8  # with only so many, that price doubles
CHANNEL_RELUCTANCE = 0.3  # a channel follows the brightness unless it clearly must not: hues stay
CEILING = 3.5  # times the range: brighter objects keep their outline, and a speck is no brighter


class Reference(NamedTuple):
    """One channel of the training images.

    Its range starts at `low` and is `span` wide, in the image's own unit, whose grey step is
    `step` (0 if it has none). The rest are shares of that range, and the bins of typical blocks.
    """

    low: float
    span: float
    step: float
    background: float
    floor: float
    means: tuple[int, ...]
    contrasts: tuple[int, ...]
    roughnesses: tuple[int, ...]


class Exposure(NamedTuple):
    """A pixel times `unit` times `gain`, plus `offset` ranges, is in the reference's unit."""

    unit: float
    gain: float
    offset: float


def choose_blocks(usable_counts: Array, most: int = MOST_BLOCKS) -> Array:
    """The (row, column) of evenly spread blocks, from each one's number of usable pixels."""
    places = np.argwhere(4 * usable_counts >= 3 * BLOCK * BLOCK)
    return places[np.linspace(0, len(places) - 1, min(len(places), most)).astype(int)]


def as_blocks(image: Array) -> Array:
    """With the axes (block row, block column, row, column, ...). The ragged edge is left out."""
    down, across = len(image) // BLOCK, image.shape[1] // BLOCK
    whole = image[: down * BLOCK, : across * BLOCK]
    return whole.reshape(down, BLOCK, across, BLOCK, *image.shape[2:]).swapaxes(1, 2)


def usable_counts(shape: tuple[int, ...], usable: Array | None) -> Array:
    if usable is None:
        return np.full((shape[0] // BLOCK, shape[1] // BLOCK), BLOCK * BLOCK, np.int16)
    return as_blocks(usable).sum(axis=(2, 3), dtype=np.int16)


def blocks_at(pixels: Array, usable: Array | None, places: Array) -> Array:
    """As (channel, block, row, column), with NaN for pixels that are not usable."""
    blocks = np.moveaxis(as_blocks(pixels)[tuple(places.T)], -1, 0).astype(np.float64, order="C")
    if usable is not None:
        blocks[:, ~as_blocks(usable)[tuple(places.T)]] = np.nan
    return blocks


def sample_blocks(pixels: Array, usable: Array | None, most: int = MOST_BLOCKS) -> Array:
    return blocks_at(pixels, usable, choose_blocks(usable_counts(pixels.shape, usable), most))


def sampled_planes(count: int) -> list[int]:
    """Those of a z-stack whose blocks stand for all of it."""
    some = min(count, STACK_PLANES)
    return [int((number + 0.5) * count / some) for number in range(some)]


def evenly(blocks: Array, most: int = MOST_BLOCKS) -> Array:
    """An even choice of the blocks."""
    count = blocks.shape[1]
    return blocks[:, np.linspace(0, count - 1, min(count, most)).astype(int)]


def pooled(blocks: Sequence[Array]) -> Array:
    """An even choice of several planes' blocks."""
    return evenly(np.concatenate(blocks, axis=1), STACK_BLOCKS)


def plain_moments(flat: Array, side: int) -> Array:
    """For each row: its mean, its deviation, and the mean jump to pixels two across or two down."""
    mean = np.nanmean(flat, axis=1)
    contrast = np.sqrt(np.nanmean(np.square(flat - mean[:, None]), axis=1))
    jumps = [np.nanmean(np.abs(flat[:, gap:] - flat[:, :-gap]), axis=1) for gap in (2, 2 * side)]
    return np.column_stack([mean, contrast, (jumps[0] + jumps[1]) / 2])


def middle_of(values: Any) -> float:
    """The median, in a tenth of NumPy's time for so few values."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def describe(blocks: Array, step: float = 0) -> Array:
    """Rows of mean, contrast and roughness. Flat blocks say nothing of exposure, and are left out.

    Roughness compares pixels two apart, which JPEG and interpolation change less than neighbours.
    Less than a grey `step` of either cannot be measured, and so counts as about that much.
    """
    flat = blocks.reshape(len(blocks), BLOCK * BLOCK)
    described = plain_moments(flat, BLOCK) if np.isnan(flat.sum()) else moments(flat, BLOCK)
    described = described[described[:, 2] > 0]
    described[:, 1:] = np.hypot(described[:, 1:], step)
    return described


def grey_step(blocks: Array) -> float:
    """The step between the values that occur, or 0 if they lie on no regular steps."""
    flat = blocks.reshape(len(blocks), BLOCK * BLOCK)
    ends = (extreme.reduce(flat, axis=1) for extreme in (np.fmin, np.fmax))
    values = np.sort(np.concatenate([blocks[:, ::4, ::4].ravel(), *ends]))
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0
    gaps, tenth = np.diff(values), len(values) // 10
    gaps = gaps[gaps > 1e-5 * (values[-1 - tenth] - values[tenth])]  # not errors of rounding
    if not len(gaps):
        return 0.0
    gaps = gaps[gaps < 8.5 * gaps.min()]
    steps = np.rint(gaps / gaps.min())
    regular = np.abs(gaps / gaps.min() - steps).mean() < 0.01
    return float(gaps.sum() / steps.sum()) if regular else 0.0


def log_bins(logs: Array) -> Array:
    bins = np.minimum(np.maximum((logs - LOG_LOWEST) / LOG_STEP, 0), LOG_BINS - 1)
    return (bins + 0.5).astype(np.int32)


def to_bins(described: Array) -> list[Array]:
    """Of blocks that are described in shares of the reference's range."""
    means = np.clip(described[:, 0] * MEAN_STEPS + MEAN_MARGIN + 0.5, 0, MEAN_BINS - 1)
    return [means.astype(np.int32), *log_bins(np.log(described[:, 1:].T))]


def squared_distance(bins: Any, typical: Any) -> Array:
    """From blocks to one typical block, in tolerances."""
    mean, contrast, roughness = (
        (own - other).astype(np.float32) for own, other in zip(bins, typical)
    )
    tolerance = MEAN_TOLERANCE + np.exp(LOG_LOWEST + LOG_STEP * typical[1]) / 2
    texture = (contrast**2 + roughness**2) * (LOG_STEP / LOG_TOLERANCE) ** 2
    return (mean / np.float32(MEAN_STEPS * tolerance)) ** 2 + texture


@lru_cache(64)
def misfit_table(reference: Reference) -> Array:
    """By the bins of contrast and roughness, then of the mean: how unlike every typical block."""
    table = np.full((MEAN_BINS, LOG_BINS, LOG_BINS), UNLIKE**2, np.float32)
    near = round(UNLIKE * LOG_TOLERANCE / LOG_STEP)
    for typical in zip(reference.means, reference.contrasts, reference.roughnesses):
        box = (
            slice(1, MEAN_BINS - 1),
            *(slice(max(0, at - near), min(LOG_BINS, at + near + 1)) for at in typical[1:]),
        )
        np.minimum(table[box], squared_distance(np.ogrid[box], typical), out=table[box])
    whole = np.rint(MISFIT_STEPS * np.maximum(np.sqrt(table) - ALIKE, 0)).astype(np.uint8)
    return np.ascontiguousarray(whole.reshape(MEAN_BINS, -1).T)


def misfits(described: Array, reference: Reference, log_gains: Array, offsets: Array) -> Array:
    """For each gain and each of its offsets, the mean misfit of blocks in the reference's unit."""
    shares, logs = described / reference.span, log_gains[:, None]
    contrast, roughness = log_bins(np.log(shares[:, 1:]).T[:, None] + logs)
    means = shares[:, 0] * np.exp(logs) * MEAN_STEPS
    shifts = (offsets - reference.low / reference.span) * MEAN_STEPS + (MEAN_MARGIN + 0.5)
    totals = total_misfits(misfit_table(reference), means, contrast * LOG_BINS + roughness, shifts)
    return totals / (MISFIT_STEPS * len(described))


def best_exposure(
    described: Array, reference: Reference, expected: Exposure, reluctance: float
) -> tuple[float, Exposure]:
    """The cheapest gain and offset, and their cost: first on a wide grid, then on a fine one."""
    described, usual = described * expected.unit, np.log(expected.gain)
    middle = middle_of(described[:, 0]) / reference.span
    reluctance *= 1 + FEW_BLOCKS / len(described)

    def cheapest(some: Array, log_gains: Array, middles: Array) -> tuple[float, float, float]:
        """Each gain is tried with the expected offset, and with the middle block at `middles`."""
        offsets = np.full((len(log_gains), 1 + len(middles)), expected.offset)
        offsets[:, 1:] = middles - middle * np.exp(log_gains)[:, None]
        change = np.log1p(np.abs(log_gains - usual) / GAIN_SLACK)[:, None]
        change = change + np.log1p(np.abs(offsets - expected.offset) / OFFSET_SLACK)
        costs = misfits(some, reference, log_gains, offsets) + reluctance * change
        at = divmod(int(costs.argmin()), costs.shape[1])
        return float(costs[at]), float(log_gains[at[0]]), float(offsets[at])

    typical = LOG_LOWEST + LOG_STEP * middle_of(reference.roughnesses)
    rough = typical - np.log(middle_of(described[:, 2]) / reference.span)
    wide = usual + LOG_STEP * np.append(0, round((rough - usual) / LOG_STEP) + np.arange(-9, 10))
    few = described[:: len(described) // 48 + 1]
    _, log_gain, offset = cheapest(few, wide, np.arange(21) * 0.05 + reference.low / reference.span)
    fine = np.arange(-4, 5) / 4
    place = offset + middle * np.exp(log_gain)
    cost, log_gain, offset = cheapest(described, log_gain + LOG_STEP * fine, place + fine / 20)
    return cost, Exposure(expected.unit, float(np.exp(log_gain)), float(offset))


def match_exposure(blocks: Array, references: tuple[Reference, ...]) -> list[Exposure]:
    """An exposure for each reference: the brightness's, then each channel's if there are several.

    An image whose grey step is not the reference's may be in another unit. Both readings are tried.
    """
    first, exposures = references[0], [Exposure(1.0, 1.0, 0.0)]
    step = max(map(grey_step, blocks))
    if step and first.step and abs(step / first.step - 1) > 0.01:
        exposures.insert(0, Exposure(first.step / step, 1.0, 0.0))
    shared, described = exposures[0], describe(blocks.mean(axis=0), step)
    if len(described):
        options = [best_exposure(described, first, each, RELUCTANCE) for each in exposures]
        shared = min(options, key=lambda option: option[0])[1]
    matched = [shared]
    for channel, reference in zip(blocks, references[1:]):
        own = shared._replace(offset=shared.offset * first.span / reference.span)
        if len(described := describe(channel, step)):
            own = best_exposure(described, reference, own, CHANNEL_RELUCTANCE)[1]
        matched.append(own)
    return matched


def misfit_of(blocks: Array, reference: Reference, matched: Exposure) -> float:
    """How unlike the reference's blocks one channel's are, on average, once they are matched."""
    described = describe(blocks, grey_step(blocks)) * matched.unit
    if not len(described):
        return 0.0
    return float(
        misfits(described, reference, np.log([matched.gain]), np.array([[matched.offset]])).item()
    )


def as_shares(pixels: Array, reference: Reference, exposure: Exposure) -> Array:
    """Of the reference's range. Rounding removes the last trace of the image's unit."""
    values = pixels.astype(np.float64) * exposure.unit
    if reference.step:
        values = np.rint(values * (16 / reference.step)) * (reference.step / 16)
    return (values * exposure.gain - reference.low) / reference.span + exposure.offset


def as_levels(shares: Array, reference: Reference, scale: float) -> Array:
    """`scale` levels to the range, with 0 for the background. Far outliers are cut short."""
    kept = np.where(np.isnan(shares), reference.background, shares).clip(reference.floor, CEILING)
    return np.rint((kept - reference.background) * scale).astype(np.int16)


def calibrate(
    pixels: Array,
    usable: Array | None,
    blocks: Array,
    references: tuple[Reference, ...],
    scale: float,
) -> Array:
    """Each channel's levels, at the training images' exposure. Only `blocks` needed `usable`."""
    return at_exposures(pixels, usable, exposures_for(blocks, references), references, scale)


def exposures_for(blocks: Array, references: tuple[Reference, ...]) -> list[Exposure]:
    """A grey image is the brightness, even for a model that was learnt on colour."""
    return match_exposure(blocks, references[:1] if len(blocks) == 1 else references)


def at_exposures(
    pixels: Array,
    usable: Array | None,
    exposures: Sequence[Exposure],
    references: tuple[Reference, ...],
    scale: float,
) -> Array:
    count = pixels.shape[-1]
    levels = np.empty((count, *pixels.shape[:2]), np.int16)
    pairs = list(zip(references, exposures))[-count:]
    for channel, (reference, exposure) in enumerate(pairs):

        def convert(values: Array, reference: Any = reference, exposure: Any = exposure) -> Array:
            return as_levels(as_shares(values, reference, exposure), reference, scale)

        levels[channel] = by_table(convert, pixels[..., channel])
    return np.moveaxis(levels, 0, -1)


def blocks_in_tiles(
    read: Reader, usable: Callable[[Window], Array | None], shape: tuple[int, ...]
) -> Array:
    """What `sample_blocks` gives for the whole image, from its tiles."""
    grid = Grid(shape, -(-tiles.SIDE // BLOCK) * BLOCK)

    def count(window: Window) -> Array:
        return usable_counts(tuple(side.stop - side.start for side in window), usable(window))

    counts, across = spread(count, grid.windows), grid.counts[1]
    places = choose_blocks(
        np.block([counts[at : at + across] for at in range(0, len(counts), across)])
    )
    owners = places * BLOCK // grid.side @ [across, 1]

    def take(index: int) -> Array:
        window = grid.windows[index]
        return blocks_at(
            read(window), usable(window), places[owners == index] % (grid.side // BLOCK)
        )

    parts = spread(take, np.unique(owners).tolist() or [0])
    return np.concatenate(parts, axis=1)[:, np.argsort(np.argsort(owners, kind="stable"))]
