"""Labels of a plane or of a z-stack, compressed in memory, and their way back into arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias
from uuid import uuid4

import numpy as np

from .arrays import Array, Lazy, as_labels, is_lazy
from .image import Image
from .threads import spread
from .tiles import CompressedPlane, Grid, Window, read_window

Box: TypeAlias = tuple[slice, slice, slice]
Index: TypeAlias = tuple[int, ...]
_SLAB_BYTES = 2**28
IN_MEMORY = 2**27  # pixels of labels that are handed out as one array. More stay compressed.


@dataclass
class CompressedVolume:
    """Planes in which a number means the same object throughout."""

    planes: list[CompressedPlane]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.planes), *self.planes[0].shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.planes[0].dtype

    def mapped(self, function: Callable[[Array], Array]) -> "CompressedVolume":
        return CompressedVolume(spread(lambda plane: plane.mapped(function), self.planes))

    def whole(self) -> Array:
        return np.array([plane.whole() for plane in self.planes])


Compressed: TypeAlias = CompressedPlane | CompressedVolume
"""The labels of one scene."""


def shaped_like(scene: Compressed | Image, planes: Sequence[CompressedPlane]) -> Compressed:
    shape = scene.label_shape if isinstance(scene, Image) else scene.shape
    return planes[0] if len(shape) == 2 else CompressedVolume(list(planes))


def compressed(labels: Lazy, name: str = "labels") -> Compressed:
    """From an array with two axes, or three."""
    if labels.ndim == 3:
        return CompressedVolume([compressed(plane, name).planes[0] for plane in labels])
    return CompressedPlane.of(lambda w: as_labels(read_window(labels, w), name), Grid(labels.shape))


def combined(function: Callable[..., Array], *labels: Compressed) -> Compressed:
    """A function of each pixel's values in several label images."""

    def plane(own: tuple[CompressedPlane, ...]) -> CompressedPlane:
        return CompressedPlane.of(lambda w: function(*(each[w] for each in own)), own[0].grid)

    return shaped_like(labels[0], spread(plane, zip(*(each.planes for each in labels))))


def by_plane(function: Callable[[Array], Array], labels: Compressed) -> Compressed:
    """For a function that must see a whole plane at once."""

    def plane(own: CompressedPlane) -> CompressedPlane:
        return CompressedPlane.of(function(own.whole()).__getitem__, own.grid)

    return shaped_like(labels, spread(plane, labels.planes))


def tiles_of(labels: Compressed) -> list[tuple[int, Window]]:
    """Each one's plane and window."""
    return [(z, window) for z, plane in enumerate(labels.planes) for window in plane.grid.windows]


def read_box(labels: Compressed, box: Box) -> Array:
    return np.array([plane[box[1], box[2]] for plane in labels.planes[box[0]]])


def slabs_of(scene: Image) -> Iterator[list[Image]]:
    """Its planes, in groups. Those that a file stores together are read together, and so once."""
    count, pixels = prod(scene.label_shape[:-2]), scene.pixels
    thickness = (
        min(pixels.chunksize[0], _SLAB_BYTES * count // pixels.nbytes) if is_lazy(pixels) else 1
    )
    if thickness < 2 or not scene.is_volume:
        yield scene.planes()
        return
    for first in range(0, count, thickness):
        yield scene.slab(slice(first, first + thickness)).computed().planes()


def planes_in_order(image: Image, scenes: Mapping[Index, Compressed]) -> list[CompressedPlane]:
    """As the image has them, whichever of its axes is z."""
    places = map(image.scene_and_depth, image.indices())
    return [scenes[index].planes[z] for index, z in places]


def lazily(planes: Sequence[CompressedPlane], shape: tuple[int, ...], dtype: Any = None) -> Lazy:
    import dask.array as da

    def block(block_info: Any = None) -> Array:
        *index, rows, columns = block_info[None]["array-location"]
        number = np.ravel_multi_index([at for at, _ in index], shape[:-2]) if index else 0
        tile = planes[number][slice(*rows), slice(*columns)]
        return tile.astype(meta.dtype, copy=False)[(None,) * len(index)]

    meta = np.empty((0,) * len(shape), dtype or planes[0].dtype)
    chunks = (*((1,) * n for n in shape[:-2]), *Grid(shape[-2:]).chunks)
    return da.map_blocks(block, chunks=chunks, meta=meta, name=f"labels-{uuid4().hex}")


def assembled(
    image: Image, scenes: Mapping[Index, Compressed], dtype: Any, most: float = IN_MEMORY
) -> Lazy:
    """One array for the whole image. It is lazy if it has more than `most` pixels."""
    planes, shape = planes_in_order(image, scenes), image.label_shape
    if np.prod(shape) > most:
        return lazily(planes, shape, dtype)
    labels = np.empty((len(planes), *shape[-2:]), dtype)
    spread(lambda n: np.copyto(labels[n], planes[n].whole(), "unsafe"), range(len(planes)))
    return labels.reshape(shape)
