"""Array types, and the checks and limits that every input array meets."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import MorphLearnError

Array: TypeAlias = NDArray[Any]
Lazy: TypeAlias = Any
"""A NumPy or dask array. Slice it, then `np.asarray` reads just that part."""

MAX_SIDE = 200_000
MAX_PLANE = 10**10
MAX_CHANNELS = 64


def is_lazy(data: Any) -> bool:
    """Whether the pixels are still on disk or yet to be computed (dask, zarr)."""
    return hasattr(data, "chunks")


def as_array(data: Any, name: str) -> Lazy:
    """A non-empty array of real numbers with at least two axes. Lazy data stays lazy."""
    if is_lazy(data):
        import dask.array as da

        array = data if isinstance(data, da.Array) else da.from_array(data, chunks=data.chunks)
    elif np.ma.isMaskedArray(data):
        array = np.ma.filled(data.astype(float), np.nan)
    else:
        try:
            array = np.asarray(data)
        except ValueError:
            raise MorphLearnError(f"The {name} is not one rectangular array.") from None
    if array.dtype.kind not in "buif":
        raise MorphLearnError(f"The {name} must be an array of real numbers, not {array.dtype}.")
    if array.ndim < 2:
        raise MorphLearnError(f"The {name} needs rows and columns; its shape is {array.shape}.")
    if array.size == 0:
        raise MorphLearnError(f"The {name} has no pixels: its shape is {array.shape}.")
    return array


def check_size(plane: tuple[int, ...], channels: int, name: str) -> None:
    if max(plane) > MAX_SIDE or plane[0] * plane[1] > MAX_PLANE:
        raise MorphLearnError(
            f"The {name} is {plane[0]:,} × {plane[1]:,} pixels. The limit is {MAX_SIDE:,} a side "
            f"and {MAX_PLANE:,} a plane."
        )
    if channels > MAX_CHANNELS:
        raise MorphLearnError(f"The {name} has {channels} channels; the limit is {MAX_CHANNELS}.")


def as_labels(data: Array, name: str = "gold") -> Array:
    """Whole, non-negative label values, in an integer type."""
    if data.dtype.kind == "f" and not (np.isfinite(data) & (data == np.rint(data))).all():
        raise MorphLearnError(f"The {name} must hold whole numbers: 0, and a value for objects.")
    if data.size and (data.min() < 0 or data.max() >= 2**31):
        raise MorphLearnError(f"The {name} has values outside 0 to {2**31 - 1:,}.")
    return data.astype(np.int32)
