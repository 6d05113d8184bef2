"""What a step may know of the whole image, so that it gives the same pixels in any tile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays import Array
from .pixelwise import level_range, running_counts


class Survey:
    """Every n-th row of an image, and its finite extremes."""

    def __init__(self, rows: Array, low: float, high: float) -> None:
        self.rows, self.low, self.high = rows, low, high
        self._known: dict[Any, Any] = {}

    def once(self, work_out: Callable[["Survey"], Any]) -> Any:
        """A statistic, which the tiles of one image then share."""
        if work_out not in self._known:
            self._known[work_out] = work_out(self)
        return self._known[work_out]


def row_stride(shape: tuple[int, ...]) -> int:
    """Odd, so that it does not lock on to the blocks of a JPEG or the rows of a sensor."""
    pixels = shape[0] * shape[1]
    return max(min(pixels // 16384, 7), pixels // 600_000) | 1


def extremes(image: Array) -> tuple[float, float]:
    ends = level_range(image) if image.dtype == np.int16 else (image.min(), image.max())
    low, high = map(float, ends)
    if -np.inf < low <= high < np.inf:
        return low, high
    finite = image[np.isfinite(image)]
    return (float(finite.min()), float(finite.max())) if finite.size else (np.inf, -np.inf)


def survey(image: Array) -> Survey:
    return Survey(image[:: row_stride(image.shape)], *extremes(image))


def ranking(whole: Survey) -> Callable[[Any], Array]:
    """From ranks to the survey's levels that have them, as if those were sorted."""
    low, counts = running_counts(whole.rows)
    return lambda ranks: low + counts.searchsorted(ranks, "right")
