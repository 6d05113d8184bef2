"""Training and recognition as Kar and Chandran published them: raw grey values, fixed places."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING

import cv2
import numpy as np
from scipy import ndimage

from ..arrays import Array, Lazy
from ..compute import fast_kernel, kernel, spread
from ..errors import MorphLearnError
from ..tiles import Grid, Window
from .entries import Gse, foreground, place_entry
from .match import Label, Match
from .patches import Picture, cut
from .settings import GseSettings
from .template import Angles, Fit

if TYPE_CHECKING:
    from .bank import Bank


def _limit(patches: Sequence[Array], settings: GseSettings) -> float:
    """C in the examples' own unit. Only 8-bit grey has the paper's fixed scale."""
    low, high = min(float(p.min()) for p in patches), max(float(p.max()) for p in patches)
    if all(patch.dtype == np.uint8 for patch in patches) and high > 1:
        return settings.threshold
    return settings.threshold * (high - low) / 255


def _grow(
    own: Array, rivals: Array, limit: float, size: int, sparsity: int
) -> tuple[list[tuple[int, int]], Array]:
    """The delta rule. Returns the entries' places, and which rivals never stopped responding."""
    responding, sums = np.ones(len(rivals), bool), np.zeros(len(rivals))
    against_all = np.abs(len(rivals) * own - rivals.sum(axis=0))
    free, places = np.ones(own.shape, bool), list[tuple[int, int]]()
    while len(places) < size or responding.any():
        some = responding.any() and not responding.all()
        delta = np.abs((own - rivals[responding]).sum(axis=0)) if some else against_all
        if (place := place_entry(delta, free, sparsity)) is None:
            break
        places.append(place)
        sums += np.abs(own[place] - rivals[:, place[0], place[1]])
        responding &= sums <= limit * len(places)
    return places, responding


def _responding_windows(gse: Gse, settings: GseSettings, background: Sequence[Lazy]) -> list[Array]:
    matcher, found = PaperMatcher([gse], settings), []
    for image in background:
        fits = matcher.fits_in(image, None, [gse.threshold], None, lambda: False)[0]
        found += [(fit.distance, fit.y, fit.x, image) for _, fit in fits]
    found.sort(key=lambda item: item[0])
    return [np.nan_to_num(cut(image, (y, x), gse.example.shape)) for _, y, x, image in found[:8]]


def train(
    patches: Sequence[Array],
    labels: Sequence[Label],
    background: Sequence[Lazy],
    settings: GseSettings,
) -> Iterator[tuple[Gse, list[Array]]]:
    """One GSE an example, and the windows of background that it was grown against as well."""
    for number, patch in enumerate(patches):
        if patch.shape != patches[0].shape:
            raise MorphLearnError(
                f"The paper method needs examples of one shape, but example 0 is "
                f"{patches[0].shape} and example {number} is {patch.shape}."
            )
    stack, limit = np.array(patches, np.float64), _limit(patches, settings)
    for number, (patch, label) in enumerate(zip(patches, labels)):
        others = [i for i in range(len(stack)) if labels[i] != label]
        rivals = stack[others] if others else np.full_like(stack[:1], np.median(stack[number]))
        inside, windows = foreground(patch), list[Array]()
        for _ in range(4):
            size = settings.entries or 2 * (len(patches) + len(windows)) - 1
            everyone = np.array([*rivals, *windows], np.float64)
            places, responding = _grow(stack[number], everyone, limit, size, settings.sparsity)
            for other in compress(others, responding):
                raise MorphLearnError(
                    f"Example {number} ('{label}') and example {other} ('{labels[other]}') cannot "
                    "be told apart. Give them one class, or lower the threshold."
                )
            entries = tuple((y, x, float(patch[y, x]), bool(inside[y, x])) for y, x in places)
            gse = Gse(label=label, threshold=limit, entries=entries, example=Picture.of(patch))
            if not (more := _responding_windows(gse, settings, background)):
                break
            windows += more
        yield gse, windows[:4]


@kernel
def _trimmed_mean(differences: Array, kept: int) -> float:
    return np.partition(np.abs(differences), kept - 1)[:kept].astype(np.float64).mean()


@fast_kernel
def _distances(
    query: Array, at: Array, values: Array, head_at: Array, head_values: Array, rules: Array,
    limits: Array, every: bool,
) -> tuple[Array, int]:  # fmt: skip
    """Each GSE's distance, and the nearest. Unless `every`, one that cannot win is skipped (inf).

    A row of `rules` is (first entry, stop, entries kept, whether the brightness rule applies). For
    any cap, the k smallest of n differences sum to at least the capped sum of any of them, less
    n - k caps. That bound takes no sorting, and the first few entries mostly settle it. Those are
    in the `head` tables, a column a GSE, so that one vector holds many GSEs.
    """
    count, kind = len(rules), head_values.dtype.type
    heads, sums = np.empty_like(head_values), np.zeros(count, head_values.dtype)
    flat, places, wanted = heads.ravel(), head_at.ravel(), head_values.ravel()
    gathered = np.empty(len(flat), query.dtype)
    for i in range(np.uint64(len(flat))):
        gathered[i] = query[places[i]]
    for i in range(np.uint64(len(flat))):
        flat[i] = kind(gathered[i]) - wanted[i]
    for k in range(min(len(heads), 8)):
        for other in range(np.uint64(count)):
            sums[other] += abs(heads[k, other])
    likeliest, distances = sums.argmin(), np.full(count, np.inf)
    best, least, nearest, cap = np.inf, np.inf, 0, kind(0)
    for turn in range(count):
        g = likeliest if turn == 0 else 0 if turn == likeliest else turn
        first, stop, kept = rules[g, 0], rules[g, 1], rules[g, 2]
        enough = 1.0001 * (best * kept + (stop - first - kept) * cap)
        skippable = False
        for k in range(1, len(heads) if turn and not every else 0):
            if abs(heads[k, g] - heads[0, g]) > best:  # the brightness rule cannot win either
                skippable = True
                break
        if skippable and sums[g] > enough:
            continue
        own = query[at[first:stop]] - values[first:stop]
        if skippable and np.minimum(np.abs(own), cap).sum() > enough:
            continue
        distances[g], spread = _trimmed_mean(own, kept), own.max() - own.min()
        if rules[g, 3] and spread < limits[g]:
            distances[g] = min(distances[g], spread)
        untrimmed = np.abs(own).sum() / len(own)  # the entries that trimming left out break a tie
        if (distances[g], untrimmed, g) < (best, least, nearest):
            best, least, nearest = distances[g], untrimmed, g
        if turn == 0:
            cap, sums[:] = kind(2 * best + limits[g] / 2), 0
            for k in range(len(heads)):
                for other in range(np.uint64(count)):
                    sums[other] += min(abs(heads[k, other]), cap)
    return distances, nearest


@kernel
def _at_shifts(
    query: Array,
    places: Array,
    values: Array,
    kept: int,
    limit: float,
    varied: bool,
    cyclic: bool,
    exact_to: float,
) -> Array:
    """The distance at each shift of the query, or a lower bound where that exceeds the limit."""
    height, width = query.shape
    rows = height if cyclic else height - places[:, 0].max()
    columns = width if cyclic else width - places[:, 1].max()
    distances, own = np.empty((rows, columns)), np.empty(len(values))
    best = np.inf
    for dy in range(rows):
        for dx in range(columns):
            cap, total, low, high = 2 * limit, 0.0, np.inf, -np.inf
            for i in range(len(own)):
                y, x = places[i, 0] + dy, places[i, 1] + dx
                own[i] = query[y - height * (y >= height), x - width * (x >= width)] - values[i]
                total += min(abs(own[i]), cap)
                low, high = min(low, own[i]), max(high, own[i])
            distance = (total - (len(own) - kept) * cap) / kept
            if distance <= max(limit, exact_to) or (cyclic and distance < best):
                distance = _trimmed_mean(own, kept)
            if varied and high - low < limit:
                distance = min(distance, high - low)
            distances[dy, dx], best = distance, min(best, distance)
    return distances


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
        heads = starts[:-1] + np.arange(min(sizes.min(), int(0.42 * sizes.max()) + 1))[:, None]
        exact = np.array_equal(self.values, self.values.round().clip(0, 65535))
        self.tables = (
            self.at,
            self.values,
            self.at[heads],
            self.values[heads].astype(np.float32 if exact else float),
        )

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
        at, values, head_at, head_values = self.tables
        if query.dtype != np.uint8:
            query, head_values = query.astype(np.float64), head_values.astype(np.float64)
        return _distances(
            query.ravel(), at, values, head_at, head_values, self.rules, self.limits, every
        )

    def shifted(self, query: Array, number: int, cyclic: bool, exact_to: float = 0) -> Array:
        """One GSE's distance for each place of its top-left corner in the query."""
        gse = self.gses[number]
        rules = self.kept[number], self.limits[number], self.varied[number], cyclic, exact_to
        return _at_shifts(query.astype(np.float64), gse.places, gse.values, *rules)
