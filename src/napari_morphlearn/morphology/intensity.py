"""From any unit of intensity to integer levels, by statistics of the whole image.

Grey steps work on int16 levels within ±LIMIT, where 0 is the background. Integer arithmetic gives
the same pixels in a tile as in the whole image, and on any processor.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Array
from ..errors import MorphLearnError

LIMIT = 16383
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
    low, high = float(image.min()), float(image.max())
    if np.isfinite(low) and np.isfinite(high):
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


def grey_scale(whole: Survey) -> tuple[float, float]:
    """A low value of the image, and its own grey step. Outliers change neither."""
    values = np.sort(whole.rows[np.isfinite(whole.rows)].astype(np.float64))
    cut = len(values) // 1000
    values = values[cut : len(values) - cut]
    if not len(values) or values[0] == values[-1]:
        values = np.concatenate([[whole.low], values[:1], [whole.high]])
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


def normalise(image: Array, whole: Survey) -> Array:
    """Put the median at 0, and measure in pixel noise, so that an empty image stays faint."""
    if not whole.high > whole.low:
        return np.zeros(image.shape, np.int16)
    scale = grey_scale(whole)
    rows = to_codes(whole.rows, scale).astype(np.float32)
    values = np.sort(rows[np.isfinite(rows)])
    with np.errstate(invalid="ignore"):
        jumps = np.abs(np.diff(rows, axis=1))
    jumps = np.sort(jumps[np.isfinite(jumps)])
    if not len(jumps):
        values = jumps = np.zeros(1, np.float32)
    count = len(values)
    median = float(values[count // 2])
    span = float(values[-1 - count // 1000] - values[count // 1000]) or round(
        16 * (whole.high - whole.low) / scale[1]
    )
    noise = max(2 * jumps[: len(jumps) * 4 // 5 + 1].mean(dtype=np.float64), span / 256)
    if np.count_nonzero(jumps) > 0.8 * np.count_nonzero(values != median):
        noise = max(noise, 16)  # speckle, not a drawing: noise is at least one grey step

    def to_levels(pixels: Array) -> Array:
        levels = (to_codes(pixels, scale) - median) * (NOISE / noise)
        return np.rint(levels.clip(-LIMIT, LIMIT))

    if image.dtype == np.uint8:
        return cv2.LUT(image, to_levels(np.arange(256)).astype(np.int16))
    known = np.isfinite(image)
    if known.all():
        return to_levels(image).astype(np.int16)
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


def compress(image: Array, whole: Survey, softness: float) -> Array:
    """A logarithm counted from the darkest level: contrast becomes relative to the light."""
    darkest = int(np.sort(whole.rows.astype(np.int32), axis=None)[whole.rows.size // 1000])
    reach = max(-darkest, 4 * NOISE) * (1 + softness)
    levels = np.arange(max(darkest, 1 - int(reach)), LIMIT + 1)
    table = np.rint(reach * np.log1p(levels / reach)).clip(-LIMIT, LIMIT).astype(np.int16)
    return table.take(image - np.int16(levels[0]), mode="clip")


def measure_contrast(whole: Survey, by: str) -> tuple[float, float, float]:
    """The background level, its noise, and the objects' height above it."""
    values = np.sort(whole.rows.astype(np.int32), axis=None)
    count = len(values)
    if by != "otsu" or count < 2:
        base = float(values[count // 2])
        height = whole.high - base if by == "peak" else 0
        return base, max(float(values[count * 9 // 10]) - base, 1), height
    # Otsu's split, of square roots: a few very bright objects then do not hide the others.
    step = count // 2048 + 1
    roots = np.sqrt(np.maximum(values[step // 2 :: step] - values[count // 50], 0) + NOISE)
    mass, n = np.cumsum(roots), np.arange(1, len(roots))
    cut = step * (1 + np.argmax((mass[:-1] * len(roots) - n * mass[-1]) ** 2 / (n * n[::-1])))
    foot, lower, base, level = values[[cut // 50, cut // 10, cut // 2, (cut + count) // 2]].tolist()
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
    levels = (image - np.int16(base)).astype(np.float32)
    levels *= np.float32(UNIT / unit)
    return levels.clip(-LIMIT, LIMIT, out=levels).astype(np.int16)


def threshold(image: Array, low: float, high: float) -> Array:
    """1 from `low` units up, and 2, a seed, from `high` units up."""
    found = (image >= round(low * UNIT)).view(np.uint8)
    return found + (image >= round(max(low, high) * UNIT)).view(np.uint8)
