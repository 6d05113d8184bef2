"""Gold samples: checking them, and reading just the painted parts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from math import prod
from typing import Any

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, Lazy, as_labels, is_lazy
from ...core.colour import colours
from ...core.errors import MorphLearnError
from ...core.image import Image, ImageLike, as_image, as_mask, as_overlay
from ...core.records import PixelSizeLike
from ...core.tiles import Grid, Window, grown, read_window
from ...measurement.scores import Score, score
from ...measurement.unusual import stack_blocks
from ...morphology.exposure import sample_blocks
from ...morphology.labelling import usable_pixels
from ...morphology.objects import MAX_CLASSES
from ...procedure.model import Procedure

_CELL = 32  # painting is located on a grid of cells this wide
_WHOLE = 400_000  # a painted area of up to this many pixels is used whole
_BLOCKS = 1024  # of a plane, for its summary: enough to show its rarer kinds of block
_SUMMARISED = 10**8  # of a plane with more pixels, only the painted part is summarised
_WINDOW = 10  # of a larger one, a few windows of this many cells a side are used


@dataclass(frozen=True)
class Patch:
    """Part of a sample: channel-last pixels, labels, and where these count.

    `blocks` stand for the whole plane that it is a part of, as far as that was at hand. If that
    is a plane of a z-stack, `stack_blocks` stand for the stack, whose planes share one exposure.
    """

    pixels: Array
    usable: Array | None
    blocks: Array
    gold: Array
    known: Array
    stack_blocks: Array | None = None
    plane: tuple[int, ...] = ()

    @property
    def exposure_blocks(self) -> Array:
        return self.blocks if self.stack_blocks is None else self.stack_blocks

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


def as_samples(
    images: Any,
    golds: Any,
    wheres: Any,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    axes: str | None = None,
) -> list[GoldSample]:
    """From single arrays, or from lists of them."""

    def several(value: Any) -> bool:
        return isinstance(value, list | tuple) and all(
            item is None or hasattr(item, "shape") for item in value
        )

    if not several(images) and not several(golds):
        images, golds, wheres = [images], [golds], [wheres]
    elif not (several(images) and several(golds) and len(images) == len(golds) > 0):
        raise MorphLearnError("For several samples, give two lists with one gold for each image.")
    elif not several(wheres):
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
            patches += _patches_of(sample)
    if not any(patch.gold.any() for patch in patches):
        raise MorphLearnError("The gold is empty: paint at least one object where it counts.")
    if not any((patch.known & (patch.gold == 0)).any() for patch in patches) and (
        len(classes_of(patches)) == 1
    ):
        raise MorphLearnError("The gold has no background: leave or paint some beside the objects.")
    if all(map(_is_flat, patches)):
        raise MorphLearnError("The image is flat, so nothing tells objects from background.")
    return same_channels(patches)


def _is_flat(patch: Patch) -> bool:
    values = patch.pixels[patch.known]
    return bool((values == values[:1]).all())


def classes_of(patches: list[Patch]) -> list[int]:
    return sorted({int(v) for patch in patches for v in np.unique(patch.gold[patch.gold > 0])})


def same_channels(patches: list[Patch]) -> list[Patch]:
    counts = {patch.pixels.shape[-1] for patch in patches}
    if len(counts - {1}) > 1:
        raise MorphLearnError(f"The images have different numbers of channels: {sorted(counts)}.")
    count = max(counts)

    def widened(blocks: Array) -> Array:
        return np.broadcast_to(blocks, (count, *blocks.shape[1:]))

    return [
        replace(
            patch,
            pixels=np.broadcast_to(patch.pixels, (*patch.gold.shape, count)),
            blocks=widened(patch.blocks),
            stack_blocks=None if patch.stack_blocks is None else widened(patch.stack_blocks),
        )
        for patch in patches
    ]


def _patches_of(sample: GoldSample) -> Iterator[Patch]:
    labels, region, shape = sample.gold, sample.where, sample.image.label_shape
    planes = {
        index: _locate(labels[index], None if region is None else region[index])
        for index in np.ndindex(shape[:-2])
    }
    if region is None:  # an unpainted plane of a stack is unknown, not empty
        painted = {index: cells for index, cells in planes.items() if set(cells) - {0}}
        planes = painted or dict(list(planes.items())[:1])
    whole = cache(lambda scene: stack_blocks(sample.image.scene(scene)))
    for index, cells in planes.items():
        for window in _windows(cells, shape[-2:]):
            plane = sample.image.plane(index)
            part = plane.cropped(window).computed()
            values = colours(part.pixels)
            usable = usable_pixels(values, part.valid)
            known = np.ones(values.shape[:2], bool) if usable is None else usable.copy()
            if region is not None:
                known &= read_window(region[index], window) != 0
            seen = (
                part
                if is_lazy(plane.pixels) or prod(shape[-2:]) > _SUMMARISED
                else plane.computed()
            )
            same = seen.pixels[..., : values.shape[-1]]
            blocks = sample_blocks(same, usable_pixels(same, seen.valid), _BLOCKS)
            gold = np.where(known, as_labels(read_window(labels[index], window)), 0)
            scene = sample.image.scene_and_depth(index)[0]
            stack = whole(scene)[: len(blocks)] if sample.image.is_volume else None
            yield Patch(values, usable, blocks, gold, known, stack, index)


def _locate(gold: Lazy, region: Lazy | None) -> dict[int, Array]:
    """For each class that occurs, background included, the cells that hold it."""
    cells: dict[int, Array] = {}
    size = [-(-side // _CELL) for side in gold.shape]
    for window in Grid(gold.shape).windows:
        counted: Any = True if region is None else read_window(region, window) != 0
        if not np.any(counted):
            continue
        tile = read_window(gold, window)
        tile = as_labels(tile) if tile.dtype.kind in "fi" else tile
        values = np.unique(tile[(tile > 0) & counted])
        if len(values) > MAX_CLASSES:  # they number objects, of one class
            tile, values = tile > 0, np.array([1])
        for value in [0, *values]:
            found = (tile == value) & counted
            for axis in 0, 1:
                found = np.logical_or.reduceat(found, range(0, found.shape[axis], _CELL), axis)
            if found.any():
                top, left = (side.start // _CELL for side in window)
                mine = cells.setdefault(int(value), np.zeros(size, np.int32))
                mine[top : top + found.shape[0], left : left + found.shape[1]] = found
        if len(cells) > MAX_CLASSES + 1:
            objects = np.any([cells.pop(value) for value in list(cells) if value], axis=0)
            cells[1] = objects.astype(np.int32)
    return cells


def _windows(cells: dict[int, Array], shape: tuple[int, ...]) -> list[Window]:
    """The painted area with its surroundings or, if that is large, its richest parts."""

    def in_pixels(rows: slice, columns: slice, margin: int) -> Window:
        window = tuple(slice(s.start * _CELL, s.stop * _CELL) for s in (rows, columns))
        return grown((window[0], window[1]), margin, shape)[0]

    if not cells:
        return []
    if shape[0] * shape[1] <= _WHOLE:
        return [(slice(0, shape[0]), slice(0, shape[1]))]
    box = ndimage.find_objects((np.sum(list(cells.values()), axis=0) > 0).view(np.uint8))[0]
    rows, columns = in_pixels(box[0], box[1], 2 * _CELL)
    if (rows.stop - rows.start) * (columns.stop - columns.start) <= _WHOLE:
        return [(rows, columns)]
    windows = []
    wanted = sorted(cells, reverse=True)
    for value in wanted + wanted[:-1] * (len(wanted) < 3) * 2:
        richness = ndimage.uniform_filter(cells[value].astype(float), _WINDOW, mode="constant")
        richness = ndimage.gaussian_filter(richness, 1) * (cells[value] > 0)
        if richness.any():
            centre = np.unravel_index(richness.argmax(), richness.shape)
            corner = np.subtract(centre, _WINDOW // 2)
            top, left = corner.clip(0, np.maximum(np.subtract(richness.shape, _WINDOW), 0)).tolist()
            rows, columns = slice(top, top + _WINDOW), slice(left, left + _WINDOW)
            windows.append(in_pixels(rows, columns, 0))
            for remaining in cells.values():
                remaining[rows, columns] = 0
    return windows


def score_on(procedure: Procedure, patches: Sequence[Patch]) -> Score:
    found = np.concatenate([procedure.classify(patch.image)[patch.known] for patch in patches])
    wanted = np.concatenate([patch.gold[patch.known] for patch in patches])
    return score(found[None], wanted[None], by_class=len(procedure.chains) > 1)
