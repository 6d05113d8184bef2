"""Zeiss's CZI, whose planes are put together from tiles.

Python 3.11 gets the czifile of 2019 and later ones get its rewrite, whose names differ.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4
from weakref import finalize
from xml.etree import ElementTree

import numpy as np

from ...core.arrays import Array, Lazy
from ...core.axes import UNNAMED
from ...core.errors import MorphLearnError
from ...core.tiles import SIDE
from ...core.units import spacing_from
from . import stored
from .stored import Stored

_AXES = {name: name.lower() for name in "TZYXC"}
_NEWER_COMPRESSIONS = 5, 6  # Zstandard, which only the rewrite decodes


class _File:
    """It stays open for as long as any lazy array reads from it."""

    def __init__(self, path: Path) -> None:
        import czifile

        self.czi: Any = czifile.CziFile(str(path))
        self.is_rewrite, self._lock = hasattr(self.czi, "scenes"), Lock()
        finalize(self, self.czi.close)

    def axes_of(self, entry: Any) -> str:
        """Without the last axis, which is that of the samples."""
        return "".join(entry.dims if self.is_rewrite else entry.axes)[:-1]

    def scene_of(self, entry: Any) -> int:
        if self.is_rewrite:
            return int(entry.scene_index)
        return int(dict(zip(self.axes_of(entry), entry.start)).get("S", 0))

    def read(self, entry: Any) -> Array:
        with self._lock:
            if self.is_rewrite:
                return entry.read_segment_data(self.czi).data()
            if entry.compression in _NEWER_COMPRESSIONS:
                raise MorphLearnError("its compression needs Python 3.12 or later")
            return entry.data_segment().data()


@dataclass
class _Scene:
    """Its tiles, in the order in which they cover each other."""

    file: _File
    entries: list[Any]

    def __post_init__(self) -> None:
        self.starts = np.array([entry.start for entry in self.entries])
        self.starts -= self.starts.min(axis=0)
        self.stops = self.starts + [entry.shape for entry in self.entries]
        self.shape = tuple(self.stops.max(axis=0).tolist())
        self.dtype = np.dtype(self.entries[0].dtype).base

    def part(self, low: Array, high: Array) -> Array:
        pixels = np.zeros(high - low, self.dtype)
        for number in np.flatnonzero(((self.starts < high) & (self.stops > low)).all(axis=1)):
            start = self.starts[number]
            first, stop = np.maximum(start, low), np.minimum(self.stops[number], high)
            tile = self.file.read(self.entries[number])
            own = tile[tuple(map(slice, first - start, stop - start))]
            pixels[tuple(map(slice, first - low, stop - low))] = own
        return pixels

    def load(self) -> list[Lazy]:
        if np.prod(self.shape) * self.dtype.itemsize <= stored.EAGER_BYTES:
            return [self.part(np.zeros(len(self.shape), int), np.array(self.shape))[..., :3]]
        import dask.array as da

        def block(block_info: Any = None) -> Array:
            return self.part(*np.transpose(block_info[None]["array-location"]))

        sides = [SIDE if axis in "YX" else 1 for axis in self.file.axes_of(self.entries[0])]
        chunks = da.core.normalize_chunks((*sides, -1), self.shape)
        meta = np.empty((0,) * len(self.shape), self.dtype)
        return [da.map_blocks(block, chunks=chunks, meta=meta, name=f"czi-{uuid4().hex}")[..., :3]]


def czi_images(path: Path) -> Iterator[Stored]:
    file, scenes = _File(path), defaultdict(list)
    for entry in file.czi.filtered_subblock_directory:
        if tuple(entry.shape) == tuple(entry.stored_shape):  # the others make up a pyramid
            scenes[file.scene_of(entry)].append(entry)
    metadata = ElementTree.fromstring(file.czi.metadata() or "<none/>")
    steps = {
        distance.get("Id", "").lower(): (distance.findtext("Value"), "m")
        for distance in metadata.iterfind("Metadata/Scaling/Items/Distance")
    }
    dimensions = "Metadata/Information/Image/Dimensions"
    steps["t"] = metadata.findtext(f"{dimensions}/T/Positions/Interval/Increment"), "s"
    names = [each.get("Name") for each in metadata.iterfind(f"{dimensions}/Channels/Channel")]
    for number, entries in sorted(scenes.items()):
        scene = _Scene(file, entries)
        axes = "".join(_AXES.get(name, UNNAMED) for name in file.axes_of(entries[0]))
        axes += "s" if scene.shape[-1] > 1 else "c"
        yield Stored(f"scene {number}", axes, scene.shape, scene.load, spacing_from(steps), names)
