"""Settling one GSE from a rough pose: on the coarse band, then the fine one. Odd poses cost."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel
from .fitting import AFFINE, ELASTIC, fit

COARSE_ROUNDS, _FINE_ROUNDS = 4, 8  # Gauss-Newton steps
_COARSE_EXCESS = 0.15  # of distance that the fine stage may still remove
_LONGEST_STEP = 1.5, 0.7  # in pixels, or of the fine blur if that is more: slopes hold no further
_FREE_TURN, _TURN_PRICE = 5, 0.02  # degrees past the allowed range, and the price of each further
_STRETCH_PRICE = 0.5  # this and the next two are distances for a change of 1, squared
_SIZE_PRICES = 0.8, 0.12  # for a GSE that is not `varied`, and one that is
_BEND_PRICES = 40.0, 5.0


class Form(NamedTuple):
    """What a `Template` has to say of its GSE."""

    basis: Array
    values: Array
    faint: float
    probe_basis: Array
    probe_values: Array
    probe_faint: float
    stiffness: Array
    to_affine: Array
    radius: float
    step: int
    blur: int
    varied: int


@kernel
def _turn_into(pose: Array, angle: float, size: float) -> None:
    cos, sin = size * math.cos(math.radians(angle)), size * math.sin(math.radians(angle))
    pose[1, 0], pose[1, 1], pose[2, 0], pose[2, 1] = cos, sin, -sin, cos


@kernel
def _turn_and_size(pose: Array) -> tuple[float, float]:
    """Of the similarity that is nearest to a pose."""
    cos, sin = (pose[1, 0] + pose[2, 1]) / 2, (pose[1, 1] - pose[2, 0]) / 2
    return math.degrees(math.atan2(sin, cos)), math.hypot(cos, sin)


@kernel
def settle(
    coarse: Array, fine: Array, form: Form, start: Array, placed: bool
) -> tuple[tuple[float, float, float, float, float], Array, Array]:
    """(distance, y, x, angle, scale), the entries' errors, and their places, from the start's cell.

    `start` holds the coarse y and x, the angle and the size, the least and the greatest angle, and
    the distance that is hopeless. The distance is -1 if it is that.
    """
    y, x, turn, size, low, high, hopeless = start
    top, left, step, count = int(y), int(x), form.step, len(form.values)
    places, nothing = np.empty((count, 2)), (-1.0, 0.0, 0.0, 0.0, 0.0)
    rough, rest, moved = np.zeros((AFFINE, 2)), np.zeros((ELASTIC, 2)), np.zeros((ELASTIC, 2))
    rough[0, 0], rough[0, 1] = y - top, x - left
    _turn_into(rough, turn, size * form.radius / step)
    stiffness, coarse_stiffness = np.empty(ELASTIC), np.empty(ELASTIC)
    for k in range(ELASTIC):
        stiffness[k] = form.stiffness[k] / (size * size)
        coarse_stiffness[k] = stiffness[k] * step * step
    if not placed:
        distance, errors, _ = fit(
            coarse, top, left, form.probe_basis, form.probe_values, rough, rough.copy(),
            coarse_stiffness, form.probe_faint, COARSE_ROUNDS, 1.0, hopeless,
        )  # fmt: skip
        if distance > hopeless + _COARSE_EXCESS:
            return nothing, errors, places
    for k in range(AFFINE):
        moved[k, 0], moved[k, 1] = rough[k, 0] * step, rough[k, 1] * step
    _turn_into(rest, _turn_and_size(moved)[0], size * form.radius)
    distance, errors, seen = fit(
        fine, top * step, left * step, form.basis, form.values, moved, rest, stiffness, form.faint,
        _FINE_ROUNDS, max(_LONGEST_STEP[0], _LONGEST_STEP[1] * form.blur), hopeless,
    )  # fmt: skip
    if distance > hopeless:
        return nothing, errors, places

    plane, bend = np.zeros((AFFINE, 2)), 0.0
    for i in range(count):
        for axis in range(2):
            places[i, axis] = seen[4 + axis, i]
            for k in range(AFFINE):
                plane[k, axis] += form.to_affine[k, i] * places[i, axis]
    for i in range(count):
        for axis in range(2):
            flat = 0.0
            for k in range(AFFINE):
                flat += form.basis[k, i] * plane[k, axis]
            bend += (places[i, axis] - flat) ** 2 / count
    angle, radius = _turn_and_size(plane)
    angle, scale = turn + (angle - turn + 180) % 360 - 180, max(radius / form.radius, 1e-3)
    radius = scale * form.radius
    stretch = math.hypot(plane[1, 0] - plane[2, 1], plane[1, 1] + plane[2, 0]) / (2 * radius)
    if high - low >= 360:
        angle = low + (angle - low) % 360
    allowed = min(max(angle, low), high)
    distance += _TURN_PRICE * max(0, abs(angle - allowed) - _FREE_TURN)
    distance += _SIZE_PRICES[form.varied] * math.log(scale) ** 2 + _STRETCH_PRICE * stretch**2
    distance += _BEND_PRICES[form.varied] * bend / radius**2
    return (distance, plane[0, 0], plane[0, 1], allowed, scale), errors, places
