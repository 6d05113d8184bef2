"""What the Apply Procedure dock's worker does."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from ...batch.per_image.analysis import SceneResult, analyse
from ...batch.per_image.corrections import scene_result
from ...batch.per_image.pictures import object_palette
from ...batch.per_image.related import Others, Related
from ...core.annotation import Coverage, Painting, background_label
from ...core.arrays import Array, Lazy, is_lazy
from ...core.errors import Stopped
from ...core.image import Image
from ...core.overlays import object_colours
from ...core.volumes import IN_MEMORY, Compressed, Index, assembled, compressed
from ...core.words import counted
from ...evolution.data.meaning import without_background
from ...io.tables import stacked
from ...measurement.features import plane_name, scale_of
from ...measurement.numbering import numbered_pieces
from ...measurement.runs import overlaps, repainted
from ...measurement.scores import errors_of, overall, score
from ...procedure.model import Procedure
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
    related: Related | None = None
    parents: tuple[Lazy, pd.DataFrame] | None = None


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


def _shifted(offset: int, numbers: Array) -> Array:
    return np.where(numbers > 0, numbers + np.int32(offset), np.int32(0))


def _parents_words(table: pd.DataFrame, parents: int) -> str:
    each = f", {len(table) / parents:.3g} in each on average" if parents else ""
    return f" They lie within {counted(parents, 'parent')}{each}."


def _measured(
    procedure: Procedure, related: Related, scenes: Iterable[SceneResult], run: Run
) -> Iterator[str | Applied]:
    image, tables, count = related.image, [], 0
    labels, objects = dict[Index, Compressed](), dict[Index, Compressed]()
    total = len(list(image.scene_indices()))
    for number, scene in enumerate(scenes, 1):
        assert scene.labels is not None and scene.objects is not None
        labels[scene.index] = scene.labels
        objects[scene.index] = (
            scene.objects.mapped(partial(_shifted, count)) if count else scene.objects
        )
        rows = related.table(scene).drop(columns=[] if scene.index else "plane")
        tables.append(rows.assign(index=rows["object"] + count))
        count += max([0, *rows["object"]])
        yield Doing(f"{'Stack' if image.is_volume else 'Plane'} {number} of {total}…")
        if run.stopping.is_set():
            return
    table, ((height, width), _) = stacked(tables), scale_of(image)
    covered = table["voxels"].sum() if image.is_volume else table["area"].sum() / (height * width)
    share, space = 100 * covered / np.prod(image.label_shape), " in 3-D" if image.is_volume else ""
    report = f"{counted(len(table), 'object')}{space}, covering {share:.3g} %."
    if len(procedure.chains) > 1:
        counts = table["class"].astype(str).value_counts().sort_index()
        report += "".join(f" Class {name}: {count}." for name, count in counts.items())
    parents = related.parts
    if parents is not None:
        report += _parents_words(table, len(parents))
    most = 0 if is_lazy(image.pixels) else np.inf
    numbers = assembled(image, objects, np.int32, most)
    classes = dict(zip(table["index"], table["class_value"]))
    palette = object_palette(procedure, np.zeros((1, 1), int) if not most else numbers, classes)
    found = assembled(image, labels, procedure.dtype, most)
    yield Applied(found, report, palette, objects=numbers, table=table, related=related)


def _with_parents(applied: Applied, related: Related) -> Applied:
    """Numbered through the stack, like the objects, and with their counts."""
    if related.parts is None or applied.table is None:
        return applied
    image, parents, objects = related.image, related.parts.copy(), applied.table
    tops = parents.groupby("plane", sort=False)["part"].max()
    offsets = tops.cumsum() - tops
    keys = [objects.get("plane", pd.Series("", objects.index)), objects["parent"]]
    size, grouped = "volume" if image.is_volume else "area", objects.groupby(keys)
    own = pd.MultiIndex.from_frame(parents[["plane", "part"]])
    parents["objects"] = grouped.size().reindex(own, fill_value=0).to_numpy()
    parents[f"object_{size}"] = grouped[size].sum().reindex(own, fill_value=0).to_numpy()
    parents["index"] = parents["part"] + parents["plane"].map(offsets)
    scenes = {
        index: numbers.mapped(
            partial(_shifted, offsets.get(plane_name(index, image.scene_axes), 0))
        )
        for index, numbers in related.parents.items()
    }
    return replace(applied, parents=(assembled(image, scenes, np.int32), parents))


def apply_to_layer(
    procedure: Procedure, source: layers.Source, region: Lazy | None, others: Others,
    gold: Lazy | None, run: Run,
) -> Iterator[str | Applied]:  # fmt: skip
    related = Related(source.image.within(region), others)
    image = procedure.channels_of(related.image, source.choice)
    if is_lazy(image.pixels) and image.scene_axes and not image.is_volume and not others.seeds:
        doing = Doing("This plane is done. Measuring all of them…")
        yield Applied(_lazily(procedure, image, source.plane), doing, object_colours())
    scenes = analyse(
        procedure, related.image, source.choice, None, run.stopping.is_set, related.seeds
    )
    item: str | Applied = ""
    with suppress(Stopped):
        for item in _measured(procedure, related, scenes, run):
            if isinstance(item, str):
                yield item
    if isinstance(item, str):  # it was stopped
        return
    applied, report, errors = _with_parents(item, related), item.report, None
    if procedure.knows_only_good and np.prod(source.shape[-2:]) <= IN_MEMORY:
        heat = procedure.response_map(image, source.plane)
        if heat is not None and applied.parents is not None:
            heat = heat * (np.asarray(applied.parents[0][source.plane]) > 0)
            if chipped := np.count_nonzero(applied.parents[1].get("chips", ())):
                report += f" Chipped: {chipped}."
        applied = replace(applied, heat=heat)
    if image.shape_at(procedure.pixel_size) and image.pixel_size and procedure.pixel_size:
        factor = image.pixel_size[1] / procedure.pixel_size[1]
        report += f" Rescaled {factor:.3g} times, to the procedure's pixel size."
    if gold is not None:
        by_class = len(procedure.chains) > 1
        found = procedure.classify(image) if by_class and procedure.instances else applied.labels
        errors, scores = _compare(found, without_background(gold, procedure), by_class)
        report += f" {scores}"
    lost = related.parts is not None and not len(related.parts)
    unusual = "no part was found" if lost else related.unusual(procedure, source.choice)
    yield replace(applied, report=report, errors=errors, unusual=unusual)


def measure_again(
    procedure: Procedure,
    before: Applied,
    painted: Array,
    numbered: bool,
    run: Run,
) -> Iterator[str | Applied]:
    """A result that the user has painted on: its classes or, if `numbered`, its objects."""
    assert before.table is not None and before.related is not None
    image, first = before.related.image, procedure.classes[0]
    known = dict(zip(before.table["index"], before.table["class_value"]))

    def scene(index: Index) -> SceneResult:
        classes = own = compressed(painted[image.scene_key(index)])
        if numbered:
            classes = repainted(own, {n: known.get(n, first) for n in overlaps(own, own)["first"]})
        elif len(procedure.classes) == 1:
            classes = own.mapped(lambda values: np.sign(values) * np.int32(first))
        pieces = numbered_pieces(own if numbered else classes)
        return scene_result(procedure, image, index, pieces, classes)

    return _measured(procedure, before.related, map(scene, image.scene_indices()), run)
