"""One model on one image: labels or hits, and a table. Files and layers share this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from ..core.image import Image
from ..core.tiles import CompressedPlane, Grid, read_window
from ..gse.bank import Bank
from ..gse.match import Angles
from ..measurement.features import measure, numbered, positions, scale_of
from ..models import Model
from ..procedure.model import Procedure


@dataclass(frozen=True)
class PlaneResult:
    index: tuple[int, ...]
    table: pd.DataFrame
    area: int  # the pixels that were looked at
    labels: CompressedPlane | None = None
    objects: CompressedPlane | None = None


def plane_name(index: tuple[int, ...], axes: str = "") -> str:
    """Empty for a single plane; else such as '3', or 't=1 z=4'."""
    if len(index) < 2:
        return "".join(map(str, index))
    return " ".join(f"{a}={i}" for a, i in zip(axes or "i" * len(index), index))


def model_input(model: Model, image: Image, channel: int | None = None) -> Image:
    """The channels of a file or a layer that a model works on."""
    return image.for_model(1 if isinstance(model, Bank) else model.channels, channel)


def _segment(procedure: Procedure, plane: Image) -> CompressedPlane:
    labels = procedure.segment(plane)
    grid = Grid(labels.shape)
    read_window(labels, grid.windows[0])  # a large plane makes its passes now, on all cores
    return CompressedPlane.of(lambda window: read_window(labels, window), grid)


def _hits(
    bank: Bank, plane: Image, angles: Angles | None, stopped: Callable[[], bool]
) -> pd.DataFrame:
    hits, (size, unit) = bank.scan(plane, angles, stopped=stopped).table, scale_of(plane)
    places = positions(hits.pop("y").to_numpy(), hits.pop("x").to_numpy(), size)
    first = {"object": hits.index + 1, "class": hits.pop("label"), **places, "unit": unit}
    return pd.concat([pd.DataFrame(first), hits], axis=1)


def _valid_area(plane: Image) -> int:
    if plane.valid is None:
        return prod(plane.label_shape)
    tiles = (read_window(plane.valid, window) for window in Grid(plane.label_shape).windows)
    return int(sum(map(np.count_nonzero, tiles)))


def analyse(
    model: Model,
    image: Image,
    channel: int | None = None,
    angles: Angles | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[PlaneResult]:
    """Plane by plane. The model sees its own channels, and all of them are measured."""
    seen, area = model_input(model, image, channel), None
    for index in image.indices():
        plane = seen.plane(index)
        if area is None or plane.valid is not image.valid:  # one mask may serve all planes
            area = _valid_area(plane)
        if isinstance(model, Bank):
            yield PlaneResult(index, _hits(model, plane, angles, stopped), area)
            continue
        labels = classes = _segment(model, plane)
        if model.instances:
            objects, classes = labels.mapped(model.labels_of), labels.mapped(model.classes_of)
            labels = objects
        else:
            objects = numbered(labels)
        yield PlaneResult(
            index, measure(objects, classes, image.plane(index)), area, labels, objects
        )
