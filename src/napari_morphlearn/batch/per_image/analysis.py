"""One model on one image: labels or hits, and a table. Files and layers share this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...core.image import Image
from ...core.tiles import CompressedPlane, Grid, read_window
from ...core.volumes import Compressed, Index
from ...gse.bank import Bank, as_angles
from ...gse.hits import responses_of
from ...gse.match import Angles
from ...gse.stacks import once_each
from ...io.tables import stacked
from ...measurement.features import in_plane, measure_scene, positions, scale_of, z_step_of
from ...measurement.joining import joined_lengths
from ...models import Model
from ...procedure.model import Procedure

RESPONSE_DIGITS = 4


@dataclass(frozen=True)
class SceneResult:
    """Of a plane or a z-stack. A result that someone has corrected has no `response`."""

    index: Index
    table: pd.DataFrame
    area: int  # the pixels that were looked at
    labels: Compressed | None = None
    objects: Compressed | None = None
    response: float | None = None
    doubt: Callable[[], float] | None = None  # only the middle scene has this


def angles_for(model: Model, angles: Angles | None) -> Angles | None:
    if (turns := as_angles(angles)) and not isinstance(model, Bank):
        raise MorphLearnError("Angles are for a GSE bank, not for a procedure.")
    return turns


def response_to(model: Model, seen: Image, angles: Angles | None) -> float:
    return model.response(seen, angles=angles) if isinstance(model, Bank) else model.response(seen)


def hit_places(hits: pd.DataFrame, scene: Image) -> dict[str, Any]:
    """From their `row`, `column` and, in a z-stack, `slice`."""
    size, unit = scale_of(scene)
    places = positions(hits["row"].to_numpy(), hits["column"].to_numpy(), size)
    if scene.is_volume:
        depths = hits["slice"].to_numpy()
        places = {"z": depths * z_step_of(scene), **places, "slice": depths}
    return places | {"unit": unit}


def _bank_result(
    bank: Bank, seen: Image, index: Index, angles: Angles | None, stopped: Callable[[], bool]
) -> tuple[pd.DataFrame, float]:
    scene = seen.scene(index)
    scans = {i: bank.scan(scene.plane(i), angles, stopped=stopped) for i in scene.indices()}
    tables = [scan.table for scan in once_each(scans, scene, bank.gses).values()]
    hits = stacked([table.assign(slice=z) for z, table in enumerate(tables)])
    if len(hits):
        response = bank.response_of(scene, hits, angles, stopped)
    else:
        response = max(bank.response_of(plane, hits, angles, stopped) for plane in scene.planes())
    hits = hits.rename(columns={"y": "row", "x": "column"})
    first = {"object": hits.index + 1, "class": hits["label"], **hit_places(hits, scene)}
    shapes = np.array([gse.example.shape for gse in bank.gses])
    halves = shapes[hits["example"]] * hits[["scale"]].to_numpy() / 2
    centres = hits[["row", "column"]].to_numpy() + 0.5
    cut = ((centres < halves) | (centres + halves > scene.label_shape[-2:])).any(axis=1)
    last = hits.drop(columns=["row", "column", "slice", "label"]).assign(
        touches_border=cut, response=responses_of(hits).round(RESPONSE_DIGITS)
    )
    return in_plane(
        pd.concat([pd.DataFrame(first), last], axis=1), index, seen.scene_axes
    ), response


def valid_area(scene: Image) -> int:
    if scene.valid is None:
        return prod(scene.label_shape)
    windows = Grid(scene.label_shape[-2:]).windows
    planes = [scene.valid] if scene.valid.ndim == 2 else scene.valid
    count = sum(np.count_nonzero(read_window(plane, w)) for plane in planes for w in windows)
    return int(count) * prod(scene.label_shape[:-2]) // len(planes)


def analyse(
    model: Model,
    image: Image,
    choice: str = "",
    angles: Angles | None = None,
    stopped: Callable[[], bool] = lambda: False,
    seeds: Callable[[Index], Compressed | None] = lambda _: None,
) -> Iterator[SceneResult]:
    """Scene by scene. The model sees its own channels, and all of them are measured."""
    seen, area, indices = model.channels_of(image, choice), None, list(image.scene_indices())
    for index in indices:
        scene = seen.scene(index)
        if area is None or scene.valid is not image.valid:  # one mask may serve all scenes
            area = valid_area(scene)
        if isinstance(model, Bank):
            hits, response = _bank_result(model, seen, index, angles, stopped)
            yield SceneResult(index, hits, area, response=response)
            continue
        found = model.found_in(scene, seeds(index), for_measuring=True, stopped=stopped)
        table = measured(model, image, index, found.objects, found.classes)
        numbers = table["object"].to_numpy(int)
        response, each = found.responses(int(numbers.max(initial=0)))
        table["response"] = each[numbers - 1].round(RESPONSE_DIGITS)
        doubt = found.doubt if index == indices[len(indices) // 2] else None
        yield SceneResult(index, table, area, found.labels, found.objects, response, doubt)


def measured(
    procedure: Procedure, image: Image, index: Index, objects: Compressed, classes: Compressed
) -> pd.DataFrame:
    """A scene's rows of objects.csv, in which classes go by their names."""
    table, names = measure_scene(objects, classes, image.scene(index)), procedure.class_names
    values = table["class"].tolist()
    table["class_value"] = values
    if any(isinstance(name, str) for name in names.values()):
        table["class"] = pd.Series([names.get(value, value) for value in values], dtype=object)
    if not procedure.instances and isinstance(objects, CompressedPlane):
        table["joined_length"] = joined_lengths(objects, table, np.array(scale_of(image)[0]))
    return in_plane(table, index, image.scene_axes)


def depths_of(table: pd.DataFrame) -> Array:
    """The plane of its scene in which each row's middle lies."""
    return np.rint(np.asarray(table.get("slice", np.zeros(len(table))), float)).astype(int)
