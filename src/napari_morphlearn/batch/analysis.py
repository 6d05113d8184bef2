"""One model on one image: labels or hits, and a table. Files and layers share this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from ..core.errors import MorphLearnError
from ..core.image import Image
from ..core.tiles import CompressedPlane, Grid, read_window
from ..gse.bank import Bank, as_angles
from ..gse.hits import responses_of
from ..gse.match import Angles
from ..measurement.features import in_plane, measure_plane, positions, scale_of
from ..measurement.joining import joined_lengths
from ..measurement.numbering import numbered_pieces
from ..models import Model
from ..procedure.model import Procedure

RESPONSE_DIGITS = 4


@dataclass(frozen=True)
class PlaneResult:
    index: tuple[int, ...]
    table: pd.DataFrame
    area: int  # the pixels that were looked at
    labels: CompressedPlane | None = None
    objects: CompressedPlane | None = None
    response: float | None = None  # a result that someone has corrected has none


def angles_for(model: Model, angles: Angles | None) -> Angles | None:
    if (turns := as_angles(angles)) and not isinstance(model, Bank):
        raise MorphLearnError("Angles are for a GSE bank, not for a procedure.")
    return turns


def response_to(model: Model, seen: Image, angles: Angles | None) -> float:
    return model.response(seen, angles=angles) if isinstance(model, Bank) else model.response(seen)


def _hits(
    bank: Bank, plane: Image, angles: Angles | None, stopped: Callable[[], bool]
) -> pd.DataFrame:
    hits, (size, unit) = bank.scan(plane, angles, stopped=stopped).table, scale_of(plane)
    places = positions(hits.pop("y").to_numpy(), hits.pop("x").to_numpy(), size)
    first = {"object": hits.index + 1, "class": hits.pop("label"), **places, "unit": unit}
    shapes = np.array([gse.example.shape for gse in bank.gses])
    halves = shapes[hits["example"]] * hits[["scale"]].to_numpy() / 2
    centres = np.column_stack([places["row"], places["column"]]) + 0.5
    cut = ((centres < halves) | (centres + halves > plane.label_shape)).any(axis=1)
    last = hits.assign(touches_border=cut, response=responses_of(hits).round(RESPONSE_DIGITS))
    return pd.concat([pd.DataFrame(first), last], axis=1)


def valid_area(plane: Image) -> int:
    if plane.valid is None:
        return prod(plane.label_shape)
    tiles = (read_window(plane.valid, window) for window in Grid(plane.label_shape).windows)
    return int(sum(map(np.count_nonzero, tiles)))


def analyse(
    model: Model,
    image: Image,
    choice: str = "",
    angles: Angles | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[PlaneResult]:
    """Plane by plane. The model sees its own channels, and all of them are measured."""
    seen, area = model.channels_of(image, choice), None
    for index in image.indices():
        plane = seen.plane(index)
        if area is None or plane.valid is not image.valid:  # one mask may serve all planes
            area = valid_area(plane)
        if isinstance(model, Bank):
            hits = _hits(model, plane, angles, stopped)
            response = model.response_of(plane, hits, angles, stopped)
            yield PlaneResult(
                index, in_plane(hits, index, image.stack_axes), area, response=response
            )
            continue
        labels = classes = model.segment_plane(plane)
        if model.instances:
            objects, classes = labels.mapped(model.labels_of), labels.mapped(model.classes_of)
            labels = objects
        else:
            objects = numbered_pieces(labels)
        table = measured(model, image, index, objects, classes)
        numbers = table["object"].to_numpy(int)
        response, each = model.responses(plane, objects, int(numbers.max(initial=0)))
        table["response"] = each[numbers - 1].round(RESPONSE_DIGITS)
        yield PlaneResult(index, table, area, labels, objects, response)


def measured(
    procedure: Procedure,
    image: Image,
    index: tuple[int, ...],
    objects: CompressedPlane,
    classes: CompressedPlane,
) -> pd.DataFrame:
    """A plane's rows of objects.csv, in which classes go by their names."""
    table, names = measure_plane(objects, classes, image.plane(index)), procedure.class_names
    values = table["class"].tolist()
    table["class_value"] = values
    if any(isinstance(name, str) for name in names.values()):
        table["class"] = pd.Series([names.get(value, value) for value in values], dtype=object)
    if not procedure.instances:
        table["joined_length"] = joined_lengths(objects, table, np.array(scale_of(image)[0]))
    return in_plane(table, index, image.stack_axes)
