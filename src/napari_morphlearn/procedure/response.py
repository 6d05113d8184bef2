"""How strongly a procedure responds: to each of its objects, and to a plane that has none.

A response times the tolerance is at least 1 exactly where there is something to report. So a
reported object's response is its peak over the threshold, and an empty plane's is 1 over the
least tolerance at which an object would appear, which size limits make a matter of trying.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array, Lazy
from ..core.image import Image
from ..core.resampling import resampled
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Window, read_window
from ..io.provenance import MAX_RESPONSE, MAX_TOLERANCE
from .plan import Plan
from .planes import run_on_planes
from .rethresholding import SIDE, Rethresholding, part_around

_RUNG = 1.3  # between tolerances that are tried. A wider step could pass over a size limit.
_HALVINGS = 7  # of the last step, which gives the response to 0.2 %


class Responses:
    """Of one plane, at the procedure's pixel size, to a plan whose tolerance is 1."""

    def __init__(self, plan: Plan, plane: Image) -> None:
        self._plan, self._plane = plan, plane
        small = max(plane.label_shape) <= SIDE
        self._trials = Rethresholding(plan, plane.computed()) if small else None

    @cached_property
    def _scores(self) -> list[Lazy]:
        if self._trials is not None:
            return [self._trials.value(name) for name, _ in self._plan.scores]
        plans = (replace(self._plan, result=name) for name, _ in self._plan.scores)
        scores = [run_on_planes(plan, self._plane, np.dtype(np.int16)) for plan in plans]
        for score in scores:
            read_window(score, Grid(score.shape).windows[0])  # its passes, on all cores
        return scores

    def _strongest_of(self, levels: list[Array]) -> Array:
        """From each class's levels."""
        cuts = (cut for _, cut in self._plan.scores)
        return np.max([cut.response_of(own) for cut, own in zip(cuts, levels)], axis=0)

    def map(self) -> Array:
        """Every pixel's."""
        return self._strongest_of([np.asarray(s) for s in self._scores]).astype(np.float32)

    def of_objects(self, objects: CompressedPlane, count: int) -> Array:
        """For the numbers from 1 to `count`. The objects may lie on another grid than the plane."""
        if not self._plan.scores:  # a black-and-white image leaves no doubt
            return np.full(count, MAX_RESPONSE)
        scores = [
            score if score.shape == objects.shape else resampled(score, 0, objects.shape, True)
            for score in self._scores
        ]

        def peaks_in(window: Window) -> Array:
            numbers, peaks = objects[window], np.zeros(count + 1)
            if (inside := numbers > 0).any():
                levels = [read_window(score, window)[inside] for score in scores]
                np.maximum.at(peaks, numbers[inside], self._strongest_of(levels))
            return peaks[1:]

        return np.max(spread(peaks_in, objects.grid.windows), axis=0).clip(max=MAX_RESPONSE)

    def _strongest_place(self) -> Array:
        def peak(window: Window) -> tuple[float, list[int]]:
            levels = [read_window(score, window) for score in self._scores]
            places = [np.unravel_index(own.argmax(), own.shape) for own in levels]
            strengths = self._strongest_of([own[tuple(np.transpose(places))] for own in levels])
            y, x = places[int(strengths.argmax())]
            return strengths.max(), [window[0].start + y, window[1].start + x]

        return np.array(max(spread(peak, Grid(self._plane.label_shape).windows))[1])

    def unreported(self, tolerance: float) -> float:
        """The plane's, given that nothing is reported at this tolerance."""
        if not self._plan.scores:
            return 0
        if (trials := self._trials) is None:
            part = part_around(self._plane, self._strongest_place())
            return Responses(self._plan, part).unreported(tolerance)
        if tolerance < 1 and (found := trials.labels(lambda cut: cut) > 0).any():
            return max(1.0, float(self._strongest_of([s[found] for s in self._scores]).max()))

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
