"""Measuring a label image that someone has edited."""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Lazy
from ...core.errors import MorphLearnError
from ...core.image import Image
from ...core.orientation import UPRIGHT, upright
from ...core.volumes import Compressed, Index, compressed
from ...io.masks import saved_labels
from ...io.series import list_images
from ...measurement.features import plane_name
from ...measurement.numbering import numbered_pieces
from ...measurement.runs import commonest, overlaps, repainted
from ...procedure.model import Procedure
from ..storage.records import ImageRecord
from .analysis import SceneResult, hit_places, measured, valid_area


def _lying_on(path: Path, image: Image, said: Callable[[Index], Compressed]) -> Lazy:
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
    first = next(image.scene_indices())
    found, key = said(first).whole(), image.scene_key(first)
    return max(ways, key=lambda way: np.count_nonzero(np.logical_and(way[key], found)))


def one_piece_each(labels: Compressed, whole: Collection[int] = ()) -> Compressed:
    """A number that is on several pieces stays with the largest, and the others get new numbers.
    Those in `whole` stay as they are."""
    pieces = numbered_pieces(labels)
    if not len(areas := overlaps(pieces, labels)):
        return labels
    number = areas["second"].to_numpy(copy=True)
    again = areas["second"].duplicated().to_numpy() & ~np.isin(number, list(whole))
    number[again] = number.max() + 1 + np.arange(again.sum())
    return repainted(pieces, dict(zip(areas["first"].tolist(), number.tolist())))


def rows_of(table: pd.DataFrame, index: Index, image: Image) -> pd.DataFrame:
    return table[table["plane"] == plane_name(index, image.scene_axes)]


def classes_in(table: pd.DataFrame, index: Index, image: Image) -> dict[int, int]:
    """Each object's label value, in one scene."""
    own = rows_of(table.reindex(columns=["plane", "object", "class_value"]), index, image)
    return dict(zip(own["object"].tolist(), own["class_value"].tolist()))


def scene_result(
    procedure: Procedure, image: Image, index: Index, objects: Compressed, classes: Compressed
) -> SceneResult:
    table = measured(procedure, image, index, objects, classes)
    labels = objects if procedure.instances else classes
    return SceneResult(index, table, valid_area(image.scene(index)), labels, objects)


def reviewed_scenes(
    path: Path, before: ImageRecord, procedure: Procedure, image: Image
) -> Iterator[SceneResult]:
    """From the file of numbered objects that a review has left."""
    numbers, earlier = saved_labels(path), pd.DataFrame(before.table)
    for index in image.scene_indices():
        objects = compressed(numbers[image.scene_key(index)])
        classes = repainted(objects, classes_in(earlier, index, image))
        yield scene_result(procedure, image, index, objects, classes)


def corrected_scenes(
    path: Path, before: ImageRecord, procedure: Procedure, image: Image, choice: str
) -> Iterator[SceneResult]:
    """`procedure` is the one whose result was edited, and `before` the record of that result.

    An object keeps its class. A new one gets that which the model gave most of its pixels.
    """
    seen, first = procedure.channels_of(image, choice), procedure.classes[0]

    @cache
    def said(index: Index) -> Compressed:
        return procedure.found_in(seen.scene(index)).classes

    edited, earlier = _lying_on(path, image, said), pd.DataFrame(before.table)
    for index in image.scene_indices():
        classes = labels = compressed(edited[image.scene_key(index)], path.name)
        if len(procedure.classes) == 1:  # whatever value the editor's brush had
            classes = labels.mapped(lambda values: np.sign(values) * np.int32(first))
        objects = one_piece_each(labels) if procedure.instances else numbered_pieces(classes)
        if procedure.instances and len(procedure.classes) > 1:
            guessed = {n: value or first for n, value in commonest(objects, said(index)).items()}
            classes = repainted(objects, guessed | classes_in(earlier, index, image))
        yield scene_result(procedure, image, index, objects, classes)


def hit_scenes(hits: pd.DataFrame, image: Image) -> Iterator[SceneResult]:
    """A bank's hits, with their places in this image's unit."""
    hits = hits.drop(columns="parent", errors="ignore").assign(**hit_places(hits, image))
    for index in image.scene_indices():
        yield SceneResult(index, rows_of(hits, index, image), valid_area(image.scene(index)))
