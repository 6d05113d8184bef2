"""From levels to a mask: a logarithm, a unit for the objects' height, and thresholds in it."""

import numpy as np

from ..core.arrays import Array
from ._kernels.pixelwise import LIMIT, look_up, scaled
from .intensity import NOISE
from .statistics import ImageStatistics, ranking

UNIT = 1024  # levels for one unit, after `rescale`


def compress(image: Array, whole: ImageStatistics, softness: float) -> Array:
    """A logarithm counted from the darkest level: contrast becomes relative to the light."""
    darkest = int(whole.once(ranking)(whole.rows.size // 1000))
    reach = max(-darkest, 4 * NOISE) * (1 + softness)
    levels, table = np.arange(int(whole.low), int(whole.high) + 1), np.zeros(2**16, np.int16)
    logarithms = np.log1p(np.maximum(levels, max(darkest, 1 - int(reach))) / reach)
    table[levels] = np.rint(reach * logarithms).clip(-LIMIT, LIMIT)
    return look_up(table, image)


def measure_contrast(whole: ImageStatistics, by: str) -> tuple[float, float, float]:
    """The background level, its noise, and the objects' height above it."""
    at, count = whole.once(ranking), whole.rows.size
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


def rescale(
    image: Array, whole: ImageStatistics, by: str, times_noise: float, least: float
) -> Array:
    """Measure from the background in units of the objects' height, or of the noise.

    The unit is never under `times_noise` times the noise, nor under `least` levels. That keeps an
    empty image empty. One outlier can at most treble it.
    """
    base, noise, height = measure_contrast(whole, by)
    floor = max(times_noise * noise, least)
    unit = max(min(height, 3 * floor) if by == "peak" else height, floor)
    return scaled(image, int(base), UNIT / unit)


def threshold(image: Array, low: float, high: float) -> Array:
    """1 from `low` units up, and 2, a seed, from `high` units up."""
    found = (image >= round(low * UNIT)).view(np.uint8)
    found += (image >= round(max(low, high) * UNIT)).view(np.uint8)
    return found
