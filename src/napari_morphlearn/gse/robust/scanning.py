"""Finding every place where a robust GSE fits, in an image of any size."""

from collections.abc import Callable, Sequence
from itertools import chain
from threading import Lock

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.image import Image
from ...core.threads import spread
from ...core.tiles import SIDE, Grid, Window, grown
from ..match import Angles, Fit
from . import shortlist
from .bands import Bands
from .levels import Levels
from .template import Template

DEFAULT_ANGLES: Angles = (-25.0, 25.0)
_RESPONSE_SIDE = 4096  # of the map for the viewer
# The probes' correlation from which a fit can end under its limit: lower for a looser limit.
_GATE, _GATE_PER_LIMIT, _GATE_RANGE = 0.88, 0.6, (0.3, 0.8)
_AT_THE_FRAME = 0.6  # of the gate: the least that is asked where the frame hides probes
_PEAK_RADIUS = 2  # coarse pixels. A fit moves further than that by itself.
_MARGIN = 4  # pixels for rounding to the coarse grid


def _gate(limit: float) -> float:
    return min(max(_GATE - _GATE_PER_LIMIT * limit, _GATE_RANGE[0]), _GATE_RANGE[1])


def _peaks(response: Array, least: float) -> Array:
    top = cv2.dilate(response, np.ones((2 * _PEAK_RADIUS + 1,) * 2, np.uint8))
    places = np.flatnonzero((response == top) & (response > least))
    return np.column_stack(np.divmod(places, response.shape[1]))


def fits_in(
    plane: Image, templates: Sequence[Template], angles: Angles, limits: Sequence[float],
    side: int | None = None, stopped: Callable[[], bool] = lambda: False,
) -> tuple[list[tuple[int, Fit]], tuple[Array, int]]:  # fmt: skip
    """Each template's fits under its limit; and the best coarse response, with its pixels' size.

    Tiles start on the coarse grid and carry a margin, so they give what the whole image would.
    """
    band, shape = templates[0].band, plane.label_shape
    step = band.step
    thin = -(-max(shape) // (step * _RESPONSE_SIDE))
    cell = step * thin
    grid = Grid(shape, -(-(side or SIDE) // cell) * cell)
    margin = (
        -(-(max(template.reach for template in templates) + band.reach + _MARGIN) // step) * step
    )
    levels = Levels(plane, grid, any(template.black_is_background for template in templates))
    overview, showing = np.zeros([-(-n // cell) for n in shape], np.float32), Lock()
    floors = [_AT_THE_FRAME * _gate(limit) for limit in limits]

    def scan(window: Window) -> list[tuple[int, Fit]]:
        if stopped():
            return []
        outer, inner = grown(window, margin, shape)
        corner = np.array([outer[0].start, outer[1].start])
        bands = Bands.of_levels(levels.read(outer), band)
        rows, columns = (slice(s.start // step, -(-s.stop // step)) for s in inner)
        around, core = grown((rows, columns), _PEAK_RADIUS, bands.coarse.shape)
        first = np.array([around[0].start, around[1].start])

        part = overview[tuple(slice(s.start // cell, -(-s.stop // cell)) for s in window)]

        def gate(number: int, cells: Array) -> Array:
            """What a fit needs to end under its limit. It is less where the frame hides probes."""
            places = cells * step + corner
            gaps = np.minimum(places, np.array(shape) - places)
            room = np.minimum(np.maximum(0.5 + gaps / templates[number].shape, 0), 1).prod(axis=1)
            return _gate(limits[number]) * np.maximum(np.sqrt(room), _AT_THE_FRAME)

        def fits_at(number: int, cells: Array, which: Array) -> list[tuple[int, Fit]]:
            template, limit, fits = templates[number], limits[number], []
            poses = template.poses(angles)[0]
            for (y, x), pose in () if stopped() else zip(cells.tolist(), which.tolist()):
                if rows.start <= y < rows.stop and columns.start <= x < columns.stop:
                    fit = template.fit(bands, (y, x), poses[pose], angles, limit, corner)
                    if fit and fit.distance <= limit:
                        fits.append((number, fit))
            return fits

        def show(response: Array) -> None:
            if thin > 1:
                response = cv2.dilate(response, np.ones((thin, thin), np.uint8), anchor=(0, 0))
            with showing:
                np.maximum(part, response[::thin, ::thin], out=part)

        def look(number: int) -> list[tuple[int, Fit]]:
            if stopped():
                return []
            response, which = templates[number].response(bands.coarse, angles, around)
            peaks = _peaks(response, floors[number])
            peaks = peaks[response[tuple(peaks.T)] > gate(number, peaks + first)]
            show(response[core])
            return fits_at(number, peaks + first, which[tuple(peaks.T)])

        if len(templates) < shortlist.FROM:
            return [*chain(*spread(look, range(len(templates))))]
        starts, response = shortlist.shortlisted(
            bands.coarse, templates, angles, gate, floors, stopped
        )
        show(response[rows, columns])
        return [*chain(*spread(lambda n: fits_at(n, *starts[n]), range(len(templates))))]

    return [fit for fits in spread(scan, grid.windows) for fit in fits], (overview, cell)
