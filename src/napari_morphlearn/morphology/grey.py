"""Grey morphology on int16 levels. Objects are bright. Every filter has a bounded reach.

Filters that compare a pixel with its surroundings repeat the edge pixels outwards, so that a dark
rim counts as a wide area and not as a line. Filters that average mirror the image instead.
"""

from functools import cache, lru_cache

import cv2
import numpy as np

from ..core.arrays import Array
from ._kernels.pixelwise import LIMIT, divided, look_up, minus, minus_share
from ._kernels.sweeps import MAX, MEAN, MIN, Moves, line, sweep
from .intensity import NOISE


def run_moves(image: Array, moves: Moves, mirror: bool = False) -> Array:
    return sweep(image, (moves,), mirror)


@cache
def disc(op: int, radius: int) -> Moves:
    """An octagon."""
    slant = round(0.58 * radius)
    side = 2 * (radius - slant)
    if side == 0:
        slant, side = 0, 2 * radius
    return line(op, side, 0) + line(op, side, 90) + line(op, slant, 45) + line(op, slant, 135)


@cache
def blur(radius: int) -> Moves:
    return 2 * (line(MEAN, radius, 0) + line(MEAN, radius, 90))


def directions(length: int) -> list[float]:
    count = 4 if length < 7 else 8 if length < 15 else 12
    return [180 * k / count for k in range(count)]


@cache
def lines(length: int, first: int, then: int) -> tuple[Moves, ...]:
    """For each direction, two passes along a line of `length` pixels."""
    fans = []
    for degrees in directions(length):
        longer = max(abs(np.sin(np.radians(degrees))), abs(np.cos(np.radians(degrees))))
        span = max(1, round((length - 1) * longer / (2 if first == MEAN else 1)))
        fans.append(line(first, span, degrees) + line(then, span, degrees))
    return tuple(fans)


def best_line(image: Array, length: int, first: int, then: int, mirror: bool = True) -> Array:
    return sweep(image, lines(length, first, then), mirror, MIN if first == MAX else MAX)


def invert(image: Array) -> Array:
    return -image


def smooth(image: Array, radius: int) -> Array:
    """A bell-shaped blur that ends at `radius`."""
    return run_moves(image, blur(radius), mirror=True)


def median(image: Array, radius: int) -> Array:
    return cv2.medianBlur(image, 2 * radius + 1)


def open_disc(image: Array, radius: int) -> Array:
    """Remove what is bright and narrower than the disc."""
    return run_moves(image, disc(MIN, radius) + disc(MAX, radius))


def close_disc(image: Array, radius: int) -> Array:
    """Fill what is dark and narrower than the disc."""
    return run_moves(image, disc(MAX, radius) + disc(MIN, radius))


def by_element(image: Array, footprint: Array, closing: bool) -> Array:
    """The opening or closing by any element with odd sides."""
    margin, element = max(footprint.shape), footprint.astype(np.uint8)
    padded = cv2.copyMakeBorder(-image if closing else image, *[margin] * 4, cv2.BORDER_REPLICATE)
    opened = cv2.dilate(cv2.erode(padded, element), element[::-1, ::-1].copy())
    return (-opened if closing else opened)[margin:-margin, margin:-margin]


def top_hat(image: Array, radius: int) -> Array:
    """What an opening by the disc removes."""
    return minus(image, open_disc(image, radius))


def local_contrast(image: Array, radius: int) -> Array:
    return minus(image, smooth(image, radius))


def above_mean(image: Array, radius: int) -> Array:
    """Local contrast without its dark side: a gap between two dark marks is then no object."""
    return cv2.threshold(local_contrast(image, radius), 0, 0, cv2.THRESH_TOZERO)[1]


def gradient(image: Array, radius: int) -> Array:
    """The range of levels within the disc: high on edges and in texture."""
    return minus(run_moves(image, disc(MAX, radius)), run_moves(image, disc(MIN, radius)))


def open_lines(image: Array, length: int) -> Array:
    """Keep what holds a line of this length, in any direction."""
    return best_line(image, length, MIN, MAX)


def close_lines(image: Array, length: int) -> Array:
    """Fill what is dark, unless it holds a line of this length."""
    return best_line(image, length, MAX, MIN)


def average_lines(image: Array, length: int) -> Array:
    """The mean along the brightest line through each pixel."""
    return best_line(image, length, MEAN, MEAN)


def spots(image: Array, length: int) -> Array:
    """What is shorter than the line in every direction: pits, but not scratches or edges."""
    return minus(image, best_line(image, length, MIN, MAX, mirror=False))


@cache
def beside_lines(length: int, width: int) -> tuple[tuple[int, int], ...]:
    turns = np.radians(directions(length))
    return tuple((round(width * np.cos(turn)), round(-width * np.sin(turn))) for turn in turns)


def ridges(image: Array, length: int, width: int) -> Array:
    """How far the best line stands above both of its sides. A step edge gives nothing."""
    return sweep(image, lines(length, MEAN, MEAN), sides=beside_lines(length, width))


def against_texture(image: Array, radius: int) -> Array:
    """Damp the image where its surroundings are busy."""
    return divided(image, smooth(np.abs(image), radius), 2 * NOISE, NOISE // 2)


def trim_flanks(image: Array, radius: int, share: float) -> Array:
    """Subtract a share of the nearest peak, so that faint and strong objects end alike."""
    return minus_share(image, run_moves(image, disc(MAX, radius)), round(1024 * share))


def share_of_peak(image: Array, radius: int) -> Array:
    """Divide by the nearest peak, so that an outline lies at the same height on any object."""
    peaks = np.maximum(run_moves(image, disc(MAX, radius)), 0)
    return divided(image, peaks, 1024, 2 * NOISE)  # noise alone is not stretched to a peak


@lru_cache(64)
def logarithm_table(black: int, softness: float) -> Array:
    reach = max(-black, 4 * NOISE) * (1 + softness)
    levels = np.arange(2**16, dtype=np.uint16).view(np.int16)
    logarithms = np.log1p(np.maximum(levels, black) / reach)
    return np.rint(reach * logarithms).clip(-LIMIT, LIMIT).astype(np.int16)


def logarithm(image: Array, black: int, softness: float) -> Array:
    """Counted from a little under the level `black`: contrast becomes relative to the light."""
    return look_up(logarithm_table(black, softness), image)


def mix_channels(levels: Array, index: int | None, minus: int | None) -> Array:
    """One channel or, for `None`, their mean; or half of its difference from channel `minus`."""
    count = levels.shape[-1]
    if count == 1 or index is not None:
        first = levels[..., index or 0]
    else:
        first = levels[..., 0] // count
        for channel in range(1, count):
            first += levels[..., channel] // count
    return first if minus is None else (first >> 1) - (levels[..., minus] >> 1)
