"""Branches' points: each branch's curve, their sum, and the competition between classes."""

from functools import lru_cache

import numpy as np

from ..core.arrays import Array
from ._kernels.pixelwise import LIMIT, look_up, minus

POINT = 64  # levels for one point. A point multiplies the odds of a class by e.
EVEN = 256  # the level of even odds, so that unlikely pixels still have levels above 0
MOST_POINTS = 24  # of one branch, either way: 16 branches and a bias then fit an int16


@lru_cache(128)
def curve_table(knots: tuple[int, ...], curve: tuple[float, ...], weight: float) -> Array:
    levels = np.arange(2**16, dtype=np.uint16).view(np.int16)
    return np.rint(POINT * weight * np.interp(levels, knots, curve)).astype(np.int16)


def points(image: Array, knots: tuple[int, ...], curve: tuple[float, ...], weight: float) -> Array:
    """`weight` times a curve of straight pieces, which is level beyond its first and last knots."""
    return look_up(curve_table(knots, curve, weight), image)


def add_up(*branches: Array, bias: float) -> Array:
    total = branches[0] + np.int16(EVEN + round(POINT * bias))
    for branch in branches[1:]:
        total += branch
    return total.clip(-LIMIT, LIMIT, out=total)


def lead_over_rivals(own: Array, *rivals: Array, background: bool) -> Array:
    """A class's score against the best of the others, and of the background if there is one."""
    best = np.maximum.reduce(rivals) - np.int16(EVEN)
    return minus(own, np.maximum(best, 0) if background else best)
