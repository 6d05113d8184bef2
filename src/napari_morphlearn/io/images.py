"""Opening image files, with the axes and the pixel size that they declare."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..arrays import as_array, check_size
from ..errors import MorphLearnError
from ..records import PixelSize
from .pixels import Pixels, arrange, picture_pixels, tiff_pixels

TIFFS = (".tif", ".tiff", ".stk", ".lsm", ".btf", ".tf8")
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".webp")
_EAGER_BYTES = 256 * 2**20  # a larger TIFF is read a part at a time
_MAX_PLANES = 1_000_000
_MICROMETRES = {
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"], 1.0),
    **{"nm": 1e-3, "nanometer": 1e-3, "å": 1e-4, "angstrom": 1e-4, "mm": 1e3, "millimeter": 1e3},
    **{"cm": 1e4, "centimeter": 1e4, "m": 1e6, "meter": 1e6},
}
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # remarks on odd vendor tags


@dataclass(frozen=True)
class Opened:
    pixels: Pixels
    pixel_size: PixelSize | None = None


def is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / n).exists() for n in ("zarr.json", ".zarray", ".zgroup"))


def _size(height: Any, width: Any, unit: Any) -> PixelSize | None:
    factor = _MICROMETRES.get(str(unit).lower(), 0)
    size = float(height) * factor, float(width) * factor
    return size if all(1e-6 <= side <= 1e9 for side in size) else None


def _tiff_pixel_size(tiff: Any) -> PixelSize | None:
    """From OME, ImageJ or FEI metadata. Dots per inch describe a print, not a specimen."""
    page = tiff.pages.first
    if tiff.is_ome:
        found = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        if found is not None and (width := found.get("PhysicalSizeX")):
            height = found.get("PhysicalSizeY", width)
            return _size(height, width, found.get("PhysicalSizeXUnit", "um"))
    if tiff.is_fei and (scan := tiff.fei_metadata.get("Scan")):
        return _size(scan.get("PixelHeight", 0), scan.get("PixelWidth", 0), "m")
    if not all(across_down := page.resolution):
        return None
    width, height = (1 / value for value in across_down)
    if unit := (tiff.imagej_metadata or {}).get("unit"):
        return _size(height, width, unit)
    unit = {3: "cm", 4: "mm", 5: "um"}.get(int(page.resolutionunit))
    size = _size(height, width, unit)
    return size if size and (max(size) < 20 or page.software == "napari-morphlearn") else None


def _open_tiff(tiff: Any, stored: bool) -> Opened:
    first = tiff.series[0]
    others = [s for s in tiff.series[1:] if not s.keyframe.is_reduced and 4 * s.size > first.size]
    if any((series.shape, series.axes) != (first.shape, first.axes) for series in others):
        raise MorphLearnError("it holds several images of different shapes: save them one by one")
    sizes = dict(zip(first.axes, first.shape))
    check_size(
        (sizes.get("Y", 1), sizes.get("X", 1)), sizes.get("C", 1) * sizes.get("S", 1), "image"
    )
    if len(first) > _MAX_PLANES or prod(first.shape[:-3]) > _MAX_PLANES:
        raise MorphLearnError(f"it has more than the limit of {_MAX_PLANES:,} planes")

    def read(series: Any) -> Pixels:
        if series.nbytes <= _EAGER_BYTES:
            return tiff_pixels(series, series.asarray(maxworkers=1), stored)
        import zarr

        if series.dataoffset is not None:
            kind = np.dtype(tiff.byteorder + series.dtype.char)
            mapped = np.memmap(tiff.filehandle.path, kind, "r", series.dataoffset, series.shape)
            return tiff_pixels(series, mapped, stored)
        lazy = as_array(zarr.open(series.aszarr(level=0), mode="r"), "image")
        return tiff_pixels(series, lazy, stored)

    pixels = read(first)
    if others:  # stage positions
        stack = np.stack([pixels.data, *(read(series).data for series in others)])
        pixels = Pixels(stack, "R" + pixels.axes, pixels.colour)
    return Opened(pixels, _tiff_pixel_size(tiff))


def _open_zarr(path: Path) -> Opened:
    """A plain array, or the finest level of an OME-Zarr image."""
    import zarr

    node, size = zarr.open(path, mode="r"), None
    if isinstance(node, zarr.Group):
        attributes = node.attrs.get("ome", node.attrs)
        if "bioformats2raw.layout" in attributes and "1" not in node:
            return _open_zarr(path / "0")
        if "multiscales" not in attributes:
            raise MorphLearnError(
                "it is a zarr group, but not one OME-Zarr image: give an array in it"
            )
        scales = attributes["multiscales"][0]
        level = scales["datasets"][0]
        axes = [a if isinstance(a, dict) else {"name": a} for a in scales.get("axes", "tczyx")]
        names = ["c" if axis.get("type") == "channel" else axis["name"] for axis in axes]
        steps = level.get("coordinateTransformations", []) + scales.get(
            "coordinateTransformations", []
        )
        if factors := [step["scale"] for step in steps if step["type"] == "scale"]:
            scale = dict(zip(names, np.prod(factors, axis=0)))
            size = _size(scale.get("y", 0), scale.get("x", 0), axes[-1].get("unit"))
        node = node[level["path"]]
    else:
        named = getattr(node.metadata, "dimension_names", None)
        names = list(node.attrs.get("_ARRAY_DIMENSIONS") or named or ())
    letters = "".join(str(name)[0].upper() for name in names)
    if "Y" not in letters or "X" not in letters:
        if node.ndim > 2 and node.shape[-1] <= 4:
            raise MorphLearnError(f"its shape is {node.shape}, and it does not name its axes")
        letters = "Q" * (node.ndim - 2) + "YX"
    return Opened(arrange(as_array(node, "image"), letters, colour=False), size)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Decoders raise all sorts of errors on a damaged file."""
    try:
        yield
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise MorphLearnError(f"Cannot read {path.name}: {reason.rstrip('.')}.") from None


@contextmanager
def open_image(path: Path, stored: bool = False) -> Iterator[Opened]:
    """Large files stay on disk, and can be read until the block ends."""
    tiff = None
    try:
        with blaming(path):
            if is_zarr(path):
                opened = _open_zarr(path)
            elif path.suffix.lower() in TIFFS:
                opened = _open_tiff(tiff := tifffile.TiffFile(path), stored)
            else:
                opened = Opened(picture_pixels(path))
            as_array(opened.pixels.data, "image")
        yield opened
    finally:
        if tiff is not None:
            tiff.close()
