"""Scanning for new members of a kind: marks stronger than any in the background, then named."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.image import Image
from ...core.threads import spread
from ...core.tiles import Grid, Window, grown, read_window
from ...measurement.unusual import blocks_of
from ...morphology.labelling import usable_pixels
from ...morphology.missing import CONTINUED, continue_outwards
from ..match import Fit
from . import marks
from .naming import Namer
from .pieces import black_and_level, relative_light

_EXTENT = 128  # pixels each way from its strongest place, within which an object is one
_OUTLINE = 0.5  # of the response there, down to which it extends
_BORDER = 12  # pixels of surroundings, in the patch that is named
_APART = 12  # pixels. Nearer marks are one object.


def light_of(pixels: Array, usable: Array | None, scale: tuple[float, float]) -> Array:
    """Pixels that are left out make no edge."""
    return continue_outwards(relative_light(pixels, scale), usable)


def _object_at(response: Array, y: int, x: int) -> Window | None:
    """The patch around the object whose strongest place this is; None if it has a stronger one."""
    around, (row, column) = grown((slice(y, y + 1), slice(x, x + 1)), _EXTENT, response.shape)
    near = response[around]
    body = (near >= _OUTLINE * response[y, x]).view(np.uint8)
    joined = cv2.connectedComponents(cv2.dilate(body, np.ones((_APART + 1,) * 2, np.uint8)))[1]
    body = body * (joined == joined[row.start, column.start])
    if np.unravel_index((near * body).argmax(), near.shape) != (row.start, column.start):
        return None
    left, top, width, height = cv2.boundingRect(body)
    top, left = top + around[0].start, left + around[1].start
    return grown((slice(top, top + height), slice(left, left + width)), _BORDER, response.shape)[0]


def members_in(
    plane: Image, namer: Namer, tolerance: float, bank_tolerance: float, side: int | None,
    stopped: Callable[[], bool],
) -> list[tuple[int, Fit]]:  # fmt: skip
    """The fits within `tolerance` times their thresholds. Each lies at its strongest place."""
    if namer.kinds.clean is None or not namer.kinds.clean.limits:
        return []
    numbers, limits = zip(*namer.kinds.clean.limits)
    scale, shape = black_and_level(blocks_of(plane)), plane.label_shape
    least = 1 / (tolerance * bank_tolerance)

    def scan(window: Window) -> list[tuple[int, Fit]]:
        if stopped():
            return []
        outer, inner = grown(window, _EXTENT + marks.REACH + 2 * CONTINUED, shape)
        pixels = read_window(plane.pixels, outer)
        usable = usable_pixels(
            pixels, None if plane.valid is None else read_window(plane.valid, outer)
        )
        light, found = light_of(pixels[..., 0], usable, scale), []
        shares = [
            each / np.float32(limit) for each, limit in zip(marks.strengths(light, numbers), limits)
        ]
        response = np.max(shares, axis=0) * (True if usable is None else usable)
        tops = response == cv2.dilate(response, np.ones((_APART + 1,) * 2, np.uint8))
        corner = np.array([outer[0].start, outer[1].start])
        for y, x in (
            np.argwhere((tops & (response >= least))[inner]) + [s.start for s in inner]
        ).tolist():
            if not stopped() and (box := _object_at(response, y, x)):
                number, fit, _ = namer.fit(light[box], float(response[y, x]))
                places = fit.places + corner + (box[0].start, box[1].start)
                if fit.distance <= namer.gses[number].threshold / least:
                    found.append(
                        (
                            number,
                            replace(
                                fit, y=float(y + corner[0]), x=float(x + corner[1]), places=places
                            ),
                        )
                    )
        return found

    return [each for found in spread(scan, Grid(shape, side).windows) for each in found]
