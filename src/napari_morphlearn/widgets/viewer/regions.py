"""A Shapes or mask layer as a region of an image."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer, Shapes
from skimage.draw import polygon2mask

from ...core.arrays import Array, Lazy
from ...core.errors import MorphLearnError
from .layers import mask_of, to_pixels
from .pixels import layout_of


def region_of(layer: Layer | None, image: Image, viewer: Any, every_plane: bool) -> Lazy | None:
    """Where a Shapes or mask layer covers the image. Shapes count on their own or every plane."""
    if layer is None:
        return None
    if not isinstance(layer, Shapes):
        return mask_of(layer, image, one_plane_will_do=True) != 0
    shape = layout_of(image).image_shape
    outlines = []
    for corners, kind in zip(layer.data, layer.shape_type):
        points = to_pixels(corners, layer, image, viewer)
        plane = () if every_plane else tuple(points[0, :-2].round().astype(int))
        outline = points[:, -2:]
        if kind == "ellipse":
            turn = np.linspace(0, 2 * np.pi, 128)[:, None]
            axes = (outline[1] - outline[0]) / 2, (outline[3] - outline[0]) / 2
            outline = outline.mean(axis=0) + np.cos(turn) * axes[0] + np.sin(turn) * axes[1]
        if kind not in ("line", "path"):
            outlines.append((plane, outline))
    if not outlines:
        raise MorphLearnError(f"'{layer.name}' has no closed shape. Draw one around the region.")
    return _filled(outlines, shape[-2:] if every_plane else shape)


def _filled(outlines: list[tuple[tuple[int, ...], Array]], shape: tuple[int, ...]) -> Lazy:
    """Polygons as a lazy mask, which costs nothing where it is not read."""
    import dask.array as da

    def block(block_info: Any = None) -> Array:
        *plane, (top, bottom), (left, right) = block_info[None]["array-location"]
        mask = np.zeros((bottom - top, right - left), bool)
        for index, outline in outlines:
            if index == tuple(start for start, _ in plane):
                mask |= polygon2mask(mask.shape, outline - [top, left])
        return mask[(None,) * len(plane)]

    chunks = da.core.normalize_chunks((1,) * (len(shape) - 2) + (2048, 2048), shape)
    return da.map_blocks(block, chunks=chunks, meta=np.empty((0,) * len(shape), bool))
