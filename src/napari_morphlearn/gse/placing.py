"""Choosing the places of entries. Both methods share this."""

import cv2
import numpy as np
from skimage.filters import threshold_otsu

from ..core.arrays import Array

_FRAME_POWER = 8  # the weight stays level until near the patch's frame, and is 0 on it
_LEAST_WEIGHT = 1e-3  # so that even there, stronger places come first
_PACKING = 0.85  # entries that are placed greedily leave gaps, and so must be allowed closer
_RIM_START, _RIM_WIDTH, _RIM_FLOOR = 1.25, 0.6, 0.01  # in radii: probes fade from 0.65 to 1.25
_PROBE_FLOOR = 0.2  # of the peak strength. Weaker places are ground.
_PEAK = 0.99  # the quantile that stands for the peak, since the highest pixel may be noise


def peak_of(strength: Array) -> float:
    return float(np.quantile(strength, _PEAK))


def place_entry(strength: Array, free: Array, sparsity: int) -> tuple[int, int] | None:
    """The strongest free pixel, whose surroundings then stop being free.

    Of equal pixels, the one deepest inside the area of equals wins, then the first in reading
    order. On a binary pattern that is the pixel least likely to change.
    """
    if not free.any():
        return None
    strength = np.where(free, strength, -1)
    ties = strength == strength.max()
    if np.count_nonzero(ties) > 1:
        ties = cv2.distanceTransform(np.pad(ties, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    y, x = (int(at) for at in np.unravel_index(ties.argmax(), free.shape))
    free[max(0, y - sparsity + 1) : y + sparsity, max(0, x - sparsity + 1) : x + sparsity] = False
    return y, x


def foreground(patch: Array) -> Array:
    """The object: the side of Otsu's threshold that the patch's border shows less of."""
    values = patch.astype(np.float64)
    bright = values > threshold_otsu(values)
    border = np.concatenate([bright[0], bright[-1], bright[:, 0], bright[:, -1]])
    return ~bright if border.mean() > bright.mean() else bright


def strength_of(band: Array) -> Array:
    """How much each pixel of a band says about the object in the middle of its patch."""
    slope = np.hypot(*np.gradient(band.astype(np.float32))) if min(band.shape) > 1 else 0 * band
    slope *= band.std() / (slope.std() + slope.mean() + 1e-6)
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in band.shape), indexing="ij")
    middle = (1 - y**_FRAME_POWER) * (1 - x**_FRAME_POWER) * np.exp(-0.5 * (y * y + x * x))
    return np.hypot(band, slope) * (middle + _LEAST_WEIGHT)


def spacing_for(strength: Array, count: int, floor: float) -> int:
    """The sparsity at which about `count` entries cover all that is stronger than `floor`."""
    return max(1, round(_PACKING * np.sqrt(np.count_nonzero(strength >= floor) / count)))


def spread_entries(band: Array, count: int) -> Array:
    """Up to `count` strong places, spread over the object. They keep off the patch's rim, where
    a coarse band depends on pixels that the patch does not show."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in band.shape), indexing="ij")
    off_the_rim = ((_RIM_START - np.hypot(y, x)) / _RIM_WIDTH).clip(_RIM_FLOOR, 1)
    strength = strength_of(band) * off_the_rim**2
    floor = _PROBE_FLOOR * peak_of(strength)
    spacing = spacing_for(strength, count, floor)
    free, places = np.ones(band.shape, bool), list[tuple[int, int]]()
    while len(places) < count and (place := place_entry(strength, free, spacing)):
        places.append(place)
    return np.array(places)
