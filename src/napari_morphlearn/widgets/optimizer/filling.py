"""Showing the gold that the strokes stand for, while the user paints."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels

from ... import warmup
from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...core.overlays import as_rgb, colours_apart
from ...core.tiles import Window, relative
from ...evolution.strokes.features import tiles_of
from ...evolution.strokes.golds import Golds
from ...project.model import Project
from ...project.records import ProcedureRecipe
from ..common.dock import PREPARING, Dock
from ..common.job import Doing, Job, Run, describe
from ..viewer import results
from ..viewer.workarounds import cyclic_colours
from .sample import Sample

FILLED_IN = "filled in"
_OPACITY = 0.35  # under a result's, so that the strokes stand out


@dataclass(frozen=True)
class Filled:
    """The gold in a sample's window, for this recipe's paintings. `labels` may number objects."""

    sample: Sample
    recipe: ProcedureRecipe
    classes: Array
    labels: Array
    is_whole: bool = False

    def holds_for(self, sample: Sample, recipe: ProcedureRecipe) -> bool:
        def grounds(sample: Sample, recipe: ProcedureRecipe) -> tuple[Any, ...]:
            return sample.source.key, sample.corner, recipe.images, recipe.channel, recipe.settings

        return self.is_whole and grounds(self.sample, self.recipe) == grounds(sample, recipe)


def _nearest_first(window: Window, view: Window) -> list[Window]:
    def middle(part: Window) -> Array:
        return np.array([side.start + side.stop for side in part])

    return sorted(tiles_of(window), key=lambda tile: np.hypot(*(middle(tile) - middle(view))))


def fill_in(project: Project, recipe: ProcedureRecipe, sample: Sample) -> Iterator[Filled]:
    """Yield the gold of the plane in view as it grows, from the middle of the view outwards.

    The sample is the recipe's first image. An unpainted plane has no gold.
    """
    golds = Golds(project.samples(recipe), recipe.settings)
    plane = sample.source.plane
    if plane not in golds.planes(0):
        return
    classes = np.zeros([side.stop - side.start for side in sample.window], golds.dtype)
    for tile in _nearest_first(sample.window, sample.view):
        classes = classes.copy()  # a layer may be showing the last one
        classes[relative(tile, sample.window)] = golds.classes_in(0, plane, tile)
        yield Filled(sample, recipe, classes, classes)
    labels = classes
    if golds.settings.instances:
        labels = golds.objects_in(0, plane, sample.window, classes)
    yield Filled(sample, recipe, classes, labels, is_whole=True)


def _work(project: Project, recipe: ProcedureRecipe, sample: Sample, run: Run) -> Iterator[Any]:
    if warmup.is_pending("strokes"):
        yield Doing(PREPARING)
    if not run.wait_for_kernels("strokes"):
        return
    for filled in run.until_stopped(fill_in(project, recipe, sample)):
        yield filled
        run.wait_until_shown()


class Filling:
    """Keeps a dock's layer of filled-in strokes up to date. `last` is what it shows."""

    def __init__(self, dock: Dock) -> None:
        self._dock = dock
        self.job = Job(dock.native, self._ended)
        self.last: Filled | None = None

    def start(self, recipe: ProcedureRecipe, sample: Sample) -> None:
        self.last = None
        self.job.start(partial(_work, self._dock.session.project, recipe, sample), self._show)

    def put_away(self) -> None:
        self.job.abandon()
        if self._dock.image.value is not None:
            results.retire(self._dock.viewer, self._dock.source(), FILLED_IN)

    def _show(self, item: Filled | Doing) -> Iterator[None]:
        dock = self._dock
        if isinstance(item, Doing):
            dock.status.say(item)
            return
        source = item.sample.source
        if source.layer_in(dock.viewer) is None:
            return
        yield from results.reserve(dock.viewer, source, FILLED_IN, Labels, opacity=_OPACITY)
        for role in "result", "errors", "step":  # they were learnt from another painting
            results.retire(dock.viewer, source, role)
        labels = item.sample.lifted(item.labels)
        style = {"colormap": cyclic_colours(self._palette(item)), "opacity": _OPACITY}
        results.show(dock.viewer, source, FILLED_IN, Labels, labels, item.sample.corner, **style)
        self.last = item
        if item.is_whole:
            dock.status.say("Your strokes are filled in. Paint over what is wrong, or press Run.")

    def _palette(self, filled: Filled) -> Array:
        if filled.labels is not filled.classes:
            return colours_apart(filled.labels)
        project = self._dock.session.project
        values = range(1, min(int(filled.classes.max()), 255) + 2)
        return np.array([as_rgb(project.class_of(value).colour) for value in values])

    def _ended(self, error: Exception | None, stopped: bool) -> None:
        """A painting that cannot be filled in yet is no error. Run will say what it lacks."""
        if error is not None and not isinstance(error, MorphLearnError):
            self._dock.status.say(describe(error), alert=True)
        if self.last is None:
            self.put_away()
