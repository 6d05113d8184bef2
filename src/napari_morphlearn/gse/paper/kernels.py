"""The paper's distances, compiled."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import fast_kernel, kernel
from ..selection import trimmed_mean

SIZE, KEPT, SPREAD_LIMIT = range(3)  # the rows of `rules`, which has a column for each GSE
_FIRST_ENTRIES = 12  # entries that give a first guess, and rule out a match by the brightness rule
# Shares of the entries. Trimming forgives the first quarter; the last stage only tightens the cap.
_STAGES = 0.38, 0.6, 1.0, 1.0
FAR = 1e300  # further than any distance
_FEW = 4  # so many GSEs are quicker to measure one by one than to rule out together


@kernel
def _distance(
    query: Array, at: Array, values: Array, rules: Array, gse: int, own: Array
) -> tuple[float, float]:
    """One GSE's distance; and its untrimmed mean, which breaks ties. `own` is working space."""
    size, total, low, high = int(rules[SIZE, gse]), 0.0, np.inf, -np.inf
    for k in range(size):
        difference = np.float64(query[at[k, gse]]) - values[k, gse]
        own[k], low, high = abs(difference), min(low, difference), max(high, difference)
        total += own[k]
    distance = trimmed_mean(own[:size], int(rules[KEPT, gse]))
    spread = high - low if high - low < rules[SPREAD_LIMIT, gse] else np.inf
    return min(distance, spread), total / size


@kernel
def all_distances(query: Array, at: Array, values: Array, rules: Array) -> Array:
    distances, own = np.empty(at.shape[1]), np.empty(len(at))
    for gse in range(len(distances)):
        distances[gse] = _distance(query, at, values, rules, gse, own)[0]
    return distances


@kernel
def _gather(query: Array, at: Array, out: Array, first: int, stop: int) -> None:
    if query.itemsize == 1:  # eight pixels to a store, since memory operations are the limit
        words = out[: len(out) // 8 * 8].view(np.uint64)
        for word in range(np.uint64(first // 8), np.uint64(stop // 8)):
            bits, start = np.uint64(0), word * np.uint64(8)
            for k in range(np.uint64(8)):
                bits |= np.uint64(query[at[start + k]]) << k * np.uint64(8)
            words[word] = bits
        first = stop // 8 * 8
    for i in range(np.uint64(first), np.uint64(stop)):
        out[i] = query[at[i]]


@fast_kernel
def _first_guess(seen: Array, values: Array, rules: Array, spreads: Array) -> int:
    """The likeliest GSE. Fills in the least distance that the brightness rule could give each."""
    kind, count = values.dtype.type, np.uint64(len(spreads))
    work = np.zeros((3, len(spreads)), values.dtype)
    sums, lows, highs = work[0], work[1], work[2]
    for gse in range(count):
        lows[gse] = highs[gse] = kind(seen[0, gse] - values[0, gse])
    for k in range(min(_FIRST_ENTRIES, int(rules[SIZE].min()))):
        for gse in range(count):
            difference = kind(seen[k, gse] - values[k, gse])
            lows[gse], highs[gse] = min(lows[gse], difference), max(highs[gse], difference)
            sums[gse] += kind(abs(difference))
    for gse in range(count):
        spread = highs[gse] - lows[gse]
        spreads[gse] = spread if spread < rules[SPREAD_LIMIT, gse] else FAR
    return _least(sums)


@fast_kernel
def _bound(
    seen: Array, values: Array, rules: Array, cap: float, spreads: Array, bounds: Array
) -> None:
    """For any cap, the k smallest of n differences sum to at least the capped sum of any of them,
    less n - k caps. That takes no sorting, and one vector works it out for many GSEs."""
    kind, count = values.dtype.type, np.uint64(len(bounds))
    sums, top = np.zeros(len(bounds), values.dtype), kind(cap)
    for k in range(len(seen)):
        for gse in range(count):
            sums[gse] += min(kind(abs(kind(seen[k, gse] - values[k, gse]))), top)
    for gse in range(count):
        size, kept = max(rules[SIZE, gse], len(seen)), rules[KEPT, gse]
        rounding = 2e-7 * size * size  # in caps: the most that a float32 sum can be out by
        bound = (sums[gse] - (size - kept + rounding) * top) / kept
        bounds[gse] = max(bounds[gse], min(bound, spreads[gse]))


@kernel
def _least(values: Array) -> int:
    least, where = values[0], 0
    for i in range(len(values)):
        if values[i] < least:
            least, where = values[i], i
    return where


@kernel
def nearest_gse(
    query: Array, at: Array, values: Array, rules: Array, least_cap: float, top_cap: float
) -> tuple[int, float]:
    """The nearest GSE, and its distance. Row k of the tables holds every GSE's k-th entry.

    Rows are read in stages, until lower bounds rule out nearly all. The rest are measured.
    """
    depth, count = at.shape
    seen, own, work = np.empty(at.shape, query.dtype), np.empty(depth), np.zeros((2, count))
    spreads, bounds, read = work[0], work[1], 0
    nearest, best, tie, open_ = 0, np.inf, np.inf, 0
    for stage, share in enumerate(_STAGES):
        if share < 1 and open_ > 0.6 * count:  # no GSE stands out, so every row is needed
            continue
        stop = min(depth, max(_FIRST_ENTRIES, int(share * depth)))
        _gather(query, at.ravel(), seen.ravel(), read * count, stop * count)
        if not read:
            nearest = _first_guess(seen, values, rules, spreads)
            (best, tie), bounds[nearest] = _distance(query, at, values, rules, nearest, own), FAR
        cap, read, open_ = min(least_cap + 2.1 * best / share**1.5, top_cap), stop, 0
        _bound(seen[:read], values, rules, cap, spreads, bounds)
        for gse in range(np.uint64(count)):
            open_ += bounds[gse] <= best
        last = open_ <= _FEW or stage == len(_STAGES) - 1
        for _ in range(open_ if last else int(read == depth)):  # a nearer GSE gives a tighter cap
            gse = _least(bounds)
            if bounds[gse] > best:
                break
            (distance, mean), bounds[gse] = _distance(query, at, values, rules, gse, own), FAR
            if distance < best or (distance == best and (mean, gse) < (tie, nearest)):
                nearest, best, tie = gse, distance, mean
        if last:
            break
    return nearest, best


@kernel
def nearest_gses(
    queries: Array, at: Array, values: Array, rules: Array, least_cap: float, top_cap: float
) -> tuple[Array, Array]:
    nearest, distances = np.empty(len(queries), np.int64), np.empty(len(queries))
    for n in range(len(queries)):
        nearest[n], distances[n] = nearest_gse(queries[n], at, values, rules, least_cap, top_cap)
    return nearest, distances


@kernel
def at_shifts(
    query: Array,
    places: Array,
    values: Array,
    kept: int,
    limit: float,
    spread_limit: float,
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
                change = query[y - height * (y >= height), x - width * (x >= width)] - values[i]
                own[i], low, high = abs(change), min(low, change), max(high, change)
                total += min(own[i], cap)
            distance = (total - (len(own) - kept) * cap) / kept
            if distance <= max(limit, exact_to) or (cyclic and distance < best):
                distance = trimmed_mean(own, kept)
            if high - low < spread_limit:
                distance = min(distance, high - low)
            distances[dy, dx], best = distance, min(best, distance)
    return distances
