"""Marked places on an image: painted objects, points or boxes."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes
from scipy.ndimage import maximum_filter
from skimage.measure import label, regionprops

from ...core.annotation import Mark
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
                (float(centre[-2]), float(centre[-1])),
                (height, width) if isinstance(layer, Shapes) else None,
            )
        )
    return marks


def new_marks(viewer: Any, source: layers.Source, kind: type[Layer], role: str, name: str) -> Layer:
    """An empty layer on the image, with its drawing tool in hand."""
    common = {"name": f"{source.name[:40]} {role}", **source.geometry}
    if kind is Labels:
        layer, mode = Labels(np.zeros(source.layout.shape, np.uint16), **common), "paint"
    else:
        common |= {
            "ndim": len(source.layout.shape),
            "features": {"class": np.array([], object)},
            "feature_defaults": {"class": name},
            "text": {"string": "{class}", "color": "yellow", "size": 9, "anchor": "upper_left"},
        }
        if kind is Points:
            layer, mode = Points(size=7, face_color="yellow", **common), "add"
        else:
            layer = Shapes(face_color="transparent", edge_color="yellow", **common)
            mode = "add_rectangle"
    viewer.add_layer(layer)
    layer.mode = mode
    return layer
