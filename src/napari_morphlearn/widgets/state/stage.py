"""The few layers through which a viewer shows any number of images, one after another.

They are refilled and not replaced, since removing a layer can crash napari.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Points

from ...core import image as core
from ..viewer import results
from ..viewer.channels import TAG
from ..viewer.geometry import shape_of
from ..viewer.layers import Source, zoom_to
from ..viewer.opening import layers_of
from ..viewer.stacking import lift_over
from ..viewer.workarounds import assign, forget_history

_SPARE = "spare"  # the role of a lent layer while it is not in use


def _holds(viewer: Any, layer: Layer | None) -> bool:
    return any(layer is other for other in viewer.layers)


class Stage:
    def __init__(self, releasing: Callable[[Layer], None]) -> None:
        """`releasing` is told of each layer just before it loses what it holds."""
        self._releasing = releasing
        self._channels: list[Image] = []
        self._lent: dict[str, Layer] = {}

    def show(self, viewer: Any, image: core.Image, name: str, key: str) -> Image:
        """Show this image and nothing else. Returns its first layer."""
        wanted = layers_of(image, name, key=key)
        old = [layer for layer in self._channels if _holds(viewer, layer)]
        view = old and old[0].visible and (shape_of(old[0]), tuple(old[0].scale))
        for layer in old:
            self._releasing(layer)
        self._channels = []
        for data, style, _ in wanted:
            fits = (x for x in old if (x.rgb, x.ndim) == (style["rgb"], len(style["scale"])))
            layer = (
                None if style["multiscale"] else next((x for x in fits if not x.multiscale), None)
            )
            if layer is not None:
                old.remove(layer)
            self._channels.append(self._filled(viewer, layer, data, style))
        for layer in old:
            viewer.layers.remove(layer)
        first = self._channels[0]
        self.hide_all_but(viewer, self._channels)
        if view != (shape_of(first), tuple(first.scale)):
            self.fit(viewer, first)
        return first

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
        layer, name = self._lent.get(role), f"{source.name[:40]} {role}"
        ndim = len(source.layout.shape)
        if layer is not None and _holds(viewer, layer):
            self._releasing(layer)
            pyramid = layer.multiscale or (kind is Labels and isinstance(data, list))
            if type(layer) is kind and layer.ndim == ndim and not pyramid:
                self._refill(layer, data, style)
                layer.metadata.pop(TAG, None)
                assign(layer, **source.geometry, name=name, visible=True)
                lift_over(viewer, layer, source.layer_in(viewer))
                return layer
            viewer.layers.remove(layer)
        dimensions = {} if kind is Labels else {"ndim": ndim}
        self._lent[role] = kind(data, name=name, **dimensions, **style, **source.geometry)
        return viewer.add_layer(self._lent[role])

    @staticmethod
    def _refill(layer: Layer, data: Any, style: dict[str, Any]) -> None:
        if isinstance(layer, Labels):
            layer.data, layer.colormap = data, style["colormap"]
            forget_history(layer)
            return
        layer.selected_data = set()
        if isinstance(layer, Points):
            layer.data = data
        else:
            layer.data = []
            layer.add(data, shape_type=style.get("shape_type", "rectangle"))
        if "features" in style:
            layer.features = style["features"]
            layer.feature_defaults = style["feature_defaults"]

    def take_back(self, viewer: Any, layer: Layer) -> None:
        """Empty and hide a lent layer. The docks then no longer offer it."""
        if self.is_lent(layer) and _holds(viewer, layer):
            layer.metadata[TAG], layer.mode = _SPARE, "pan_zoom"
            layer.name = next(f"spare {role}" for role, each in self._lent.items() if each is layer)
            results.empty(viewer, layer)
