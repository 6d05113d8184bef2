"""The pixels that the trees learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Array
from ...morphology.objects import label, near
from .features import features_at

# In a painting, beside 0 for background and the classes' numbers. Examples that are BESIDE an
# object stroke are unpainted too.
BESIDE, UNPAINTED, IGNORED = 253, 254, 255
_BESIDE = 12  # pixels from a stroke within which its object's outline is looked for
_PIXELS = 1500  # of each label, and of the unpainted ones
_PER_STROKE = 60  # and at least this many for each stroke, so that none of many is lost
_MOST = 30_000  # of a label, however many strokes it has


def _drawn(masks: Sequence[Array], by_stroke: bool) -> list[tuple[Array, Array]]:
    """For each mask, evenly drawn flat places and their weights, which add up to 1 over all.

    With `by_stroke`, a connected piece weighs the root of its area, so that a small one counts.
    """
    places = [np.flatnonzero(mask) for mask in masks]
    weights = [np.ones(len(own), np.float32) for own in places]
    strokes = 0
    for mask, own, weight in zip(masks, places, weights) if by_stroke else ():
        count, pieces = label(mask)
        owners = pieces.take(own)
        weight /= np.sqrt(np.bincount(owners))[owners]
        strokes += count - 1
    count = min(max(_PIXELS, _PER_STROKE * strokes), _MOST)
    step = sum(own.sum(dtype=np.float64) for own in weights) / count
    drawn = []
    for own, weight in zip(places, weights):
        total = weight.cumsum(dtype=np.float64)
        marks = np.arange(step / 2, total[-1], step) if len(own) else total
        chosen, times = np.unique(total.searchsorted(marks), return_counts=True)
        drawn.append((own[chosen], times / count))
    return drawn


@dataclass(frozen=True)
class Examples:
    """Rows of features, with their labels, weights and `places`: patch, row and column."""

    rows: Array
    labels: Array
    weights: Array
    places: Array

    @classmethod
    def of(cls, levels: Sequence[Array], paintings: Sequence[Array], classes: int) -> Self:
        """Each label's weights add up to 1, and so do those `UNPAINTED`, and those `BESIDE`."""
        values = [*range(classes + 1), UNPAINTED]
        drawn = [_drawn([own == v for own in paintings], v != UNPAINTED) for v in values]
        beside = [
            near((own > 0) & (own <= classes), _BESIDE) & (own == UNPAINTED) for own in paintings
        ]
        values.append(BESIDE)
        drawn.append(_drawn(beside, by_stroke=False))
        parts = []
        for number, (own, by_label) in enumerate(zip(levels, zip(*drawn))):
            labels = np.repeat(values, [len(flat) for flat, _ in by_label])
            flat, weights = map(np.concatenate, zip(*by_label))
            y, x = np.divmod(flat, own.shape[1])
            places = np.column_stack([np.full_like(y, number), y, x])
            parts.append((features_at(own, y, x), labels, weights, places))
        return cls(*map(np.concatenate, zip(*parts)))

    @property
    def painted(self) -> "Examples":
        return self.only(self.labels < BESIDE)

    def only(self, chosen: Array) -> "Examples":
        return Examples(*(column[chosen] for column in vars(self).values()))

    def joined(self, other: "Examples") -> "Examples":
        return Examples(*map(np.concatenate, zip(vars(self).values(), vars(other).values())))

    def values_in(self, planes: Sequence[Array]) -> Array:
        """For each example, the value at its place in its patch's plane."""
        values = np.zeros(len(self.labels), planes[0].dtype)
        for number, plane in enumerate(planes):
            own = self.places[:, 0] == number
            values[own] = plane[tuple(self.places[own, 1:].T)]
        return values
