"""What an object's outline gives: its perimeter, and the measures of its convex hull."""

import numpy as np

from ..core.arrays import Array
from ..core.records import PixelSize
from ..core.threads import kernel

DIRECTIONS = {"across": (0, 1), "right": (1, 1), "down": (1, 0), "left": (1, -1)}


def crofton_perimeter(exits: dict[str, Array], size: PixelSize) -> Array:
    """From how often lines of pixels in each of the `DIRECTIONS` leave the object.

    Each count is weighed by the distance between its lines and by its share of all angles.
    """
    height, width = size
    slant = np.arctan2(height, width)
    diagonals = (exits["right"] + exits["left"]) * height * width / np.hypot(height, width)
    straight = exits["across"] * height * slant + exits["down"] * width * (np.pi / 2 - slant)
    return straight + diagonals * np.pi / 4


def row_ends(owners: Array, y: Array, x: Array) -> Array:
    """(owner, y, x) for the first and last pixel of each object's rows, which hold its hull.

    The pixels come in reading order, and the result is in that order within each owner.
    """
    order = np.argsort(owners, kind="stable")
    owners, y, x = owners[order], y[order], x[order]
    new_row = np.append((np.diff(owners) != 0) | (np.diff(y) != 0), True)[: len(y)]
    return np.column_stack([owners, y, x])[new_row | np.roll(new_row, 1)]


@kernel
def _convex_hull(points: Array, hull: Array) -> int:
    """Andrew's monotone chain, for sorted points. Returns how many rows of `hull` it fills."""
    count = 0
    for backwards in range(2):
        least = count + 2
        for step in range(len(points)):
            at = len(points) - 1 - step if backwards else step
            y, x = points[at, 0], points[at, 1]
            while count >= least:
                first_y, first_x = hull[count - 2, 0], hull[count - 2, 1]
                last_y, last_x = hull[count - 1, 0], hull[count - 1, 1]
                if (last_y - first_y) * (x - first_x) > (last_x - first_x) * (y - first_y):
                    break
                count -= 1
            hull[count, 0], hull[count, 1] = y, x
            count += 1
        count -= 1
    return max(count, 1)


@kernel
def hull_measures(points: Array, bounds: Array, axes: Array, height: float, width: float) -> Array:
    """A row for each object: its hull's area, its Feret diameter, and its extent along `axes`.

    `bounds` parts the sorted (y, x) `points` into objects. The area and the extent are those of the
    pixels' centres. The Feret diameter reaches the middles of their sides, as scikit-image's does.
    """
    measures, hull = np.zeros((len(axes), 3)), np.empty((2 * len(points) + 2, 2))
    for number in range(len(axes)):
        count = _convex_hull(points[bounds[number] : bounds[number + 1]], hull)
        area = squared = extent = 0.0
        for i in range(count):
            following = (i + 1) % count
            area += hull[i, 0] * hull[following, 1] - hull[following, 0] * hull[i, 1]
            for j in range(i + 1):
                dy, dx = (hull[i, 0] - hull[j, 0]) * height, (hull[i, 1] - hull[j, 1]) * width
                extent = max(extent, abs(dy * axes[number, 0] + dx * axes[number, 1]))
                dy, dx = abs(dy), abs(dx)
                squared = max(squared, (dy + height) ** 2 + dx**2, dy**2 + (dx + width) ** 2)
        measures[number, 0] = abs(area) / 2 * height * width
        measures[number, 1] = np.sqrt(squared)
        measures[number, 2] = extent
    return measures
