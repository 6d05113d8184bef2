"""How strongly a procedure responds: to each of its objects, and to a plane that has none.

A response times the tolerance is at least 1 exactly where there is something to report. So a
reported object's response is its peak over the threshold, and an empty plane's is 1 over the
least tolerance at which an object would appear, which size limits make a matter of trying.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from ..core.threads import spread
from ..core.tiles import Grid, Reader, Window
from ..io.provenance import MAX_TOLERANCE
from .plan import Plan
from .rethresholding import Rethresholding, window_around
from .tiled import TiledRun

_RUNG = 1.3  # between tolerances that are tried. A wider step could pass over a size limit.
_HALVINGS = 7  # of the last step, which gives the response to 0.2 %


def strongest_of(plan: Plan, levels: Sequence[Array]) -> Array:
    """The response, from each class's levels."""
    return np.max([cut.response_of(own) for (_, cut), own in zip(plan.scores, levels)], axis=0)


def strongest_place(plan: Plan, plane: Image) -> tuple[float, Array]:
    """The highest response of a plane of any size, and its (row, column)."""
    grid, found = Grid(plane.label_shape), []
    for name, cut in plan.scores:
        read = TiledRun(replace(plan, result=name), plane, grid).read

        def peak(window: Window, read: Reader = read) -> tuple[int, list[int]]:
            levels = read(window)
            y, x = np.unravel_index(levels.argmax(), levels.shape)
            return levels[y, x], [window[0].start + y, window[1].start + x]

        level, place = max(spread(peak, grid.windows))
        found.append((float(cut.response_of(np.array(level))), place))
    response, place = max(found)
    return response, np.array(place)


def unreported(trials: Rethresholding, tolerance: float) -> float:
    """The response of a plane on which nothing is reported at this tolerance.

    The plan of the trials has the tolerance 1.
    """
    peaks = [np.unravel_index(own.argmax(), own.shape) for own in trials.scores]
    heights = strongest_of(trials.plan, [own[tuple(np.transpose(peaks))] for own in trials.scores])
    trials = trials.cropped(
        window_around(np.array(peaks[heights.argmax()]), trials.plane.label_shape)
    )
    if tolerance < 1 and (found := trials.labels(lambda cut: cut) > 0).any():
        return max(1.0, float(strongest_of(trials.plan, [s[found] for s in trials.scores]).max()))

    def reports(tried: float) -> bool:
        return bool(trials.labels(lambda cut: cut.loosened(tried)).any())

    silent = max(tolerance, 1)
    while not reports(enough := min(silent * _RUNG, MAX_TOLERANCE)):
        if enough == MAX_TOLERANCE:
            return 0
        silent = enough
    for _ in range(_HALVINGS):
        middle = (silent + enough) / 2
        silent, enough = (silent, middle) if reports(middle) else (middle, enough)
    return 1 / enough
