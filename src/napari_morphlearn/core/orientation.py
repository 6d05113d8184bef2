"""TIFF's and EXIF's eight orientations: from the stored pixels to the upright picture, and back."""

import numpy as np

from .arrays import Lazy

ORIENTATION_TAG = 274
UPRIGHT = 1
_TRANSPOSED = 5, 6, 7, 8
_ROWS_REVERSED = 3, 4, 7, 8
_COLUMNS_REVERSED = 2, 3, 6, 7
_INVERSES = {6: 8, 8: 6}  # each of the others undoes itself


def upright(data: Lazy, orientation: int, rows: int = -2) -> Lazy:
    """`rows` is the axis of the rows, counted from the end. That of the columns follows it."""
    if orientation in _TRANSPOSED:
        data = np.swapaxes(data, rows, rows + 1)
    if orientation in _ROWS_REVERSED:
        data = np.flip(data, rows)
    if orientation in _COLUMNS_REVERSED:
        data = np.flip(data, rows + 1)
    return data


def inverse(orientation: int) -> int:
    return _INVERSES.get(orientation, orientation)


def as_stored(data: Lazy, orientation: int, rows: int = -2) -> Lazy:
    return upright(data, inverse(orientation), rows)


def turned_pair(pair: tuple[float, float], orientation: int) -> tuple[float, float]:
    """A height and a width, either way between the stored and the upright picture."""
    return pair[::-1] if orientation in _TRANSPOSED else pair


def upright_places(places: Lazy, orientation: int, stored_shape: tuple[int, ...]) -> Lazy:
    """Where the stored (row, column) places lie in the upright picture."""
    places, last = np.array(places, float), np.subtract(stored_shape[-2:], 1)
    if orientation in _TRANSPOSED:
        places, last = places[..., ::-1], last[::-1]
    reversed_axes = orientation in _ROWS_REVERSED, orientation in _COLUMNS_REVERSED
    return np.where(reversed_axes, last - places, places)
