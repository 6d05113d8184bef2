"""Laying a GSE on an image: Gauss-Newton steps move, turn, stretch and bend its entries.

An entry's place is `origin + basis @ pose`. The basis holds 1, the entry's offset from the centre
in radii, and nine smooth bumps; the pose has a (y, x) pair of pixels for each of those.
"""

import numpy as np

from ...core.arrays import Array
from ...core.threads import fast_kernel
from ..selection import median, trimmed_mean

AFFINE, ELASTIC = 3, 12  # rows of the basis
KEPT = 0.75  # the paper's share of entries that count
_KNOT_SPACING, _BUMP_WIDTH = 0.7, 0.4  # in radii: nine bumps that overlap and cover the patch

# Values are in spreads of the GSE's own, and so are the errors.
_OUTLIER = 1.5, 2  # a level is suspect from this times the entry's own, plus this
_OUTLIER_POWER = 6  # and its weight then falls steeply
_LEAST_MEDIAN = 0.1  # of a GSE's values, most of which may be ground
_ERROR_WIDTH = 3.5, 0.05  # an error loses its weight from this times the usual one, plus this
_LAST_REWEIGHTINGS = 3  # once the pose is settled. One a step is enough on the way.
_WORST_SQUARE = 4  # a larger error is no worse: that piece is simply missing
_LEAST_INSIDE, _FEWEST_INSIDE = 0.4, 4  # the share and number of entries that the frame must show
_NO_FIT = 2.0  # the distance then, past any threshold
_BLANK_FLOORS = 0.25, 0.1, 0.4  # keep a GSE that is mostly ground from dividing by nearly nothing
_UNTRIMMED = 0.2  # the share of the distance that all entries give, so that whole objects win
_OUTSIDE = 0.6  # the price of the share outside the frame, squared
_CHECKED_ROUNDS, _STILL_TO_GAIN = (1, 3), 0.3  # when to give up; and the gain left after one round


def basis_of(offsets: Array, radius: float) -> Array:
    units = offsets / radius
    knots = _KNOT_SPACING * (np.argwhere(np.ones((3, 3))) - 1)
    bumps = np.exp(-((units[None] - knots[:, None]) ** 2).sum(axis=2) / (2 * _BUMP_WIDTH**2))
    return np.ascontiguousarray(np.vstack([np.ones(len(units)), units.T, bumps]), np.float32)


def pose_of(angle: float, scale: float, radius: float) -> Array:
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    pose = np.zeros((ELASTIC, 2))
    pose[1:3] = scale * radius * np.array([[cos, sin], [-sin, cos]])
    return pose


@fast_kernel
def _sample(image: Array, top: int, left: int, basis: Array, pose: Array, out: Array) -> None:
    """Rows of `out`: the level, its slopes in y and x, 1 if inside the image, and the place."""
    height, width = image.shape
    for i in range(basis.shape[1]):
        out[4, i] = out[5, i] = 0
    for k in range(len(basis)):
        dy, dx = np.float32(pose[k, 0]), np.float32(pose[k, 1])
        for i in range(basis.shape[1]):
            out[4, i] += basis[k, i] * dy
            out[5, i] += basis[k, i] * dx
    for i in range(basis.shape[1]):
        fy, fx = np.floor(out[4, i]), np.floor(out[5, i])
        if not (0 <= top + fy < height - 1 and 0 <= left + fx < width - 1):
            out[0, i] = out[1, i] = out[2, i] = out[3, i] = 0
            continue
        y, x, v, u = np.uint64(top + fy), np.uint64(left + fx), out[4, i] - fy, out[5, i] - fx
        one = np.uint64(1)
        a, b = np.float32(image[y, x]), np.float32(image[y, x + one])
        c, d = np.float32(image[y + one, x]), np.float32(image[y + one, x + one])
        upper, lower = a + u * (b - a), c + u * (d - c)
        out[0, i], out[1, i] = upper + v * (lower - upper), lower - upper
        out[2, i], out[3, i] = b - a + v * (d - c - b + a), 1


@fast_kernel
def _doubt_outliers(values: Array, seen: Array, weights: Array) -> None:
    """Start with little weight on levels far beyond the example's, such as a blacked-out piece."""
    sizes, spare = seen[0].copy(), np.empty_like(values)
    middle = np.float32(median(sizes))
    for i in range(len(values)):
        sizes[i], spare[i] = abs(seen[0, i] - middle), abs(values[i])
    usual = median(sizes.copy()) / (median(spare) + _LEAST_MEDIAN) + 1
    for i in range(len(values)):
        suspect = _OUTLIER[0] * abs(values[i]) + _OUTLIER[1]
        weights[i] = 1 / (1 + (sizes[i] / usual / suspect) ** _OUTLIER_POWER)


@fast_kernel
def _residuals(values: Array, seen: Array, weights: Array, faint: float, out: Array) -> float:
    """Remove gain and offset, and return the gain. What is `faint` cannot be raised to a match."""
    total = mean_t = mean_q = tt = qq = tq = 0.0
    for i in range(len(values)):
        w = weights[i] * seen[3, i]
        total += w
        mean_t += w * values[i]
        mean_q += w * seen[0, i]
    mean_t, mean_q = mean_t / (total + 1e-9), mean_q / (total + 1e-9)
    for i in range(len(values)):
        w, t, q = weights[i] * seen[3, i], values[i] - mean_t, seen[0, i] - mean_q
        tt += w * t * t
        qq += w * q * q
        tq += w * t * q
    gain = max(tq, 0.0) / (qq + 1e-6)
    gain = min(gain, np.sqrt(tt / (qq + total * faint * faint + 1e-6)))
    for i in range(len(values)):
        out[i] = (values[i] - mean_t - gain * (seen[0, i] - mean_q)) * seen[3, i]
    return gain


@fast_kernel
def _solve(matrix: Array, vector: Array) -> None:
    """In place, by Cholesky's method. Only the lower triangle is read."""
    n = len(vector)
    for i in range(n):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = np.sqrt(max(rest, 1e-12)) if i == j else rest / matrix[j, j]
        for k in range(i):
            vector[i] -= matrix[i, k] * vector[k]
        vector[i] /= matrix[i, i]
    for i in range(n - 1, -1, -1):
        for k in range(i + 1, n):
            vector[i] -= matrix[k, i] * vector[k]
        vector[i] /= matrix[i, i]


@fast_kernel
def _step(
    basis: Array, seen: Array, errors: Array, weights: Array, gain: float, pose: Array,
    rest: Array, stiffness: Array, largest: float,
) -> None:  # fmt: skip
    """Move `pose` downhill, against springs that pull it to `rest`."""
    rows, count = basis.shape
    slopes = np.empty((2 * rows, count), np.float32)
    roots = np.empty_like(weights)
    for i in range(count):
        roots[i] = np.sqrt(weights[i]) * np.float32(1 / np.sqrt(count))
    for k in range(2 * rows):
        for i in range(count):
            slopes[k, i] = basis[k // 2, i] * seen[1 + k % 2, i] * np.float32(gain) * roots[i]
    matrix, vector = np.empty((2 * rows, 2 * rows)), np.empty(2 * rows)
    for k in range(2 * rows):
        for j in range(k + 1):
            total = np.float32(0)
            for i in range(count):
                total += slopes[k, i] * slopes[j, i]
            matrix[k, j] = total
        total = np.float32(0)
        for i in range(count):
            total += slopes[k, i] * errors[i] * roots[i]
        matrix[k, k] += stiffness[k // 2]
        vector[k] = total - stiffness[k // 2] * (pose[k // 2, k % 2] - rest[k // 2, k % 2])
    _solve(matrix, vector)
    shrink = 1.0
    for k in range(2 * rows):
        shrink = min(shrink, largest / (abs(vector[k]) + 1e-9))
    for k in range(2 * rows):
        pose[k // 2, k % 2] += shrink * vector[k]


@fast_kernel
def _distance(values: Array, errors: Array, seen: Array) -> float:
    """The trimmed error as a share of what a blank image would give, and a little of the rest."""
    count, errors_sum, blank_sum = 0, 0.0, 0.0
    squares, blank = np.empty(len(values), np.float32), np.empty(len(values), np.float32)
    for i in range(len(values)):
        if seen[3, i]:
            squares[count], blank[count] = min(errors[i] ** 2, _WORST_SQUARE), values[i] ** 2
            errors_sum, blank_sum = errors_sum + squares[count], blank_sum + blank[count]
            count += 1
    inside = count / len(values)
    if inside < _LEAST_INSIDE or count < _FEWEST_INSIDE:
        return _NO_FIT
    kept = int(KEPT * count)
    trimmed = trimmed_mean(squares[:count], kept)
    of_the_mean, trimmed_floor, whole_floor = _BLANK_FLOORS
    usual = max(trimmed_mean(blank[:count], kept), of_the_mean * blank_sum / count, trimmed_floor)
    whole = errors_sum / max(blank_sum, whole_floor * count)
    misfit = (1 - _UNTRIMMED) * np.sqrt(trimmed / usual) + _UNTRIMMED * np.sqrt(whole)
    return float(misfit + _OUTSIDE * (1 - inside) ** 2)


@fast_kernel
def fit(
    image: Array, top: int, left: int, basis: Array, values: Array, pose: Array, rest: Array,
    stiffness: Array, faint: float, rounds: int, largest: float, hopeless: float,
) -> tuple[float, Array, Array]:  # fmt: skip
    """Improve `pose` in place. Returns the distance, the entries' errors and their samples.

    It gives up once the rounds that are left could not bring the distance under `hopeless`.
    """
    count = len(values)
    seen, errors = np.empty((6, count), np.float32), np.empty(count, np.float32)
    weights = np.ones(count, np.float32)
    for turn in range(rounds + 1):
        _sample(image, top, left, basis, pose, seen)
        if turn == 0:
            _doubt_outliers(values, seen, weights)
        gain = _residuals(values, seen, weights, faint, errors)
        for _ in range(
            1 if turn < rounds else _LAST_REWEIGHTINGS
        ):  # large errors are a missing piece
            roots = np.float32(0)
            for i in range(count):
                roots += np.sqrt(abs(errors[i]))
            scale = np.float32(1 / (_ERROR_WIDTH[0] * (roots / count) ** 2 + _ERROR_WIDTH[1]))
            for i in range(count):
                weights[i] = np.float32(1) / (np.float32(1) + (errors[i] * scale) ** 2) ** 2
            gain = _residuals(values, seen, weights, faint, errors)
        if turn == rounds or (
            turn in _CHECKED_ROUNDS
            and _distance(values, errors, seen) > hopeless + _STILL_TO_GAIN / turn
        ):
            break
        _step(basis, seen, errors, weights, gain, pose, rest, stiffness, largest)
    return _distance(values, errors, seen), errors, seen
