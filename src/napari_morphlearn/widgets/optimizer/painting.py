"""A gold layer's colours, and noticing when it changes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap

from ...core.annotation import background_label
from ...core.arrays import Array, is_lazy
from ...core.overlays import as_rgb
from ...project.model import Project
from ..common.controls import delayed
from ..common.dock import Dock
from ..viewer.geometry import finest
from ..viewer.workarounds import cyclic_colours

_BACKGROUND = "#9980ff"
_COMPARED = 2**24  # the most pixels that are searched after each stroke


def gold_colours(project: Project) -> CyclicLabelColormap:
    """In a cycle of 22, the Background brush lands on the 18th, past any class."""
    colours = [as_rgb(project.class_of(label).colour) for label in range(1, 23)]
    colours[17] = as_rgb(_BACKGROUND)
    return cyclic_colours(np.array(colours))


class PaintWatch:
    """Calls `settled(changed)` shortly after the watched layer is painted or redrawn.

    Undo and redo look like any redraw, so the pixels tell whether something changed. Of a layer
    that is too large to compare, only strokes are noticed.
    """

    def __init__(self, dock: Dock, settled: Callable[[bool], None]) -> None:
        self._dock, self._settled = dock, settled
        self._timer = delayed(dock.native, 150, lambda: settled(self._look()))
        self._layer: Labels | None = None
        self._stroked = False
        self.pixels: Array | None = None  # a copy, if the layer is small enough
        self.has_background = False
        self.labels: list[int] = []  # those that are painted, in a layer that is small enough

    def watch(self, layer: Any) -> None:
        if self._layer is not None:
            self._layer.events.set_data.disconnect(self._touched)
            self._layer.events.paint.disconnect(self._touched)
        self._layer = layer if isinstance(layer, Labels) else None
        self.pixels, self.has_background, self.labels = None, False, []
        if self._layer is not None:
            self._dock.listen(layer.events.set_data, self._touched)
            self._dock.listen(layer.events.paint, self._touched)
            self._look()
        self._settled(False)

    def catch_up(self) -> None:
        """Take in a stroke that was made a moment ago, without reporting it as a change."""
        if self._timer.isActive():
            self._timer.stop()
            self._look()
            self._settled(False)

    def _touched(self, event: Any) -> None:
        if event.type == "paint":
            self._stroked = True
            self.has_background |= event.source.selected_label == background_label(
                event.source.data
            )
        self._timer.start()

    def _look(self) -> bool:
        stroked, self._stroked = self._stroked, False
        if self._layer is None:
            return False
        data = finest(self._layer)
        if is_lazy(data) or data.size > _COMPARED:
            return stroked
        before, self.pixels = self.pixels, data.copy()
        painted = np.unique(data[data != 0]).tolist()
        self.has_background = background_label(data) in painted
        self.labels = [int(label) for label in painted if label != background_label(data)]
        return before is not None and not np.array_equal(before, data)
