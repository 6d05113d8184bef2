"""Everything that works round napari 0.10. Check each when napari's version rises.

One has no function of its own: result layers are reused, not removed. On a removal napari collects
all garbage, which stalls it, and Mesa's software OpenGL can crash at a later draw.
"""

import gc
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Shapes
from napari.utils import CyclicLabelColormap
from napari_builtins.io import magic_imread

from ...core.arrays import Array

_MOST_COLOURS = 2**15 - 1  # that napari's cyclic map takes


def real_viewer(viewer: Any) -> Any:
    """napari gives plugins a proxy, through which layers cannot be compared by identity."""
    return getattr(viewer, "__wrapped__", viewer)


def as_napari_reads(path: Path) -> Array:
    """The pixels that napari's own reader gives for one file."""
    return np.asarray(magic_imread(str(path)))


def assign(layer: Layer, **values: Any) -> None:
    """napari redraws even for a value that has not changed."""
    for name, value in values.items():
        if not np.array_equal(getattr(layer, name), value):
            setattr(layer, name, value)


def narrowed(labels: Any) -> Any:
    """To show labels of over 16 bits, napari compiles a kernel on the GUI thread."""
    fits = isinstance(labels, np.ndarray) and labels.itemsize > 2 and labels.max() < 2**16
    return labels.astype(np.uint16) if fits else labels


def cyclic_colours(colours: Array) -> CyclicLabelColormap:
    """From RGB rows of 0-255. napari's other kind of map compiles a kernel on the GUI thread."""
    opaque = np.insert(colours[:_MOST_COLOURS] / 255, 3, 1, 1)
    return CyclicLabelColormap(colors=np.vstack([[0, 0, 0, 0], opaque]))


def redraw_in_order(layers: Any) -> None:
    """napari may go on drawing a layer that was added hidden under all the others."""
    layers.events.reordered(value=layers)


def refill_points(layer: Any, data: Any) -> None:
    """A hidden layer keeps its old slice, in which its captions would look for the old points."""
    layer.data = data
    layer.set_view_slice()


def refill_shapes(layer: Shapes, data: Any, style: dict[str, Any]) -> None:
    """Visible captions are laid out again at every change, so they are hidden meanwhile."""
    layer.text.visible, layer.data = False, []
    layer.add(data, **{name: style[name] for name in ("edge_width", "edge_color", "face_color")})
    if "text" in style:
        layer.features, layer.text.visible = style["features"], style["text"]["visible"]


def defer_brushes(layer: Labels) -> None:
    """Building the painting tools' overlays is half of the time that napari takes to add a Labels
    layer. It builds only visible ones, so they stay hidden until the user picks a tool."""
    waiting = [overlay for overlay in getattr(layer, "_overlays", {}).values() if overlay.visible]

    def set_visible(visible: bool) -> None:
        for overlay in waiting:
            overlay.visible = visible

    set_visible(False)
    layer.events.mode.connect(lambda _: set_visible(True))


def insert_quietly(layers: Any, made: Layer, old: Layer | None, place: int) -> None:
    """At `place`, or in the old one's place. It is selected only if that was, or nothing is."""
    select = not layers.selection or old in layers.selection
    if old is not None:
        place = layers.index(old)
        layers.remove(old)
    layers._activate_on_insert = select  # selecting it even briefly would end a brush stroke
    try:
        layers.insert(place, made)
    finally:
        layers._activate_on_insert = True


class RareCollections:
    """A full collection of napari's heap stalls it for 0.2 s, so they are rarer during runs.

    The first holder saves the process's thresholds, and the last one restores them.
    """

    _RARER = 20  # so that a run of some seconds meets no full collection

    def __init__(self) -> None:
        self._holders: set[object] = set()
        self._usual = gc.get_threshold()

    def hold(self, holder: object) -> None:
        if not self._holders:
            young, middle, old = self._usual = gc.get_threshold()
            gc.set_threshold(young, middle, self._RARER * old)
        self._holders.add(holder)

    def release(self, holder: object) -> None:
        if self._holders == {holder}:
            gc.set_threshold(*self._usual)
        self._holders.discard(holder)


rare_collections = RareCollections()


def forget_history(layer: Labels) -> None:
    """napari keeps a layer's undo steps when its data are replaced, and would replay them there."""
    layer._reset_history()


def painted_boxes(event: Any) -> Iterator[tuple[list[int], list[int]]]:
    """The first and the last pixel of each part of a stroke."""
    for atom in event.value:
        if hasattr(atom, "slice_key"):
            yield [s.start for s in atom.slice_key], [s.stop - 1 for s in atom.slice_key]
        elif np.size(atom[0][0]):
            yield [int(np.min(at)) for at in atom[0]], [int(np.max(at)) for at in atom[0]]


def main_window(viewer: Any) -> Any:
    return viewer.window._qt_window
