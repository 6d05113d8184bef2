"""The paper's distances, compiled."""

import numpy as np

from ..arrays import Array
from ..compute import fast_kernel, kernel


@kernel
def _trimmed_mean(differences: Array, kept: int) -> float:
    return np.partition(np.abs(differences), kept - 1)[:kept].astype(np.float64).mean()


@fast_kernel
def nearest_gse(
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
    likeliest, distances = int(sums.argmin()), np.full(count, np.inf)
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
                    sums[other] += min(kind(abs(heads[k, other])), cap)
    return distances, nearest


@kernel
def at_shifts(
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
