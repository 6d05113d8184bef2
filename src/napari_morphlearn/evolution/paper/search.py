"""The search of Rahnamayan, Tizhoosh and Salama: a canonical GA over bit strings.

A chromosome holds four elements, then K1, K2, K3 and the order of the three stages, each as a
binary fraction of its range.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel
from ...procedure.steps.base import Step
from ...procedure.steps.element import Element
from ...procedure.steps.mask import Close, Dilate, Erode, Open
from ..data.views import UNKNOWN, View
from ..genetic import Candidate
from ..settings import SearchSettings
from .scoring import DILATE, ERODE, FILTER, ORDERS, Scorer


class Coding:
    """How bits become elements and counts."""

    def __init__(self, settings: SearchSettings) -> None:
        self.side = settings.element_size
        tops = [settings.max_erosions, settings.max_dilations, settings.max_filters, 5]
        widths = [top.bit_length() for top in tops]
        self.split = 4 * self.side**2
        self.length = self.split + sum(widths)
        self.weights = np.zeros((sum(widths), 4))
        for gene, (top, width) in enumerate(zip(tops, widths)):
            at = sum(widths[:gene])
            self.weights[at : at + width, gene] = (top + 1) / 2.0 ** np.arange(1, width + 1)

    def decode(self, bits: Array) -> tuple[Array, Array]:
        """For each chromosome its four elements, and (K1, K2, K3, order)."""
        elements = bits[:, : self.split].reshape(-1, 4, self.side, self.side).copy()
        elements[..., self.side // 2, self.side // 2] |= ~elements.any(axis=(2, 3))
        return elements, (bits[:, self.split :] @ self.weights).astype(np.int64)


def steps_of(elements: Array, counts: Array) -> tuple[Step, ...]:
    """One decoded chromosome as steps. A count of 0 skips its stage."""
    first, second, third, fourth = map(Element.learnt, elements)
    erosions, dilations, filters, order = counts.tolist()
    stages: dict[int, list[Step]] = {
        ERODE: [Erode(element=third, repeats=erosions)] if erosions else [],
        DILATE: [Dilate(element=fourth, repeats=dilations)] if dilations else [],
        FILTER: [Open(element=first), Close(element=second)] * filters,
    }
    return tuple(step for stage in ORDERS[order] for step in stages[stage])


@kernel
def _offspring(bits: Array, errors: Array, spins: Array, cuts: Array, flips: Array) -> Array:
    """Roulette selection by `spins` in [0, 1), one-point crossover at `cuts`, then mutation."""
    wheel, worst, total = np.empty(len(errors)), errors.max(), 0
    for i in range(len(errors)):
        total += worst - errors[i] + 1
        wheel[i] = total
    parents, children = np.zeros(len(spins), np.int64), np.empty_like(bits)
    for i in range(len(spins)):
        while wheel[parents[i]] <= spins[i] * total:
            parents[i] += 1
    for i in range(len(children)):
        head, tail = bits[parents[i]], bits[parents[(i + len(cuts)) % len(spins)]]
        cut = cuts[i % len(cuts)]
        for k in range(bits.shape[1]):
            children[i, k] = (head[k] if k < cut else tail[k]) ^ flips[i, k]
    return children


def search_paper(
    views: list[View], settings: SearchSettings, rng: np.random.Generator
) -> Iterator[Candidate]:
    pixels = sum(int(np.count_nonzero(view.truth != UNKNOWN)) for view in views)
    return generations(Scorer(views), pixels, settings, rng)


def generations(
    errors_of: Callable[[Array, Array], Array],
    pixels: int,
    settings: SearchSettings,
    rng: np.random.Generator,
) -> Iterator[Candidate]:
    """Yield the best chromosome ever seen, after each generation. Its fitness is η / 100."""
    coding, size = Coding(settings), settings.population
    bits = rng.random((size, coding.length)) < 0.5
    pairs = (size + 1) // 2
    best, champion = Candidate(-np.inf, ()), bits[0]
    for _ in range(settings.generations):
        elements, counts = coding.decode(bits)
        errors = errors_of(elements, counts)
        winner = errors.argmin()
        if (fitness := float(1 - errors[winner] / pixels)) > best.fitness:
            best = Candidate(fitness, steps_of(elements[winner], counts[winner]))
            champion = bits[winner]
        yield best
        spins, cuts = rng.random(2 * pairs), rng.integers(1, coding.length, pairs)
        cuts[rng.random(pairs) >= settings.crossover] = coding.length
        bits = _offspring(bits, errors, spins, cuts, rng.random(bits.shape) < settings.mutation)
        bits[0] = champion
