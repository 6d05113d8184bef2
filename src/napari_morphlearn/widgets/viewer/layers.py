"""Layers in: their pixels, planes and geometry."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from ...core import image as core
from ...core.arrays import Array, Lazy, as_array, is_lazy
from ...core.colour import labels_from_colours
from ...core.errors import MorphLearnError


def finest(layer: Layer) -> Lazy:
    return as_array(layer.data[0] if layer.multiscale else layer.data, f"layer '{layer.name}'")


def shape_of(layer: Layer) -> tuple[int, ...]:
    return tuple(int(n) for n in layer.level_shapes[0][: layer.ndim])


def image_of(layer: Image) -> core.Image:
    """The door for a layer. Where it has no unit of length, its scale could mean anything."""
    data = finest(layer)
    scale = np.abs(layer.scale[-2:]).tolist()
    try:
        steps = [(s * unit).to("micrometer").magnitude for s, unit in zip(scale, layer.units[-2:])]
        unit = core.MICROMETRES
    except TypeError:  # pint's DimensionalityError
        steps, unit = [] if scale == [1, 1] else scale, "layer units"
    return core.Image(
        data[..., :3] if layer.rgb else data[..., None],
        channel_axis=-1,
        spacing=dict(zip("yx", steps)),
        rgb=layer.rgb,
        source=layer.source.path,
        unit=unit,
    )


@dataclass(frozen=True)
class Source:
    """A layer's image, its plane in view and its place in the world, as they were when a run
    began. The layer may change or go while the run lasts."""

    name: str
    key: str
    image: core.Image
    plane: tuple[int, ...]
    geometry: dict[str, Any]
    linear: Array

    @classmethod
    def of(cls, viewer: Any, layer: Image) -> "Source":
        shape = shape_of(layer)
        point = layer.world_to_data(viewer.dims.point[-layer.ndim :])
        plane = tuple(int(np.clip(round(at), 0, n - 1)) for at, n in zip(point, shape[:-2]))
        names = "scale", "translate", "rotate", "shear"
        geometry: dict[str, Any] = {name: np.array(getattr(layer, name)) for name in names}
        geometry |= {"affine": layer.affine.affine_matrix.copy(), "units": layer.units}
        own = np.linalg.inv(layer.affine.linear_matrix) @ _to_world(layer)[:-1, :-1]
        return cls(layer.name, str(layer.unique_id), image_of(layer), plane, geometry, own)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.image.label_shape

    def layer_in(self, viewer: Any) -> Image | None:
        """The layer itself, if it is still open."""
        return next((layer for layer in viewer.layers if str(layer.unique_id) == self.key), None)


def _to_world(layer: Layer) -> Array:
    corners = np.array([layer.data_to_world(p) for p in np.eye(layer.ndim + 1, layer.ndim)])
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = (corners[:-1] - corners[-1]).T, corners[-1]
    return matrix


def to_pixels(points: Array, layer: Layer, image: Image, viewer: Any) -> Array:
    """A layer's coordinates as the image's. Axes that the layer lacks come from the view."""
    world = np.tile(np.array(viewer.dims.point, float), (len(points), 1))
    matrix = _to_world(layer)
    world[:, -layer.ndim :] = np.reshape(points, (-1, layer.ndim)) @ matrix[:-1, :-1].T
    world[:, -layer.ndim :] += matrix[:-1, -1]
    inverse = np.linalg.inv(_to_world(image))
    return world[:, -image.ndim :] @ inverse[:-1, :-1].T + inverse[:-1, -1]


def misfit(layer: Layer, image: Image, one_plane_will_do: bool = False) -> str | None:
    """Why a mask layer does not lie pixel for pixel on the image, or None if it does."""
    own, shape = shape_of(layer), shape_of(image)
    if own != shape and not (one_plane_will_do and own == shape[-2:]):
        return f"'{layer.name}' has the shape {own}, but the image has the shape {shape}."
    mine, theirs = _to_world(layer), _to_world(image)[-layer.ndim - 1 :, -layer.ndim - 1 :]
    if not np.allclose(np.linalg.solve(theirs, mine), np.eye(len(mine)), atol=1e-4):
        return f"'{layer.name}' does not lie on the image: its scale, position or rotation differs."
    return None


def line_up(layer: Layer, source: Source) -> None:
    for name, value in source.geometry.items():
        setattr(layer, name, value)


def rolled(viewer: Any, image: Image) -> str | None:
    last = {viewer.dims.ndim - 2, viewer.dims.ndim - 1}
    if image.ndim > 2 and viewer.dims.ndisplay == 2 and set(viewer.dims.displayed) != last:
        return "Planes are the image's last two axes. Roll the axes back to show those."
    return None


def mask_of(layer: Layer, image: Image, one_plane_will_do: bool = False) -> Lazy:
    """A copy of a Labels layer's values, or of a mask that napari opened as an Image."""
    if reason := misfit(layer, image, one_plane_will_do):
        raise MorphLearnError(reason)
    data = finest(layer)
    if getattr(layer, "rgb", False):
        return labels_from_colours(np.asarray(data))
    return data if is_lazy(data) else data.copy()
