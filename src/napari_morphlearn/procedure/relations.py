"""Running one model on another's objects: within them, or grown from them."""

from typing import Protocol, runtime_checkable

import numpy as np

from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_overlay
from ..core.volumes import Compressed, Index, assembled, combined, compressed
from ..io.provenance import Learnt
from ..measurement.parts import MAX_PIXELS, insides, whole_parts
from .finding import Found


@runtime_checkable
class GivesParents(Protocol):
    """A procedure."""

    def found_in(self, scene: Image) -> Found: ...

    def channels_of(self, image: Image) -> Image: ...


def as_parent_finder(within: object) -> GivesParents:
    if not isinstance(within, GivesParents):
        raise MorphLearnError("Parts are found by a procedure, since they need outlines.")
    return within


def parents_in(image: Image, within: object) -> dict[Index, Compressed]:
    """By scene: another procedure's objects, made whole."""
    finder = as_parent_finder(within)
    if np.prod(image.label_shape[-2:]) > MAX_PIXELS:
        raise MorphLearnError(f"Parts can be found in planes of up to {MAX_PIXELS:,} pixels.")
    seen, parents = finder.channels_of(image), {}
    for index in image.scene_indices():
        found = finder.found_in(seen.scene(index))
        parents[index] = whole_parts(found.labels, found.is_numbered)
    return parents


def only_inside(image: Image, parents: dict[Index, Compressed], margin: float) -> Image:
    scenes = {index: insides(own, margin) for index, own in parents.items()}
    return image.within(assembled(image, scenes, bool))


def inside(image: Image, within: object | None, margin: float) -> Image:
    """With only the insides of the parents valid, if there is a procedure that finds any."""
    return image if within is None else only_inside(image, parents_in(image, within), margin)


def seeds_of(image: Image, index: Index, seeds: Learnt | ImageLike) -> Compressed:
    """In one scene. `seeds` is a model, or numbered labels for the whole image."""
    scene = image.scene(index)
    if isinstance(seeds, Learnt):
        return seeds.seeds_in(scene)
    labels = as_overlay(seeds, image.label_shape, "seeds")[image.scene_key(index)]
    own = compressed(labels, "seeds")
    return own if scene.valid is None else combined(np.multiply, own, compressed(scene.region != 0))
