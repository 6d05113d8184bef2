"""Recognition as Kar and Chandran published it: raw grey values at fixed places."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy import ndimage

from ..arrays import Array, Lazy
from ..compute import spread
from ..errors import MorphLearnError
from ..tiles import Grid, Window
from .entries import Gse
from .match import Match
from .paper_kernels import at_shifts, nearest_gse
from .patches import cut
from .settings import GseSettings
from .template import Angles, Fit

if TYPE_CHECKING:
    from .bank import Bank


def _middle_of_best(distances: Array) -> int:
    """The flat index of the smallest distance; on a plateau, the place nearest its middle."""
    best = np.flatnonzero(distances == distances.min())
    places = np.array(np.unravel_index(best, distances.shape))
    return int(best[np.abs(places - np.median(places, axis=1)[:, None]).sum(axis=0).argmin()])


def _check_upright(angles: Angles | None) -> None:
    if angles not in (None, (0, 0)):
        raise MorphLearnError("The paper method does not turn its GSEs, so it takes no angles.")


class PaperMatcher:
    """The bank's entries, laid out for the kernels.

    The distance is the trimmed mean of the differences or, by the brightness rule, their spread.
    That rule needs entries that differ by at least C: otherwise any flat query would pass.
    """

    def __init__(self, gses: Sequence[Gse], settings: GseSettings) -> None:
        self.gses, self.shape = gses, gses[0].example.shape
        sizes = np.array([len(gse.entries) for gse in gses])
        starts = np.concatenate([[0], sizes.cumsum()])
        self.kept = np.ceil(sizes * settings.trim - 1e-9).astype(np.int64)
        self.limits = np.array([gse.threshold for gse in gses])
        self.varied = np.array([np.ptp(gse.values) >= gse.threshold for gse in gses])
        self.rules = np.column_stack([starts[:-1], starts[1:], self.kept, self.varied])
        self.at = np.concatenate([g.places @ [self.shape[1], 1] for g in gses]).astype(np.uint32)
        self.values = np.concatenate([gse.values for gse in gses])
        self.levels = np.unique(self.values)
        depth = min(sizes.min(), int(0.36 * sizes.max()) + 1, 128)  # 128 bytes sum within int16
        heads = starts[:-1] + np.arange(depth)[:, None]
        self.head_at = self.at[heads].astype(np.uint16 if self.at.max() < 2**16 else np.uint32)
        self.head_values = self.head_bytes = self.values[heads]
        if (
            np.array_equal(self.values, self.values.round().clip(0, 255))
            and self.limits.max() < 256
        ):
            self.head_bytes = self.head_values.astype(np.int16)

    def recognize(self, bank: "Bank", query: Array, shifts: bool, angles: Angles | None) -> Match:
        _check_upright(angles)
        if query.shape != self.shape:
            raise MorphLearnError(
                f"The query has the shape {query.shape}, but the examples have the shape "
                f"{self.shape}. To search a larger image, use find."
            )
        query, (height, width) = self.as_examples(query), self.shape
        dy = dx = 0
        if shifts:
            maps = [self.shifted(query, number, cyclic=True) for number in range(len(self.gses))]
            distances = np.array([distances.min() for distances in maps])
            nearest = int(distances.argmin())
            dy, dx = divmod(_middle_of_best(maps[nearest]), width)
        else:
            distances, nearest = self.distances(query, every=False)
        gse, distance = self.gses[nearest], float(distances[nearest])

        def everyone() -> Array:
            return distances if shifts else self.distances(query, every=True)[0]

        def fit() -> tuple[Array, Array]:
            places = (gse.places + np.array([dy, dx])) % self.shape
            return places, np.abs(query[tuple(places.T)] - gse.values)

        label = gse.label if distance <= gse.threshold else None
        y, x = ((height - 1) / 2 + dy) % height, ((width - 1) / 2 + dx) % width
        return Match(label, distance, gse.threshold, nearest, y, x, 0.0, 1.0, bank, everyone, fit)

    def fits_in(
        self, plane: Lazy, angles: Angles | None, limits: list[float], side: int | None,
        stopped: Callable[[], bool],
    ) -> tuple[list[tuple[int, Fit]], None]:  # fmt: skip
        """Slide each GSE over the plane, and keep the middle of each patch of best responses."""
        _check_upright(angles)
        centre = (np.array(self.shape) - 1) / 2

        def scan(window: Window) -> list[tuple[int, Fit]]:
            spans = [
                np.arange(w.start - n // 2 - 8, w.stop + n // 2 + 8)
                for w, n in zip(window, self.shape)
            ]
            corner = np.array([span[0] for span in spans])
            pixels = cut(plane, [span.mean() for span in spans], (len(spans[0]), len(spans[1])))
            pixels, found = self.as_examples(np.nan_to_num(pixels)), []
            for number, gse in enumerate(self.gses):
                if stopped():
                    break
                distances = self.shifted(pixels, number, False, limits[number]).astype(np.float32)
                lowest = cv2.erode(distances, np.ones((15, 15), np.uint8))
                best = (distances == lowest) & (distances <= limits[number])
                _, parts, _, middles = cv2.connectedComponentsWithStats(best.view(np.uint8))
                for part, box in enumerate(ndimage.find_objects(parts), 1):
                    places = np.argwhere(parts[box] == part) + np.array(
                        [box[0].start, box[1].start]
                    )
                    at = places[np.abs(places - middles[part, ::-1]).sum(axis=1).argmin()]
                    y, x = (at + corner + centre).tolist()
                    if (
                        window[0].start <= y < window[0].stop
                        and window[1].start <= x < window[1].stop
                    ):
                        errors = pixels[tuple((gse.places + at).T)] - gse.values
                        places = (gse.places + at + corner).astype(float)
                        found.append(
                            (number, Fit(float(distances[tuple(at)]), y, x, 0, 1, places, errors))
                        )
            return found

        return [fit for fits in spread(scan, Grid(plane.shape, side).windows) for fit in fits], None

    def as_examples(self, query: Array) -> Array:
        """A black-and-white query takes the two values of black-and-white examples."""
        if len(self.levels) == 2 and not ((query != query.min()) & (query != query.max())).any():
            bright = query > (query.min() if query.min() < query.max() else self.levels[0])
            return np.where(bright, self.levels[1], self.levels[0])
        return query

    def distances(self, query: Array, every: bool) -> tuple[Array, int]:
        if query.dtype == np.uint8:
            flat, heads = query.ravel(), self.head_bytes
        else:
            flat, heads = query.ravel().astype(np.float64), self.head_values
        tables = self.at, self.values, self.head_at, heads, self.rules, self.limits
        return nearest_gse(flat, *tables, every)

    def shifted(self, query: Array, number: int, cyclic: bool, exact_to: float = 0) -> Array:
        """One GSE's distance for each place of its top-left corner in the query."""
        gse = self.gses[number]
        rules = self.kept[number], self.limits[number], self.varied[number], cyclic, exact_to
        return at_shifts(query.astype(np.float64), gse.places, gse.values, *rules)
