"""Marked places on an image: painted objects, points or boxes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes
from scipy.ndimage import maximum_filter
from skimage.measure import label, regionprops

from ...core.annotation import Mark
from ...core.overlays import turned_box
from . import layers
from .pixels import layout_of

KINDS = (Labels, Points, Shapes)


def _painted(layer: Labels, image: Image) -> list[Mark]:
    """Strokes of one value a few pixels apart are one object. Its patch has a margin around it."""
    data, marks = layers.mask_of(layer, image), []
    for plane in np.ndindex(data.shape[:-2]):
        values = np.asarray(data[plane])
        if not values.any():
            continue
        joined = label(np.where(values > 0, values, maximum_filter(values, 3)))
        joined[values == 0] = 0
        for found in regionprops(joined):
            top, left, bottom, right = found.bbox
            side = int(1.3 * max(bottom - top, right - left) + 8) | 1
            centre = (top + bottom - 1) / 2, (left + right - 1) / 2
            marks.append(Mark(int(values[tuple(found.coords[0])]), plane, centre, (side, side)))
    sides = {m.key: max(n.shape or () for n in marks if n.key == m.key) for m in marks}
    return [replace(mark, shape=sides[mark.key]) for mark in marks]  # type: ignore[arg-type]


def marks_of(layer: Layer, image: Image, viewer: Any) -> list[Mark]:
    """The marks whose centres lie on the image, in its pixels."""
    if isinstance(layer, Labels):
        return _painted(layer, image)
    column = next((name for name in ("class", "label") if name in layer.features), None)
    marks, size = [], np.array(layout_of(image).image_shape)
    for number, corners in enumerate(layer.data):
        points = layers.to_pixels(np.atleast_2d(corners), layer, image, viewer)
        low, high = points.min(axis=0), points.max(axis=0)
        centre = (low + high) / 2
        if (centre < -0.5).any() or (centre >= size - 0.5).any():
            continue
        key = layer.features[column].iloc[number] if column else None
        height, width = (max(3, round(side) | 1) for side in (high - low)[-2:])
        marks.append(
            Mark(
                None if key is None or key != key or not str(key).strip() else str(key),
                tuple(centre[:-2].round().astype(int).tolist()),
                (round(float(centre[-2]), 3), round(float(centre[-1]), 3)),
                (height, width) if isinstance(layer, Shapes) else None,
            )
        )
    return marks


def marks_style(kind: type[Layer], names: Sequence[str], default: str) -> dict[str, Any]:
    """The keywords of a Points or Shapes layer for marks of these classes."""
    style = {
        "features": {"class": np.array(names, object)},
        "feature_defaults": {"class": default},
        "text": {"string": "{class}", "color": "yellow", "size": 9, "anchor": "upper_left"},
    }
    if kind is Points:
        return style | {"size": 7, "face_color": "yellow"}
    return style | {"face_color": "transparent", "edge_color": "yellow", "edge_width": 1}


def marks_data(kind: type[Layer], marks: Sequence[Mark], source: layers.Source) -> Any:
    """As points, or as boxes, in the layer's pixels."""
    if kind is Points:
        return source.on_layer(np.array([(*mark.plane, *mark.centre) for mark in marks]))
    boxes = (turned_box(*mark.centre, np.array(mark.shape), 0) for mark in marks)
    return [
        source.on_layer(np.array([(*m.plane, *c) for c in box])) for m, box in zip(marks, boxes)
    ]
