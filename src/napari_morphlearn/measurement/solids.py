"""The size and shape of objects in a z-stack."""

import numpy as np

from ..core.arrays import Array
from ..morphology.objects import Table
from .outlines import DIRECTIONS
from .sizes import THIN
from .sums import ACROSS_PLANES

_BEARINGS = 20_000  # evenly spread ones, which give each direction's share of all to 1 %


def surface_area(exits: Table, voxel: Array) -> Array:
    """By Crofton's formula, from how often lines of voxels in 13 directions leave the object.

    Each count is weighed by the area that a line stands for, and by its share of all bearings.
    """
    moves = {name: (0, *move) for name, move in DIRECTIONS.items()}
    moves |= {name: (-1, *move) for name, move in ACROSS_PLANES.items()}
    lengths = np.linalg.norm(lines := np.array([*moves.values()]) * voxel, axis=1)
    z = (np.arange(_BEARINGS) + 0.5) / _BEARINGS
    turn, radius = np.pi * (1 + np.sqrt(5)) * np.arange(_BEARINGS), np.sqrt(1 - z * z)
    bearings = np.column_stack([z, radius * np.sin(turn), radius * np.cos(turn)])
    nearest = np.abs(np.einsum("bk,lk->bl", bearings, lines / lengths[:, None])).argmax(axis=1)
    weights = 4 * np.bincount(nearest, minlength=len(moves)) / _BEARINGS * voxel.prod() / lengths
    return np.sum([weight * exits[name] for name, weight in zip(moves, weights)], axis=0)


def _axes(sums: Table, voxel: Array) -> tuple[Array, Array]:
    """The length and width of the ellipsoid with the object's moments; or of the rod, if thin."""
    means = {axis: sums[axis] / sums["area"] for axis in "zyx"}
    covariance = np.zeros((len(sums["area"]), 3, 3))
    for i, j in zip(*np.triu_indices(3)):
        a, b = "zyx"[i], "zyx"[j]
        within_a_voxel = 1 / 12 if i == j else 0
        moment = sums[a + b] / sums["area"] - means[a] * means[b] + within_a_voxel
        covariance[:, j, i] = moment * voxel[i] * voxel[j]
    _, middle, long = np.linalg.eigvalsh(covariance).clip(0).T
    thin = long > THIN**2 * middle
    return np.sqrt(np.where(thin, 12, 20) * long), np.sqrt(np.where(thin, 16, 20) * middle)


def solid_sizes(sums: Table, voxel: Array) -> Table:
    """They are NaN if the step between planes is."""
    known = np.nan_to_num(voxel, nan=1)
    volume, surface = sums["area"] * known.prod(), surface_area(sums, known)
    diameter, (length, width) = np.cbrt(6 * volume / np.pi), _axes(sums, known)
    sizes = {"volume": volume, "surface_area": surface, "length": length, "width": width}
    sizes |= {"diameter": diameter, "sphericity": np.minimum(np.pi * diameter**2 / surface, 1)}
    return {name: np.nan * own if np.isnan(voxel[0]) else own for name, own in sizes.items()}
