"""The one door for input arrays: axes, types and checks."""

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


def as_image(data: Any, channel_axis: int | None = None, name: str = "image") -> Lazy:
    """An image or stack with the axes (..., row, column, channel)."""
    array = as_array(data, name)
    if channel_axis is None:
        if array.ndim > 2 and array.shape[-1] == 1:
            return array
        if array.ndim > 2 and array.shape[-1] <= 4:
            raise MorphLearnError(
                f"The {name} has the shape {array.shape}. If its last axis holds colours, "
                "pass channel_axis=-1."
            )
        array = array[..., None]
    elif array.ndim < 3 or channel_axis not in range(-array.ndim, array.ndim):
        raise MorphLearnError(
            f"channel_axis={channel_axis} does not fit the {name}, whose shape is {array.shape}."
        )
    else:
        array = np.moveaxis(array, channel_axis, -1)
    check_size(array.shape[-3:-1], array.shape[-1], name)
    return array


def check_size(plane: tuple[int, ...], channels: int, name: str) -> None:
    if max(plane) > MAX_SIDE or plane[0] * plane[1] > MAX_PLANE:
        raise MorphLearnError(
            f"The {name} is {plane[0]:,} × {plane[1]:,} pixels. The limit is {MAX_SIDE:,} a side "
            f"and {MAX_PLANE:,} a plane."
        )
    if channels > MAX_CHANNELS:
        raise MorphLearnError(f"The {name} has {channels} channels; the limit is {MAX_CHANNELS}.")


def as_overlay(data: Any, shape: tuple[int, ...], name: str) -> Lazy:
    """A mask for an image of this shape. One plane may stand for every plane of a stack."""
    array = as_array(data, name)
    if array.shape not in (shape, shape[-2:]):
        raise MorphLearnError(
            f"The {name} has the shape {array.shape}, but the image has the shape {shape}."
        )
    return np.broadcast_to(array, shape)


def as_labels(data: Array, name: str = "gold") -> Array:
    """Whole, non-negative label values, in an integer type."""
    if data.dtype.kind == "f" and not (np.isfinite(data) & (data == np.rint(data))).all():
        raise MorphLearnError(f"The {name} must hold whole numbers: 0, and a value for objects.")
    if data.size and (data.min() < 0 or data.max() >= 2**31):
        raise MorphLearnError(f"The {name} has values outside 0 to {2**31 - 1:,}.")
    return data.astype(np.int32)
