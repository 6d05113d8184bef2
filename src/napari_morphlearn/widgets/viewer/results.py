"""Layers out: results that sit on their source, and take the place of the last ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points, Shapes

from ...core.arrays import Array, is_lazy
from ...morphology.statistics import extremes
from .channels import TAG
from .layers import Source
from .opening import pyramid
from .stacking import ceiling, lift_over
from .workarounds import (
    assign,
    cyclic_colours,
    defer_brushes,
    forget_history,
    insert_quietly,
    narrowed,
    redraw_in_order,
    refill_points,
    refill_shapes,
)

OWNER, SHARED = "morphlearn image", "morphlearn shared"  # metadata keys of a result
OPACITY = 0.45  # of a result
ERROR_KEY = "Blue is missed, pink is extra, yellow has the wrong class."


def result_layer(viewer: Any, source: Source, role: str) -> Layer | None:
    """The source's own; or, for an image of the project, that which another of them had."""
    alike = [layer for layer in viewer.layers if layer.metadata.get(TAG) == role]
    own = [layer for layer in alike if layer.metadata.get(OWNER) == source.key]
    shared = [layer for layer in alike if source.in_project and layer.metadata.get(SHARED)]
    shared = [layer for layer in shared if layer.ndim == len(source.layout.shape)]
    return next(iter(own + shared), None)


def retire(viewer: Any, source: Source, role: str) -> None:
    """Empty and hide a result that no longer holds. `workarounds` says why it is not removed."""
    if (layer := result_layer(viewer, source, role)) is not None:
        empty(viewer, layer)


def empty(viewer: Any, layer: Layer) -> None:
    if isinstance(layer, Points | Shapes):
        if len(layer.data):
            layer.selected_data = set()
            refill_points(layer, layer.data[:0])
    elif layer.multiscale:
        viewer.layers.remove(layer)
    elif is_lazy(layer.data) or layer.data.any():
        colours = layer.data.shape[layer.ndim :]
        _refill(layer, np.zeros((1,) * (layer.ndim - 2) + (2, 2) + colours, layer.data.dtype), {})
    assign(layer, visible=False)


def _refill(layer: Layer, data: Any, style: dict[str, Any]) -> None:
    if isinstance(layer, Points | Shapes):
        layer.selected_data = set()
    if isinstance(layer, Shapes):
        refill_shapes(layer, data, style)
    elif isinstance(layer, Image):
        layer.data, layer.contrast_limits = data, style.get("contrast_limits", (0, 1))
    else:
        if isinstance(layer, Points):
            refill_points(layer, data)
        else:
            layer.data = data
        layer.features = style.get("features")
        if isinstance(layer, Labels):
            forget_history(layer)
            if "colormap" in style and not np.array_equal(
                style["colormap"].colors, layer.colormap.colors
            ):
                layer.colormap = style["colormap"]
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
    layer, image = result_layer(viewer, source, role), source.layer_in(viewer)
    marks = {TAG: role, OWNER: source.key, SHARED: source.in_project}
    own = layer is not None and layer.metadata[OWNER] == source.key
    name = layer.name if layer is not None and own else f"{source.name[:40]} {role}"
    is_pyramid = kind is Labels and isinstance(data, list)
    if (
        layer is not None
        and layer.ndim == len(layout.shape)
        and not (layer.multiscale or is_pyramid)
    ):
        was_hidden = not layer.visible
        _refill(layer, data, style)
        assign(layer, **geometry, visible=style.get("visible", True), name=name)
        layer.metadata.update(marks)
        if not own and image is not None:
            lift_over(viewer, layer, image)
        if was_hidden and layer.visible:
            redraw_in_order(viewer.layers)
        return layer
    if kind in (Image, Labels):
        # napari's cache is a global dask callback, which breaks while a worker computes too.
        geometry["cache"] = False
    else:
        geometry["ndim"] = len(layout.shape)
    made = kind(data, name=name, metadata=marks, **geometry, **style)
    if kind is Labels:
        made.events.paint.connect(_hand_over)
        defer_brushes(made)
    place = len(viewer.layers) if image is None else ceiling(viewer, image)
    insert_quietly(viewer.layers, made, layer, place)
    if image is not None:
        lift_over(viewer, made, image)
    return made


def reserve(
    viewer: Any, source: Source, role: str, kind: type[Layer], **style: Any
) -> Iterator[None]:
    """Adding a layer is napari's slowest part. So an empty one gets a turn of the event loop."""
    if result_layer(viewer, source, role) is None and source.layer_in(viewer) is not None:
        ndim = len(source.shape)
        blanks = {Shapes: [], Points: np.zeros((0, ndim))}
        nothing = np.zeros((1,) * (ndim - 2) + (2, 2), np.uint16)
        style["visible"] = False
        yield
        show(viewer, source, role, kind, blanks.get(kind, nothing), **style)
        yield


def _hand_over(event: Any) -> None:
    """Once painted on, a result is the user's."""
    event.source.metadata.pop(TAG, None)


def open_table(viewer: Any, layer: Layer) -> None:
    viewer.layers.selection.active = layer
    viewer.window.add_plugin_dock_widget("napari", "Features table widget")[0].show()


def show_labels(
    viewer: Any, source: Source, labels: Any, palette: Array, corner: Any = None, **style: Any
) -> Layer:
    """`palette` has a colour for each label from 1. A painting under it is stronger."""
    style = {"colormap": cyclic_colours(palette), "opacity": OPACITY, **style}
    return show(viewer, source, "result", Labels, labels, corner, **style)


def show_step(viewer: Any, source: Source, image: Array, corner: Any) -> Layer:
    low, high = extremes(image)  # napari would show a mask of 0 and 1 as black
    limits = (low, high) if low < high else (0, 1)
    return show(viewer, source, "step", Image, image, corner, rgb=False, contrast_limits=limits)


def show_heat(viewer: Any, source: Source, response: Array) -> Layer:
    """Of the plane in view. It glows from half of the response at which objects are reported."""
    style: dict[str, Any] = {
        "colormap": "magma",
        "blending": "additive",
        "opacity": 0.7,
        "rgb": False,
    }
    lifted, corner = response[(None,) * len(source.plane)], (*source.plane, 0, 0)
    return show(
        viewer, source, "response", Image, lifted, corner, contrast_limits=(0.5, 1.5), **style
    )


def show_entries(
    viewer: Any, source: Source, role: str, points: Array, colours: Any, **style: Any
) -> Layer:
    """As dots that can be seen at any zoom."""
    style |= {"size": 1, "canvas_size_limits": (3, 10_000), "border_color": colours, "opacity": 0.8}
    return show(viewer, source, role, Points, points, face_color=colours, **style)


def show_errors(viewer: Any, source: Source, errors: Array, corner: Any = None) -> Layer:
    colours = cyclic_colours(np.array([(31, 143, 255), (255, 61, 240), (240, 228, 66)]))
    return show(viewer, source, "errors", Labels, errors, corner, colormap=colours, opacity=0.9)
