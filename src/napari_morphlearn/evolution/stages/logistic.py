"""Fitting the curves of a rule: multinomial logistic regression on a sample of pixels.

A curve is a sum of ramps, one between each two knots. Sums over pixels use a kernel and not BLAS,
whose threads would compete with the search's and could change the last digits.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from ...core.arrays import Array
from ...core.threads import fast_kernel, shares, spread

_A_PRODUCT = 1e-4  # roughly, µs
_TAILS = 0.02  # the share of pixels beyond each end knot, where a curve is level
_LEAST_CURVATURE = 1e-3  # pixels that are already sure still damp a Newton step


def knots_for(levels: Array, count: int) -> Array:
    """Rising levels, with about as many of the sampled pixels between each two."""
    some, rising = np.sort(levels[::5]), np.arange(count)
    knots = some[(np.linspace(_TAILS, 1 - _TAILS, count) * (len(some) - 1)).astype(int)]
    return np.maximum.accumulate(knots.clip(-16000, 16000) - rising) + rising


@fast_kernel
def ramps_of(levels: Array, knots: Array) -> Array:
    """A row for each two knots, which rises from -1/2 to 1/2 between them."""
    ramps, half = np.empty((len(knots) - 1, len(levels)), np.float32), np.float32(0.5)
    for k in range(len(ramps)):
        first, slope = np.float32(knots[k]), np.float32(1 / (knots[k + 1] - knots[k]))
        for i in range(np.uint64(len(levels))):
            ramps[k, i] = min(max((np.float32(levels[i]) - first) * slope - half, -half), half)
    return ramps


@fast_kernel
def products(left: Array, weights: Array, right: Array) -> Array:
    """`(left * weights) @ right.T`, for rows that are long."""
    out, weighted = np.zeros((len(left), len(right))), np.empty(1024, np.float32)
    for first in range(0, len(weights), 1024):  # a stretch of every row fits the cache
        part = weights[first : first + 1024]
        for a in range(len(left)):
            row = left[a, first:]
            for i in range(np.uint64(len(part))):
                weighted[i] = row[i] * part[i]
            for b in range(len(right)):
                other, total = right[b, first:], np.float32(0)
                for i in range(np.uint64(len(part))):
                    total += weighted[i] * other[i]
                out[a, b] += total
    return out


def shared_products(left: Array, weights: Array, right: Array) -> Array:
    """`products` on all cores, each of which takes whole rows, so that no sum changes."""
    parts = np.array_split(left, min(len(left), shares(left.size * len(right) * _A_PRODUCT)))
    return np.vstack(spread(lambda rows: products(rows, weights, right), parts))


class Regression:
    """The log-odds of each class against class 0. `design` has a row for the bias and each ramp."""

    def __init__(self, labels: Array, weights: Array, classes: int, ridge: float) -> None:
        self.wanted = (labels == np.arange(classes)[:, None]).astype(np.float32)
        self.weights = (weights / weights.sum()).astype(np.float32)
        masses = (self.wanted * self.weights).sum(axis=1).clip(1e-6, None)
        self.first_loss = float(-(masses * np.log(masses)).sum())
        self.ridge = ridge * self.first_loss
        self.design = np.ones((1, len(labels)), np.float32)
        self.coefficients = np.log(masses[1:, None] / masses[0])
        self.fit(0)

    def add(self, ramps: Array) -> None:
        self.design = np.vstack([self.design, ramps])
        self.coefficients = np.pad(self.coefficients, ((0, 0), (0, len(ramps))))

    @property
    def _penalties(self) -> Array:
        return np.append(1e-7, np.full(len(self.design) - 1, self.ridge))

    def _try(self, coefficients: Array) -> tuple[float, Array]:
        logs, chances = np.zeros((2, *self.wanted.shape), np.float32)

        def fill(part: slice) -> None:
            logs[1:, part] = np.einsum(
                "kp,pn->kn", coefficients.astype(np.float32), self.design[:, part]
            )
            logs[:, part] = log_softmax(logs[:, part], axis=0)
            np.exp(logs[:, part], out=chances[:, part])

        half = len(self.weights) // 2
        spread(fill, [slice(0, half), slice(half, None)] if half > 1 else [slice(None)])
        loss = -np.einsum("kn,kn,n->", logs, self.wanted, self.weights, dtype=np.float64)
        return float(loss + (self._penalties * coefficients**2).sum() / 2), chances

    def _hessian(self) -> Array:
        chances, count = self.chances[1:], len(self.coefficients)
        blocks: list[list[Array]] = [[np.empty(0)] * count for _ in range(count)]
        for a in range(count):
            for b in range(a + 1):
                curvature = -chances[a] * chances[b]
                if a == b:
                    curvature += chances[a] + np.float32(_LEAST_CURVATURE)
                blocks[a][b] = blocks[b][a] = shared_products(
                    self.design, curvature * self.weights, self.design
                )
        return np.block(blocks) + np.diag(np.tile(self._penalties, count))

    def fit(self, rounds: int) -> None:
        """Newton's method, with a step halved until it gains."""
        self.loss, self.chances = self._try(self.coefficients)
        for _ in range(rounds):
            slope = products((self.wanted - self.chances)[1:], self.weights, self.design)
            slope -= self._penalties * self.coefficients
            step = np.linalg.solve(self._hessian(), slope.ravel()).reshape(slope.shape)
            before = self.loss
            for size in 1, 0.5, 0.2, 0.05:
                loss, chances = self._try(self.coefficients + size * step)
                if loss < before:
                    self.loss, self.chances = loss, chances
                    self.coefficients = self.coefficients + size * step
                    break
            if before - self.loss < 0.01 * before:
                return

    def gain_of(self) -> Callable[[Array], float]:
        """A function that tells by how much a feature's ramps would lower the loss.

        It is a score test, so a feature gains only by what those so far do not explain.
        """
        curvature = (self.chances * (1 - self.chances)).sum(axis=0) / len(self.chances)
        curvature += np.float32(_LEAST_CURVATURE)
        weights = self.weights * curvature
        rows = np.vstack([self.design, (self.wanted - self.chances) / curvature])
        inverse = np.linalg.inv(
            shared_products(self.design, weights, self.design) + np.diag(self._penalties)
        )
        known, classes = len(self.design), len(self.chances)

        def gain(ramps: Array) -> float:
            shared, slopes = np.split(products(ramps, weights, rows), [known], axis=1)
            own = products(ramps, weights, ramps) - shared @ inverse @ shared.T
            own += (self.ridge + 1e-9) * np.eye(len(own))
            return float(
                (slopes * np.linalg.solve(own, slopes)).sum() * (classes - 1) / classes / 2
            )

        return gain
