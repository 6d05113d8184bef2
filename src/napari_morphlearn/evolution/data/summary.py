"""Summarising the training images, so that new ones can be matched to them."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...measurement.numbering import numbers_objects
from ...measurement.unusual import clipped_share, sharpness, textures
from ...morphology import exposure
from ...morphology.exposure import BLOCK, Exposure, Reference
from ...morphology.intensity import NOISE
from ...morphology.missing import flat_black
from ...procedure.steps.calibration import DARK_FIELD, Calibrate, ChannelSummary
from .samples import Patch
from .variations import largest_square

_OUTLIERS = 0.01  # of the pixels at each end, such as dust or a scale bar, lie outside the range
_TYPICAL = 64  # blocks kept of each image: enough that nearly every other is like one of them
_FLOORS = {True: -0.05, False: -0.5}  # the lowest level that is kept, by whether the field is dark
_MOST_SCALE = 128 * NOISE  # levels for the range of an image that has no noise to speak of


def _with_brightness(channels: Array) -> list[Array]:
    """The first axis holds the channels."""
    return [channels[0]] if len(channels) == 1 else [channels.mean(axis=0), *channels]


def _range_of(patch: Patch, plane: Array, blocks: Array, step: float, darker: float) -> Reference:
    """The range holds the painted objects, however rare they are."""
    parts = [plane[patch.known & where][::3] for where in (patch.gold > 0, patch.gold == 0)]
    parts = [part for part in (blocks[np.isfinite(blocks)][::7], *parts) if len(part)]
    ends = np.array(
        [np.quantile(p, [_OUTLIERS, 0.5, 1 - _OUTLIERS], method="nearest") for p in parts]
    )
    low, span = float(ends.min()), float(np.ptp(ends) or np.ptp(plane[patch.known]) or 1)
    room = min(darker * span, max(low, 0))
    low, span = low - room, span + room
    background = round((float(ends[-1, 1]) - low) / span, 4)
    return Reference(low, span, step, background, _FLOORS[background < DARK_FIELD], (), (), ())


def _full_blocks(patch: Patch, plane: Array) -> Array:
    """Blocks as they would be in a field that is full of one class, or nearly so."""
    ground, blocks = plane[patch.known & (patch.gold == 0)], [np.empty((0, BLOCK, BLOCK))]
    gold = patch.gold > 0 if numbers_objects([patch.gold]) else patch.gold
    for value in np.unique(gold[gold > 0]):
        if square := largest_square(gold == value):
            for gap in (0, 4, 6) if len(ground) else (0,):
                block = np.pad(plane[square], (0, BLOCK), "symmetric")[:BLOCK, :BLOCK]
                block[:gap, :gap] = np.median(ground) if gap else 0
                blocks.append(block[None])
    return np.concatenate(blocks)


def _with_blocks(reference: Reference, blocks: Array, seen: Exposure) -> Reference:
    """Add typical blocks, each far from those so far, until the rest are all like one of them."""
    described = exposure.describe(
        exposure.as_shares(blocks, reference, seen), seen.gain * reference.step / reference.span
    )
    if not len(described) and reference.means:
        return reference
    if not len(described):
        described = np.array([[reference.background, 1e-9, 1e-9]])
    bins = exposure.to_bins(described)
    typical = list(zip(reference.means, reference.contrasts, reference.roughnesses))
    nearest = np.full(len(described), np.inf)
    for block in typical:
        nearest = np.minimum(nearest, exposure.squared_distance(bins, block))
    for _ in range(min(_TYPICAL, 1024 - len(typical))):
        far = np.argsort(nearest, kind="stable")[-1 - int(len(nearest) * _OUTLIERS / 2)]
        if nearest[far] < exposure.ALIKE**2:
            break
        typical.append(block := (int(bins[0][far]), int(bins[1][far]), int(bins[2][far])))
        nearest = np.minimum(nearest, exposure.squared_distance(bins, block))
    means, contrasts, roughnesses = zip(*typical)
    return reference._replace(means=means, contrasts=contrasts, roughnesses=roughnesses)


def summarise(patches: Sequence[Patch], darker: float = 0) -> Calibrate:
    """The first patch with objects sets the exposure, and the others are matched to it.

    The range reaches `darker` times itself further down, though not past black.
    """
    first, *others = sorted(patches, key=lambda patch: not patch.gold.any())
    step = max(map(exposure.grey_step, first.blocks))
    planes = _with_brightness(np.moveaxis(first.pixels, -1, 0).astype(np.float64))
    references = tuple(
        _with_blocks(_range_of(first, plane, blocks, step, darker), blocks, Exposure(1, 1, 0))
        for plane, blocks in zip(planes, _with_brightness(first.blocks))
    )
    references = tuple(
        _with_blocks(reference, _full_blocks(first, plane), Exposure(1, 1, 0))
        for reference, plane in zip(references, planes)
    )
    if first.stack_blocks is not None:
        as_it_is = [Exposure(1, 1, 0)] * len(references)
        references = tuple(
            map(_with_blocks, references, _with_brightness(first.stack_blocks), as_it_is)
        )
    for patch in others:
        seen = exposure.match_exposure(patch.exposure_blocks, references)
        references = tuple(map(_with_blocks, references, _with_brightness(patch.blocks), seen))
    shares = exposure.as_shares(first.blocks.mean(axis=0), references[0], Exposure(1, 1, 0))
    roughness = exposure.describe(shares)[:, 2]
    noise = 1.3 * float(np.median(roughness)) if len(roughness) else 0
    black = any(
        flat_black(patch.pixels)[patch.known].mean() > _OUTLIERS / 5
        for patch in patches
        if patch.known.any()
    )
    return Calibrate(
        channels=tuple(ChannelSummary(**reference._asdict()) for reference in references),
        scale=max(round(NOISE / max(noise, NOISE / _MOST_SCALE)), NOISE),
        knows_black=bool(black),
        clipped=round(max(clipped_share(patch.blocks) for patch in patches), 3),
        sharpness=round(min(sharpness(patch.blocks) for patch in patches), 3),
        textures=np.vstack([textures(patch.blocks) for patch in patches[:64]]).round(3).tolist(),
    )
