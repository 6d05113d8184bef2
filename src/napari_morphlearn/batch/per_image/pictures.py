"""A picture of a result, for the report."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy import ndimage

from ...core.arrays import Array
from ...core.image import Image
from ...core.overlays import (
    COLOURS,
    as_rgb,
    class_colour,
    colours_apart,
    outlined,
    shades_apart,
    turned_box,
)
from ...core.threads import spread
from ...core.tiles import SIDE, CompressedPlane, Grid, Window, read_window
from ...core.volumes import Compressed
from ...gse.bank import Bank
from ...io.atomic import replacing
from ...models import Model
from ...procedure.model import Procedure
from .analysis import SceneResult, depths_of

_RIM = 240, 228, 66
_NEARNESS = 1, 2, 3, 2, 1  # by planes between it and an object's middle
_MOST_COLOURS = 2**15 - 1
MAX_SIDE = 4096  # a larger plane is reduced, or a browser could not show many


def class_colours(procedure: Procedure) -> dict[int, Array]:
    return {c.label: as_rgb(c.colour or class_colour(c.label)) for c in procedure.chains}


def class_palette(procedure: Procedure) -> Array:
    """Colours for the label values from 1. Past the most that a display takes, they repeat."""
    colours = class_colours(procedure)
    palette = np.zeros((min(max(colours), _MOST_COLOURS), 3), np.uint8)
    palette[:] = next(iter(colours.values()))
    for label, colour in colours.items():
        palette[(label - 1) % len(palette)] = colour
    return palette


def object_palette(procedure: Procedure, objects: Array, classes: dict[int, int]) -> Array:
    """A colour for each number from 1: its class's or, if there is only one class and objects are
    split, one that sets it apart from its neighbours."""
    if procedure.instances and len(procedure.classes) == 1:
        return colours_apart(objects)
    colours, palette = (
        class_colours(procedure),
        np.zeros((max([1, int(objects.max()), *classes]), 3), np.uint8),
    )
    for number, label in classes.items():
        palette[number - 1] = colours[label] if label in colours else as_rgb(class_colour(label))
    return shades_apart(objects, palette) if procedure.instances else palette


def _reduced(plane: Image, objects: CompressedPlane | None, step: int) -> tuple[Array, Array]:
    """Labels are pooled, so that a thin crack still shows."""
    grid = Grid(plane.label_shape, step * max(1, SIDE // step))
    shape = [-(-side // step) for side in grid.shape]
    shown = np.zeros((*shape, 3) if plane.rgb else shape, np.float32)
    labels = np.zeros(shape, np.int32)

    def fill(window: Window) -> None:
        small = tuple(slice(s.start // step, -(-s.stop // step)) for s in window)
        pixels = read_window(plane.pixels, window)[::step, ::step]
        if plane.rgb or len(plane.channels) == 1:
            shown[small] = pixels if plane.rgb else pixels[..., 0]
        else:
            shown[small] = pixels.mean(axis=-1, dtype=np.float32)
        if objects is not None:
            part, pooled = objects[window], labels[small]
            for y, x in np.ndindex(step, step):
                some = part[y::step, x::step]
                own = pooled[: some.shape[0], : some.shape[1]]
                np.maximum(own, some, out=own, casting="unsafe")

    spread(fill, grid.windows)
    return shown, labels


def _fullest_plane(table: pd.DataFrame) -> int:
    """That of a scene which lies near the middles of most objects."""
    near = np.convolve(np.bincount(depths_of(table), minlength=1), _NEARNESS)
    return int(near[len(_NEARNESS) // 2 :].argmax())


def overlay(
    model: Model, image: Image, result: SceneResult, parents: Compressed | None = None
) -> Array:
    step, z = -(-max(image.label_shape[-2:]) // MAX_SIDE), _fullest_plane(result.table)
    plane = image.scene(result.index).planes()[z]
    picture = _with_objects(
        model,
        result,
        *_reduced(plane, result.objects.planes[z] if result.objects else None, step),
        step,
    )
    return (
        picture
        if parents is None
        else _with_rims(picture, parents.planes[z].whole()[::step, ::step])
    )


def _with_objects(
    model: Model, result: SceneResult, shown: Array, objects: Array, step: int
) -> Array:
    if not isinstance(model, Bank):
        classes = dict(zip(result.table["object"], result.table["class_value"]))
        return outlined(shown, objects, object_palette(model, objects, classes))
    picture = outlined(shown, objects)
    for hit in result.table.to_dict("records"):
        box = hit_box(model, hit) / step
        colour = COLOURS[model.classes.index(hit["class"]) % len(COLOURS)].tolist()
        cv2.polylines(picture, [box[:, ::-1].round().astype(np.int32)], True, colour, 2)
    return picture


def _with_rims(picture: Array, parts: Array) -> Array:
    """Each part's outline and number."""
    parts, picture = parts.astype(np.float32), picture.copy()
    picture[(parts > 0) & (cv2.erode(parts, None) != parts)] = _RIM
    for number, box in enumerate(ndimage.find_objects(parts.astype(np.int32)), 1):
        if box is not None:
            corner = box[1].start, box[0].start + 10
            cv2.putText(picture, str(number), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, _RIM)
    return picture


def hit_box(bank: Bank, hit: dict[Any, Any]) -> Array:
    size = np.array(bank.gses[int(hit["example"])].example.shape) * hit["scale"]
    return turned_box(hit["row"], hit["column"], size, hit["angle"])


def as_jpeg(picture: Array) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 85]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def write_overlay(path: Path, picture: Array) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path, durable=False) as partial:
        partial.write_bytes(as_jpeg(picture))
