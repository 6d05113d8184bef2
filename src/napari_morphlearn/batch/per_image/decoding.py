"""Decoding a large plane once, since a run reads it several times."""

import mmap
import tempfile
import weakref
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from ...core.arrays import Array, is_lazy
from ...core.image import Image
from ...core.tiles import SIDE, computed

_IN_MEMORY, _ON_DISK = 2**26, 2**32  # bytes. A larger plane is decoded at each reading.
_CHUNKS = 1024, 1024, -1  # dask may read a whole chunk for any part of it


@dataclass(frozen=True, eq=False)
class _Decoded:
    """It is mapped anew for each reading, so that what was read before takes no memory."""

    file: IO[bytes]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    ndim = 3

    def __getitem__(self, key: Any) -> Array:
        with mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ) as pages:
            return np.frombuffer(pages, self.dtype).reshape(self.shape)[key].copy()


def decoded(image: Image) -> Image:
    """The same image, with its pixels in memory or in a temporary file, if there is room."""
    import dask.array as da

    pixels = image.pixels
    if not is_lazy(pixels) or image.stack_axes or pixels.nbytes > _ON_DISK:
        return image
    if pixels.nbytes <= _IN_MEMORY:
        return image.with_pixels(computed(pixels))
    rows = min(pixels.chunksize[0], SIDE) * max(1, SIDE // 2 // pixels.chunksize[0])
    try:
        file = tempfile.TemporaryFile()  # noqa: SIM115 - it goes when the pixels do.
        for top in range(0, len(pixels), rows):
            file.write(np.ascontiguousarray(computed(pixels[top : top + rows])).data)
        file.flush()
    except OSError:
        return image
    weakref.finalize(store := _Decoded(file, pixels.shape, pixels.dtype), file.close)
    meta = np.empty((0, 0, 0), pixels.dtype)
    return image.with_pixels(da.from_array(store, _CHUNKS, name=False, fancy=False, meta=meta))
