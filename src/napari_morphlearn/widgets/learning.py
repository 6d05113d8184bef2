"""What the optimizer's worker does: search, and make previews without slowing the search much."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..evolution.advice import unpainted_lookalikes
from ..evolution.held_out import held_out_folds
from ..evolution.search import Snapshot, search
from ..procedure.procedure import Procedure
from ..scores import Score, overall, score
from ..tiles import Window, read_window
from .job import Run
from .layers import Source
from .painting import WHOLE, Sample, background_label
from .results import errors_of

_PREVIEW_SIDE = 3000  # of a larger plane, only the part around the painting is previewed


@dataclass(frozen=True)
class Preview:
    """A procedure's result on the plane in view, which starts at the source's pixel `corner`."""

    procedure: Procedure
    source: Source
    corner: tuple[int, ...]
    labels: Array
    errors: Array
    score: Score | None
    lookalikes: int = 0


def preview_window(sample: Sample) -> Window:
    shape = sample.source.shape[-2:]
    centre = np.array(shape) // 2
    if max(shape) > _PREVIEW_SIDE:
        step = max(shape) // 4000 + 1
        inside = np.argwhere(np.asarray(sample.painting[sample.source.plane][::step, ::step]))
        centre = inside[len(inside) // 2] * step if len(inside) else centre
    first = (centre - _PREVIEW_SIDE // 2).clip(0, np.maximum(np.subtract(shape, _PREVIEW_SIDE), 0))
    rows, columns = (slice(int(a), min(n, int(a) + _PREVIEW_SIDE)) for a, n in zip(first, shape))
    return rows, columns


class Previewer:
    """Reads the plane in view once, and previews any number of procedures on it."""

    def __init__(self, sample: Sample) -> None:
        self.source, window = sample.source, preview_window(sample)
        self.corner = (*self.source.plane, window[0].start, window[1].start)
        self.pixels = read_window(self.source.pixels[self.source.plane], window)
        gold, where = sample.gold_and_where((*self.source.plane, *window))
        self.gold, self.where = np.asarray(gold), None if where is None else np.asarray(where)
        self.painted = bool(self.gold.any())

    def pixels_for(self, procedure: Procedure) -> Array:
        return replace(self.source, pixels=self.pixels).for_channels(procedure.channels)

    def lifted(self, plane: Array) -> Array:
        """With the source's number of axes."""
        return plane[(None,) * len(self.source.plane)]

    def __call__(self, procedure: Procedure, known: Score | None = None) -> Preview:
        labels = procedure.apply(self.pixels_for(procedure), channel_axis=-1)
        by_class = len(procedure.chains) > 1
        errors = errors_of(labels, self.gold, by_class) * self.painted
        if self.where is not None:
            errors *= self.where
        if known is None and self.painted:
            known = score(labels, self.gold, self.where, by_class=by_class)
        layers = self.lifted(labels), self.lifted(errors.astype(np.uint8))
        return Preview(procedure, self.source, self.corner, *layers, known)


def arguments_for(samples: list[Sample]) -> dict[str, Any]:
    golds, wheres = zip(*(sample.gold_and_where() for sample in samples))
    images = [sample.source.pixels for sample in samples]
    return {"image": images, "gold": list(golds), "where": list(wheres), "channel_axis": -1}


def learn(samples: list[Sample], options: dict[str, Any], run: Run) -> Iterator[Any]:
    """Yield (generation, fitness) pairs and previews. The last preview is of the best procedure."""
    previewer, due = Previewer(samples[0]), 0.0
    shown: Preview | None = None
    size = samples[0].source.pixel_size

    def preview(snapshot: Snapshot) -> Preview:
        if shown and shown.procedure is snapshot.procedure:
            return shown
        alone = len(samples) == 1 and not previewer.source.plane
        return previewer(snapshot.procedure, None if alone else snapshot.score)

    for snapshot in run.until_stopped(search(**arguments_for(samples), pixel_size=size, **options)):
        yield snapshot.generation, snapshot.fitness
        began = time.monotonic()
        if began >= due and (latest := preview(snapshot)) is not shown:
            yield (shown := latest)
            run.wait_until_shown()
            due = time.monotonic() + max(0.25, 5 * (time.monotonic() - began))
    whole = not run.stopping.is_set() and all(sample.mode == WHOLE for sample in samples)
    yield replace(preview(snapshot), lookalikes=unpainted_lookalikes(snapshot) if whole else 0)


def held_out(samples: list[Sample], options: dict[str, Any], run: Run) -> Iterator[str]:
    given = arguments_for(samples)
    folds = held_out_folds(given.pop("image"), given.pop("gold"), **given, **options)
    scores = list(filter(None, run.until_stopped(folds)))
    if not run.stopping.is_set():
        yield f"Held out, over {len(scores)} samples: {overall(scores)}."


def as_gold(preview: Preview, sample: Sample) -> Array:
    """A result as a painting, with the user's own on top."""
    painting = np.asarray(sample.painting)
    data = np.zeros(painting.shape, np.int32)
    window = tuple(slice(at, at + n) for at, n in zip(preview.corner, preview.labels.shape))
    data[window] = preview.labels
    if not preview.procedure.instances:
        data = np.where(painting > 0, painting, data).astype(np.int32)
    data[painting == background_label(painting)] = 0
    return data
