"""Where a layer lies in the world. Each layer's transforms are in its own units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Layer

from ...core.arrays import Array, Lazy, as_array
from ...core.image import MICROMETRES
from ...core.records import PixelSize

LAYER_UNITS = "layer units"  # of a scale that has no unit of length, and so could mean anything


def finest(layer: Layer) -> Lazy:
    return as_array(layer.data[0] if layer.multiscale else layer.data, f"layer '{layer.name}'")


def shape_of(layer: Layer) -> tuple[int, ...]:
    return tuple(int(n) for n in layer.level_shapes[0][: layer.ndim])


def to_world(layer: Layer, units: Sequence[Any] | None = None) -> Array:
    """The affine matrix from the layer's data to the world, in `units` where it can be.

    napari, too, takes the numbers as they are where units are of different kinds.
    """
    corners = np.array([layer.data_to_world(p) for p in np.eye(layer.ndim + 1, layer.ndim)])
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = (corners[:-1] - corners[-1]).T, corners[-1]
    for axis, own, wanted in zip(range(layer.ndim)[::-1], layer.units[::-1], (units or ())[::-1]):
        if own != wanted and own.is_compatible_with(wanted):
            matrix[axis] *= (1 * own).to(wanted).magnitude
    return matrix


def plane_spacing(layer: Layer) -> tuple[PixelSize | None, str]:
    """A pixel's height and width in the world, and their unit; None for a plain layer."""
    metric = all(unit.is_compatible_with("micrometer") for unit in layer.units[-2:])
    matrix = to_world(layer, ("micrometer",) * 2 if metric else None)
    plane = matrix[-3:-1, -3:-1]
    sides = np.linalg.norm(plane, axis=0)
    shear = np.sqrt(abs(np.linalg.det(plane)) / sides.prod())  # so that areas stay right
    height, width = (float(f"{side * shear:.12g}") for side in sides)
    if metric:
        return (height, width), MICROMETRES
    return None if np.allclose((height, width), 1) else (height, width), LAYER_UNITS


def step_along(layer: Layer, axis: int) -> tuple[float, str]:
    """The distance in the world from one plane to the next, and its unit."""
    metric = layer.units[axis].is_compatible_with("micrometer")
    matrix = to_world(layer, ("micrometer",) * layer.ndim)
    step = float(f"{np.linalg.norm(matrix[:-1, axis]):.12g}")
    return step, MICROMETRES if metric else LAYER_UNITS


def world_to_layer(world: Array, layer: Layer, viewer: Any) -> Array:
    inverse = np.linalg.inv(to_world(layer, viewer.layers.units))
    return world[..., -layer.ndim :] @ inverse[:-1, :-1].T + inverse[:-1, -1]


def layer_to_world(points: Array, layer: Layer, viewer: Any) -> Array:
    """Axes that the layer lacks come from the view."""
    world = np.tile(np.array(viewer.dims.point, float), (len(points), 1))
    matrix = to_world(layer, viewer.layers.units)
    world[:, -layer.ndim :] = np.reshape(points, (-1, layer.ndim)) @ matrix[:-1, :-1].T
    world[:, -layer.ndim :] += matrix[:-1, -1]
    return world


def lies_on(layer: Layer, image: Layer) -> bool:
    """Whether the two put the pixels of their shared axes at the same places."""
    mine, theirs = (
        to_world(layer, image.units),
        to_world(image)[-layer.ndim - 1 :, -layer.ndim - 1 :],
    )
    return bool(np.allclose(np.linalg.solve(theirs, mine), np.eye(len(mine)), atol=1e-4))


def geometry_of(layer: Layer) -> dict[str, Any]:
    """The keywords that put another layer on this one."""
    geometry: dict[str, Any] = {
        name: np.array(getattr(layer, name)) for name in ("scale", "translate", "rotate", "shear")
    }
    return geometry | {"affine": layer.affine.affine_matrix.copy(), "units": layer.units}
