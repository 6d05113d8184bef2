"""Layers out: results that sit on their source, and take the place of the last ones."""

from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes
from napari.utils import CyclicLabelColormap

from ..arrays import Array, is_lazy
from ..morphology.surveys import extremes
from ..overlays import COLOURS
from .layers import Source
from .stacking import TAG, ceiling

ERROR_KEY = "Blue is missed, pink is extra, yellow has the wrong class."


def result_layer(viewer: Any, source: Source, role: str) -> Layer | None:
    tag = f"{role} of {source.key}"
    return next((layer for layer in viewer.layers if layer.metadata.get(TAG) == tag), None)


def retire(viewer: Any, source: Source, role: str) -> None:
    """Empty and hide a result that no longer holds.

    Results are reused, not removed. On a removal napari collects all garbage, which stalls it, and
    some OpenGL drivers crash at a later draw.
    """
    if (layer := result_layer(viewer, source, role)) is None:
        return
    if isinstance(layer, Points):
        layer.data = layer.data[:0]
    elif layer.multiscale or is_lazy(layer.data):
        viewer.layers.remove(layer)
    elif layer.data.any():
        _refill(layer, np.zeros(layer.data.shape, layer.data.dtype), {})
    _assign(layer, visible=False)


def _assign(layer: Layer, **values: Any) -> None:
    """napari redraws even for a value that has not changed."""
    for name, value in values.items():
        if not np.array_equal(getattr(layer, name), value):
            setattr(layer, name, value)


def _refill(layer: Layer, data: Any, style: dict[str, Any]) -> None:
    if isinstance(layer, Points | Shapes):
        layer.selected_data = set()
    if isinstance(layer, Shapes):
        layer.text.visible, layer.data = False, []  # or it is laid out again at every change
        looks = {name: style[name] for name in ("edge_width", "edge_color", "face_color")}
        layer.add(data, **looks)
        layer.features, layer.text.visible = style["features"], style["text"]["visible"]
    elif isinstance(layer, Image):
        layer.data, layer.contrast_limits = data, style.get("contrast_limits", (0, 1))
    else:
        layer.data, layer.features = data, style.get("features")
        if "face_color" in style:
            layer.face_color, layer.border_color = style["face_color"], style["border_color"]


def show(
    viewer: Any, source: Source, role: str, kind: type[Layer], data: Any,
    corner: tuple[int, ...] | None = None, step: float = 1, **style: Any,
) -> Layer:  # fmt: skip
    """Put a result over its source, in place of the last one with this role.

    `corner` is the source's pixel at which `data` starts, and `step` its spacing in the plane.
    The user's selection, and so their brush, stays as it was.
    """
    geometry = dict(source.geometry)
    if corner is not None:
        geometry["translate"] = geometry["translate"] + source.linear @ corner
    geometry["scale"] = geometry["scale"] * ([1] * (len(source.shape) - 2) + [step, step])
    if kind is Labels and isinstance(data, np.ndarray) and data.itemsize > 2 and data.max() < 2**16:
        data = data.astype(np.uint16)  # for wider types too, napari compiles a kernel
    layer = result_layer(viewer, source, role)
    pyramid = kind is Labels and isinstance(data, list)
    if layer is not None and layer.ndim == len(source.shape) and not (layer.multiscale or pyramid):
        _refill(layer, data, style)
        _assign(layer, **geometry, visible=style.get("visible", True))
        return layer
    if kind not in (Image, Labels):
        geometry["ndim"] = len(source.shape)
    name = f"{source.name[:40]} {role}" if layer is None else layer.name
    made = kind(data, name=name, metadata={TAG: f"{role} of {source.key}"}, **geometry, **style)
    if kind is Labels:
        made.events.paint.connect(_hand_over)
        _defer_brushes(made)
    image = source.layer_in(viewer)
    place = len(viewer.layers) if image is None else ceiling(viewer, image)
    _insert(viewer.layers, made, layer, place)
    return made


def _hand_over(event: Any) -> None:
    """Once painted on, a result is the user's."""
    event.source.metadata.pop(TAG, None)


def _defer_brushes(layer: Labels) -> None:
    """Building the painting tools' overlays is half of the time that napari takes to add a Labels
    layer. It builds only visible ones, so they stay hidden until the user picks a tool."""
    waiting = [overlay for overlay in getattr(layer, "_overlays", {}).values() if overlay.visible]

    def set_visible(visible: bool) -> None:
        for overlay in waiting:
            overlay.visible = visible

    set_visible(False)
    layer.events.mode.connect(lambda _: set_visible(True))


def _insert(layers: Any, made: Layer, old: Layer | None, place: int) -> None:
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


def open_table(viewer: Any, layer: Layer) -> None:
    viewer.layers.selection.active = layer
    viewer.window.add_plugin_dock_widget("napari", "Features table widget")[0].show()


def cyclic_colours(colours: Array) -> CyclicLabelColormap:
    """From RGB rows of 0-255. napari's other kind of map compiles a kernel on the GUI thread."""
    return CyclicLabelColormap(colors=np.vstack([[0, 0, 0, 0], np.insert(colours / 255, 3, 1, 1)]))


def show_labels(
    viewer: Any, source: Source, labels: Any, corner: Any = None, **style: Any
) -> Layer:
    """In other colours than a gold layer's, so that the two can be told apart."""
    style = {"colormap": cyclic_colours(COLOURS), "opacity": 0.5, **style}
    return show(viewer, source, "result", Labels, labels, corner, **style)


def show_step(viewer: Any, source: Source, image: Array, corner: Any) -> Layer:
    low, high = extremes(image)  # napari would show a mask of 0 and 1 as black
    limits = (low, high) if low < high else (0, 1)
    return show(viewer, source, "step", Image, image, corner, rgb=False, contrast_limits=limits)


def show_entries(
    viewer: Any, source: Source, role: str, points: Array, colours: Any, **style: Any
) -> Layer:
    """As dots that can be seen at any zoom."""
    style |= {"size": 1, "canvas_size_limits": (3, 10_000), "border_color": colours, "opacity": 0.8}
    return show(viewer, source, role, Points, points, face_color=colours, **style)


def show_errors(viewer: Any, source: Source, errors: Array, corner: Any = None) -> Layer:
    colours = cyclic_colours(np.array([(31, 143, 255), (255, 61, 240), (240, 228, 66)]))
    return show(viewer, source, "errors", Labels, errors, corner, colormap=colours, opacity=0.9)


def errors_of(result: Array, gold: Array, by_class: bool) -> Array:
    """1 where a pixel is missed, 2 where it is extra, 3 where it has the wrong class."""
    found, wanted = result > 0, gold > 0
    confused = found & wanted & (result != gold) & by_class
    return (wanted & ~found) + np.uint8(2) * (found & ~wanted) + np.uint8(3) * confused
