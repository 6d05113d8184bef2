"""The answer to one query."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from ..arrays import Array
from .template import Fit

if TYPE_CHECKING:
    from .bank import Bank

Label: TypeAlias = str | int


@dataclass
class Match:
    """The nearest GSE: its class (None if it does not respond), its distance, and its pose.

    `y` and `x` are where the centre of the example lands in the query. `angle` is in degrees,
    anticlockwise as displayed.
    """

    label: Label | None
    distance: float
    threshold: float
    example: int
    y: float
    x: float
    angle: float
    scale: float
    _bank: "Bank" = field(repr=False, compare=False)
    _all_distances: Callable[[], Array] = field(repr=False, compare=False)
    _fit: Callable[[], tuple[Array, Array]] = field(repr=False, compare=False)

    @classmethod
    def of(
        cls, bank: "Bank", number: int, distance: float, pose: tuple[float, float, float, float],
        all_distances: Callable[[], Array], fit: Callable[[], tuple[Array, Array]],
    ) -> "Match":  # fmt: skip
        """`pose` is (y, x, angle, scale). `fit` gives the entries' places and differences."""
        gse, (y, x, angle, scale) = bank.gses[number], pose
        label = gse.label if distance <= (limit := gse.threshold) else None
        return cls(label, distance, limit, number, y, x, angle, scale, bank, all_distances, fit)

    @classmethod
    def of_fit(cls, bank: "Bank", number: int, fit: Fit, distances: Array) -> "Match":
        pose = fit.y, fit.x, fit.angle, fit.scale
        details = lambda: distances, lambda: (fit.places, np.abs(fit.errors))
        return cls.of(bank, number, fit.distance, pose, *details)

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
        gses = self._bank.gses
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
        """The nearest GSE's entries where they landed. A `mismatch` of 1 is the threshold."""
        places, differences = self._fit()
        return pd.DataFrame(
            {
                "y": places[:, 0],
                "x": places[:, 1],
                "value": self._bank.gses[self.example].values,
                "mismatch": differences / self.threshold,
            }
        )
