"""Bringing an image to a model's pixel size, and a result back."""

from typing import Any
from uuid import uuid4

import numpy as np

from .arrays import Array, Lazy, check_size, is_lazy
from .errors import MorphLearnError
from .records import PixelSize
from .tiles import SIDE, computed, read_window

MAX_FACTOR = 20
SAME_SIZE = 0.02  # pixel sizes closer than this share differ only in their calibration
# Objectives that show the same objects are up to 4 times apart. A tag that holds the camera's own
# pixel, or the wrong unit, is mostly off by 10 times or more.
_MAX_TAG_FACTOR = 4.5


def check_tag(own: PixelSize, model: PixelSize) -> None:
    """Refuse a file's pixel size if it is more likely wrong than that far from the model's."""
    factors = np.divide(own, model)
    if (apart := max(factors.max(), 1 / factors.min())) > _MAX_TAG_FACTOR:
        raise MorphLearnError(
            f"The file says that its pixels are {own[1]:.4g} µm wide, and the model's are "
            f"{model[1]:.4g} µm: {apart:.3g} times apart, so the file is probably wrong. Give the "
            "true size with the pixel size option (--pixel-size)."
        )


def shape_for(
    shape: tuple[int, ...], own: PixelSize | None, model: PixelSize | None
) -> tuple[int, ...] | None:
    """The shape of a plane at the model's pixel size; None if it is unknown or within 2 %."""
    if own is None or model is None:
        return None
    factors = np.divide(own, model)
    if not (factors.min() >= 1 / MAX_FACTOR and factors.max() <= MAX_FACTOR):
        raise MorphLearnError(
            f"The image's pixels are {own[1]:g} µm wide and the model's {model[1]:g} µm: over "
            f"{MAX_FACTOR} times apart. Check the unit, or give the pixel size (--pixel-size)."
        )
    scaled = tuple(max(1, round(side)) for side in shape * factors)
    check_size(scaled, 1, "rescaled image")
    return None if np.abs(factors - 1).max() < SAME_SIZE else scaled


def _taps(part: slice, old: int, new: int, nearest: bool) -> tuple[Array, Array]:
    """For each new pixel, old pixels and their weights: a triangle as wide as the coarser grid."""
    centres = (np.arange(part.start, part.stop)[:, None] + 0.5) * old / new - 0.5
    if nearest:
        return np.floor(centres + 0.5).astype(int).clip(0, old - 1), np.ones(centres.shape)
    width = max(1, old / new)
    sources = np.ceil(centres - width).astype(int) + np.arange(int(2 * width) + 1)
    return sources.clip(0, old - 1), np.maximum(0, 1 - np.abs(sources - centres) / width)


def resampled(data: Lazy, leading: int, shape: tuple[int, ...], nearest: bool = False) -> Lazy:
    """`data`, whose plane follows `leading` axes, on another grid. Lazy data stays lazy.

    Any tile has the values that the whole has. Missing values do not spread.
    """
    import dask.array as da

    old = data.shape[leading : leading + 2]
    kind = (
        data.dtype if nearest else np.dtype(np.float32 if data.dtype.itemsize < 4 else np.float64)
    )

    def block(block_info: Any = None) -> Array:
        spans = [slice(*span) for span in block_info[None]["array-location"]]
        taps = [_taps(part, a, b, nearest) for part, a, b in zip(spans[leading:], old, shape)]
        rows, columns = (slice(sources.min(), sources.max() + 1) for sources, _ in taps)
        values = read_window(data[tuple(span.start for span in spans[:leading])], (rows, columns))
        if nearest:
            values = values[taps[0][0][:, 0] - rows.start][:, taps[1][0][:, 0] - columns.start]
            return values[(None,) * leading]
        known = np.isfinite(values)
        sums = np.stack([np.where(known, values, 0), known], axis=-1).astype(np.float64)
        for (sources, weights), first in zip(taps, (rows.start, columns.start)):
            total = sum((sums[at - first].T * weight).T for at, weight in zip(sources.T, weights.T))
            sums = np.swapaxes(total, 0, 1)
        with np.errstate(invalid="ignore"):
            return (sums[..., 0] / sums[..., 1]).astype(kind)[(None,) * leading]

    whole = (*data.shape[:leading], *shape, *data.shape[leading + 2 :])
    side = max(64, int(SIDE / 2 / max(1, old[0] / shape[0], old[1] / shape[1])))
    chunks = da.core.normalize_chunks((1,) * leading + (side, side) + whole[leading + 2 :], whole)
    meta = np.empty((0,) * len(whole), kind)
    result = da.map_blocks(block, chunks=chunks, meta=meta, name=f"resampled-{uuid4().hex}")
    return result if is_lazy(data) or result.nbytes > 2**28 else computed(result)
