"""Layers out: results that sit on their source, and take the place of the last ones."""

from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes

from ...core.arrays import Array, is_lazy
from ...core.overlays import COLOURS
from ...morphology.statistics import extremes
from .channels import TAG
from .layers import Source
from .opening import pyramid
from .stacking import ceiling
from .workarounds import (
    assign,
    cyclic_colours,
    defer_brushes,
    insert_quietly,
    narrowed,
    refill_shapes,
)

ERROR_KEY = "Blue is missed, pink is extra, yellow has the wrong class."


def result_layer(viewer: Any, source: Source, role: str) -> Layer | None:
    tag = f"{role} of {source.key}"
    return next((layer for layer in viewer.layers if layer.metadata.get(TAG) == tag), None)


def retire(viewer: Any, source: Source, role: str) -> None:
    """Empty and hide a result that no longer holds. `workarounds` says why it is not removed."""
    if (layer := result_layer(viewer, source, role)) is None:
        return
    if isinstance(layer, Points):
        layer.data = layer.data[:0]
    elif layer.multiscale or is_lazy(layer.data):
        viewer.layers.remove(layer)
    elif layer.data.any():
        _refill(layer, np.zeros(layer.data.shape, layer.data.dtype), {})
    assign(layer, visible=False)


def _refill(layer: Layer, data: Any, style: dict[str, Any]) -> None:
    if isinstance(layer, Points | Shapes):
        layer.selected_data = set()
    if isinstance(layer, Shapes):
        refill_shapes(layer, data, style)
    elif isinstance(layer, Image):
        layer.data, layer.contrast_limits = data, style.get("contrast_limits", (0, 1))
    else:
        layer.data, layer.features = data, style.get("features")
        if "face_color" in style:
            layer.face_color, layer.border_color = style["face_color"], style["border_color"]


def _on_layer(source: Source, kind: type[Layer], data: Any) -> Any:
    if kind is Points:
        return source.on_layer(data)
    if kind is Shapes:
        return [source.on_layer(corners) for corners in data]
    data = source.layout.array_to_layer(narrowed(data) if kind is Labels else data)
    return levels if is_lazy(data) and len(levels := pyramid(data)) > 1 else data


def show(
    viewer: Any, source: Source, role: str, kind: type[Layer], data: Any,
    corner: tuple[int, ...] | None = None, step: float = 1, **style: Any,
) -> Layer:  # fmt: skip
    """Put a result over its source, in place of the last one with this role.

    `corner` is the source's pixel at which `data` starts, and `step` its spacing in the plane.
    The user's selection, and so their brush, stays as it was.
    """
    geometry, layout = dict(source.geometry), source.layout
    if corner is not None:
        size = tuple(step * (side - 1) for side in data.shape[-2:])
        offset = source.linear @ layout.corner_on_layer(corner, size)
        geometry["translate"] = geometry["translate"] + offset
    geometry["scale"] = geometry["scale"] * ([1] * (len(layout.shape) - 2) + [step, step])
    data = _on_layer(source, kind, data)
    layer = result_layer(viewer, source, role)
    is_pyramid = kind is Labels and isinstance(data, list)
    if (
        layer is not None
        and layer.ndim == len(layout.shape)
        and not (layer.multiscale or is_pyramid)
    ):
        _refill(layer, data, style)
        assign(layer, **geometry, visible=style.get("visible", True))
        return layer
    if kind not in (Image, Labels):
        geometry["ndim"] = len(layout.shape)
    name = f"{source.name[:40]} {role}" if layer is None else layer.name
    made = kind(data, name=name, metadata={TAG: f"{role} of {source.key}"}, **geometry, **style)
    if kind is Labels:
        made.events.paint.connect(_hand_over)
        defer_brushes(made)
    image = source.layer_in(viewer)
    place = len(viewer.layers) if image is None else ceiling(viewer, image)
    insert_quietly(viewer.layers, made, layer, place)
    return made


def _hand_over(event: Any) -> None:
    """Once painted on, a result is the user's."""
    event.source.metadata.pop(TAG, None)


def open_table(viewer: Any, layer: Layer) -> None:
    viewer.layers.selection.active = layer
    viewer.window.add_plugin_dock_widget("napari", "Features table widget")[0].show()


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
