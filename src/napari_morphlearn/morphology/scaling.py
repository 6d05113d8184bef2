"""Going to a coarser grid and back. A coarse pixel stands for a square of `factor` pixels a side.

The squares start at the image's first pixel, and sums are whole numbers. So a window that starts
at a multiple of the factor gets the values that the whole image gets.
"""

import cv2
import numpy as np

from ..core.arrays import Array


def square_sums(image: Array, factor: int) -> Array:
    """The sum in each square. The last row and column repeat, to fill the last squares."""
    for _ in range(2):
        total = image[::factor].astype(np.int32)
        for offset in range(1, factor):
            rows = image[offset::factor]
            total[: len(rows)] += rows
            total[len(rows) :] += image[-1]
        image = total.swapaxes(0, 1)
    return image


def shrink(levels: Array, factor: int) -> Array:
    """The mean level in each square."""
    area = factor * factor
    return ((square_sums(levels, factor) + area // 2) // area).astype(np.int16)


def touched(mask: Array, factor: int) -> Array:
    """The squares that hold any of a mask."""
    return np.ascontiguousarray(square_sums(mask > 0, factor) > 0)


def thinly_covered(mask: Array, seams: Array | None = None, *, factor: int) -> Array:
    """The squares of which under half is in the mask and off the seams."""
    inside = mask > 0 if seams is None else (mask > 0) & (seams == 0)
    return np.ascontiguousarray(2 * square_sums(inside, factor) < factor * factor)


def enlarge(levels: Array, like: Array, factor: int) -> Array:
    """Levels on the grid of `like`, interpolated, so that an outline runs between coarse pixels."""
    size = levels.shape[1] * factor, levels.shape[0] * factor
    fine = cv2.resize(np.ascontiguousarray(levels), size, interpolation=cv2.INTER_LINEAR_EXACT)
    return np.ascontiguousarray(fine[: like.shape[0], : like.shape[1]])


def repeated(values: Array, shape: tuple[int, ...], factor: int) -> Array:
    """A plane of this shape, in which each pixel has its square's value."""
    return values.repeat(factor, axis=1)[:, : shape[1]].repeat(factor, axis=0)[: shape[0]]


def enlarge_objects(numbers: Array, mask: Array, factor: int) -> Array:
    """Each pixel of the mask gets its square's number."""
    return repeated(numbers, mask.shape, factor) * (mask > 0)
