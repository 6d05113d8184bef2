"""Recognition as Kar and Chandran published it: raw grey values at fixed places."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from ...core.arrays import Array, Lazy
from ...core.errors import MorphLearnError
from ...core.image import Image
from ...core.threads import shares, spread
from ...core.tiles import Grid, Window
from ..entries import Gse
from ..match import Angles, Fit, Match
from ..patches import cut
from ..settings import GseSettings
from .kernels import FAR, all_distances, at_shifts, nearest_gse, nearest_gses

_AN_ENTRY = 1e-3  # roughly, µs to read one
_AT_ONCE = 32  # queries, whose copies then stay in the cache


def _middle_of_best(distances: Array) -> int:
    """The flat index of the smallest distance; on a plateau, the place nearest its middle."""
    best = np.flatnonzero(distances == distances.min())
    places = np.array(np.unravel_index(best, distances.shape))
    return int(best[np.abs(places - np.median(places, axis=1)[:, None]).sum(axis=0).argmin()])


def _low_points(distances: Array, limit: float) -> Iterator[Array]:
    """The middle of each patch of local minima under the limit."""
    lowest = cv2.erode(distances, np.ones((15, 15), np.uint8))
    best = (distances == lowest) & (distances <= limit)
    _, parts, _, middles = cv2.connectedComponentsWithStats(best.view(np.uint8))
    for part, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
        places = np.argwhere(parts[rows, columns] == part) + np.array([rows.start, columns.start])
        yield places[np.abs(places - middles[part, ::-1]).sum(axis=1).argmin()]


def _check_upright(angles: Angles | None) -> None:
    if angles and angles != (0, 0):
        raise MorphLearnError("The paper method does not turn its GSEs, so it takes no angles.")


class PaperMatcher:
    """The bank's entries, laid out for the kernels.

    The distance is the trimmed mean of the differences or, by the brightness rule, their spread.
    That rule needs entries that differ by at least C: otherwise any flat query would pass.
    """

    def __init__(self, gses: Sequence[Gse], settings: GseSettings) -> None:
        self.gses, self.shape = gses, gses[0].example.shape
        self.upright = (self.shape[0] - 1) / 2, (self.shape[1] - 1) / 2, 0.0, 1.0
        sizes = np.array([len(gse.entries) for gse in gses])
        kept = np.ceil(sizes * settings.trim - 1e-9)
        spread_limits = [g.threshold if np.ptp(g.values) >= g.threshold else 0 for g in gses]
        self.rules = np.array([sizes, kept, spread_limits])
        self.at = np.zeros((sizes.max(), len(gses)), np.uint32)
        self.values = np.full(self.at.shape, FAR)
        for number, gse in enumerate(gses):
            self.at[: sizes[number], number] = gse.places @ [self.shape[1], 1]
            self.values[: sizes[number], number] = gse.values
        self.levels = np.unique(self.values[self.values < FAR])
        self.tables = lru_cache(self._tables)

    def _tables(self, query: np.dtype) -> tuple[type, tuple[Any, ...]]:
        """The narrowest type that holds such a query exactly, and `nearest_gse`'s tables for it."""
        least_cap, depth = max(gse.threshold for gse in self.gses) / 10, len(self.at)
        bytes_ = query == np.uint8 and np.isin(self.levels, range(256)).all()
        if bytes_ and depth <= 128 and self.at.max() < 2**16:  # 128 bytes sum within an int16
            narrow = self.at.astype(np.uint16), self.values.clip(0, 512).astype(np.int16)
            return np.uint8, (*narrow, self.rules, max(1.0, least_cap), 255.0)
        if np.can_cast(query, np.float32) and (self.levels == self.levels.astype(np.float32)).all():
            values = self.values.clip(None, 3e38).astype(np.float32)
            return np.float32, (self.at, values, self.rules, least_cap, 1e34)
        return np.float64, (self.at, self.values, self.rules, least_cap, FAR)

    def recognize(self, query: Array, shifts: bool, angles: Angles | None) -> Match:
        _check_upright(angles)
        if query.shape != self.shape:
            raise MorphLearnError(
                f"The query has the shape {query.shape}, but the examples have the shape "
                f"{self.shape}. To search a larger image, use find."
            )
        query = self.as_examples(query)
        kind, tables = self.tables(query.dtype)
        flat: Array = query.astype(kind, "C").ravel()  # a copy: the details are worked out later
        if shifts:
            return self._at_best_shift(flat)
        return self._match(flat, tables, *nearest_gse(flat, *tables))

    def takes_at_once(self, pixels: Lazy) -> bool:
        """Whether these are whole numbers in the examples' shape, which need no preparing."""
        plain = isinstance(pixels, np.ndarray) and pixels.dtype.kind in "ui"
        return plain and pixels.shape[-3:] == (*self.shape, 1) and len(self.levels) != 2

    def recognize_all(self, queries: Array) -> list[Match]:
        kind, tables = self.tables(queries.dtype)

        def some(part: Array) -> list[Match]:
            flat: Array = part.astype(kind, "C").reshape(len(part), -1)
            nearest, distances = (each.tolist() for each in nearest_gses(flat, *tables))
            return [
                self._match(own, tables, *found) for own, *found in zip(flat, nearest, distances)
            ]

        parts = max(shares(len(queries) * self.at.size * _AN_ENTRY), -(-len(queries) // _AT_ONCE))
        return [match for part in spread(some, np.array_split(queries, parts)) for match in part]

    def _match(self, flat: Array, tables: tuple[Any, ...], nearest: int, distance: float) -> Match:
        everyone, fit = partial(all_distances, flat, *tables[:3]), partial(self._fit, flat, nearest)
        return Match.of(self.gses, nearest, distance, self.upright, everyone, fit)

    def _at_best_shift(self, flat: Array) -> Match:
        query = flat.reshape(self.shape)
        maps = [self.shifted(query, number, cyclic=True) for number in range(len(self.gses))]
        distances = np.array([each.min() for each in maps])
        nearest = int(distances.argmin())
        shift = divmod(_middle_of_best(maps[nearest]), self.shape[1])
        y, x = (np.add(self.upright[:2], shift) % self.shape).tolist()
        details = distances.copy, partial(self._fit, flat, nearest, shift)
        return Match.of(self.gses, nearest, float(distances[nearest]), (y, x, 0.0, 1.0), *details)

    def _fit(self, flat: Array, number: int, shift: Any = (0, 0)) -> tuple[Array, Array]:
        places = (self.gses[number].places + shift) % self.shape
        return places, np.abs(flat[places @ [self.shape[1], 1]] - self.gses[number].values)

    def fits_in(
        self, image: Image, angles: Angles | None, limits: list[float], side: int | None,
        stopped: Callable[[], bool],
    ) -> tuple[list[tuple[int, Fit]], None]:  # fmt: skip
        """Slide each GSE over the plane, and keep the middle of each patch of best responses."""
        _check_upright(angles)
        plane, centre = image.data, np.array(self.upright[:2])

        def scan(window: Window) -> Iterator[tuple[int, Fit]]:
            first, stop = np.array([(part.start, part.stop) for part in window]).T
            margin = np.array(self.shape) // 2 + 8
            pixels = cut(plane, (first + stop - 1) / 2, tuple(stop - first + 2 * margin))
            pixels, corner = self.as_examples(np.nan_to_num(pixels)), first - margin
            for number, gse in enumerate(self.gses):
                if stopped():
                    return
                distances = self.shifted(pixels, number, False, limits[number]).astype(np.float32)
                for at in _low_points(distances, limits[number]):
                    middle, places = at + corner + centre, gse.places + at
                    if (first <= middle).all() and (middle < stop).all():
                        y, x = middle.tolist()
                        errors = pixels[tuple(places.T)] - gse.values
                        distance, landed = float(distances[tuple(at)]), (places + corner) * 1.0
                        yield number, Fit(distance, y, x, 0, 1, landed, errors)

        tiles = spread(lambda window: list(scan(window)), Grid(plane.shape, side).windows)
        return [fit for fits in tiles for fit in fits], None

    def as_examples(self, query: Array) -> Array:
        """A black-and-white query takes the two values of black-and-white examples."""
        if len(self.levels) != 2 or ((query != query.min()) & (query != query.max())).any():
            return query
        middle = query.min() if query.min() < query.max() else self.levels[0]
        return self.levels[(query > middle).astype(int)]

    def shifted(self, query: Array, number: int, cyclic: bool, exact_to: float = 0) -> Array:
        """One GSE's distance for each place of its top-left corner in the query."""
        gse, (_, kept, spread_limit) = self.gses[number], self.rules[:, number]
        rules = int(kept), gse.threshold, spread_limit, cyclic, float(exact_to)
        return at_shifts(query.astype(np.float64, order="C"), gse.places, gse.values, *rules)
