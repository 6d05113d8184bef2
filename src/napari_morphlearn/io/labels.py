"""Writing labels as a TIFF that Fiji and napari show, a band of rows at a time."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import Array, Lazy
from ..core.image import Image
from ..core.orientation import (
    ORIENTATION_TAG,
    UPRIGHT,
    as_stored,
    inverse,
    turned_pair,
    upright_places,
)
from ..core.overlays import object_colours
from ..core.tiles import SIDE

SOFTWARE = "napari-morphlearn"  # in each label image, so that it is never taken for an input
_IMAGEJ_AXES = "", "T", "Z", "TZ"
_SPARE_AXES = "ZTAQ"  # what a TIFF can call the axes that it has no name for
_PALETTE_SIZE = 256


def _stack_axes(source: Image) -> str:
    own = source.stack_axes.upper()
    spare = [name for name in _SPARE_AXES if name not in own or name not in "TZ"]
    unnamed = sum(name not in "TZ" for name in own)
    names = sorted(spare[:unnamed], key="TZAQ".index)
    return "".join(name if name in "TZ" else names.pop(0) for name in own)


def _for_imagej(axes: str, spacing: dict[str, float], highest: int) -> dict[str, Any]:
    """With a display range and colours in which no label is black."""
    shown = min(highest, _PALETTE_SIZE - 1)
    values = np.ceil(np.arange(_PALETTE_SIZE) * (shown + 1) / _PALETTE_SIZE - 0.5).astype(int)
    colours = np.vstack([[0, 0, 0], object_colours()])
    palette = colours[np.where(values > 0, (values - 1) % (len(colours) - 1) + 1, 0)]
    metadata: dict[str, Any] = {"axes": axes + "YX", "min": 0, "max": shown}
    options = {"imagej": True, "metadata": metadata, "colormap": palette.T.astype(np.uint16) * 257}
    if "y" in spacing:
        metadata["unit"], options["resolution"] = "um", (1 / spacing["x"], 1 / spacing["y"])
    if "z" in spacing:
        metadata |= {"spacing": spacing["z"], "zunit": "um"}
    if "t" in spacing:
        metadata["finterval"] = spacing["t"]
    return options


def _for_ome(axes: str, spacing: dict[str, float]) -> dict[str, Any]:
    names = {"x": "PhysicalSizeX", "y": "PhysicalSizeY", "z": "PhysicalSizeZ", "t": "TimeIncrement"}
    steps = {names[axis]: step for axis, step in spacing.items() if axis in names}
    return {"ome": True, "metadata": {"axes": axes + "YX", **steps}}


def _stored_rows(plane: Lazy, orientation: int, top: int, stop: int, width: int) -> Array:
    height = int(turned_pair(plane.shape, orientation)[0])
    corners = upright_places([(top, 0), (stop - 1, width - 1)], orientation, (height, width))
    low, high = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int) + 1
    return as_stored(plane[slice(low[0], high[0]), slice(low[1], high[1])], orientation)


def write_labels(path: Path, planes: Sequence[Lazy], source: Image, highest: int) -> None:
    """`planes` are the labels of the source's planes, in order.

    They are stored as the source's pixels are, with its orientation tag, so the two agree both in
    programs that apply that tag and in those that do not. They have at least 16 bits, since napari
    shows 8 bits on a scale up to 255.
    """
    orientation, spacing = source.orientation, dict(source.spacing)
    height, width = map(int, turned_pair(planes[0].shape, orientation))
    if source.pixel_size:
        spacing["y"], spacing["x"] = turned_pair(source.pixel_size, inverse(orientation))
    kind, axes = np.dtype("<u2" if highest < 2**16 else "<u4"), _stack_axes(source)
    if kind.itemsize == 2 and axes in _IMAGEJ_AXES:
        options = _for_imagej(axes, spacing, highest)
    else:
        options = _for_ome(axes, spacing)
    if orientation != UPRIGHT:
        options["extratags"] = [(ORIENTATION_TAG, "H", 1, orientation, False)]

    def strips() -> Iterator[bytes]:
        for plane in planes:
            for top in range(0, height, SIDE):
                rows = _stored_rows(plane, orientation, top, min(top + SIDE, height), width)
                yield zlib.compress(np.ascontiguousarray(rows, kind).data, 1)

    tifffile.imwrite(
        path, strips(), shape=(*source.label_shape[:-2], height, width), dtype=kind, byteorder="<",
        photometric="minisblack", compression="zlib", rowsperstrip=SIDE, software=SOFTWARE,
        **options,
    )  # fmt: skip
