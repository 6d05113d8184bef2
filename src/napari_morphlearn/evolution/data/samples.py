"""Gold samples: checking them, and reading just the painted parts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...core.arrays import Array, Lazy, as_labels, is_lazy
from ...core.colour import colours
from ...core.errors import MorphLearnError
from ...core.image import Image, ImageLike, as_image, as_mask, as_overlay
from ...core.records import PixelSizeLike
from ...core.threads import spread
from ...core.tiles import Window, read_window
from ...measurement.scores import Score, score
from ...measurement.unusual import stack_blocks
from ...morphology.exposure import evenly, sample_blocks
from ...morphology.labelling import usable_pixels
from ...morphology.objects import MAX_CLASSES
from ...procedure.model import Procedure
from .windows import painted_cells, windows_for

_BLOCKS = 1024  # of a plane, for its summary: enough to show its rarer kinds of block
_SUMMARISED = 10**8  # of a plane with more pixels, only the painted part is summarised


@dataclass(frozen=True)
class Patch:
    """Part of a sample: channel-last pixels, labels, and where these count.

    `blocks` stand for the whole plane that it is a part of, as far as that was at hand. If that
    is a plane of a z-stack, `stack_blocks` stand for the stack, whose planes share one exposure.

    A gold that was completed from strokes has each pixel's `sureness`, and the mask of those that
    are `painted` so. It may have numbered `objects`, of which strokes have `stated` some.
    """

    pixels: Array
    usable: Array | None
    blocks: Array
    gold: Array
    known: Array
    stack_blocks: Array | None = None
    plane: tuple[int, ...] = ()
    sample: int = 0
    sureness: Array | None = None
    painted: Array | None = None
    objects: Array | None = None
    stated: Array | None = None

    @property
    def place(self) -> tuple[int, tuple[int, ...]]:
        """Its sample's number, from 0, and its plane."""
        return self.sample, self.plane

    @property
    def present(self) -> Array:
        """The mask of the usable pixels."""
        return np.broadcast_to(True, self.gold.shape) if self.usable is None else self.usable

    def class_numbers(self, classes: Sequence[int]) -> Array:
        """The gold, with its classes counted from 1 in this order. One class takes all values."""
        if len(classes) == 1:
            return (self.gold > 0).view(np.uint8)
        return np.searchsorted(classes, self.gold, "right").astype(np.uint8)

    @property
    def exposure_blocks(self) -> Array:
        return evenly(self.blocks) if self.stack_blocks is None else self.stack_blocks

    @property
    def image(self) -> Image:
        return Image(self.pixels, "yxc", valid=self.usable)


@dataclass(frozen=True)
class GoldSample:
    """An image, the labels that it should get, and where these count (None for everywhere)."""

    image: Image
    gold: Lazy
    where: Lazy | None = None

    @classmethod
    def checked(cls, image: Image, gold: ImageLike, where: ImageLike | None) -> "GoldSample":
        labels, shape = as_mask(gold, "gold"), image.label_shape
        if labels.shape != shape:
            raise MorphLearnError(
                f"The gold has the shape {labels.shape}, but the image has the shape {shape}."
            )
        return cls(image, labels, None if where is None else as_overlay(where, shape, "region"))


@contextmanager
def _naming_the_sample(number: int, count: int) -> Iterator[None]:
    try:
        yield
    except MorphLearnError as error:
        if count == 1:
            raise
        raise MorphLearnError(f"Sample {number}: {error}") from None


def are_several(value: Any) -> bool:
    """Whether this is a list of arrays, and not one array that is written as a list."""
    return isinstance(value, list | tuple) and all(
        item is None or hasattr(item, "shape") for item in value
    )


def as_samples(
    images: Any,
    golds: Any,
    wheres: Any,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    axes: str | None = None,
) -> list[GoldSample]:
    """From single arrays, or from lists of them."""
    if not are_several(images) and not are_several(golds):
        images, golds, wheres = [images], [golds], [wheres]
    elif not (are_several(images) and are_several(golds) and len(images) == len(golds) > 0):
        raise MorphLearnError("For several samples, give two lists with one gold for each image.")
    elif not are_several(wheres):
        wheres = [wheres] * len(images)
    if len(wheres) != len(images):
        raise MorphLearnError("Give one `where` for each image; None means the whole image.")
    samples = []
    for number, (image, gold, where) in enumerate(zip(images, golds, wheres), 1):
        with _naming_the_sample(number, len(images)):
            checked = as_image(image, channel_axis, pixel_size, axes=axes)
            samples.append(GoldSample.checked(checked, gold, where))
    return samples


def read_patches(samples: Sequence[GoldSample]) -> list[Patch]:
    patches: list[Patch] = []
    for number, sample in enumerate(samples, 1):
        with _naming_the_sample(number, len(samples)):
            patches += [replace(patch, sample=number - 1) for patch in _patches_of(sample)]
    if not any(patch.gold.any() for patch in patches):
        raise MorphLearnError("The gold is empty: paint at least one object where it counts.")
    if all(patch.gold[patch.present].all() for patch in patches) and len(classes_of(patches)) == 1:
        raise MorphLearnError("The gold has no background: leave or paint some beside the objects.")
    if all(map(_is_flat, patches)):
        raise MorphLearnError("The image is flat, so nothing tells objects from background.")
    return same_channels(patches)


def _is_flat(patch: Patch) -> bool:
    first = patch.pixels[np.unravel_index(patch.present.argmax(), patch.gold.shape)]
    return not (patch.pixels != first).any(where=patch.present[..., None])


def classes_of(patches: Sequence[Patch]) -> list[int]:
    return sorted({int(v) for patch in patches for v in np.unique(patch.gold[patch.gold > 0])})


def same_channels(patches: list[Patch]) -> list[Patch]:
    counts = {patch.pixels.shape[-1] for patch in patches}
    if len(counts - {1}) > 1:
        raise MorphLearnError(f"The images have different numbers of channels: {sorted(counts)}.")
    return [with_channels(patch, max(counts)) for patch in patches]


def with_channels(patch: Patch, count: int) -> Patch:
    """A grey patch has the same values in each channel."""

    def fitted(blocks: Array) -> Array:
        return np.broadcast_to(blocks[:count], (count, *blocks.shape[1:]))

    return replace(
        patch,
        pixels=np.broadcast_to(patch.pixels[..., :count], (*patch.gold.shape, count)),
        blocks=fitted(patch.blocks),
        stack_blocks=None if patch.stack_blocks is None else fitted(patch.stack_blocks),
    )


def read_patch(sample: GoldSample, index: tuple[int, ...], window: Window) -> Patch:
    """A window of one plane, with only its own blocks."""
    part = sample.image.plane(index).cropped(window).computed()
    values = colours(part.pixels)
    usable = usable_pixels(values, part.valid)
    known = np.ones(values.shape[:2], bool) if usable is None else usable.copy()
    if sample.where is not None:
        known &= read_window(sample.where[index], window) != 0
    gold = as_labels(read_window(sample.gold[index], window)) * known
    return Patch(values, usable, sample_blocks(values, usable, _BLOCKS), gold, known, None, index)


def _looks(sample: GoldSample, index: tuple[int, ...], windows: Sequence[Window]) -> Array:
    """For each window: a dark, the middle and a bright level of each label, or else NaN."""

    def levels_by_label(window: Window) -> dict[int, Array]:
        patch = read_patch(sample, index, window)
        gold = patch.gold if patch.gold.max() <= MAX_CLASSES else patch.gold > 0
        present = np.flatnonzero(np.bincount(gold[patch.known])).tolist()
        pixels = (patch.pixels[patch.known & (gold == value)] for value in present)
        some = (own[:: len(own) // 10**4 + 1].astype(float) for own in pixels)
        return {
            v: np.quantile(own.mean(axis=-1), [0.02, 0.5, 0.98]) for v, own in zip(present, some)
        }

    found = spread(levels_by_label, windows)
    labels = sorted(set().union(*found))
    return np.array([np.hstack([own.get(n, np.full(3, np.nan)) for n in labels]) for own in found])


def _patches_of(sample: GoldSample) -> Iterator[Patch]:
    """Each plane's patches share its blocks. The one with most objects comes first."""
    image = sample.image
    planes = list(image.indices())
    if sample.where is None and len(planes) > 1:  # an unpainted plane is unknown, not empty
        planes = [index for index in planes if painted_cells(sample.gold[index])[1]] or planes[:1]
    of_scene = cache(lambda scene: stack_blocks(image.scene(scene)))
    for index in planes:
        region = None if sample.where is None else sample.where[index]
        windows = windows_for(region, image.label_shape[-2:], partial(_looks, sample, index))
        if not (patches := spread(partial(read_patch, sample, index), windows)):
            continue
        patches = same_channels(patches)
        channels = patches[0].pixels.shape[-1]
        plane = image.plane(index)
        if is_lazy(plane.pixels) or plane.pixels[..., 0].size > _SUMMARISED:
            blocks = evenly(np.concatenate([patch.blocks for patch in patches], axis=1), _BLOCKS)
        else:
            pixels = plane.pixels[..., :channels]
            blocks = sample_blocks(pixels, usable_pixels(pixels, plane.computed().valid), _BLOCKS)
        stack = of_scene(image.scene_and_depth(index)[0])[:channels] if image.is_volume else None
        for patch in sorted(patches, key=lambda patch: -np.count_nonzero(patch.gold)):
            yield replace(patch, blocks=blocks, stack_blocks=stack)


def score_on(procedure: Procedure, patches: Sequence[Patch]) -> Score:
    found = np.concatenate([procedure.classify(patch.image)[patch.known] for patch in patches])
    wanted = np.concatenate([patch.gold[patch.known] for patch in patches])
    return score(found[None], wanted[None], by_class=len(procedure.chains) > 1)
