"""Pictures of results, for people to look at."""

from colorsys import hsv_to_rgb

import cv2
import numpy as np

from .arrays import Array

# Okabe and Ito's palette, which stays distinct for colour-blind readers.
COLOURS = np.array(
    [(230, 159, 0), (86, 180, 233), (0, 158, 115), (240, 228, 66), (213, 94, 0), (204, 121, 167)],
    np.uint8,
)
_OBJECT_COLOURS = 89  # a Fibonacci number, so that the golden angle closes the cycle evenly
_GOLDEN_ANGLE = 0.381966  # of a turn: numbers that are close get hues that are far apart


def object_colours() -> Array:
    """A long cycle for numbered objects, in which hue, paleness and brightness all change."""
    saturations, values = (0.9, 0.45, 1.0), (1.0, 0.72)
    cycle = [
        hsv_to_rgb((0.1 + n * _GOLDEN_ANGLE) % 1, saturations[n % 3], values[n // 3 % 2])
        for n in range(_OBJECT_COLOURS)
    ]
    return np.rint(255 * np.array(cycle)).astype(np.uint8)


def to_bytes(plane: Array) -> Array:
    """Stretched to 0-255, less the odd outlier. Missing values are black."""
    finite = plane[np.isfinite(plane)].astype(np.float64)
    low, high = np.quantile(finite, [0.001, 0.999]) if finite.size else (0, 1)
    if high <= low and finite.size:
        low, high = finite.min(), finite.max()
    stretched = np.nan_to_num((plane - low) * (255 / ((high - low) or 1)))
    return stretched.clip(0, 255).astype(np.uint8)


def turned_box(y: float, x: float, shape: Array, angle: float) -> Array:
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * shape / 2
    return corners @ np.array([[cos, sin], [-sin, cos]]) + np.array([y, x])


def outlined(plane: Array, labels: Array) -> Array:
    """An RGB picture of the plane, with the objects tinted and outlined."""
    picture = np.repeat(to_bytes(plane)[..., None], 3, axis=2)
    inside = labels > 0
    colours = COLOURS[(labels[inside].astype(np.int64) - 1) % len(COLOURS)]
    rim = cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, None)[inside] > 0
    picture[inside] = np.where(rim[:, None], colours, 0.7 * picture[inside] + 0.3 * colours)
    return picture
