"""Measuring a label image that someone has edited."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array, Lazy
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..core.orientation import UPRIGHT, upright
from ..core.tiles import CompressedPlane
from ..io.masks import saved_labels
from ..io.series import list_images
from ..measurement.features import (
    compressed,
    plane_name,
    positions,
    scale_of,
)
from ..measurement.numbering import numbered_pieces
from ..procedure.model import Procedure
from .analysis import PlaneResult, measured, valid_area
from .records import ImageRecord


def _lying_on(path: Path, image: Image, said: Callable[[tuple[int, ...]], Array]) -> Lazy:
    """An editor drops the orientation tag, and saves the pixels either as stored or upright."""
    saved = saved_labels(path)
    ways = [saved]
    if image.orientation != UPRIGHT and list_images(path)[0].orientation == UPRIGHT:
        ways.append(upright(saved, image.orientation))
    if not (ways := [way for way in ways if way.shape == image.label_shape]):
        raise MorphLearnError(
            f"{path.name} was edited, and now has the shape {saved.shape}, but the image has the "
            f"shape {image.label_shape}. Mend it, or move it away to start again."
        )
    if len(ways) == 1:
        return ways[0]
    first = next(image.indices())
    return max(ways, key=lambda way: np.count_nonzero(np.logical_and(way[first], said(first))))


def one_piece_each(labels: CompressedPlane, whole: Collection[int] = ()) -> CompressedPlane:
    """A number that is on several pieces stays with the largest, and the others get new numbers.
    Those in `whole` stay as they are."""
    pieces = numbered_pieces(labels)
    parts = [
        pd.DataFrame({"piece": pieces[w][inside], "number": labels[w][inside]}).value_counts()
        for w in labels.grid.windows
        if (inside := labels[w] > 0).any()
    ]
    if not parts:
        return labels
    areas = pd.concat(parts).groupby(level=[0, 1]).sum().sort_values(ascending=False, kind="stable")
    piece, number = (areas.index.get_level_values(n).to_numpy(copy=True) for n in (0, 1))
    again = pd.Series(number).duplicated().to_numpy() & ~np.isin(number, list(whole))
    number[again] = number.max() + 1 + np.arange(again.sum())
    numbers = np.zeros(piece.max() + 1, np.int32)
    numbers[piece] = number
    return pieces.mapped(numbers.take)


def _values_in(plane: CompressedPlane) -> Array:
    return np.unique(np.concatenate([np.unique(plane[window]) for window in plane.grid.windows]))


def painted_by_class(objects: CompressedPlane, classes: Mapping[int, int]) -> CompressedPlane:
    present = _values_in(objects)
    values = np.array([classes.get(number, 0) for number in present.tolist()], np.int32)
    return objects.mapped(lambda numbers: values[np.searchsorted(present, numbers)])


def classes_in(table: pd.DataFrame, index: tuple[int, ...], image: Image) -> dict[int, int]:
    """Each object's label value, in one plane."""
    own = table.reindex(columns=["plane", "object", "class_value"])
    own = own[own["plane"] == plane_name(index, image.stack_axes)]
    return dict(zip(own["object"].tolist(), own["class_value"].tolist()))


def _with_new_objects(
    objects: CompressedPlane, known: Mapping[int, int], said: Callable[[], Array], first: int
) -> dict[int, int]:
    """An object keeps its class. A new one gets that which the model gave most of its pixels."""
    classes = dict(known)
    for number in set(_values_in(objects).tolist()) - {0, *known}:
        under = said()[objects.whole() == number]
        values, counts = np.unique(under[under > 0], return_counts=True)
        classes[number] = int(values[counts.argmax()]) if len(values) else first
    return classes


def plane_result(
    procedure: Procedure,
    image: Image,
    index: tuple[int, ...],
    objects: CompressedPlane,
    classes: CompressedPlane,
) -> PlaneResult:
    table = measured(procedure, image, index, objects, classes)
    labels = objects if procedure.instances else classes
    return PlaneResult(index, table, valid_area(image.plane(index)), labels, objects)


def reviewed_planes(
    path: Path, before: ImageRecord, procedure: Procedure, image: Image
) -> Iterator[PlaneResult]:
    """From the file of numbered objects that a review has left."""
    numbers, earlier = saved_labels(path), pd.DataFrame(before.table)
    for index in image.indices():
        objects = compressed(numbers[index])
        classes = painted_by_class(objects, classes_in(earlier, index, image))
        yield plane_result(procedure, image, index, objects, classes)


def corrected_planes(
    path: Path, before: ImageRecord, procedure: Procedure, image: Image, choice: str
) -> Iterator[PlaneResult]:
    """`procedure` is the one whose result was edited, and `before` the record of that result."""
    seen, first = procedure.channels_of(image, choice), procedure.classes[0]

    @cache
    def said(index: tuple[int, ...]) -> Array:
        return np.asarray(procedure.classify(seen.plane(index)))

    edited, earlier = _lying_on(path, image, said), pd.DataFrame(before.table)
    for index in image.indices():
        classes = labels = compressed(edited[index], path.name)
        if len(procedure.classes) == 1:  # whatever value the editor's brush had
            classes = labels.mapped(lambda values: np.sign(values) * np.int32(first))
        objects = one_piece_each(labels) if procedure.instances else numbered_pieces(classes)
        if procedure.instances and len(procedure.classes) > 1:
            known = classes_in(earlier, index, image)
            classes = painted_by_class(
                objects, _with_new_objects(objects, known, partial(said, index), first)
            )
        yield plane_result(procedure, image, index, objects, classes)


def hit_planes(hits: pd.DataFrame, image: Image) -> Iterator[PlaneResult]:
    """A bank's hits, with their places in this image's unit."""
    size, unit = scale_of(image)
    hits = hits.drop(columns="parent", errors="ignore").assign(
        **positions(hits["row"].to_numpy(), hits["column"].to_numpy(), size), unit=unit
    )
    for index in image.indices():
        own = hits[hits["plane"] == plane_name(index, image.stack_axes)]
        yield PlaneResult(index, own, valid_area(image.plane(index)))
