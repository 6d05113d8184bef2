"""A small picture of a result, for the report."""

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from ..core.overlays import COLOURS, outlined, turned_box
from ..core.tiles import SIDE, Grid, read_window
from ..gse.bank import Bank
from ..models import Model
from .analysis import PlaneResult

THUMBNAIL = 256


def thumbnail(model: Model, seen: Image, result: PlaneResult) -> Array:
    """A small RGB overlay. Labels are pooled, so that a thin crack still shows."""
    plane = seen.pixels[result.index]
    step = -(-max(plane.shape[:2]) // (2 * THUMBNAIL))
    grid = Grid(plane.shape[:2], step * max(1, SIDE // step))
    grey = np.zeros([-(-side // step) for side in grid.shape], np.float32)
    labels = np.zeros(grey.shape, np.float32)
    for window in grid.windows:
        small = tuple(slice(s.start // step, -(-s.stop // step)) for s in window)
        grey[small] = read_window(plane, window)[::step, ::step].mean(axis=-1)
        if result.labels is not None:
            part = result.labels[window]
            for axis in 0, 1:
                part = np.maximum.reduceat(part, range(0, part.shape[axis], step), axis)
            labels[small] = part
    picture = outlined(grey, labels)
    if isinstance(model, Bank):
        for hit in result.table.to_dict("records"):
            size = np.array(model.gses[hit["example"]].example.shape) * hit["scale"]
            box = turned_box(hit["row"], hit["column"], size, hit["angle"]) / step
            colour = COLOURS[model.classes.index(hit["class"]) % len(COLOURS)].tolist()
            cv2.polylines(picture, [box[:, ::-1].round().astype(np.int32)], True, colour, 2)
    size = np.maximum(1, np.array(grey.shape[::-1]) * min(1, THUMBNAIL / max(grey.shape)))
    return cv2.resize(picture, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
