"""Reading image files, with the axes and the spacing that they declare."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import Lazy, as_array, check_size
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..core.records import FilePath
from . import metadata
from .pixels import arrange, picture_pixels, tiff_pixels

TIFFS = (".tif", ".tiff", ".stk", ".lsm", ".btf", ".tf8")
PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".webp")
_EAGER_BYTES = 256 * 2**20  # a larger TIFF is read a part at a time
_MAX_PLANES = 1_000_000
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # remarks on odd vendor tags


def read(path: FilePath) -> Image:
    """Read an image file, as a folder run reads it.

    Parameters
    ----------
    path : path
        A TIFF, PNG, JPEG, BMP, PNM, GIF or WebP file, or a zarr store.

    Returns
    -------
    Image
        With the axes, spacing and channel names that the file declares. The pixels of a zarr
        store or a large TIFF stay on disk until they are needed.

    Examples
    --------
    >>> import tifffile
    >>> stack, facts = np.zeros((5, 64, 80), "u1"), {"axes": "ZYX", "spacing": 2, "unit": "um"}
    >>> tifffile.imwrite("a.tif", stack, imagej=True, resolution=(4, 4), metadata=facts)
    >>> ml.read("a.tif")
    Image(axes='zyx', shape=(5, 64, 80), spacing={'z': 2.0, 'y': 0.25, 'x': 0.25})
    """
    return read_image(Path(path), stored=False)


def read_image(path: Path, stored: bool) -> Image:
    """With `stored`, a TIFF's values as they were saved, which is what a mask needs."""
    with naming_the_file(path):
        if is_zarr(path):
            return _read_zarr(path, path)
        if path.suffix.lower() in TIFFS:
            with tifffile.TiffFile(path) as tiff:
                return _read_tiff(tiff, path, stored)
        return _image(path, *picture_pixels(path), {}, [])


def is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / n).exists() for n in ("zarr.json", ".zarray", ".zgroup"))


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Decoders raise all sorts of errors on a damaged file."""
    try:
        yield
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise MorphLearnError(f"Cannot read {path.name}: {reason.rstrip('.')}.") from None


def _image(
    path: Path,
    pixels: Lazy,
    stack_axes: str,
    rgb: bool,
    spacing: dict[str, float],
    names: Sequence[str | None],
) -> Image:
    axes = stack_axes + "yxc"
    channels = None
    if len(names) == pixels.shape[-1] and not rgb:
        channels = [name or str(number) for number, name in enumerate(names)]
    spacing = {axis: step for axis, step in spacing.items() if axis in axes}
    return Image(pixels, axes, spacing=spacing, channels=channels, rgb=rgb, source=path)


def _series_data(tiff: Any, series: Any) -> Lazy:
    if series.nbytes <= _EAGER_BYTES:
        return series.asarray(maxworkers=1)
    if series.dataoffset is not None:
        kind = np.dtype(tiff.byteorder + series.dtype.char)
        return np.memmap(tiff.filehandle.path, kind, "r", series.dataoffset, series.shape)
    import zarr

    return as_array(zarr.open(series.aszarr(level=0), mode="r"), "image")  # it reopens the file


def _read_tiff(tiff: Any, path: Path, stored: bool) -> Image:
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
    pixels, axes, rgb = tiff_pixels(first, _series_data(tiff, first), stored)
    if others:  # stage positions
        more = (tiff_pixels(series, _series_data(tiff, series), stored)[0] for series in others)
        pixels, axes = np.stack([pixels, *more]), "r" + axes
    spacing, names = metadata.tiff_spacing(tiff), metadata.tiff_channel_names(tiff)
    return _image(path, pixels, axes, rgb, spacing, names)


def _read_zarr(store: Path, path: Path) -> Image:
    """A plain array, or the finest level of an OME-Zarr image, at `path` in the store."""
    import zarr

    node, spacing, channels = zarr.open(path, mode="r"), {}, []
    if isinstance(node, zarr.Group):
        attributes = node.attrs.get("ome", node.attrs)
        if "bioformats2raw.layout" in attributes and "1" not in node:
            return _read_zarr(store, path / "0")
        if "multiscales" not in attributes:
            raise MorphLearnError(
                "it is a zarr group, but not one OME-Zarr image: give an array in it"
            )
        scales = attributes["multiscales"][0]
        names = [
            "c" if axis.get("type") == "channel" else axis["name"]
            for axis in metadata.zarr_axes(scales)
        ]
        spacing = metadata.zarr_spacing(scales)
        channels = [each.get("label") for each in attributes.get("omero", {}).get("channels", [])]
        node = node[scales["datasets"][0]["path"]]
    else:
        named = getattr(node.metadata, "dimension_names", None)
        names = list(node.attrs.get("_ARRAY_DIMENSIONS") or named or ())
    letters = "".join(str(name)[0].upper() for name in names)
    if "Y" not in letters or "X" not in letters:
        if node.ndim > 2 and node.shape[-1] <= 4:
            raise MorphLearnError(f"its shape is {node.shape}, and it does not name its axes")
        letters = "Q" * (node.ndim - 2) + "YX"
    return _image(store, *arrange(as_array(node, "image"), letters, rgb=False), spacing, channels)
