"""Noticing an image on which a model cannot be trusted, and saying why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from ..core.records import PixelSize
from ..core.threads import spread
from ..core.tiles import Window, read_window
from ..morphology import exposure
from ..morphology.exposure import Reference
from ..morphology.labelling import usable_pixels

_CLIPPED = 0.25  # of the pixels, beyond the training images' share. Glints and scale bars are less.
_NOISE = 0.75, 1.1  # contrast over roughness: 0.89 in white noise, and other in a pattern
_BLURRED = 0.55  # of the training images' sharpness. A blur of sigma 2 px about halves it.
_MISFIT = 1.5  # of the blocks on average, in tolerances, after the best match of exposure
_OTHER_TEXTURE = 0.2  # between `textures`: 1 in 50 images of a kind exceed it, and most of another
_FEWEST = 16  # blocks that can tell a texture
_GAIN = 8  # times the training images' contrast, either way


@dataclass(frozen=True)
class Familiar:
    """What a model knows of its training images: the most `clipped_share`, the least `sharpness`,
    their `textures`, the references for matching exposure, and the least and greatest of their own
    `gains` against those. Any may be left out."""

    clipped: float = 0
    sharpness: float = 0
    textures: Sequence[Sequence[float]] = ()
    references: tuple[Reference, ...] = ()
    gains: tuple[float, float] = (1, 1)


def blocks_of(plane: Image) -> Array:
    """A sample of the plane's blocks, read a tile at a time."""

    def usable(window: Window) -> Array | None:
        region = None if plane.valid is None else read_window(plane.valid, window)
        if plane.pixels.dtype.kind == "f":
            return usable_pixels(read(window), region)
        return None if region is None else region != 0

    def read(window: Window) -> Array:
        return read_window(plane.pixels, window)

    return exposure.blocks_in_tiles(read, usable, plane.label_shape)


def stack_blocks(volume: Image) -> Array:
    """A sample of the blocks of a whole z-stack."""
    planes = (volume.plane((z,)) for z in exposure.sampled_planes(volume.label_shape[0]))
    return exposure.pooled(spread(blocks_of, planes))


def clipped_share(blocks: Array) -> float:
    """Of the pixels, how many are at the highest value in every channel."""
    values = blocks.sum(axis=0)
    values = values[np.isfinite(values)]
    return float((values == values.max()).mean()) if len(values) else 0.0


def sharpness(blocks: Array) -> float:
    """Curvature over slope, less the noise's, in the blocks with most contrast.

    No exposure changes it, and it falls as edges widen. It is 0 if there are no edges.
    """
    grey = blocks.mean(axis=0)
    grey = grey[np.isfinite(grey).all(axis=(1, 2))]
    if not len(grey):
        return 0.0
    grey = grey[np.argsort(-grey.std(axis=(1, 2)))[: max(4, len(grey) // 4)]]
    noise = (np.diff(np.diff(grey, 2, axis=1), 2, axis=2) ** 2).mean(axis=(1, 2)) / 36
    both = np.concatenate([grey, grey.swapaxes(1, 2)], axis=2)
    before, middle, after = both[:, :-4], both[:, 2:-2], both[:, 4:]
    curvature = ((before - 2 * middle + after) ** 2).mean(axis=(1, 2)) - 6 * noise
    slope = ((after - before) ** 2).mean(axis=(1, 2)) - 2 * noise
    edges = slope > noise
    return (
        float(np.median(np.sqrt((curvature[edges] / slope[edges]).clip(1e-4))))
        if edges.any()
        else 0.0
    )


def _only_noise(blocks: Array) -> bool:
    described = exposure.describe(blocks.mean(axis=0))
    mean, contrast, roughness = described.T
    white = _NOISE[0] < np.median(contrast / roughness) and (contrast < _NOISE[1] * roughness).all()
    if not white or mean.std() >= np.median(contrast) / 4:
        return False
    return not (np.abs(textures(blocks)[:, :-1]) > _OTHER_TEXTURE).any()  # fine stripes are rough


def textures(blocks: Array) -> Array:
    """A row for each quarter of the blocks, from the quietest to the busiest: how differences grow
    from 1 to 2, 4 and 8 pixels apart, and whether details are bright or dark."""
    grey = blocks.mean(axis=0)
    grey = grey[np.ptp(grey, axis=(1, 2)) > 1e-9 * np.abs(grey).max(axis=(1, 2))]
    if len(grey) < _FEWEST:
        return np.zeros((0, 4))
    grey = grey[np.argsort(grey.std(axis=(1, 2)))] - np.median(grey)
    both, step = (
        np.concatenate([grey, grey.swapaxes(1, 2)], axis=2),
        max(map(exposure.grey_step, blocks)),
    )
    jumps = [np.abs(both[:, gap:] - both[:, :-gap]).mean(axis=(1, 2)) for gap in (1, 2, 4, 8)]
    growth = np.diff(np.log(np.array(jumps) + step / 2 + 1e-9 * grey.std()), axis=0)
    standard = (grey - grey.mean(axis=(1, 2), keepdims=True)) / grey.std(axis=(1, 2), keepdims=True)
    described = np.column_stack([*growth, np.tanh((standard**3).mean(axis=(1, 2))) / 4])
    return np.array([part.mean(axis=0) for part in np.array_split(described, 4)])


def why_unusual(image: Image, pixel_size: PixelSize | None, familiar: Familiar) -> str:
    """Why an image is unlike a model's training images; or nothing, if any plane is like them."""
    if scaled := image.shape_at(pixel_size):
        image = image.resampled(scaled)
    reasons = []
    for index in image.indices():
        if not (reason := _reason(blocks_of(image.plane(index)), familiar)):
            return ""
        reasons.append(reason)
    return reasons[len(reasons) // 2]


def _exposure_of(blocks: Array, familiar: Familiar) -> tuple[float, float]:
    """The gain that best matches the training images, and the misfit that is left."""
    references = familiar.references[: 1 if len(blocks) == 1 else None]
    blocks = blocks[: max(1, len(references) - 1)]
    matches = exposure.match_exposure(blocks, references)
    planes = [blocks.mean(axis=0), *blocks]
    return matches[0].gain, max(map(exposure.misfit_of, planes, references, matches))


def unlikeness(plane: Image, familiar: Familiar) -> float:
    """How far its levels are from the training images', at any exposure. 0 if that is not known."""
    blocks = blocks_of(plane)
    if (
        not familiar.references
        or not blocks.shape[1]
        or not len(exposure.describe(blocks.mean(axis=0)))
    ):
        return 0.0
    return float(_exposure_of(blocks, familiar)[1])


def _reason(blocks: Array, familiar: Familiar) -> str:
    if not blocks.shape[1]:
        return ""
    if not len(exposure.describe(blocks.mean(axis=0))):
        return "blank: the image is flat"
    if (share := clipped_share(blocks)) > familiar.clipped + _CLIPPED:
        return f"saturated: {share:.0%} of the image is at its highest value"
    if familiar.sharpness and _only_noise(blocks):
        return "blank: the image shows only noise"
    if 0 < sharpness(blocks) < _BLURRED * familiar.sharpness:
        return "out of focus: edges are softer than in the training images"
    if familiar.references:
        gain, misfit = _exposure_of(blocks, familiar)
        times = np.clip(gain, *familiar.gains) / gain
        if familiar.references[0].step and not 1 / _GAIN < times < _GAIN:
            return f"exposure: the contrast is {times:.2g} times the training images'"
        if misfit > _MISFIT:
            return "unfamiliar: its levels are unlike the training images'"
        blocks = blocks[: max(1, len(familiar.references) - 1)]
    if len(familiar.textures) and len(own := textures(blocks)):
        distances = np.linalg.norm(own[:, None] - np.array(familiar.textures), axis=-1)
        if distances.min(axis=1).mean() > _OTHER_TEXTURE:
            return "unfamiliar: its texture is unlike the training images'"
    return ""
