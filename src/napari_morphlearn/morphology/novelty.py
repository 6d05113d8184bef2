"""How far each place of an image is from anything that good images show."""

from functools import lru_cache

import numpy as np

from ..core.arrays import Array
from ._kernels.pixelwise import LIMIT, look_up
from .contrast import UNIT

PIECE_RADIUS, PIECE_ENTRIES = 3, 37  # a piece is the samples of a disc, on a grid of any spacing
PIECE_LENGTH = 255  # of a piece's values as a vector. Up to this, float32 holds their sums exactly.
_AT_ONCE = 2**14  # pieces, whose distances then stay in the cache


def pieces_of(levels: Array, spacing: int, faint: int) -> Array:
    """The piece at each pixel whose disc fits into the image, with its entries on the first axis.

    A piece loses its mean and, if it is stronger than `faint`, most of its contrast.
    """
    grid = np.arange(-PIECE_RADIUS, PIECE_RADIUS + 1)
    offsets = spacing * np.argwhere(grid[:, None] ** 2 + grid**2 <= PIECE_RADIUS**2 + 1)
    height, width = (side - 2 * PIECE_RADIUS * spacing for side in levels.shape)
    pieces = np.array([levels[y : y + height, x : x + width] for y, x in offsets], np.float32)
    pieces -= np.rint(pieces.sum(axis=0) / np.float32(PIECE_ENTRIES))
    squares = np.einsum("kyx,kyx->yx", pieces, pieces, dtype=np.float64)
    pieces *= (PIECE_LENGTH / np.sqrt(squares + faint**2)).astype(np.float32)
    return np.rint(pieces, out=pieces)


def unexplained(
    levels: Array,
    spacing: int,
    faint: int,
    gses: tuple[tuple[int, ...], ...],
    usual: tuple[int, ...],
) -> Array:
    """Each piece's distance to its nearest GSE, in units of that one's `usual` distance.

    It is 0 where the frame cuts the piece.
    """
    reach, result = PIECE_RADIUS * spacing, np.zeros(levels.shape, np.int16)
    height, width = (side - 2 * reach for side in levels.shape)
    if min(height, width) < 1:
        return result
    known, scales = np.array(gses, np.float32), UNIT / np.array(usual)
    doubled, lengths, rows = -2 * known.T, (known**2).sum(axis=1), max(1, _AT_ONCE // width)
    for top in range(0, height, rows):
        pieces = pieces_of(levels[top : top + rows + 2 * reach], spacing, faint)
        flat = pieces.reshape(PIECE_ENTRIES, -1)
        squares = flat.T @ doubled
        squares += lengths
        nearest = squares.argmin(axis=1)
        least = squares[np.arange(len(nearest)), nearest] + (flat**2).sum(axis=0)
        distances = (np.sqrt(least.astype(np.float64)) * scales[nearest]).clip(0, LIMIT)
        inner = result[reach + top : reach + top + pieces.shape[1], reach : reach + width]
        inner[:] = np.rint(distances).reshape(inner.shape)
    return result


@lru_cache(128)
def excess_table(limit: int, power: float, rise: float) -> Array:
    levels = np.arange(2**16, dtype=np.uint16).view(np.int16)
    shares = levels.clip(0) / limit
    return (
        np.rint(UNIT * shares ** np.where(shares < 1, power, rise)).clip(0, LIMIT).astype(np.int16)
    )


def excess(levels: Array, limit: int, power: float, rise: float) -> Array:
    """One unit at the level `limit`."""
    return look_up(excess_table(limit, power, rise), levels)


def strongest(*levels: Array) -> Array:
    result = levels[0].copy()
    for each in levels[1:]:
        np.maximum(result, each, out=result)
    return result
