"""Recognition and scanning by a bank of robust GSEs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...core.image import Image
from ...core.threads import spread
from ..entries import Gse
from ..match import Angles, Fit, Match
from .bands import Band, Bands
from .scanning import DEFAULT_ANGLES, fits_in
from .template import OFF_CENTRE, Template

_SMALLEST, _LARGEST = 0.7, 2  # times an example's sides: the box around an object like it


class RobustMatcher:
    def __init__(self, gses: Sequence[Gse], band: Band) -> None:
        self.gses, self.band = gses, band
        self.templates = [Template(gse, band) for gse in gses]
        shapes = np.array([template.shape for template in self.templates])
        self.smallest, self.largest = shapes.min(axis=0), shapes.max(axis=0)

    def suits(self, query: Array, shifts: bool) -> bool:
        """Whether it is about as large as some example."""
        shape = np.array(query.shape)
        return bool(
            (shape >= _SMALLEST * self.smallest).all()
            and (shifts or (shape <= _LARGEST * self.largest).all())
        )

    def recognize(self, query: Array, shifts: bool, angles: Angles | None) -> Match:
        shape = np.array(query.shape)
        centre = (shape - 1) / 2
        if shifts:  # wrapped round, so that an object that straddles the border is whole again
            margin = np.minimum(self.largest // 2 + 1, shape)
            query = np.pad(query, margin[:, None], "wrap")
        bands, offset = Bands.of(query, self.band), margin if shifts else 0

        def settle(template: Template) -> Fit:
            spare = (shape - template.shape) / 2  # it may lie anywhere in a larger query
            shift = (
                shape / 2
                if shifts
                else np.maximum(OFF_CENTRE * np.maximum(template.shape, shape), spare)
            )
            return template.best_near(bands, centre + offset, shift, angles or DEFAULT_ANGLES)

        fits = spread(settle, self.templates)
        distances = np.array([fit.distance for fit in fits])
        number = int(distances.argmin())
        fit = fits[number]
        if shifts:
            y, x = ((np.array([fit.y, fit.x]) - offset) % shape).tolist()
            fit = replace(fit, y=y, x=x, places=(fit.places - offset) % shape)
        return Match.of_fit(self.gses, number, fit, distances).within(tuple(shape))

    def fits_in(
        self, plane: Image, angles: Angles | None, limits: list[float], side: int | None,
        stopped: Callable[[], bool],
    ) -> tuple[list[tuple[int, Fit]], tuple[Array, float]]:  # fmt: skip
        return fits_in(plane, self.templates, angles or DEFAULT_ANGLES, limits, side, stopped)
