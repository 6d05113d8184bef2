"""What the optimizer's worker does: search, and make previews without slowing the search much."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from skimage.measure import label

from ...core.annotation import Coverage, background_label
from ...core.arrays import Array
from ...core.image import Image
from ...core.words import counted
from ...evolution.advice import unpainted_lookalikes
from ...evolution.data.meaning import without_background
from ...evolution.draft import rough_mask
from ...evolution.held_out import held_out_folds
from ...evolution.search import Snapshot
from ...measurement.scores import Score, errors_of, overall, score
from ...procedure.model import Procedure
from ...project.model import Project
from ...project.records import ProcedureRecipe
from ..common.job import Run
from ..viewer.layers import Source
from .filling import Filled, fill_in
from .sample import Sample

_FOLLOWS = 0.9  # the Dice on strokes that leaves room for a little spill


@dataclass(frozen=True)
class Preview:
    """A procedure's result on the plane in view, which starts at the source's pixel `corner`.

    `score` is on that plane's painting, and None without one.
    """

    procedure: Procedure
    source: Source
    corner: tuple[int, ...]
    labels: Array
    classes: Array
    errors: Array
    score: Score | None
    of_strokes: bool
    count: int
    unusual: str = ""
    lookalikes: int = 0
    generation: int = 0  # of the search that it comes from

    def __str__(self) -> str:
        words = counted(self.count, "object") + (" in this plane." if self.source.plane else ".")
        if self.score is None:
            return words
        if not self.of_strokes:
            return (
                f"{words} On your painting: Dice {self.score.dice:.3f}, η {self.score.eta:.2f} %."
            )
        # A Dice on a few strokes is near 1 whatever the rest is like, so it is not shown.
        follows = self.score.dice > _FOLLOWS
        return f"{words} It follows {'your strokes' if follows else 'only some of your strokes'}."


class Previewer:
    """Reads the plane in view once, and previews any number of procedures on it.

    Errors are against `filled`, the gold of its strokes, or else against the painting itself.
    """

    def __init__(self, sample: Sample, filled: Filled | None = None) -> None:
        self.sample = sample
        self.source = sample.source
        self.filled = filled
        self.image = self.source.image.plane(self.source.plane).cropped(sample.window).computed()
        gold, where = sample.painting.gold_and_where((*self.source.plane, *sample.window))
        self.gold = np.asarray(gold)
        self.where = None if where is None else np.asarray(where)

    def seen_by(self, procedure: Procedure, image: Image | None = None) -> Image:
        choice = self.source.choice if procedure.channels == 1 else ""
        return procedure.channels_of(image or self.image, choice)

    def __call__(self, procedure: Procedure) -> Preview:
        if self.source.image.is_volume:
            whole = self.seen_by(procedure, self.source.image)
            segmented = procedure.preview(whole, self.source.plane, self.sample.window)
        else:
            segmented = procedure.segment(self.seen_by(procedure))
        labels, classes = procedure.labels_of(segmented), procedure.classes_of(segmented)
        by_class, gold = len(procedure.chains) > 1, without_background(self.gold, procedure)
        errors, scored = np.zeros(labels.shape, np.uint8), None
        if self.gold.any():
            errors = errors_of(classes, gold, self.where, by_class)
            scored = score(classes, gold, self.where, by_class=by_class)
        if self.filled is not None:
            errors = errors_of(classes, self.filled.classes, None, by_class)
        count = int((labels if procedure.instances else label(labels)).max())
        labels, classes, errors = map(self.sample.lifted, (labels, classes, errors))
        return Preview(
            procedure,
            self.source,
            self.sample.corner,
            labels,
            classes,
            errors,
            scored,
            self.sample.is_strokes,
            count,
        )


@dataclass(frozen=True)
class Rough:
    """A plain threshold of the plane in view, which starts at the source's pixel `corner`."""

    source: Source
    corner: tuple[int, ...]
    mask: Array


def rough(sample: Sample) -> Rough:
    view = Previewer(sample)
    mask = rough_mask(view.image.chosen(sample.source.choice).pixels, view.gold, view.where)
    return Rough(sample.source, sample.corner, sample.lifted(mask.view(np.uint8)))


def look(
    sample: Sample, filled: Filled | None, procedure: Procedure, run: Run
) -> Iterator[Preview]:
    previewer = Previewer(sample, filled)
    image = sample.source.image  # an empty plane is nothing unusual in a z-stack
    seen = previewer.seen_by(procedure, image if image.is_volume else None)
    yield replace(previewer(procedure), unusual=procedure.unusual(seen))


def learn(
    project: Project, recipe: ProcedureRecipe, sample: Sample, filled: Filled | None, run: Run
) -> Iterator[Any]:
    """Yield (generation, fitness) pairs and previews. The last preview is of the best procedure."""
    if filled is None and sample.is_strokes:
        filled = next(iter(deque(run.until_stopped(fill_in(project, recipe, sample)), 1)), None)
        yield filled
    previewer = Previewer(sample, filled if filled and filled.is_whole else None)
    due = 0.0
    shown: Preview | None = None

    def preview(snapshot: Snapshot) -> Preview:
        if shown and shown.procedure is snapshot.procedure:
            return shown
        return replace(previewer(snapshot.procedure), generation=snapshot.generation)

    for snapshot in run.until_stopped(project.search(recipe)):
        yield snapshot.generation, snapshot.fitness
        began = time.monotonic()
        if began >= due and (latest := preview(snapshot)) is not shown:
            yield (shown := latest)
            run.wait_until_shown()
            due = time.monotonic() + max(0.25, 5 * (time.monotonic() - began))
    paintings = [each.painting for each in recipe.images if each.painting]
    whole = not run.stopping.is_set() and all(each.coverage == Coverage.WHOLE for each in paintings)
    lookalikes = unpainted_lookalikes(snapshot) if whole else 0
    yield replace(preview(snapshot), lookalikes=lookalikes, generation=snapshot.generation)


def held_out(project: Project, recipe: ProcedureRecipe, run: Run) -> Iterator[str]:
    folds = held_out_folds(project.samples(recipe), recipe.settings)
    scores = list(filter(None, run.until_stopped(folds)))
    if run.stopping.is_set():
        return
    strokes = any(
        each.painting and each.painting.coverage == Coverage.STROKES for each in recipe.images
    )
    caveat = (
        " Strokes leave out the hard pixels, so expect less on whole images." if strokes else ""
    )
    yield f"Held out, over {len(scores)} samples: {overall(scores)}.{caveat}"


def as_gold(preview: Preview, sample: Sample) -> Array:
    """A result as a painting, with the user's own on top."""
    painting = np.asarray(sample.painting.labels)
    data = np.zeros(painting.shape, np.int32)
    window = tuple(slice(at, at + n) for at, n in zip(preview.corner, preview.labels.shape))
    numbered = preview.procedure.instances and len(preview.procedure.chains) == 1
    data[window] = preview.labels if numbered else preview.classes
    if not numbered:
        data = np.where(painting > 0, painting, data).astype(np.int32)
    data[painting == background_label(painting)] = 0
    return data
