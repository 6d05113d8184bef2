"""The image in view with its painting, and the part of it that the dock shows results for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.annotation import Coverage, Painting
from ...core.arrays import Array
from ...core.tiles import Window
from ..viewer.layers import Source

_SIDE = 4096  # of a larger plane, only a part is shown


@dataclass(frozen=True)
class Sample:
    """`painting` is a copy, and `view` the part of the plane that is on the screen."""

    source: Source
    painting: Painting
    view: Window

    @property
    def is_strokes(self) -> bool:
        return self.painting.coverage == Coverage.STROKES

    @cached_property
    def window(self) -> Window:
        """The whole plane; or, of a large one, what is around the view, or else the painting."""
        shape = np.array(self.source.shape[-2:])
        centre = np.array([(side.start + side.stop) // 2 for side in self.view])
        if max(side.stop - side.start for side in self.view) > _SIDE:
            step = shape.max() // _SIDE + 1
            labels = self.painting.labels[self.source.plane]
            inside = np.argwhere(np.asarray(labels[::step, ::step]))
            centre = inside[len(inside) // 2] * step if len(inside) else centre
        first = (centre - _SIDE // 2).clip(0, np.maximum(shape - _SIDE, 0))
        rows, columns = map(slice, first.tolist(), np.minimum(first + _SIDE, shape).tolist())
        return rows, columns

    @property
    def corner(self) -> tuple[int, ...]:
        """The source's pixel at which the window starts."""
        return *self.source.plane, self.window[0].start, self.window[1].start

    def lifted(self, plane: Array) -> Array:
        """With the source's number of axes."""
        return plane[(None,) * len(self.source.plane)]
