"""The answer to one query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from ..core.annotation import Label
from ..core.arrays import Array
from .entries import Gse

Angles: TypeAlias = tuple[float, float]
"""The least and the greatest turn, in degrees, anticlockwise as displayed."""


def on_the_image(places: Array, shape: tuple[float, ...]) -> Array:
    return np.asarray(((places >= 0) & (places <= np.subtract(shape, 1))).all(axis=1))


@dataclass(frozen=True)
class Fit:
    """Where a GSE came to rest: `places` and `errors` are its entries'.

    A fit by pieces has a place and an error for each piece, and `pieces` has their middle values.
    """

    distance: float
    y: float
    x: float
    angle: float
    scale: float
    places: Array
    errors: Array
    pieces: Array | None = None

    def zoomed(self, zoom: Array) -> "Fit":
        """On a grid with `zoom` times as many pixels along each axis."""
        y, x = ((np.array([self.y, self.x]) + 0.5) * zoom - 0.5).tolist()
        places = (self.places + 0.5) * zoom - 0.5
        return replace(self, y=y, x=x, scale=self.scale * float(zoom.mean()), places=places)


@dataclass
class Match:
    """The GSE that is nearest to a query.

    Attributes
    ----------
    label : str, int or None
        Its class, or None ("unknown") if it does not respond.
    distance, threshold : float
        It responds if the distance is at most the threshold.
    example : int
        Its number in the bank.
    y, x : float
        Where the centre of its example lands in the query.
    angle, scale : float
        How it is turned, in degrees anticlockwise as displayed, and resized.
    """

    label: Label | None
    distance: float
    threshold: float
    example: int
    y: float
    x: float
    angle: float
    scale: float
    _gses: Sequence[Gse] = field(repr=False, compare=False)
    _all_distances: Callable[[], Array] = field(repr=False, compare=False)
    _fit: Callable[[], tuple[Array, Array]] = field(repr=False, compare=False)
    _pieces: Array | None = field(default=None, repr=False, compare=False)
    _shape: tuple[float, ...] = field(default=(np.inf, np.inf), repr=False, compare=False)

    @classmethod
    def of(
        cls,
        gses: Sequence[Gse],
        number: int,
        distance: float,
        pose: tuple[float, float, float, float],
        all_distances: Callable[[], Array],
        fit: Callable[[], tuple[Array, Array]],
    ) -> "Match":
        """`pose` is (y, x, angle, scale). `fit` gives the entries' places and differences."""
        gse, (y, x, angle, scale) = gses[number], pose
        label = gse.label if distance <= (limit := gse.threshold) else None
        return cls(label, distance, limit, number, y, x, angle, scale, gses, all_distances, fit)

    @classmethod
    def of_fit(cls, gses: Sequence[Gse], number: int, fit: Fit, distances: Array) -> "Match":
        pose = fit.y, fit.x, fit.angle, fit.scale
        details = lambda: distances, lambda: (fit.places, np.abs(fit.errors))
        return replace(cls.of(gses, number, fit.distance, pose, *details), _pieces=fit.pieces)

    def within(self, shape: tuple[float, ...]) -> "Match":
        """Without the `entries` that lie outside a query of this shape."""
        return replace(self, _shape=shape)

    def moved(self, zoom: Array, offset: Array) -> "Match":
        """In other coordinates: each place times `zoom`, plus `offset`."""

        def fit() -> tuple[Array, Array]:
            places, differences = self._fit()
            return places * zoom + offset, differences

        y, x = (zoom * (self.y, self.x) + offset).tolist()
        return replace(self, y=y, x=x, scale=self.scale * float(zoom.mean()), _fit=fit)

    @cached_property
    def distances(self) -> pd.DataFrame:
        """A row for every GSE: example, label, distance, threshold, responds."""
        gses = self._gses
        table = pd.DataFrame(
            {
                "example": range(len(gses)),
                "label": [gse.label for gse in gses],
                "distance": self._all_distances(),
                "threshold": [gse.threshold for gse in gses],
            }
        )
        return table.assign(responds=table.distance <= table.threshold)

    @property
    def responding(self) -> pd.DataFrame:
        """The rows of `distances` for all GSEs that respond, nearest first."""
        return self.distances[self.distances.responds].sort_values("distance", kind="stable")

    @cached_property
    def entries(self) -> pd.DataFrame:
        """The nearest GSE's entries that landed on the query; or, for a query that was named by its
        pieces, those. A `mismatch` of 1 is the threshold."""
        places, differences = self._fit()
        table = pd.DataFrame(
            {
                "y": places[:, 0],
                "x": places[:, 1],
                "value": self._gses[self.example].values if self._pieces is None else self._pieces,
                "mismatch": differences / self.threshold,
            }
        )
        return table[on_the_image(places, self._shape)]
