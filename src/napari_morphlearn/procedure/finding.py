"""Finding the objects of one scene, with all that their measurement needs, in one run."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..core.arrays import Array
from ..core.errors import Stopped
from ..core.image import Image
from ..core.resampling import resampled
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Window, read_window
from ..core.volumes import Compressed, lazily, shaped_like, slabs_of
from ..io.provenance import MAX_RESPONSE, agreeing
from ..measurement.numbering import numbered_pieces
from ..measurement.runs import commonest, peaks, repainted
from ..measurement.unusual import Familiar, unlikeness
from ..measurement.watersheds import grown_from, split_in_space
from ..morphology.labelling import restrict, usable_pixels
from ..morphology.objects import MAX_CLASSES
from .across import AcrossPlanes
from .chain import Splitting
from .doubt import doubt_of
from .plan import Plan
from .planes import WHOLE_LIMIT
from .response import strongest_of, strongest_place, unreported
from .rethresholding import Rethresholding, window_around
from .run import run_to
from .settling import settled
from .steps.objects import Split, Watershed
from .tiled import TiledRun


@dataclass(frozen=True)
class Finder:
    """A procedure, ready to run. `plan` is for keeping, and `as_learnt` has the tolerance 1.

    `labels` has the value of each chain.
    """

    plan: Plan
    as_learnt: Plan
    labels: tuple[int, ...]
    splitting: Splitting | None
    pixel_size: tuple[float, float] | None
    tolerance: float
    familiar: Familiar
    across: AcrossPlanes | None

    def as_seen(self, image: Image) -> Image:
        """What the plan runs on."""
        image = self.across.filtered(image) if self.across else image
        return image.resampled(scaled) if (scaled := image.shape_at(self.pixel_size)) else image

    def numbers_of(self, segmented: Array) -> Array:
        """From the plan's result."""
        tagged = self.splitting and self.splitting.classifier
        return segmented // MAX_CLASSES if tagged else segmented

    def classes_of(self, segmented: Array) -> Array:
        if self.splitting is None:
            return segmented
        classes = np.where(segmented > 0, np.int32(self.labels[0]), np.int32(0))
        for index, label in enumerate(self.labels[1:], 1):
            classes = np.where(segmented % MAX_CLASSES == index, np.int32(label), classes)
        return classes


class Found:
    """A scene's `objects`, numbered, and their `classes`. With `seeds`, each grows into one.

    Only if it is made `for_measuring` does it know their responses.
    """

    def __init__(
        self,
        finder: Finder,
        scene: Image,
        seeds: Compressed | None,
        for_measuring: bool,
        stopped: Callable[[], bool],
    ) -> None:
        self._finder, self._scene, self._seeds = finder, scene, seeds
        self._seen = finder.as_seen(scene)
        self._trials: Rethresholding | None = None
        plan, splitting = settled(finder.plan, self._seen), finder.splitting
        self._is_flat = seeds is None and not scene.is_volume  # the plan's own objects serve
        self._pixel_classes = plan.classes
        if self._is_flat or (self._is_tagged and seeds is None):
            self._pixel_classes = plan.result
        names = {self._pixel_classes, *(plan.floors if for_measuring else ())}
        if seeds is not None:
            names.add(plan.attraction)
        elif scene.is_volume and splitting:
            names |= {plan.mask, plan.seams} - {""}

        def run(item: tuple[int, Image]) -> dict[str, CompressedPlane]:
            if stopped():
                raise Stopped
            return self._run(plan, *item, names)

        planes: list[dict[str, CompressedPlane]] = []
        for slab in slabs_of(self._seen):
            planes += spread(run, enumerate(slab, len(planes)))
        self._kept = {name: shaped_like(scene, [own[name] for own in planes]) for name in names}

    @property
    def _is_tagged(self) -> bool:
        return bool(self._finder.splitting and self._finder.splitting.classifier)

    def _run(
        self, plan: Plan, z: int, plane: Image, names: Collection[str]
    ) -> dict[str, CompressedPlane]:
        index = (z,) if self._scene.is_volume else ()
        grid = Grid(plane.label_shape)
        if prod(plane.label_shape) > WHOLE_LIMIT:
            kept = TiledRun(plan, plane, grid, names).kept
        else:
            plane, scores = plane.computed(), [] if index else [name for name, _ in plan.scores]
            values = run_to(plan, {*names, *scores, plan.usable}, plane.pixels, plane.valid)
            kept = {name: CompressedPlane.of(values[name].__getitem__, grid) for name in names}
            if not index:
                levels = [values[name] for name in scores]
                self._trials = Rethresholding(
                    self._finder.as_learnt, plane, values[plan.usable], levels
                )
        if self._seen.label_shape == self._scene.label_shape:
            return kept
        return {name: _on_the_grid(each, self._scene.plane(index)) for name, each in kept.items()}

    @cached_property
    def objects(self) -> Compressed:
        finder, plan, scene = self._finder, self._finder.plan, self._scene
        if self._seeds is not None:
            splits = bool(finder.splitting and finder.splitting.watershed)
            return grown_from(self._seeds, self._kept[plan.attraction], scene.aspect, splits)
        if finder.splitting is None:
            return numbered_pieces(self._kept[plan.classes])
        if self._is_flat:
            result = self._kept[plan.result]
            return result.mapped(finder.numbers_of) if self._is_tagged else result
        mask, step = self._kept[plan.mask], finder.splitting.watershed
        if not isinstance(step, Watershed | Split):
            return numbered_pieces(mask.mapped(lambda own: (own > 0).view(np.uint8)))
        zoom = np.sqrt(prod(scene.label_shape) / prod(self._seen.label_shape))
        sizes = {name: zoom * plan.shrink * size for name, size in step.in_space().items()}
        return split_in_space(mask, self._kept.get(plan.seams), scene.aspect, **sizes)

    @cached_property
    def classes(self) -> Compressed:
        """An object that is not found plane by plane has the class of most of its pixels."""
        finder, classes = self._finder, self._kept[self._pixel_classes]
        if finder.splitting and self._pixel_classes == finder.plan.result:
            classes = classes.mapped(finder.classes_of)
        if (
            self._is_flat
            or (self._seeds is None and len(finder.labels) == 1)
            or not self.is_numbered
        ):
            return classes
        votes = commonest(self.objects, classes)
        return repainted(self.objects, {n: vote or finder.labels[0] for n, vote in votes.items()})

    @property
    def is_numbered(self) -> bool:
        return self._finder.splitting is not None or self._seeds is not None

    @property
    def labels(self) -> Compressed:
        """What `apply` gives."""
        return self.objects if self.is_numbered else self.classes

    def responses(self, count: int) -> tuple[float, Array]:
        """The scene's, and those of its objects from 1 to `count`."""
        finder = self._finder
        if not finder.plan.scores:  # a black-and-white image leaves no doubt
            return MAX_RESPONSE if count else 0, np.full(count, MAX_RESPONSE)
        if not count:
            response = unreported(self._trials or self._most_telling(), finder.tolerance)
            return agreeing(finder.tolerance * response, False), np.zeros(0)
        levels = [peaks(self.objects, self._kept[name], count) for name in finder.plan.floors]
        strongest = strongest_of(finder.plan, levels).clip(max=MAX_RESPONSE)
        each = (finder.tolerance * strongest).clip(1, MAX_RESPONSE)
        return float(each.max()), each

    @cached_property
    def _as_learnt(self) -> Plan:
        return settled(self._finder.as_learnt, self._seen)

    def _most_telling(self) -> Rethresholding:
        """The part of a large scene around its strongest response."""
        planes = self._seen.planes()
        found = spread(lambda plane: strongest_place(self._as_learnt, plane), planes)
        z = int(np.argmax([response for response, _ in found]))
        window = window_around(found[z][1], planes[z].label_shape)
        return Rethresholding.of(self._as_learnt, planes[z].cropped(window))

    def doubt(self) -> float:
        """How much the result needs a look, by the middle of the scene. Higher is worse."""
        planes, shape = self._seen.planes(), self._seen.label_shape[-2:]
        window = window_around(np.array(shape) // 2, shape)
        if self._trials is not None:
            trials = self._trials.cropped(window)
        else:
            trials = Rethresholding.of(self._as_learnt, planes[len(planes) // 2].cropped(window))
        return doubt_of(trials, unlikeness(trials.plane, self._finder.familiar))


def _on_the_grid(values: CompressedPlane, plane: Image) -> CompressedPlane:
    """From the procedure's pixel size, back to a plane's own."""
    own = resampled(lazily([values], values.shape), 0, plane.label_shape, nearest=True)

    def tile(window: Window) -> Array:
        part = plane.cropped(window).computed()
        return restrict(read_window(own, window), usable_pixels(part.pixels, part.valid))

    return CompressedPlane.of(tile, Grid(plane.label_shape))
