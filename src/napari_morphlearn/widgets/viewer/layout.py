"""How a layer's pixels lie on its image's.

napari's own reader shows a file as it is stored: not upright, and with its channels as planes.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, Lazy, is_lazy
from ...core.orientation import UPRIGHT, as_stored, inverse, turned_pair, upright, upright_places


@dataclass(frozen=True)
class Layout:
    """`shape` is the layer's, and `extra` are those of its axes that the image's planes lack."""

    shape: tuple[int, ...]
    extra: tuple[int, ...] = ()
    orientation: int = UPRIGHT

    @property
    def stack(self) -> list[int]:
        return [axis for axis in range(len(self.shape) - 2) if axis not in self.extra]

    @property
    def image_shape(self) -> tuple[int, ...]:
        plane = turned_pair((self.shape[-2], self.shape[-1]), self.orientation)
        return *(self.shape[axis] for axis in self.stack), *map(int, plane)

    @property
    def mask_shapes(self) -> list[tuple[int, ...]]:
        """A mask may lack the extra axes at the front, over which napari repeats it."""
        first = min([*self.stack, len(self.shape) - 2])
        return [self.shape[dropped:] for dropped in range(first + 1)]

    def plane_of(self, point: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(point[axis] for axis in self.stack)

    def mask_to_image(self, mask: Lazy) -> Lazy:
        """What is painted on any channel counts."""
        dropped = len(self.shape) - mask.ndim
        extra = tuple(axis - dropped for axis in self.extra if axis >= dropped)
        return upright(mask.max(axis=extra) if extra else mask, self.orientation)

    def array_to_layer(self, data: Lazy) -> Lazy:
        """The same on every channel. `data` may be a part of the image."""
        data = as_stored(data, self.orientation)
        for axis in self.extra:
            data = np.repeat(data[(slice(None),) * axis + (None,)], self.shape[axis], axis)
        return data if self.orientation == UPRIGHT or is_lazy(data) else np.ascontiguousarray(data)

    def points_to_image(self, points: Array) -> Array:
        places = upright_places(points[:, -2:], self.orientation, self.shape)
        return np.hstack([points[:, self.stack], places])

    def points_to_layer(self, points: Array, viewed: tuple[int, ...]) -> Array:
        """On the extra axes, they lie where `viewed` says."""
        points = np.reshape(points, (-1, len(self.image_shape)))
        placed = np.tile(np.array([*viewed, 0, 0], float), (len(points), 1))
        placed[:, self.stack] = points[:, :-2]
        placed[:, -2:] = upright_places(points[:, -2:], inverse(self.orientation), self.image_shape)
        return placed

    def corner_on_layer(self, corner: tuple[int, ...], size: tuple[float, ...]) -> Array:
        """Of a part of the image, whose last pixel lies `size` past its first in the plane."""
        far = np.add(corner, (0,) * (len(corner) - 2) + size)
        return self.points_to_layer(np.array([corner, far]), (0,) * (len(self.shape) - 2)).min(
            axis=0
        )
