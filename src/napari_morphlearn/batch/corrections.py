"""Measuring a label image that someone has edited."""

from collections.abc import Callable, Iterator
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
from ..measurement.features import compressed, in_plane, measure_plane, plane_name
from ..measurement.numbering import numbered_pieces
from ..procedure.model import Procedure
from .analysis import PlaneResult, valid_area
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


def _one_piece_each(labels: CompressedPlane) -> CompressedPlane:
    """A number that is on several pieces stays with the largest. The others get new numbers."""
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
    again = pd.Series(number).duplicated().to_numpy()
    number[again] = number.max() + 1 + np.arange(again.sum())
    numbers = np.zeros(piece.max() + 1, np.int32)
    numbers[piece] = number
    return pieces.mapped(numbers.take)


def _classes_of(
    objects: CompressedPlane, known: dict[int, int], said: Callable[[], Array], first: int
) -> CompressedPlane:
    """An object keeps its class. A new one gets that which the model gave most of its pixels."""
    present = np.unique(np.concatenate([np.unique(objects[w]) for w in objects.grid.windows]))
    classes = np.array([known.get(number, 0) for number in present.tolist()], np.int32)
    for at in np.flatnonzero((classes == 0) & (present > 0)):
        under = said()[objects.whole() == present[at]]
        values, counts = np.unique(under[under > 0], return_counts=True)
        classes[at] = values[counts.argmax()] if len(values) else first
    return objects.mapped(lambda numbers: classes[np.searchsorted(present, numbers)])


def corrected_planes(
    path: Path, before: ImageRecord, procedure: Procedure, image: Image, choice: str
) -> Iterator[PlaneResult]:
    """`procedure` is the one whose result was edited, and `before` the record of that result."""
    seen, first = procedure.channels_of(image, choice), procedure.classes[0]

    @cache
    def said(index: tuple[int, ...]) -> Array:
        return np.asarray(procedure.classify(seen.plane(index)))

    edited = _lying_on(path, image, said)
    earlier = pd.DataFrame(before.table).reindex(columns=["plane", "object", "class"])
    for index in image.indices():
        plane, labels = image.plane(index), compressed(edited[index], path.name)
        objects = _one_piece_each(labels) if procedure.instances else numbered_pieces(labels)
        if len(procedure.classes) == 1:  # whatever value the editor's brush had
            classes = labels.mapped(lambda values: np.sign(values) * np.int32(first))
            objects = objects if procedure.instances else numbered_pieces(classes)
        elif procedure.instances:
            own = earlier[earlier["plane"] == plane_name(index, image.stack_axes)]
            known = dict(zip(own["object"], own["class"]))
            classes = _classes_of(objects, known, partial(said, index), first)
        else:
            classes = labels
        table = in_plane(measure_plane(objects, classes, plane), index, image.stack_axes)
        yield PlaneResult(index, table, valid_area(plane), labels, objects)
