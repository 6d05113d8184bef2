"""Label images as runs of equal pixels, which are far fewer than the pixels."""

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import Window
from ..core.volumes import Compressed, tiles_of


def run_starts(*tiles: Array) -> Array:
    """The flat places at which a row begins, or any of the tiles changes its value."""
    changes = np.ones(tiles[0].shape, bool)
    np.not_equal(tiles[0][:, 1:], tiles[0][:, :-1], out=changes[:, 1:])
    for tile in tiles[1:]:
        changes[:, 1:] |= tile[:, 1:] != tile[:, :-1]
    return np.flatnonzero(changes)


def overlaps(first: Compressed, second: Compressed) -> pd.DataFrame:
    """How many `pixels` each value of `first` shares with each of `second`; the most come first.

    0 counts as a value of `second` only.
    """

    def in_tile(place: tuple[int, Window]) -> Array:
        tiles = [labels.planes[place[0]][place[1]] for labels in (first, second)]
        starts = run_starts(*tiles)
        lengths = np.diff(starts, append=tiles[0].size)
        rows = np.column_stack([*(tile.take(starts) for tile in tiles), lengths])
        rows = rows[rows[:, 0] > 0]
        pairs, owners = np.unique(rows[:, 0] << 32 | rows[:, 1], return_inverse=True)
        return np.column_stack([*np.divmod(pairs, 2**32), np.bincount(owners, rows[:, 2])])

    rows = np.concatenate(spread(in_tile, tiles_of(first))).astype(np.int64)
    table = pd.DataFrame(rows, columns=["first", "second", "pixels"])
    table = table.groupby(["first", "second"], as_index=False).sum()
    return table.sort_values("pixels", ascending=False, kind="stable", ignore_index=True)


def commonest(objects: Compressed, values: Compressed) -> dict[int, int]:
    """For each object, the value that most of its pixels have. 0 wins only if there is no other."""
    table = overlaps(objects, values)
    table = table.sort_values("second", key=lambda own: own == 0, kind="stable")
    table = table.drop_duplicates("first")
    return dict(zip(table["first"].tolist(), table["second"].tolist()))


def repainted(objects: Compressed, values: dict[int, int]) -> Compressed:
    """Each object's pixels get its value, or 0 if it has none."""
    numbers = np.array(sorted({0, *values}))
    table = np.array([values.get(number, 0) for number in numbers.tolist()], np.int32)

    def paint(tile: Array) -> Array:
        starts = run_starts(tile)
        own = tile.take(starts)
        at = np.searchsorted(numbers, own).clip(max=len(numbers) - 1)
        painted = np.where(numbers[at] == own, table[at], 0)
        return np.repeat(painted, np.diff(starts, append=tile.size)).reshape(tile.shape)

    return objects.mapped(paint)


def peaks(objects: Compressed, levels: Compressed, count: int) -> Array:
    """The highest level of each object from 1 to `count`."""

    def in_tile(place: tuple[int, Window]) -> tuple[Array, Array]:
        numbers = objects.planes[place[0]][place[1]]
        starts = run_starts(numbers)
        highest = np.maximum.reduceat(levels.planes[place[0]][place[1]].ravel(), starts)
        present, owners = np.unique(numbers.take(starts), return_inverse=True)
        np.maximum.at(own := np.full(len(present), lowest, levels.dtype), owners, highest)
        return present, own

    lowest = np.iinfo(levels.dtype).min
    found = np.full(count + 1, lowest, levels.dtype)
    for present, own in spread(in_tile, tiles_of(objects)):
        found[present] = np.maximum(found[present], own)
    return found[1:]
