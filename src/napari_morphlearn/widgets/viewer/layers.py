"""Layers in: an image with its place in the world, and the masks and marks that lie on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from ...core import image as core
from ...core.arrays import Array, Lazy
from ...core.errors import MorphLearnError
from ...core.tiles import Window
from ...models import Model
from .channels import IN_PROJECT, channels_with, image_name, key_of
from .geometry import (
    finest,
    geometry_of,
    layer_to_world,
    lies_on,
    shape_of,
    to_world,
    world_to_layer,
)
from .layout import Layout
from .pixels import image_of, layout_of


@dataclass(frozen=True)
class Source:
    """A layer's image, its plane in view and its place in the world, as they were when a run
    began. The layer may change or go while the run lasts.

    `viewed` indexes the layer's planes, and `choice` is the channel that the user has chosen.
    """

    name: str
    key: str
    image: core.Image
    viewed: tuple[int, ...]
    layout: Layout
    geometry: dict[str, Any]
    linear: Array
    choice: str = ""
    in_project: bool = False

    @classmethod
    def of(cls, viewer: Any, layer: Image, choice: str = "") -> "Source":
        group = channels_with(viewer.layers, layer)
        image, layout = image_of(group), layout_of(layer)
        point = world_to_layer(np.array(viewer.dims.point), layer, viewer)
        viewed = tuple(int(np.clip(round(at), 0, n - 1)) for at, n in zip(point, layout.shape[:-2]))
        own = np.linalg.inv(layer.affine.linear_matrix) @ to_world(layer)[:-1, :-1]
        name, key = image_name(group), key_of(layer)
        return cls(
            name,
            key,
            image,
            viewed,
            layout,
            geometry_of(layer),
            own,
            choice,
            IN_PROJECT in layer.metadata,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.label_shape

    @property
    def plane(self) -> tuple[int, ...]:
        """The image's plane in view."""
        return self.layout.plane_of(self.viewed)

    def seen_by(self, model: Model) -> core.Image:
        return model.channels_of(self.image, self.choice)

    def on_layer(self, points: Any) -> Array:
        return self.layout.points_to_layer(points, self.viewed)

    def layer_in(self, viewer: Any) -> Image | None:
        """The layer itself, if it is still open."""
        return next((layer for layer in viewer.layers if key_of(layer) == self.key), None)


def to_pixels(points: Array, layer: Layer, image: Image, viewer: Any) -> Array:
    """A layer's coordinates as the image's. Axes that the layer lacks come from the view."""
    on_layer = world_to_layer(layer_to_world(points, layer, viewer), image, viewer)
    return layout_of(image).points_to_image(on_layer)


def in_view(viewer: Any, image: Image) -> Window:
    """The part of the image's plane that is on the canvas."""
    camera = viewer.scene.camera
    half = np.array(viewer.canvas.size) / camera.zoom / 2
    world = np.tile(np.array(viewer.dims.point, float), (4, 1))
    world[:, -2:] = camera.center[-2:] + half * [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    layout = layout_of(image)
    corners = layout.points_to_image(world_to_layer(world, image, viewer))[:, -2:]
    corners = corners.clip(0, layout.image_shape[-2:]).astype(int)
    rows, columns = map(slice, corners.min(axis=0).tolist(), corners.max(axis=0).tolist())
    return rows, columns


def fits(layer: Layer, image: Image) -> bool:
    """Whether a mask layer has a shape for the image."""
    return shape_of(layer) in layout_of(image).mask_shapes


def misfit(layer: Layer, image: Image, one_plane_will_do: bool = False) -> str | None:
    """Why a mask layer does not lie pixel for pixel on the image, or None if it does."""
    own, shape = shape_of(layer), shape_of(image)
    if not fits(layer, image) and not (one_plane_will_do and own == shape[-2:]):
        return f"'{layer.name}' has the shape {own}, but the image has the shape {shape}."
    if not lies_on(layer, image):
        return f"'{layer.name}' does not lie on the image: its scale, position or rotation differs."
    return None


def line_up(layer: Layer, source: Source) -> None:
    own, with_offset = slice(-layer.ndim, None), slice(-layer.ndim - 1, None)
    geometry = source.geometry
    layer.scale, layer.translate = geometry["scale"][own], geometry["translate"][own]
    layer.rotate, layer.units = geometry["rotate"][own, own], geometry["units"][own]
    layer.affine = geometry["affine"][with_offset, with_offset]
    if layer.ndim == len(source.layout.shape):
        layer.shear = geometry["shear"]


def rolled(viewer: Any, image: Image) -> str | None:
    last = {viewer.dims.ndim - 2, viewer.dims.ndim - 1}
    if image.ndim > 2 and viewer.dims.ndisplay == 2 and set(viewer.dims.displayed) != last:
        return "Planes are the image's last two axes. Roll the axes back to show those."
    return None


def mask_of(layer: Layer, image: Image, one_plane_will_do: bool = False) -> Lazy:
    """On the image's grid, the values of a Labels layer or of a mask that opened as an Image."""
    if reason := misfit(layer, image, one_plane_will_do):
        raise MorphLearnError(reason)
    data = finest(layer)
    if isinstance(layer, Image):
        data = layout_of(layer).array_to_layer(core.as_mask(image_of([layer]), "mask"))
    return layout_of(image).mask_to_image(data)


def zoom_to(viewer: Any, layer: Layer, corners: Array, margin: float = 0.05) -> None:
    """Fill the canvas with a box of the layer's pixels, on the plane of its first corner."""
    world = layer_to_world(corners, layer, viewer)
    for axis in range(viewer.dims.ndim - layer.ndim, viewer.dims.ndim - 2):
        viewer.dims.set_point(axis, world[0, axis])
    low, high = world[:, -2:].min(axis=0), world[:, -2:].max(axis=0)
    viewer.scene.camera.center = tuple((low + high) / 2)
    viewer.scene.camera.zoom = (1 - margin) * float(np.min(viewer.canvas.size / (high - low)))


def zoom_to_place(
    viewer: Any, source: Source, plane: tuple[int, ...], centre: Any, side: float
) -> None:
    corners = [(*plane, *(np.array(centre) + sign * side / 2)) for sign in (-1, 1)]
    zoom_to(viewer, source.layer_in(viewer), source.on_layer(np.array(corners)))
