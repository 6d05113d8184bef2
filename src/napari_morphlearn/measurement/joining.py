"""The length of a broken crack: thin pieces of one class that lie end to end."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Window
from .runs import run_starts
from .seams import joined

_THIN = 2.5  # length over width, from which a piece has ends
_WIDEST_GAP = 25  # pixels. Nor is a gap bridged that is longer than both of its pieces.
_STRAIGHT = 0.5  # the cosine of the sharpest turn from one piece into the next
_ASIDE = 6  # pixels that one end may lie beside or behind the other, as where a crack steps over


def _outermost(tile: Array, numbers: Array) -> Array:
    """Rows of (number, row, column): these objects' outermost pixels in eight directions."""
    starts = run_starts(tile)
    places = np.column_stack([starts, np.append(starts[1:], tile.size) - 1])
    places = places[np.isin(tile.take(starts), numbers)].ravel()
    y, x = np.divmod(places, tile.shape[1])
    present, own = np.unique(tile[y, x], return_inverse=True)
    found = []
    for along in y, x, y + x, y - x:
        for extreme in np.minimum, np.maximum:
            keys, best = along * len(y) + np.arange(len(y)), np.empty(len(present), np.int64)
            best[own] = keys
            extreme.at(best, own, keys)
            at = best % max(1, len(y))
            found.append(np.column_stack([present, y[at], x[at]]))
    return np.concatenate(found)


def _ends(objects: CompressedPlane, numbers: Array) -> Array:
    """Two rows for each object: its outermost pixels that lie furthest apart."""

    def in_tile(window: Window) -> Array:
        return _outermost(objects[window], numbers) + np.array(
            [0, window[0].start, window[1].start]
        )

    pixels = np.concatenate(spread(in_tile, objects.grid.windows))
    pixels, ends = pixels[np.argsort(pixels[:, 0], kind="stable")], []
    for first, last in zip(*(np.searchsorted(pixels[:, 0], numbers, s) for s in ("left", "right"))):
        own = pixels[first:last, 1:]
        apart = ((own[:, None] - own) ** 2).sum(axis=2)
        ends += list(own[list(divmod(apart.argmax(), len(own)))])
    return np.array(ends, float)


def joined_lengths(objects: CompressedPlane, table: pd.DataFrame, size: Array) -> Array:
    """For each row: the lengths of all the pieces that it is joined to, and of the gaps between.

    `size` is a pixel's height and width in the table's unit.
    """
    lengths = table["length"].to_numpy(float, copy=True)
    thin = np.flatnonzero(lengths > _THIN * table["width"].to_numpy(float))
    if len(thin) < 2:
        return lengths
    ends, classes = (
        _ends(objects, table["object"].to_numpy()[thin]),
        table["class"].to_numpy()[thin],
    )
    outwards = ends - ends[np.arange(len(ends)) ^ 1]
    spans = np.linalg.norm(outwards, axis=1).clip(1)
    outwards /= spans[:, None]
    taken, links = set[int](), []
    near = KDTree(ends).query_pairs(_WIDEST_GAP)
    for gap, a, b in sorted((np.linalg.norm(ends[b] - ends[a]), a, b) for a, b in near):
        if (
            not taken & {a, b}
            and a // 2 != b // 2
            and classes[a // 2] == classes[b // 2]
            and gap <= max(spans[a], spans[b])
            and -outwards[a] @ outwards[b] > _STRAIGHT
            and (gap <= _ASIDE or (ends[b] - ends[a]) @ outwards[a] > _STRAIGHT * gap)
        ):
            taken |= {a, b}
            links.append((a // 2, b // 2, np.linalg.norm((ends[b] - ends[a]) * size)))
    if links:
        first, second, gaps = map(np.array, zip(*links))
        groups = joined(np.column_stack([first, second]), len(thin))
        count = groups.max() + 1
        totals = np.bincount(groups, lengths[thin]) + np.bincount(groups[first], gaps, count)
        lengths[thin] = totals[groups]
    return lengths
