"""Pictures of results, for people to look at."""

from collections.abc import Iterator
from colorsys import hsv_to_rgb

import cv2
import numpy as np

from .arrays import Array
from .threads import kernel

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
COLOURS = np.array(
    [(230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (213, 94, 0), (204, 121, 167)],
    np.uint8,
)
_OBJECT_COLOURS = 89  # a Fibonacci number, so that the golden angle closes the cycle evenly
_TOLD_APART = 130  # the distance in RGB at which two tints are plainly different
_SHADES = 1.0, 0.5, 0.75, 0.3
_SAMPLED_SIDE = 256  # enough pixels to set a display range
_GOLDEN_ANGLE = 0.381966  # of a turn: numbers that are close get hues that are far apart


def object_colours() -> Array:
    """A long cycle for numbered objects, in which hue, paleness and brightness all change."""
    saturations, values = (0.9, 0.45, 1.0), (1.0, 0.72)
    cycle = [
        hsv_to_rgb((0.1 + n * _GOLDEN_ANGLE) % 1, saturations[n % 3], values[n // 3 % 2])
        for n in range(_OBJECT_COLOURS)
    ]
    return np.rint(255 * np.array(cycle)).astype(np.uint8)


def class_colour(label: int) -> str:
    """What a class is painted in, until the user chooses another colour."""
    return (
        "#"
        + bytes(
            round(255 * part) for part in hsv_to_rgb((0.118 + 0.382 * label) % 1, 0.85, 1)
        ).hex()
    )


def as_rgb(colour: str) -> Array:
    return np.array(list(bytes.fromhex(colour[1:])), np.uint8)


def _touching(objects: Array) -> Array:
    """Each pair of numbers that meet, the higher one first."""
    pairs = []
    for axis in -1, -2:
        along = np.moveaxis(objects, axis, 0)
        first, second = along[1:], along[:-1]
        differ = first != second
        met = np.column_stack([first[differ], second[differ]])
        pairs.append(np.sort(met[met.all(axis=1)])[:, ::-1])
    return np.unique(np.concatenate(pairs), axis=0)


def _neighbours(objects: Array) -> Iterator[tuple[int, Array]]:
    """Each object that touches lower ones, and those. All are counted from 0."""
    pairs = _touching(objects).astype(int) - 1
    numbers, starts = np.unique(pairs[:, 0], return_index=True)
    return zip(numbers, np.split(pairs[:, 1], starts[1:]))


def shades_apart(objects: Array, colours: Array) -> Array:
    """Each number's colour, darker where it touches an object of the same one."""
    shades = np.zeros(len(colours), int)
    for number, neighbours in _neighbours(objects):
        alike = neighbours[(colours[neighbours] == colours[number]).all(axis=1)]
        shades[number] = np.bincount(shades[alike], minlength=len(_SHADES)).argmin()
    return (colours * np.array(_SHADES)[shades, None]).astype(np.uint8)


def colours_apart(objects: Array) -> Array:
    """A colour for each number from 1, such that objects that touch look different."""
    cycle = object_colours()
    distances = np.linalg.norm(cycle[:, None].astype(float) - cycle, axis=-1)
    chosen = np.arange(max(len(cycle), int(objects.max()))) % len(cycle)
    for number, neighbours in _neighbours(objects):
        nearest = distances[chosen[neighbours]].min(axis=0)
        if nearest[chosen[number]] < _TOLD_APART:
            chosen[number] = nearest.argmax()
    return cycle[chosen]


def to_bytes(plane: Array) -> Array:
    """Stretched to 0-255, less the odd outlier. Missing values are black."""
    step = max(1, max(plane.shape[:2]) // _SAMPLED_SIDE)
    sample = plane[::step, ::step].astype(np.float64)
    finite = sample[np.isfinite(sample)]
    low, high = np.quantile(finite, [0.001, 0.999]) if finite.size else (0, 1)
    if high <= low and finite.size:
        low, high = float(np.nanmin(plane)), float(np.nanmax(plane))
    stretched = (plane - np.float32(low)) * np.float32(255 / ((high - low) or 1))
    return np.nan_to_num(stretched, copy=False).clip(0, 255).astype(np.uint8)


def turned_box(y: float, x: float, shape: Array, angle: float) -> Array:
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * shape / 2
    return corners @ np.array([[cos, sin], [-sin, cos]]) + np.array([y, x])


def outlined(plane: Array, labels: Array, colours: Array = COLOURS) -> Array:
    """An RGB picture of a grey or RGB plane, with the objects tinted and outlined.

    The labels from 1 take the `colours` in turn.
    """
    shown = to_bytes(plane)
    picture = shown if shown.ndim == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB)
    picture = np.ascontiguousarray(picture)
    _tint(picture, labels.astype(np.int32, "C"), colours.astype(np.uint8, "C"))
    return picture


@kernel
def _tint(picture: Array, labels: Array, colours: Array) -> None:
    height, width = labels.shape
    for y in range(height):
        above, own, below = labels[max(y - 1, 0)], labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):
            if not own[x]:
                continue
            rim = False
            for beside in range(max(x - 1, 0), min(x + 2, width)):
                rim |= (
                    (above[beside] != own[x]) | (own[beside] != own[x]) | (below[beside] != own[x])
                )
            number = (own[x] - 1) % len(colours)
            for channel in range(3):
                colour = colours[number, channel]
                picture[y, x, channel] = (
                    colour if rim else picture[y, x, channel] // 4 * 3 + colour // 4
                )
