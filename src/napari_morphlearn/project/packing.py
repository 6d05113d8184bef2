"""Arrays as compressed tiles. Equal tiles are kept once, and empty ones not at all."""

import hashlib
from collections.abc import Iterable, Iterator
from math import prod
from typing import Annotated, Literal, Self

import imagecodecs
import numpy as np
from pydantic import Field, model_validator

from ..core.arrays import MAX_PLANE, MAX_SIDE, Array, Lazy
from ..core.errors import MorphLearnError
from ..core.records import Record
from ..core.tiles import read_window

TILE = 512  # small enough that a stroke changes little
IN_MEMORY = 2**27  # an array with more pixels is unpacked as zarr, which is empty where it is 0
Digest = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
Place = tuple[int, ...]
"""A tile's plane, row and column."""
Blobs = dict[str, bytes]


def keep(content: bytes, blobs: Blobs) -> str:
    key = hashlib.sha256(content).hexdigest()[:32]
    blobs.setdefault(key, content)
    return key


def _window(place: Place) -> tuple[slice, slice]:
    rows, columns = (slice(at * TILE, (at + 1) * TILE) for at in place[-2:])
    return rows, columns


def _grid(shape: tuple[int, ...]) -> tuple[int, ...]:
    return *shape[:-2], *(-(-side // TILE) for side in shape[-2:])


def places_in(low: Iterable[int], high: Iterable[int]) -> Iterator[Place]:
    """The tiles of a box, from its first pixel to its last."""
    first, last = ([*c[:-2], c[-2] // TILE, c[-1] // TILE] for c in (list(low), list(high)))
    for offset in np.ndindex(*np.subtract(last, first) + 1):
        yield tuple(np.add(first, offset).tolist())


def empty_array(shape: tuple[int, ...], dtype: str) -> Lazy:
    """One that can be painted, whatever its size."""
    if prod(shape) <= IN_MEMORY:
        return np.zeros(shape, dtype)
    import zarr

    return zarr.zeros(shape, chunks=(1,) * (len(shape) - 2) + (2 * TILE,) * 2, dtype=dtype)


class Packed(Record):
    """`tiles` has the key of each tile's little-endian pixels, compressed with Zstandard."""

    shape: tuple[Annotated[int, Field(ge=1, le=10 * MAX_SIDE)], ...] = Field(
        min_length=2, max_length=8
    )
    dtype: Literal["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
    tiles: tuple[tuple[Place, Digest], ...] = Field(repr=False)

    @model_validator(mode="after")
    def _tiles_lie_inside(self) -> Self:
        grid = _grid(self.shape)
        if prod(self.shape[-2:]) > MAX_PLANE:
            raise ValueError("an array is larger than the limit")
        for place, _ in self.tiles:
            if len(place) != len(grid) or not all(0 <= a < n for a, n in zip(place, grid)):
                raise ValueError("a tile lies outside its array")
        return self

    @classmethod
    def of(cls, data: Lazy, blobs: Blobs, places: Iterable[Place] | None = None) -> Self:
        """If `places` are given, the array is taken to be 0 in all other tiles."""
        kind, tiles = np.dtype(data.dtype).newbyteorder("<"), []
        for place in np.ndindex(_grid(data.shape)) if places is None else sorted(places):
            tile = read_window(data[place[:-2]], _window(place))
            if tile.any():
                content = imagecodecs.zstd_encode(tile.astype(kind).tobytes(), level=1)
                tiles.append((place, keep(bytes(content), blobs)))
        return cls.checked({"shape": data.shape, "dtype": kind.str[1:], "tiles": tiles})

    def _tile(self, place: Place, content: bytes) -> Array:
        sides = [min(TILE, n - at * TILE) for at, n in zip(place[-2:], self.shape[-2:])]
        tile = np.zeros(sides, "<" + self.dtype)
        try:
            imagecodecs.zstd_decode(content, out=tile.reshape(-1).view(np.uint8).data)
        except (RuntimeError, ValueError):
            raise MorphLearnError(
                "The project is damaged: some pixels cannot be unpacked."
            ) from None
        return tile

    def unpacked(self, blobs: Blobs) -> Lazy:
        array = empty_array(self.shape, self.dtype)
        for place, key in self.tiles:
            array[(*place[:-2], *_window(place))] = self._tile(place, blobs[key])
        return array
