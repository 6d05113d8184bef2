"""What the Apply Procedure dock's worker does."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Array, Lazy, is_lazy
from ..batch.analysis import Subject, analyse, plane_name
from ..io.tables import stacked
from ..procedure.procedure import Procedure
from ..scores import overall, score
from ..words import counted
from . import layers, results
from .job import Run
from .painting import background_label

_TEXTURE = 8192  # a larger lazy plane is shown as a pyramid


@dataclass(frozen=True)
class Applied:
    """`objects` numbers the rows of `table` through the whole stack."""

    labels: Lazy
    report: str
    errors: Array | None = None
    objects: Array | None = None
    table: pd.DataFrame | None = None


def _compare(labels: Lazy, painting: Lazy, by_class: bool) -> tuple[Array, str]:
    """Errors and scores on the planes that are painted. With background strokes, on the strokes."""
    errors, scores = np.zeros(labels.shape, np.uint8), []
    for index in np.ndindex(labels.shape[:-2]):
        painted = np.asarray(painting[index])
        if index and not painted.any():
            continue
        found, strokes = np.asarray(labels[index]), painted == background_label(painted)
        gold, where = painted * ~strokes, painted != 0 if strokes.any() else None
        errors[index] = results.errors_of(found, gold, by_class) * (
            True if where is None else where
        )
        scores.append(score(found, gold, where, by_class=by_class))
    if not scores:
        return errors, "The gold layer is empty."
    return errors, f"{overall(scores) if len(scores) > 1 else scores[0]}. {results.ERROR_KEY}"


def _lazily(procedure: Procedure, subject: Subject, plane: tuple[int, ...]) -> Lazy:
    options = {"where": subject.region, "pixel_size": subject.pixel_size}
    labels = procedure.apply(subject.chosen, channel_axis=-1, **options)
    np.asarray(labels[plane][:1, :1])  # errors and the long passes happen here, not in drawing
    return labels


def _pyramid(labels: Lazy) -> Lazy:
    if not is_lazy(labels) or max(labels.shape[-2:]) <= _TEXTURE:
        return labels
    steps = [2**n for n in range(12) if max(labels.shape[-2:]) >> n > 1024]
    return [labels[..., ::step, ::step] for step in steps]


def apply_to_layer(
    procedure: Procedure, source: layers.Source, region: Lazy | None, gold: Lazy | None, run: Run
) -> Iterator[str | Applied]:
    scale = tuple(np.abs(source.geometry["scale"][-2:]).tolist())
    chosen = source.for_channels(procedure.channels)
    subject = Subject(
        source.pixels, chosen, region, source.pixel_size, None if scale == (1, 1) else scale
    )
    objects = table = None
    if is_lazy(chosen):
        labels = _lazily(procedure, subject, source.plane)
        report = "Done. Planes are computed as you view them; for tables, run on a folder."
    else:
        labels, objects = np.zeros(source.shape, procedure.dtype), np.zeros(source.shape, np.int32)
        tables, count = [], 0
        for number, plane in enumerate(analyse(procedure, subject), 1):
            assert plane.labels is not None and plane.objects is not None
            labels[plane.index], numbers = plane.labels.whole(), plane.objects.whole()
            objects[plane.index] = (numbers + count) * (numbers > 0)
            where = {"plane": plane_name(plane.index)} if plane.index else {}
            tables.append(plane.table.assign(index=plane.table["object"] + count, **where))
            count += int(numbers.max())
            yield f"Plane {number} of {int(np.prod(source.shape[:-2]))}…"
            if run.stopping.is_set():
                return
        table = stacked(tables)
        share = 100 * np.count_nonzero(labels) / labels.size
        report = f"{counted(len(table), 'object')}, covering {share:.3g} %."
    errors = None
    if gold is not None:
        errors, scores = _compare(labels, gold, by_class=len(procedure.chains) > 1)
        report += f" {scores}"
    yield Applied(_pyramid(labels), report, errors, objects, table)
