"""Each object's length and width, which depend on neither its angle nor its neighbours."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from ..core.records import PixelSize
from ..morphology.objects import Table
from .outlines import hull_measures

THIN = 4  # times as long as wide. A stouter object is measured as an ellipse.
_CONVEX = 0.8  # of its convex hull is filled by a line whose bend adds under 2 % to its length
_STRAIGHT = 1.2  # the same bend, in a line with rough edges: its moments' width over its mean width


def _moments(sums: Table, size: PixelSize) -> tuple[Array, Array, Array]:
    """The variances along the long and the short axis, and the long axis's direction."""
    height, width = size
    y, x = sums["y"] / sums["area"], sums["x"] / sums["area"]
    within_a_pixel = 1 / 12
    yy = (sums["yy"] / sums["area"] - y * y + within_a_pixel) * height**2
    xx = (sums["xx"] / sums["area"] - x * x + within_a_pixel) * width**2
    yx = (sums["yx"] / sums["area"] - y * x) * height * width
    spread, angle = np.hypot(yy - xx, 2 * yx), np.arctan2(2 * yx, xx - yy) / 2
    direction = np.column_stack([np.sin(angle), np.cos(angle)])
    return (yy + xx + spread) / 2, np.maximum(yy + xx - spread, 0) / 2, direction


def sizes_of(
    sums: Table, ends: Array, size: PixelSize, along_skeleton: Callable[[Array], Array]
) -> Table:
    """`length`, `width` and `feret`. `ends` are the objects' `row_ends`, and `along_skeleton` gives
    the lengths of the objects that a mask picks."""
    area = sums["area"] * size[0] * size[1]
    long, short, direction = _moments(sums, size)
    bounds = np.append(np.flatnonzero(np.diff(ends[:, 0], prepend=-1)), len(ends))
    points = np.ascontiguousarray(ends[:, 1:], float)
    hull, feret, extent = hull_measures(points, bounds, direction, *map(float, size)).T
    # An even bar's length follows from its variance. Its pixels' centres fall up to a pixel short.
    length = np.clip(np.sqrt(12 * long), extent, extent + np.hypot(*(direction * size).T))
    straight = np.sqrt(12 * short) < _STRAIGHT * area / length
    if (bent := ~straight & (area < _CONVEX * hull)).any():
        length[bent] = np.maximum(length[bent], along_skeleton(bent))
    thin = length > THIN * area / length
    return {
        "length": np.where(thin, length, np.minimum(4 * np.sqrt(long), feret)),
        "width": np.where(thin, area / length, np.minimum(4 * np.sqrt(short), feret)),
        "feret": feret,
    }
