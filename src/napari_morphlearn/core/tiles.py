"""Windows on a plane, a grid of them, and a plane kept as compressed tiles."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import imagecodecs
import numpy as np

from .arrays import Array, Lazy
from .threads import spread

Window: TypeAlias = tuple[slice, slice]
Reader: TypeAlias = Callable[[Window], Array]
SIDE = 2048


def grown(window: Window, margin: int, shape: tuple[int, ...]) -> tuple[Window, Window]:
    """The window with a margin, as far as the plane goes, and the old window's place in it."""
    rows, columns = (
        slice(max(0, side.start - margin), min(size, side.stop + margin))
        for side, size in zip(window, shape)
    )
    return (rows, columns), relative(window, (rows, columns))


def relative(window: Window, outer: Window) -> Window:
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(window, outer))
    return rows, columns


def enclosing(first: Window, second: Window) -> Window:
    """The smallest window that holds both."""
    rows, columns = (
        slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(first, second)
    )
    return rows, columns


def coarsened(window: Window, factor: int) -> Window:
    """The squares of `factor` pixels a side that a window touches."""
    rows, columns = (slice(side.start // factor, -(-side.stop // factor)) for side in window)
    return rows, columns


def refined(window: Window, factor: int, shape: tuple[int, ...]) -> Window:
    """The pixels of a window of such squares, as far as a plane of this shape goes."""
    rows, columns = (
        slice(side.start * factor, min(side.stop * factor, size))
        for side, size in zip(window, shape)
    )
    return rows, columns


def computed(data: Lazy, **options: Any) -> Array:
    """Without dask's global callbacks. napari puts its cache there while it draws, and that cache
    fails when two computations use it at once."""
    return np.asarray(data.compute(callbacks=(), **options) if hasattr(data, "compute") else data)


def read_window(plane: Lazy, window: Window) -> Array:
    """Read on this thread: the caller already runs several windows at once."""
    return computed(plane[window], scheduler="synchronous")


class Grid:
    """Square tiles that cover a plane, in reading order."""

    def __init__(self, shape: tuple[int, ...], side: int | None = None) -> None:
        self.shape, self.side = shape, side or SIDE
        rows, columns = (
            [slice(at, min(at + self.side, size)) for at in range(0, size, self.side)]
            for size in shape
        )
        self.counts = len(rows), len(columns)
        self.chunks = tuple(tuple(s.stop - s.start for s in axis) for axis in (rows, columns))
        self.windows: list[Window] = [(row, column) for row in rows for column in columns]

    def index_of(self, window: Window) -> int:
        return int(window[0].start // self.side * self.counts[1] + window[1].start // self.side)

    def gather(self, window: Window, tile: Callable[[int], Array]) -> Array:
        """Any window, put together from the tiles that it overlaps."""

        def part(index: int) -> Array:
            own = self.windows[index]
            rows, columns = (
                slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(window, own)
            )
            return tile(index)[relative((rows, columns), own)]

        down, across = (range(s.start // self.side, (s.stop - 1) // self.side + 1) for s in window)
        if len(down) == len(across) == 1:
            return part(down[0] * self.counts[1] + across[0])
        return np.block([[part(i * self.counts[1] + j) for j in across] for i in down])


@dataclass
class CompressedPlane:
    """A plane of labels, compressed in memory. Index it with a window."""

    grid: Grid
    dtype: np.dtype
    tiles: list[bytes]

    @staticmethod
    def pack(tile: Array) -> bytes:
        packed = imagecodecs.zstd_encode(np.ascontiguousarray(tile), level=1)  # type: ignore[arg-type]
        return bytes(packed)

    @classmethod
    def of(cls, read: Reader, grid: Grid) -> "CompressedPlane":
        def keep(window: Window) -> tuple[np.dtype, bytes]:
            tile = read(window)
            return tile.dtype, cls.pack(tile)

        kinds, tiles = zip(*spread(keep, grid.windows))
        return cls(grid, kinds[0], list(tiles))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape

    @property
    def planes(self) -> list["CompressedPlane"]:
        """As a volume's."""
        return [self]

    def tile(self, index: int) -> Array:
        tile = np.empty([side.stop - side.start for side in self.grid.windows[index]], self.dtype)
        imagecodecs.zstd_decode(self.tiles[index], out=tile.reshape(-1).view(np.uint8).data)
        return tile

    def __getitem__(self, window: Window) -> Array:
        return self.grid.gather(window, self.tile)

    def mapped(self, function: Callable[[Array], Array]) -> "CompressedPlane":
        return self.of(lambda window: function(self[window]), self.grid)

    def whole(self) -> Array:
        return self[slice(0, self.shape[0]), slice(0, self.shape[1])]


def values_at(plane: Lazy, places: Array) -> Array:
    """The pixels at (y, x) places, reading only the tiles that hold any."""
    grid, values = Grid(plane.shape), np.zeros(len(places), plane.dtype)
    owners = places[:, 0] // grid.side * grid.counts[1] + places[:, 1] // grid.side
    for index in np.unique(owners):
        tile = read_window(plane, grid.windows[index])
        values[owners == index] = tile[tuple((places[owners == index] % grid.side).T)]
    return values
