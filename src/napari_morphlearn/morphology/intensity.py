"""From any unit of intensity to integer levels, by statistics of the whole image.

Grey steps work on int16 levels within ±LIMIT, where 0 is the background. Integer arithmetic gives
the same pixels in a tile as in the whole image, and on any processor.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Array
from ..errors import MorphLearnError
from .pixelwise import LIMIT, level_range, look_up, running_counts, scaled

NOISE = 32  # levels for the difference between neighbouring pixels, after `normalise`
UNIT = 1024  # levels for one unit, after `rescale`


class Survey(NamedTuple):
    """What a step may know of the whole image: every n-th row, and the finite extremes."""

    rows: Array
    low: float
    high: float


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


def grey_scale(whole: Survey, values: Array) -> tuple[float, float]:
    """A low value of the image, and its own grey step. Outliers change neither.

    `values` are the survey's, `ordered`.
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
    if image.dtype.kind != "u" or image.size < 256**image.itemsize:
        return function(image)
    top = 255 if image.itemsize == 1 else int(image.max())
    return look_up(function(np.arange(top + 1)), image.astype(f"u{image.itemsize}", copy=False))


def median_and_noise(whole: Survey) -> tuple[tuple[float, float], float, float]:
    """The image's grey scale; and in codes, its median and the jump between neighbours."""
    values = ordered(whole.rows)
    scale, count = grey_scale(whole, values), len(values)
    rows = by_table(lambda pixels: to_codes(pixels, scale).astype(np.float32), whole.rows)
    jumps = np.abs(rows[:, 1:] - rows[:, :-1]).ravel()
    jumps = jumps[np.isfinite(jumps)] if count < rows.size else jumps
    low = median = high = np.float32(0)
    if len(jumps):
        ranks = [count // 1000, count // 2, -1 - count // 1000]
        low, median, high = to_codes(values[ranks], scale).astype(np.float32)
    span = float(high - low) or round(16 * (whole.high - whole.low) / scale[1])
    if not len(jumps):
        return scale, 0, span / 256
    most = len(jumps) * 4 // 5
    noise = max(2 * np.partition(jumps, most)[: most + 1].mean(dtype=np.float64), span / 256)
    if np.count_nonzero(jumps > 0) > 0.8 * (count - np.count_nonzero(rows == median)):
        noise = max(noise, 16)  # speckle, not a drawing: noise is at least one grey step
    return scale, float(median), noise


def normalise(image: Array, whole: Survey) -> Array:
    """Put the median at 0, and measure in pixel noise, so that an empty image stays faint."""
    if not whole.high > whole.low:
        return np.zeros(image.shape, np.int16)
    scale, median, noise = median_and_noise(whole)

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


def is_two_valued(whole: Survey) -> bool:
    """Whether nearly all pixels lie near one of the extremes, as in a drawing or a mask."""
    quarter = (whole.high - whole.low) / 4
    between = (whole.rows > whole.low + quarter) & (whole.rows < whole.high - quarter)
    return bool(between.mean() < 0.15)


def binarise(image: Array, whole: Survey, dark: bool) -> Array:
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


def ranking(whole: Survey) -> Callable[[Any], Array]:
    """From ranks to the survey's levels that have them, as if those were sorted."""
    low, counts = running_counts(whole.rows)
    return lambda ranks: low + counts.searchsorted(ranks, "right")


def compress(image: Array, whole: Survey, softness: float) -> Array:
    """A logarithm counted from the darkest level: contrast becomes relative to the light."""
    darkest = int(ranking(whole)(whole.rows.size // 1000))
    reach = max(-darkest, 4 * NOISE) * (1 + softness)
    levels, table = np.arange(int(whole.low), int(whole.high) + 1), np.zeros(2**16, np.int16)
    logarithms = np.log1p(np.maximum(levels, max(darkest, 1 - int(reach))) / reach)
    table[levels] = np.rint(reach * logarithms).clip(-LIMIT, LIMIT)
    return look_up(table, image)


def measure_contrast(whole: Survey, by: str) -> tuple[float, float, float]:
    """The background level, its noise, and the objects' height above it."""
    at, count = ranking(whole), whole.rows.size
    if by != "otsu" or count < 2:
        base, upper = at([count // 2, count * 9 // 10]).tolist()
        return base, max(upper - base, 1), whole.high - base if by == "peak" else 0
    # Otsu's split, of square roots: a few very bright objects then do not hide the others.
    step = count // 2048 + 1
    roots = np.sqrt(np.maximum(at(np.arange(step // 2, count, step)) - at(count // 50), 0) + NOISE)
    mass, n = np.cumsum(roots), np.arange(1, len(roots))
    cut = step * (1 + np.argmax((mass[:-1] * len(roots) - n * mass[-1]) ** 2 / (n * n[::-1])))
    foot, lower, base, level = at([cut // 50, cut // 10, cut // 2, (cut + count) // 2]).tolist()
    # Crowded objects light up the background between them, but not its darkest parts.
    return base, max(min(base - lower, 2 * (lower - foot)), 1), level - base


def rescale(image: Array, whole: Survey, by: str, times_noise: float, least: float) -> Array:
    """Measure from the background in units of the objects' height, or of the noise.

    The unit is never under `times_noise` times the noise, nor under `least` levels. That keeps an
    empty image empty. One outlier can at most treble it.
    """
    return to_units(image, measure_contrast(whole, by), by, times_noise, least)


def to_units(
    image: Array, contrast: tuple[float, float, float], by: str, times_noise: float, least: float
) -> Array:
    base, noise, height = contrast
    floor = max(times_noise * noise, least)
    unit = max(min(height, 3 * floor) if by == "peak" else height, floor)
    return scaled(image, int(base), UNIT / unit)


def threshold(image: Array, low: float, high: float) -> Array:
    """1 from `low` units up, and 2, a seed, from `high` units up."""
    found = (image >= round(low * UNIT)).view(np.uint8)
    found += (image >= round(max(low, high) * UNIT)).view(np.uint8)
    return found
