"""From any unit of intensity to integer levels, by statistics of the whole image.

Grey steps work on int16 levels within ±LIMIT, where 0 is the background. Integer arithmetic gives
the same pixels in a tile as in the whole image, and on any processor.
"""

from collections.abc import Callable

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ._kernels.pixelwise import LIMIT, look_up
from .statistics import ImageStatistics

FAR = 30  # times the range of nearly all pixels: no object is that much brighter than its field
NOISE = 32  # levels for the difference between neighbouring pixels, after `normalise`


def pick_channel(image: Array, index: int | None, minus: int | None) -> Array:
    """One channel, or for `None` their sum, less channel `minus`. The unit does not matter."""
    if image.shape[-1] == 1 or index is not None:
        first = image[..., index or 0]
        return first if minus is None else first.astype(np.float64) - image[..., minus]
    total: Array = image[..., 0].astype(np.uint16 if image.dtype == np.uint8 else np.float64)
    for channel in range(1, image.shape[-1]):
        total += image[..., channel]
    return total if minus is None else total - image.shape[-1] * image[..., minus].astype(float)


def ordered(rows: Array) -> Array:
    """The finite values, in order."""
    if rows.dtype == np.uint8:
        counts = cv2.calcHist([np.ascontiguousarray(rows)], [0], None, [256], [0, 256])
        return np.arange(256, dtype=np.uint8).repeat(counts.ravel().astype(int))
    if rows.dtype.kind == "f":
        return np.sort(rows[np.isfinite(rows)])
    return np.sort(rows.astype(np.promote_types(rows.dtype, np.int32)), axis=None)


def grey_scale(whole: ImageStatistics, values: Array) -> tuple[float, float]:
    """A low value of the image, and its own grey step. Outliers change neither.

    `values` are the sampled rows, `ordered`.
    """
    cut = len(values) // 1000
    values = values[cut : len(values) - cut]
    if not len(values) or values[0] == values[-1]:
        values = np.concatenate([[whole.low], values[:1], [whole.high]])
    values = np.append(values[:-1][values[1:] != values[:-1]], values[-1]).astype(np.float64)
    span, gaps = float(values[-1] - values[0]), np.diff(values)
    gaps = gaps[gaps > 1e-6 * span]
    return float(values[0]), span / round(span / gaps[gaps < 1.5 * gaps.min()].mean())


def to_codes(image: Array, scale: tuple[float, float]) -> Array:
    """Whole numbers, 16 to a grey step. Rounding removes the last trace of the unit."""
    codes = np.rint((image.astype(np.float64) - scale[0]) * (16 / scale[1]))
    return (
        np.where(np.isinf(image), np.nan, codes.clip(-1e12, 1e12))
        if image.dtype.kind == "f"
        else codes
    )


def by_table(function: Callable[[Array], Array], image: Array) -> Array:
    """A function of each pixel, which is worked out once for each value if those are fewer."""
    if image.dtype.kind != "u" or image.size < 256**image.itemsize // 4:
        return function(image)
    top = 255 if image.itemsize == 1 else int(image.max())
    return look_up(function(np.arange(top + 1)), image.astype(f"u{image.itemsize}", copy=False))


def without_outliers(values: Array) -> Array:
    """Of `ordered` values, drop those of a speck or a scale bar: few, and far from the rest."""
    few = len(values) // 30
    if not few or values[few] == values[-1 - few]:
        return values
    low, high = float(values[few]), float(values[-1 - few])
    margin = FAR * (high - low)
    far = (values < low - margin) | (values > high + margin)
    return values[~far] if far.any() else values


def median_and_noise(whole: ImageStatistics) -> tuple[tuple[float, float], float, float]:
    """The image's grey scale; and in codes, its median and the jump between neighbours."""
    values = ordered(whole.rows)
    count, values = len(values), without_outliers(values)
    scale = grey_scale(whole, values)
    rows = by_table(lambda pixels: to_codes(pixels, scale).astype(np.float32), whole.rows)
    jumps = np.abs(rows[:, 1:] - rows[:, :-1]).ravel()
    jumps = jumps[np.isfinite(jumps)] if count < rows.size else jumps
    low = median = high = np.float32(0)
    if len(jumps):
        ranks = [len(values) // 1000, len(values) // 2, -1 - len(values) // 1000]
        low, median, high = to_codes(values[ranks], scale).astype(np.float32)
    span = float(high - low) or round(16 * (whole.high - whole.low) / scale[1])
    if not len(jumps):
        return scale, 0, span / 256
    most = len(jumps) * 4 // 5
    noise = max(2 * np.partition(jumps, most)[: most + 1].mean(dtype=np.float64), span / 256)
    if np.count_nonzero(jumps > 0) > 0.8 * (count - np.count_nonzero(rows == median)):
        noise = max(noise, 16)  # speckle, not a drawing: noise is at least one grey step
    return scale, float(median), noise


def normalise(image: Array, whole: ImageStatistics) -> Array:
    """Put the median at 0, and measure in pixel noise, so that an empty image stays faint."""
    if not whole.high > whole.low:
        return np.zeros(image.shape, np.int16)
    scale, median, noise = whole.once(median_and_noise)

    def to_levels(pixels: Array) -> Array:
        levels = (to_codes(pixels, scale) - median) * (NOISE / noise)
        return np.rint(levels.clip(-LIMIT, LIMIT))

    if image.dtype.kind != "f" or (known := np.isfinite(image)).all():
        return by_table(lambda pixels: to_levels(pixels).astype(np.int16), image)
    levels = np.where(known, to_levels(image), 0).astype(np.int16)
    total, number = (
        cv2.boxFilter(part, cv2.CV_32S, (5, 5), normalize=False)
        for part in (levels, known.view(np.uint8))
    )
    return np.where(known, levels, total // np.maximum(number, 1)).astype(np.int16)


def is_two_valued(whole: ImageStatistics) -> bool:
    """Whether nearly all pixels lie near one of the extremes, as in a drawing or a mask."""
    quarter = (whole.high - whole.low) / 4
    between = (whole.rows > whole.low + quarter) & (whole.rows < whole.high - quarter)
    return bool(between.mean() < 0.15)


def binarise(image: Array, whole: ImageStatistics, dark: bool) -> Array:
    """The dark or the bright pixels of a two-valued image. A flat image has neither."""
    if not whole.high > whole.low:
        return np.zeros(image.shape, bool)
    if not is_two_valued(whole):
        raise MorphLearnError(
            "This procedure was learnt on a black-and-white image, but this image is grey. "
            "Learn one from a grey image."
        )
    middle = np.float64(whole.low + 0.501 * (whole.high - whole.low))
    return image < middle if dark else image > middle
