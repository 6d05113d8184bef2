"""Finding every place where a robust GSE fits, in an image of any size."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.image import Image
from ...core.threads import spread
from ...core.tiles import SIDE, Grid, Window, grown
from ..match import Angles, Fit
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
_AT_ONCE = 16  # templates, whose responses are then held in memory


def _peaks(
    response: Array, template: Template, limit: float, room: Callable[[Array], Array]
) -> Array:
    """Local maxima that could end under `limit`. Less is asked where the frame hides probes."""
    gate = np.clip(_GATE - _GATE_PER_LIMIT * limit, *_GATE_RANGE)
    top = cv2.dilate(response, np.ones((2 * _PEAK_RADIUS + 1,) * 2, np.uint8))
    peaks = np.argwhere((response == top) & (response > _AT_THE_FRAME * gate))
    return peaks[response[tuple(peaks.T)] > gate * np.sqrt(room(peaks))]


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
    overview = np.zeros([-(-n // cell) for n in shape], np.float32)

    def scan(window: Window) -> list[tuple[int, Fit]]:
        if stopped():
            return []
        outer, inner = grown(window, margin, shape)
        corner = np.array([outer[0].start, outer[1].start])
        bands = Bands.of_levels(levels.read(outer), band)
        rows, columns = (slice(s.start // step, -(-s.stop // step)) for s in inner)
        around, core = grown((rows, columns), _PEAK_RADIUS, bands.coarse.shape)
        first = np.array([around[0].start, around[1].start])

        def look(number: int) -> tuple[list[tuple[int, Fit]], Array]:
            template, limit, fits = templates[number], limits[number], []
            if stopped():
                return [], np.zeros(1, np.float32)

            def room(peaks: Array) -> Array:
                places = (peaks + first) * step + corner
                gaps = np.minimum(places, np.array(shape) - places)
                return (0.5 + gaps / np.array(template.shape)).clip(0, 1).prod(axis=1)

            response, which = template.response(bands.coarse, angles, around)
            poses = template.poses(angles)[0]
            for y, x in _peaks(response, template, limit, room).tolist():
                if core[0].start <= y < core[0].stop and core[1].start <= x < core[1].stop:
                    start = int(first[0] + y), int(first[1] + x)
                    fit = template.fit(bands, start, poses[which[y, x]], angles, limit, corner)
                    if fit and fit.distance <= limit:
                        fits.append((number, fit))
            return fits, response[core]

        found = []
        part = overview[tuple(slice(s.start // cell, -(-s.stop // cell)) for s in window)]
        for start in range(0, len(templates), _AT_ONCE):
            for fits, response in spread(look, range(start, min(start + _AT_ONCE, len(templates)))):
                found += fits
                if response.ndim == 2:
                    pooled = cv2.dilate(response, np.ones((thin, thin), np.uint8), anchor=(0, 0))
                    np.maximum(part, pooled[::thin, ::thin], out=part)
        return found

    return [fit for fits in spread(scan, grid.windows) for fit in fits], (overview, cell)
