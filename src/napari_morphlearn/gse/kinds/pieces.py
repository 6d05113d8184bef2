"""Pieces: small GSEs from the places at which a patch stands out."""

import cv2
import numpy as np
from scipy import ndimage

from ...core.arrays import Array

COUNT = 64  # pieces of a patch
_SPACINGS = 1, 2.5, 6  # a piece has a disc of entries at each, in pixels
_DISC = np.array([(y, x) for y in range(-3, 4) for x in range(-3, 4) if y * y + x * x <= 10])
ENTRIES = len(_SPACINGS) * len(_DISC)
_SOFTNESS = 0.1  # of the logarithm, as a share of the median, so that dark noise is not blown up
_STANDS_OUT = 1.5, 8  # the blurs between which a place's contrast is taken
_FAINT = 0.2  # a piece with less contrast than this, as a vector, stays short
_KEPT = 0.9  # the share of a query's pieces that count


def _symmetries() -> Array:
    """The orders of a piece's entries after each quarter turn and mirroring."""
    number = {(y, x): n for n, (y, x) in enumerate(_DISC.tolist())}
    signs = [(a, b) for a in (1, -1) for b in (1, -1)]
    orders = [
        [number[a * y, b * x] for y, x in disc]
        for disc in (_DISC, _DISC[:, ::-1])
        for a, b in signs
    ]
    return np.hstack([np.array(orders) + len(_DISC) * n for n in range(len(_SPACINGS))])


_SYMMETRIES = _symmetries()


def black_and_level(values: Array) -> tuple[float, float]:
    """The value for no light, and the usual value above it."""
    values = values[np.isfinite(values)].astype(np.float64)
    black = min(0.0, float(values.min(initial=0)))
    level = max(np.median(values) - black, values.std()) if len(values) else 0
    return black, float(level or 1)


def relative_light(pixels: Array, scale: tuple[float, float] | None = None) -> Array:
    """The logarithm, in which neither the exposure nor the unit changes a contrast."""
    black, level = scale or black_and_level(pixels)
    shares = np.nan_to_num((pixels.astype(np.float64) - black) / level, nan=1, posinf=1, neginf=1)
    return np.log(shares.clip(0, 1e6) + _SOFTNESS).astype(np.float32)


def _blurred(light: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(light, (0, 0), sigma)


def pieces_of(light: Array, count: int = COUNT) -> tuple[Array, Array]:
    """Their places, and their entries' values. The more a place stands out, the more it gets."""
    weights = (_blurred(light, _STANDS_OUT[0]) - _blurred(light, _STANDS_OUT[1])) ** 2
    order = np.argsort(weights, axis=None, kind="stable")
    sums = np.cumsum(weights.ravel()[order], dtype=np.float64)
    chosen = order[np.searchsorted(sums, (np.arange(count) + 0.5) / count * sums[-1])]
    places, discs = np.column_stack(np.unravel_index(chosen, light.shape)), []
    for spacing in _SPACINGS:
        at = np.moveaxis(places[:, None] + spacing * _DISC, -1, 0)
        disc = ndimage.map_coordinates(
            _blurred(light, spacing / 2 + 0.2), at, order=1, mode="nearest"
        )
        discs.append(disc - disc.mean(axis=1, keepdims=True))
    values = np.hstack(discs)
    return places, values / np.sqrt((values**2).sum(axis=1, keepdims=True) + _FAINT**2)


def misfits(query: Array, known: Array) -> Array:
    """Squared distances from each piece to each of the `known`, in its best turn or mirroring."""
    flat = known.reshape(-1, ENTRIES)
    products = np.max([query[:, order] @ flat.T for order in _SYMMETRIES], axis=0)
    squares = (query**2).sum(axis=1)[:, None] + (flat**2).sum(axis=1) - 2 * products
    return squares.clip(0).reshape(len(query), *known.shape[:-1])


def trimmed(values: Array) -> float:
    return float(np.sort(values)[: round(_KEPT * len(values))].mean())
