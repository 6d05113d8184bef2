"""How strongly each place is a dark or bright spot, mark or line, at each of a few sizes."""

from collections.abc import Iterable

import numpy as np

from ...core.arrays import Array
from ...morphology import grey

_LEVELS = 1000  # for one unit of the logarithm
_FAINTEST = 5  # levels
FILTERS = [
    (sign, blur, shape)
    for sign in (-1, 1)
    for blur in (2, 4, 8)
    for shape in ("spot", "mark", "line")
    if (blur, shape) != (8, "line")
]  # A saved bank refers to these by their numbers.
REACH = 64


def strengths(light: Array, numbers: Iterable[int] = range(len(FILTERS))) -> list[Array]:
    levels, found = np.rint(_LEVELS * light).astype(np.int16), []
    for sign, blur, shape in (FILTERS[number] for number in numbers):
        smooth, length = grey.smooth(sign * levels, blur), 6 * blur + 1
        if shape == "spot":
            found.append(grey.spots(smooth, length))
        elif shape == "mark":
            found.append(grey.top_hat(smooth, 2 * blur))
        else:
            found.append(grey.ridges(smooth, length, blur + 1))
    return found


def log_peaks(light: Array, where: Array | None = None) -> Array:
    peaks = [(each if where is None else each[where]).max() for each in strengths(light)]
    return np.log(np.maximum(peaks, _FAINTEST), dtype=np.float64)
