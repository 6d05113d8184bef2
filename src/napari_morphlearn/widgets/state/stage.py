"""The few layers through which a viewer shows any number of images, one after another.

They are refilled and not replaced, since removing a layer can crash napari.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points

from ...core import image as core
from ..viewer import results
from ..viewer.channels import SPARE, TAG
from ..viewer.geometry import shape_of
from ..viewer.layers import Source, zoom_to
from ..viewer.opening import layers_of
from ..viewer.stacking import lift_over
from ..viewer.workarounds import assign, forget_history, refill_points


def _holds(viewer: Any, layer: Layer | None) -> bool:
    return any(layer is other for other in viewer.layers)


class Stage:
    def __init__(self, releasing: Callable[[Layer], None]) -> None:
        """`releasing` is told of each layer just before it loses what it holds."""
        self._releasing = releasing
        self._channels: list[Image] = []
        self._spares: list[Image] = []
        self._lent: dict[tuple[str, int], Layer] = {}  # by role and number of axes

    def show(self, viewer: Any, image: core.Image, name: str, key: str) -> Image:
        """Show this image and nothing else. Returns its first layer."""
        wanted = layers_of(image, name, key=key)
        shown = [layer for layer in self._channels if _holds(viewer, layer)]
        view = shown and shown[0].visible and (shape_of(shown[0]), tuple(shown[0].scale))
        for layer in shown:
            self._releasing(layer)
        old, self._channels = shown + [x for x in self._spares if _holds(viewer, x)], []
        for data, style, _ in wanted:
            kind = style["rgb"], len(style["scale"]), False
            fitting = [x for x in old if (x.rgb, x.ndim, x.multiscale) == kind]
            layer = fitting[0] if fitting and not style["multiscale"] else None
            old = [x for x in old if x is not layer]
            self._channels.append(self._filled(viewer, layer, data, style))
        self._spares = old
        for layer in (x for x in old if TAG not in x.metadata):
            layer.metadata, layer.name = {TAG: SPARE}, "spare image"
            results.empty(viewer, layer)
        for lower, upper in pairwise(self._channels):
            if viewer.layers.index(upper) < viewer.layers.index(lower):
                viewer.layers.move(viewer.layers.index(upper), viewer.layers.index(lower) + 1)
        first = self._channels[0]
        self.hide_all_but(viewer, self._channels)
        self._match_units(viewer, first)
        if view != (shape_of(first), tuple(first.scale)):
            self.fit(viewer, first)
        return first

    def _match_units(self, viewer: Any, image: Image) -> None:
        """Of hidden layers that wait to be refilled. napari warns of any layer in other units."""
        for layer in viewer.layers:
            if TAG in layer.metadata and (
                self.is_lent(layer) or layer in self._spares or layer.metadata.get(results.SHARED)
            ):
                layer.units = (*layer.units[: -image.ndim], *image.units[-layer.ndim :])

    @staticmethod
    def fit(viewer: Any, layer: Image) -> None:
        size = np.array(shape_of(layer))
        corners = np.array([[*size[:-2] // 2, -0.5, -0.5], [*size[:-2] // 2, *size[-2:] - 0.5]])
        zoom_to(viewer, layer, corners)

    @staticmethod
    def hide_all_but(viewer: Any, shown: list[Layer]) -> None:
        for layer in viewer.layers:
            assign(layer, visible=any(layer is each for each in shown))

    def _filled(self, viewer: Any, layer: Image | None, data: Any, style: dict[str, Any]) -> Image:
        if layer is None:
            return self._stretched(viewer.add_layer(Image(data, **style)))
        layer.metadata = style["metadata"]
        layer.data = data
        layer.scale, layer.units = style["scale"], style["units"]
        layer.name, layer.colormap, layer.blending = (
            style["name"],
            style["colormap"],
            style["blending"],
        )
        layer.reset_contrast_limits_range()
        layer.reset_contrast_limits()
        return self._stretched(layer)

    @staticmethod
    def _stretched(layer: Image) -> Image:
        """napari shows 8 bits from 0 to 255, however dim the image is."""
        if layer.dtype == np.uint8 and not layer.rgb and isinstance(layer.data, np.ndarray):
            layer.contrast_limits = 0, max(1, int(layer.data.max()))
        return layer

    def is_lent(self, layer: Layer | None) -> bool:
        return any(layer is each for each in self._lent.values())

    def give_away(self, layer: Layer | None) -> None:
        """It becomes the user's, and is never refilled."""
        self._lent = {role: each for role, each in self._lent.items() if each is not layer}

    def lend(
        self, viewer: Any, source: Source, role: str, kind: type[Layer], data: Any, **style: Any
    ) -> Layer:
        """The layer for this role, holding `data` and lying on the source."""
        name, ndim = f"{source.name[:40]} {role}", len(source.layout.shape)
        layer = self._lent.get((role, ndim))
        if layer is not None and _holds(viewer, layer):
            self._releasing(layer)
            if not layer.multiscale and not (kind is Labels and isinstance(data, list)):
                self._refill(layer, data, style)
                layer.metadata.pop(TAG, None)
                assign(layer, **source.geometry, name=name, visible=True)
                lift_over(viewer, layer, source.layer_in(viewer))
                return layer
            viewer.layers.remove(layer)
        dimensions = {} if kind is Labels else {"ndim": ndim}
        self._lent[role, ndim] = kind(data, name=name, **dimensions, **style, **source.geometry)
        return viewer.add_layer(self._lent[role, ndim])

    @staticmethod
    def _refill(layer: Layer, data: Any, style: dict[str, Any]) -> None:
        if isinstance(layer, Labels):
            layer.data, layer.colormap = data, style["colormap"]
            forget_history(layer)
            return
        layer.selected_data = set()
        if isinstance(layer, Points):
            refill_points(layer, data)
        else:
            layer.data = []
            layer.add(data, shape_type=style.get("shape_type", "rectangle"))
        if "features" in style:
            layer.features = style["features"]
            layer.feature_defaults = style["feature_defaults"]

    def take_back(self, viewer: Any, layer: Layer) -> None:
        """Empty and hide a lent layer. The docks then no longer offer it."""
        if self.is_lent(layer) and _holds(viewer, layer):
            layer.metadata[TAG], layer.mode = SPARE, "pan_zoom"
            layer.name = next(
                f"spare {role}" for (role, _), each in self._lent.items() if each is layer
            )
            results.empty(viewer, layer)
