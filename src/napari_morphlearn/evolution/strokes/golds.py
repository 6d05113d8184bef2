"""The gold that a painting stands for: in the patches that the search reads, or in any window."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...core.tiles import Window, relative
from ..data.meaning import classes_meant, understood
from ..data.samples import GoldSample, Patch, read_patch, with_channels
from ..settings import SearchSettings
from .completion import Completion, is_strokes
from .features import seen_for, tiles_of
from .objects import numbered

MAX_PLANE = 2**28  # pixels of a plane that is filled in whole, which takes about two minutes


def _are_open(patches: Sequence[Patch]) -> list[bool]:
    """For each patch, whether its plane is painted in strokes.

    A plane with only Background on it goes with the others, unless that covers most of it.
    """
    places = {patch.place for patch in patches if is_strokes(patch)}
    with_objects = {patch.place for patch in patches if patch.gold.any()}
    return [
        patch.place in places
        or (bool(places) and patch.place not in with_objects and patch.known.mean() < 0.5)
        for patch in patches
    ]


def completed(
    patches: Sequence[Patch], classes: Sequence[int], settings: SearchSettings
) -> list[Patch]:
    """The patches, with a gold for every pixel of those that hold strokes."""
    if not any(are_open := _are_open(patches)):
        return list(patches)
    completion = Completion(patches, classes, settings.instances)

    def filled(patch: Patch) -> Patch:
        gold, sureness = completion.classes_in(patch)
        painted = patch.known & ((gold > 0) == (patch.gold > 0))
        guess = replace(patch, gold=gold, known=patch.present, sureness=sureness, painted=painted)
        if not settings.instances:
            return guess
        objects, stated = numbered(gold, patch.gold, patch.known, settings.gold_values == "objects")
        return replace(guess, objects=objects, stated=stated)

    return [filled(patch) if is_open else patch for patch, is_open in zip(patches, are_open)]


class Golds:
    """The golds of some samples, a window at a time. `planes` has each sample's painted ones."""

    def __init__(self, samples: Sequence[GoldSample], settings: SearchSettings) -> None:
        self.samples, patches, self.settings = understood(samples, settings)
        self.classes = classes_meant(patches, self.settings)
        self.dtype = np.min_scalar_type(max(self.classes))
        self._patches = {patch.place: patch for patch in patches}
        self._open = {p.place for p, is_open in zip(patches, _are_open(patches)) if is_open}
        self._completion = None
        if any(sample.where is not None for sample in samples):
            self._completion = Completion(patches, self.classes, self.settings.instances)

    def planes(self, number: int) -> list[tuple[int, ...]]:
        """The painted planes of a sample."""
        return [plane for own, plane in self._patches if own == number]

    def classes_in(self, number: int, plane: tuple[int, ...], tile: Window) -> Array:
        """Each pixel's class value in a tile of a painted plane. Finished paint stays as it is."""
        sample = self.samples[number]
        like = self._patches[number, plane]
        outer = seen_for(tile, sample.image.label_shape[-2:])
        inner = relative(tile, outer)
        patch = with_channels(read_patch(sample, plane, outer), like.pixels.shape[-1])
        patch = replace(patch, blocks=like.blocks, stack_blocks=like.stack_blocks)
        painted = np.array([0, *self.classes], self.dtype)[patch.class_numbers(self.classes)[inner]]
        if self._completion is None or sample.where is None:
            return painted
        guess = self._completion.classes_in(patch, inner)[0]
        return guess if like.place in self._open else np.where(patch.known[inner], painted, guess)

    def objects_in(
        self, number: int, plane: tuple[int, ...], window: Window, classes: Array
    ) -> Array:
        """The numbered objects of a window, from what `classes_in` gives for all of it."""
        patch = read_patch(self.samples[number], plane, window)
        return numbered(classes, patch.gold, patch.known, self.settings.gold_values == "objects")[0]

    def labels(self, number: int) -> Array:
        """For a whole sample. Its unpainted planes are 0."""
        shape = self.samples[number].image.label_shape
        if prod(shape[-2:]) > MAX_PLANE:
            raise MorphLearnError(
                f"A plane of {prod(shape[-2:]):,} pixels is too large to fill in; the limit is "
                f"{MAX_PLANE:,}. Crop it, or learn from it directly."
            )
        labels = np.zeros(shape, np.int32 if self.settings.instances else self.dtype)
        whole = slice(0, shape[-2]), slice(0, shape[-1])
        count = 0
        for plane in self.planes(number):
            for tile in tiles_of(whole):
                labels[plane][tile] = self.classes_in(number, plane, tile)
            if self.settings.instances:
                objects = self.objects_in(number, plane, whole, labels[plane])
                labels[plane] = np.where(objects > 0, objects + count, 0)
                count += int(objects.max())
        return labels
