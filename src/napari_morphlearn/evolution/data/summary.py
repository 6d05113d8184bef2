"""Summarising the training images, so that new ones can be matched to them."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...measurement.numbering import numbers_objects
from ...measurement.object_size import typical_radius
from ...measurement.unusual import clipped_share, sharpness, textures
from ...morphology import exposure
from ...morphology.exposure import BLOCK, Exposure, Reference
from ...morphology.intensity import NOISE
from ...morphology.missing import continue_outwards, flat_black
from ...procedure.lowering import captions_step
from ...procedure.steps.calibration import DARK_FIELD, Calibrate, ChannelSummary
from .samples import Patch
from .shapes import RARE, largest_square

_OUTLIERS = 0.01  # of the pixels at each end, such as dust or a scale bar, lie outside the range
_SAMPLED = 100_000  # pixels of a label, which tell its range well enough
_TYPICAL = 64  # blocks kept of each image: enough that nearly every other is like one of them
_FLOORS = {True: -0.05, False: -0.5}  # the lowest level that is kept, by whether the field is dark
_MOST_SCALE = 128 * NOISE  # levels for the range of an image that has no noise to speak of


def _with_brightness(channels: Array) -> list[Array]:
    """The first axis holds the channels."""
    return [channels[0]] if len(channels) == 1 else [channels.mean(axis=0), *channels]


def _levels_by_label(patches: Sequence[Patch]) -> list[list[Array]]:
    """For the brightness and each channel: some levels of the objects, and of the background."""
    labels = []
    for is_object in True, False:
        places = [np.flatnonzero(p.known & ((p.gold > 0) == is_object)) for p in patches]
        step = max(3, sum(map(len, places)) // _SAMPLED)
        rows = [p.pixels[np.divmod(at[::step], p.gold.shape[1])] for p, at in zip(patches, places)]
        labels.append(_with_brightness(np.concatenate(rows).T.astype(np.float64)))
    return [list(own) for own in zip(*labels)]


def _range_of(by_label: Sequence[Array], blocks: Array, step: float, darker: float) -> Reference:
    """The range holds the painted objects, however rare they are."""
    parts = [part for part in (blocks[np.isfinite(blocks)][::7], *by_label) if len(part)]
    ends = np.array(
        [np.quantile(p, [_OUTLIERS, 0.5, 1 - _OUTLIERS], method="nearest") for p in parts]
    )
    low, span = float(ends.min()), float(np.ptp(ends) or np.ptp(np.concatenate(parts)) or 1)
    room = min(darker * span, max(low, 0))
    low, span = low - room, span + room
    ground = ends[-1 if len(by_label[1]) else 0, 1]
    background = round((float(ground) - low) / span, 4)
    return Reference(low, span, step, background, _FLOORS[background < DARK_FIELD], (), (), ())


def _full_blocks(patch: Patch, grounds: Sequence[Array]) -> list[Array]:
    """For the brightness and each channel: blocks as they would be in a field that is full of one
    class, or nearly so. `grounds` are levels of the background."""
    gold = patch.gold > 0 if numbers_objects([patch.gold]) else patch.gold
    squares = [largest_square(gold == value) for value in np.unique(gold[gold > 0])]
    found = [[np.empty((0, BLOCK, BLOCK))] for _ in grounds]
    for square in filter(None, squares):
        planes = _with_brightness(np.moveaxis(patch.pixels[square], -1, 0).astype(np.float64))
        for plane, ground, blocks in zip(planes, grounds, found):
            for gap in (0, 4, 6) if len(ground) else (0,):
                block = np.pad(plane, (0, BLOCK), "symmetric")[:BLOCK, :BLOCK]
                block[:gap, :gap] = np.median(ground) if gap else 0
                blocks.append(block[None])
    return [np.concatenate(blocks) for blocks in found]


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


def scale_for(blocks: Array) -> int:
    """The levels for a range, from blocks in shares of it: the noise then has `NOISE` levels."""
    roughness = exposure.describe(blocks)[:, 2]
    noise = 1.3 * float(np.median(roughness)) if len(roughness) else 0
    return max(round(NOISE / max(noise, NOISE / _MOST_SCALE)), NOISE)


def levels_of(patch: Patch, calibration: Calibrate) -> Array:
    """At the exposure of the patch's whole plane, or of its z-stack."""
    levels = calibration.matched_to(patch.exposure_blocks)(patch.pixels, patch.usable)
    return continue_outwards(levels, patch.usable)


def fields_of(
    golds: Sequence[Patch], levels: Sequence[Array], calibration: Calibrate
) -> dict[str, Any]:
    """The fields of a procedure that say what else its training images were like."""
    references = calibration.references
    planes = {patch.place: patch.exposure_blocks for patch in golds}.values()
    gains = [exposure.exposures_for(blocks, references)[0].gain for blocks in planes]
    masks = [patch.gold > 0 for patch in golds]
    radii = [round(max(1, typical_radius(mask)), 1) for mask in masks if mask.any()]
    specimens = (captions_step(calibration).run(None, own) for own in levels)
    are_drawn = any(own is not None and mask[~own].any() for own, mask in zip(specimens, masks))
    are_defects = masks[0].mean() < RARE  # and a flat, straight mark may be one
    return {
        "gains": (float(f"{min(gains):.3g}"), float(f"{max(gains):.3g}")),
        "radii": (1 if are_defects else min(radii), max(radii)),  # any surface has small marks
        "ignores": ("padding",) if are_drawn or are_defects else ("padding", "scale bars"),
    }


def summarise(patches: Sequence[Patch], darker: float = 0) -> Calibrate:
    """The first plane with objects sets the exposure, and the others are matched to it.

    The range reaches `darker` times itself further down, though not past black.
    """
    by_plane: dict[object, list[Patch]] = {}
    for patch in sorted(patches, key=lambda patch: not patch.gold.any()):
        by_plane.setdefault(patch.place, []).append(patch)
    planes = [own[0] for own in by_plane.values()]
    first, *others = planes
    as_it_is = Exposure(1, 1, 0)
    step = max(map(exposure.grey_step, first.blocks))
    levels = _levels_by_label(next(iter(by_plane.values())))
    references = tuple(
        _range_of(own, blocks, step, darker)
        for own, blocks in zip(levels, _with_brightness(first.blocks))
    )
    seen = [_with_brightness(first.blocks), _full_blocks(first, [own[1] for own in levels])]
    if first.stack_blocks is not None:
        seen.append(_with_brightness(first.stack_blocks))
    for blocks in seen:
        references = tuple(map(_with_blocks, references, blocks, repeat(as_it_is)))
    for patch in others:
        matched = exposure.match_exposure(patch.exposure_blocks, references)
        references = tuple(map(_with_blocks, references, _with_brightness(patch.blocks), matched))
    black = any(
        flat_black(patch.pixels)[patch.known].mean() > _OUTLIERS / 5
        for patch in patches
        if patch.known.any()
    )
    return Calibrate(
        channels=tuple(ChannelSummary(**reference._asdict()) for reference in references),
        scale=scale_for(exposure.as_shares(first.blocks.mean(axis=0), references[0], as_it_is)),
        knows_black=bool(black),
        clipped=round(max(clipped_share(patch.blocks) for patch in planes), 3),
        sharpness=round(min(sharpness(patch.blocks) for patch in planes), 3),
        textures=np.vstack([textures(patch.blocks) for patch in planes[:64]]).round(3).tolist(),
    )
