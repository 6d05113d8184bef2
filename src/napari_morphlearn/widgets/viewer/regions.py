"""A Shapes or mask layer as a region of an image."""

from dataclasses import replace
from typing import Any

import numpy as np
from napari.layers import Image, Layer, Shapes

from ...core.annotation import Outline, filled
from ...core.arrays import Lazy
from ...core.errors import MorphLearnError
from .layers import mask_of, to_pixels
from .pixels import layout_of


def region_of(layer: Layer | None, image: Image, viewer: Any) -> Lazy | None:
    """Where a Shapes or mask layer covers the image. Shapes count on every plane."""
    if layer is None:
        return None
    if not isinstance(layer, Shapes):
        return mask_of(layer, image, one_plane_will_do=True) != 0
    shape = layout_of(image).image_shape
    if not (outlines := outlines_of(layer, image, viewer)):
        raise MorphLearnError(f"'{layer.name}' has no closed shape. Draw one around the region.")
    return filled([replace(outline, plane=()) for outline in outlines], shape[-2:])


def outlines_of(layer: Shapes, image: Image, viewer: Any) -> list[Outline]:
    """The closed shapes, in the image's pixels."""
    outlines = []
    for corners, kind in zip(layer.data, layer.shape_type):
        points = to_pixels(corners, layer, image, viewer)
        outline = points[:, -2:]
        if kind == "ellipse":
            turn = np.linspace(0, 2 * np.pi, 128)[:, None]
            axes = (outline[1] - outline[0]) / 2, (outline[3] - outline[0]) / 2
            outline = outline.mean(axis=0) + np.cos(turn) * axes[0] + np.sin(turn) * axes[1]
        if kind not in ("line", "path"):
            plane = tuple(points[0, :-2].round().astype(int).tolist())
            outlines.append(Outline(plane, tuple((y, x) for y, x in outline.round(3).tolist())))
    return outlines
