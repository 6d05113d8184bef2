"""What the Apply Procedure dock's worker does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...batch.analysis import PlaneResult, analyse
from ...batch.corrections import painted_by_class, plane_result
from ...batch.pictures import object_palette
from ...core.annotation import Coverage, Painting, background_label
from ...core.arrays import Array, Lazy, is_lazy
from ...core.image import Image
from ...core.overlays import object_colours
from ...core.words import counted
from ...evolution.data.meaning import without_background
from ...io.tables import stacked
from ...measurement.features import compressed
from ...measurement.numbering import numbered_pieces
from ...measurement.scores import errors_of, overall, score
from ...procedure.model import Procedure, inside
from ..common.job import Doing, Run
from ..viewer import layers, results


@dataclass(frozen=True)
class Applied:
    """`objects` numbers the rows of `table` through the whole stack, and `palette` colours them."""

    labels: Lazy
    report: str
    palette: Array
    errors: Array | None = None
    objects: Lazy = None
    table: pd.DataFrame | None = None
    unusual: str = ""
    heat: Array | None = None  # the response in the plane in view


def _compare(labels: Lazy, painting: Lazy, by_class: bool) -> tuple[Array, str]:
    """Errors and scores on the planes that are painted. With background strokes, on the strokes."""
    errors, scores = np.zeros(labels.shape, np.uint8), []
    for index in np.ndindex(labels.shape[:-2]):
        painted = np.asarray(painting[index])
        if index and not painted.any():
            continue
        strokes = (painted == background_label(painted)).any()
        coverage = Coverage.STROKES if strokes else Coverage.WHOLE
        found, (gold, where) = (
            np.asarray(labels[index]),
            Painting(painted, coverage).gold_and_where(),
        )
        errors[index] = errors_of(found, gold, where, by_class)
        scores.append(score(found, gold, where, by_class=by_class))
    if not scores:
        return errors, "The gold layer is empty."
    if strokes:  # a Dice on a few strokes is near 1 whatever the rest is like
        return errors, f"Compared on the strokes. {results.ERROR_KEY}"
    return errors, f"{overall(scores) if len(scores) > 1 else scores[0]}. {results.ERROR_KEY}"


def _lazily(procedure: Procedure, image: Image, plane: tuple[int, ...]) -> Lazy:
    labels = procedure.apply(image)
    np.asarray(labels[plane][:1, :1])  # errors and the long passes happen here, not in drawing
    return labels


def _measured(
    procedure: Procedure, source: layers.Source, planes: Iterable[PlaneResult], run: Run
) -> Iterator[str | Applied]:
    labels, objects = np.zeros(source.shape, procedure.dtype), np.zeros(source.shape, np.int32)
    tables, count = [], 0
    for number, plane in enumerate(planes, 1):
        assert plane.labels is not None and plane.objects is not None
        labels[plane.index], numbers = plane.labels.whole(), plane.objects.whole()
        objects[plane.index] = np.where(numbers > 0, numbers + count, 0)
        rows = plane.table if plane.index else plane.table.drop(columns="plane")
        tables.append(rows.assign(index=rows["object"] + count))
        count += int(numbers.max())
        yield Doing(f"Plane {number} of {int(np.prod(source.shape[:-2]))}…")
        if run.stopping.is_set():
            return
    table = stacked(tables)
    share = 100 * np.count_nonzero(labels) / labels.size
    report = f"{counted(len(table), 'object')}, covering {share:.3g} %."
    if len(procedure.chains) > 1:
        counts = table["class"].astype(str).value_counts().sort_index()
        report += "".join(f" Class {name}: {count}." for name, count in counts.items())
    palette = object_palette(procedure, objects, dict(zip(table["index"], table["class_value"])))
    yield Applied(labels, report, palette, objects=objects, table=table)


def apply_to_layer(
    procedure: Procedure, source: layers.Source, region: Lazy | None, within: Procedure | None,
    margin: float, gold: Lazy | None, run: Run,
) -> Iterator[str | Applied]:  # fmt: skip
    region = inside(source.image.within(region), within, margin).valid
    image = source.seen_by(procedure).within(region)
    if is_lazy(image.pixels):
        report = "Done. Planes are computed as you view them; for tables, run on a folder."
        applied = Applied(_lazily(procedure, image, source.plane), report, object_colours())
    else:
        planes = analyse(procedure, source.image.within(region), source.choice)
        for item in _measured(procedure, source, planes, run):
            if isinstance(item, str):
                yield item
        if isinstance(item, str):  # it was stopped
            return
        applied = item
        if procedure.knows_only_good:
            applied = replace(applied, heat=procedure.response_map(image.plane(source.plane)))
    report, errors = applied.report, None
    if image.shape_at(procedure.pixel_size) and image.pixel_size and procedure.pixel_size:
        factor = image.pixel_size[1] / procedure.pixel_size[1]
        report += f" Rescaled {factor:.3g} times, to the procedure's pixel size."
    if gold is not None:
        by_class = len(procedure.chains) > 1
        found = procedure.classify(image) if by_class and procedure.instances else applied.labels
        errors, scores = _compare(found, without_background(gold, procedure), by_class)
        report += f" {scores}"
    unusual = procedure.unusual(image.plane(source.plane) if is_lazy(image.pixels) else image)
    if within is not None and not np.any(region):
        unusual = "no part was found"
    yield replace(applied, report=report, errors=errors, unusual=unusual)


def measure_again(
    procedure: Procedure,
    source: layers.Source,
    before: Applied,
    painted: Array,
    numbered: bool,
    run: Run,
) -> Iterator[str | Applied]:
    """A result that the user has painted on: its classes or, if `numbered`, its objects."""
    assert before.table is not None
    image, first = source.image, procedure.classes[0]
    known = dict(zip(before.table["index"], before.table["class_value"]))

    def plane(index: tuple[int, ...]) -> PlaneResult:
        own = compressed(painted[index])
        if numbered:
            classes = painted_by_class(
                own, {n: known.get(n, first) for n in np.unique(painted[index]).tolist() if n}
            )
        else:
            classes = (
                own.mapped(lambda values: np.sign(values) * np.int32(first))
                if len(procedure.classes) == 1
                else own
            )
        return plane_result(
            procedure, image, index, numbered_pieces(own if numbered else classes), classes
        )

    return _measured(procedure, source, map(plane, image.indices()), run)
