"""Plain arrays on disk: npy, MRC, and the pixels of a TIFF's series."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Lazy, as_array
from ...core.axes import UNNAMED
from ...core.units import spacing_from
from . import stored
from .stored import Stored, unnamed_axes

MRCS = ".mrc", ".mrcs", ".map", ".rec", ".st", ".ali"


def in_parts(data: Lazy) -> Lazy:
    """A large memory map as it is, to be read a part at a time; a small one in memory."""
    if data.nbytes <= stored.EAGER_BYTES:
        return np.array(data)
    return data


def npy_images(path: Path) -> Iterator[Stored]:
    data = np.load(path, mmap_mode="r", allow_pickle=False)
    yield Stored("", unnamed_axes(data.shape), data.shape, lambda: [in_parts(data)], {})


def mrc_images(path: Path) -> Iterator[Stored]:
    import mrcfile

    with mrcfile.mmap(path) as file:
        data = np.memmap(path, file.data.dtype, "r", file.data.offset, file.data.shape)
        planes = UNNAMED if file.is_image_stack() else "z"
        # The voxel's sizes are along the specimen's axes, which the file may store in any order.
        sizes, order = (
            file.voxel_size.item(),
            (file.header.maps, file.header.mapr, file.header.mapc),
        )
        spacing = spacing_from({a: (sizes[int(n) - 1], "angstrom") for a, n in zip("zyx", order)})
    axes = f"{UNNAMED}{planes}yx"[-data.ndim :]
    yield Stored("", axes, data.shape, lambda: [in_parts(data)], spacing)


def tiff_pixels(series: Any) -> Lazy:
    """Of one level of a TIFF's series. Coarser levels of a large image stay on disk too."""
    if series.nbytes <= stored.EAGER_BYTES and not series.keyframe.is_reduced:
        return series.asarray(maxworkers=1)
    file = series.keyframe.parent
    if series.dataoffset is not None:
        kind = np.dtype(file.byteorder + series.dtype.char)
        return np.memmap(file.filehandle.path, kind, "r", series.dataoffset, series.shape)
    import zarr

    return as_array(zarr.open(series.aszarr(level=0), mode="r"), "image")  # it reopens the file
