"""What a painted layer means, and noticing when it changes."""

from collections.abc import Callable
from colorsys import hsv_to_rgb
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap

from ..arrays import Array, Lazy, is_lazy
from . import layers
from .controls import delayed
from .dock import Dock
from .results import cyclic_colours

WHOLE, REGION, STROKES = "Whole image", "One region", "Strokes"
_COMPARED = 2**24  # the most pixels that are searched after each stroke


def background_label(data: Any) -> int:
    """The label that the Background brush paints. It avoids 255 and 65535, which masks use."""
    kind = np.dtype(data.dtype)
    return min(np.iinfo(kind).max - 1, 65534) if kind.kind in "iu" else 65534


def gold_colours() -> CyclicLabelColormap:
    """Bright hues. In a cycle of 22, the Background brush lands on the 18th, past any class."""
    colours = [hsv_to_rgb((0.5 + 0.382 * n) % 1, 0.85, 1) for n in range(22)]
    colours[17] = (0.6, 0.5, 1.0)
    return cyclic_colours(255 * np.array(colours))


@dataclass(frozen=True)
class Sample:
    """Copies of what a run learns from."""

    source: layers.Source
    painting: Lazy
    mode: str
    region: Lazy | None

    def gold_and_where(self, index: tuple[Any, ...] = ()) -> tuple[Lazy, Lazy | None]:
        painting = self.painting[index]
        gold = painting * (painting != background_label(painting))
        if self.mode == STROKES:
            return gold, painting != 0
        if self.region is None:
            return gold, None
        return gold, np.broadcast_to(self.region, self.painting.shape)[index]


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

    def watch(self, layer: Any) -> None:
        if self._layer is not None:
            self._layer.events.set_data.disconnect(self._touched)
            self._layer.events.paint.disconnect(self._touched)
        self._layer = layer if isinstance(layer, Labels) else None
        self.pixels, self.has_background = None, False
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
        data = layers.finest(self._layer)
        if is_lazy(data) or data.size > _COMPARED:
            return stroked
        before, self.pixels = self.pixels, data.copy()
        self.has_background = bool((data == background_label(data)).any())
        return before is not None and not np.array_equal(before, data)
