"""What a step may know of the whole image, so that it gives the same pixels in any tile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import Grid, Reader, Window
from ._kernels.pixelwise import level_range, running_counts


class ImageStatistics:
    """Every n-th row of an image, and its finite extremes."""

    def __init__(self, rows: Array, low: float, high: float) -> None:
        self.rows, self.low, self.high = rows, low, high
        self._known: dict[Any, Any] = {}

    def once(self, work_out: Callable[["ImageStatistics"], Any]) -> Any:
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


def statistics_of(image: Array) -> ImageStatistics:
    return ImageStatistics(image[:: row_stride(image.shape)], *extremes(image))


def ranking(whole: ImageStatistics) -> Callable[[Any], Array]:
    """From ranks to the sampled levels that have them, as if those were sorted."""
    low, counts = running_counts(whole.rows)
    return lambda ranks: low + counts.searchsorted(ranks, "right")


def statistics_in_tiles(read: Reader, grid: Grid) -> ImageStatistics:
    """What `statistics_of` gives for the whole image, from one pass over its tiles."""
    stride = row_stride(grid.shape)

    def sample(window: Window) -> tuple[Array, float, float]:
        tile = read(window)
        return (tile[-window[0].start % stride :: stride].copy(), *extremes(tile))

    rows, lows, highs = zip(*spread(sample, grid.windows))
    across = grid.counts[1]
    blocks = [list(rows[first : first + across]) for first in range(0, len(rows), across)]
    return ImageStatistics(np.block(blocks), min(lows), max(highs))
