"""What the optimizer's worker does: search, and make previews without slowing the search much."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.annotation import Coverage, Painting, background_label
from ...core.arrays import Array
from ...core.image import Image
from ...core.tiles import Window
from ...evolution.advice import unpainted_lookalikes
from ...evolution.data.samples import GoldSample
from ...evolution.held_out import held_out_folds
from ...evolution.search import Snapshot, search_samples
from ...evolution.settings import SearchSettings
from ...measurement.scores import Score, errors_of, overall, score
from ...procedure.model import Procedure
from ..common.job import Run
from ..viewer.layers import Source

_PREVIEW_SIDE = 3000  # of a larger plane, only the part around the painting is previewed


@dataclass(frozen=True)
class Sample:
    """Copies of what a run learns from."""

    source: Source
    painting: Painting

    def for_search(self) -> GoldSample:
        return GoldSample.checked(
            self.source.image.chosen(self.source.choice), *self.painting.gold_and_where()
        )


@dataclass(frozen=True)
class Preview:
    """A procedure's result on the plane in view, which starts at the source's pixel `corner`."""

    procedure: Procedure
    source: Source
    corner: tuple[int, ...]
    labels: Array
    classes: Array
    errors: Array
    score: Score | None
    lookalikes: int = 0


def preview_window(sample: Sample) -> Window:
    shape = sample.source.shape[-2:]
    centre = np.array(shape) // 2
    if max(shape) > _PREVIEW_SIDE:
        step = max(shape) // 4000 + 1
        inside = np.argwhere(
            np.asarray(sample.painting.labels[sample.source.plane][::step, ::step])
        )
        centre = inside[len(inside) // 2] * step if len(inside) else centre
    first = (centre - _PREVIEW_SIDE // 2).clip(0, np.maximum(np.subtract(shape, _PREVIEW_SIDE), 0))
    rows, columns = (slice(int(a), min(n, int(a) + _PREVIEW_SIDE)) for a, n in zip(first, shape))
    return rows, columns


class Previewer:
    """Reads the plane in view once, and previews any number of procedures on it."""

    def __init__(self, sample: Sample) -> None:
        self.source, window = sample.source, preview_window(sample)
        self.corner = (*self.source.plane, window[0].start, window[1].start)
        self.image = self.source.image.plane(self.source.plane).cropped(window).computed()
        gold, where = sample.painting.gold_and_where((*self.source.plane, *window))
        self.gold, self.where = np.asarray(gold), None if where is None else np.asarray(where)
        self.painted = bool(self.gold.any())

    def seen_by(self, procedure: Procedure) -> Image:
        return procedure.channels_of(
            self.image, self.source.choice if procedure.channels == 1 else ""
        )

    def lifted(self, plane: Array) -> Array:
        """With the source's number of axes."""
        return plane[(None,) * len(self.source.plane)]

    def __call__(self, procedure: Procedure, known: Score | None = None) -> Preview:
        segmented = procedure.segment(self.seen_by(procedure))
        labels, classes = procedure.labels_of(segmented), procedure.classes_of(segmented)
        by_class = len(procedure.chains) > 1
        errors = np.zeros(labels.shape, np.uint8)
        if self.painted:
            errors = errors_of(classes, self.gold, self.where, by_class)
        if known is None and self.painted:
            known = score(classes, self.gold, self.where, by_class=by_class)
        labels, classes, errors = map(self.lifted, (labels, classes, errors))
        return Preview(procedure, self.source, self.corner, labels, classes, errors, known)


def learn(
    samples: list[Sample], settings: SearchSettings, start: list[Procedure], run: Run
) -> Iterator[Any]:
    """Yield (generation, fitness) pairs and previews. The last preview is of the best procedure."""
    previewer, due = Previewer(samples[0]), 0.0
    shown: Preview | None = None

    def preview(snapshot: Snapshot) -> Preview:
        if shown and shown.procedure is snapshot.procedure:
            return shown
        alone = len(samples) == 1 and not previewer.source.plane
        return previewer(snapshot.procedure, None if alone else snapshot.score)

    golds = [sample.for_search() for sample in samples]
    for snapshot in run.until_stopped(search_samples(golds, settings, start)):
        yield snapshot.generation, snapshot.fitness
        began = time.monotonic()
        if began >= due and (latest := preview(snapshot)) is not shown:
            yield (shown := latest)
            run.wait_until_shown()
            due = time.monotonic() + max(0.25, 5 * (time.monotonic() - began))
    whole = not run.stopping.is_set() and all(
        sample.painting.coverage == Coverage.WHOLE for sample in samples
    )
    yield replace(preview(snapshot), lookalikes=unpainted_lookalikes(snapshot) if whole else 0)


def held_out(samples: list[Sample], settings: SearchSettings, run: Run) -> Iterator[str]:
    folds = held_out_folds([sample.for_search() for sample in samples], settings)
    scores = list(filter(None, run.until_stopped(folds)))
    if not run.stopping.is_set():
        yield f"Held out, over {len(scores)} samples: {overall(scores)}."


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
