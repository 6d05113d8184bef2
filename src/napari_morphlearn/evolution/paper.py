"""The search of Rahnamayan, Tizhoosh and Salama: a canonical GA over bit strings.

A chromosome holds four elements, then K1, K2, K3 and the order of the three stages, each as a
binary fraction of its range.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..arrays import Array
from ..compute import kernel, spread, thread_count
from ..morphology import packed
from ..procedure.element import Element
from ..procedure.mask_steps import Close, Dilate, Erode, Open
from ..procedure.step import Step
from .genetic import Candidate
from .settings import SearchSettings
from .variations import OBJECT, UNKNOWN, View

_ERODE, _DILATE, _FILTER = 0, 1, 2
ORDERS = np.array([[2, 0, 1], [2, 1, 0], [0, 2, 1], [0, 1, 2], [1, 2, 0], [1, 0, 2]])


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
        _ERODE: [Erode(element=third, repeats=erosions)] if erosions else [],
        _DILATE: [Dilate(element=fourth, repeats=dilations)] if dilations else [],
        _FILTER: [Open(element=first), Close(element=second)] * filters,
    }
    return tuple(step for stage in ORDERS[order] for step in stages[stage])


@kernel
def _mismatches(elements: Array, counts: Array, orders: Array, images: Array, height: int) -> Array:
    """Eqn 1 for each chromosome. `images` packs the input, the gold and the pixels that count."""
    side = elements.shape[-1]
    result = np.empty(len(elements), np.int64)
    offsets = np.empty((8 * side * side, 2), np.int64)
    for i in range(len(elements)):
        spans, end = np.empty((4, 2, 2), np.int64), 0  # by element and erosion: first, stop
        for e in range(4):
            for erode in range(2):
                spans[e, erode, 0], sign = end, 2 * erode - 1
                for y in range(side):
                    for x in range(side):
                        if elements[i, e, y, x]:
                            offsets[end, 0] = sign * (y - side // 2)
                            offsets[end, 1] = sign * (x - side // 2)
                            end += 1
                spans[e, erode, 1] = end
        stages, n = np.empty((2 + 4 * counts[i, 2], 4), np.int64), 0
        for stage in orders[counts[i, 3]]:
            for k in range(4 * counts[i, 2] if stage == _FILTER else 1):
                if stage == _FILTER:
                    e, erode, repeats = k % 4 // 2, int(k % 4 == 0 or k % 4 == 3), 1
                else:
                    e, erode, repeats = 2 + stage, 1 - stage, counts[i, stage]
                stages[n, 0], stages[n, 1] = erode, repeats
                stages[n, 2], stages[n, 3] = spans[e, erode, 0], spans[e, erode, 1]
                n += 1
        found = packed.run(images[0], height, stages, offsets[:end])
        result[i] = packed.count_differences(found, images[1], images[2])
    return result


class _Sample:
    """A view, packed on canvases just large enough for chains of a given reach."""

    def __init__(self, view: View) -> None:
        self.mask, self.truth = view.pixels > 0, view.truth
        inside = np.argwhere(self.mask)
        self.box = (inside.min(0), inside.max(0) + 1) if len(inside) else ([0, 0], [1, 1])
        self.cut = bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())
        self._canvases: dict[tuple[int, bool], tuple[Array, int, int]] = {}

    def canvas(self, reach: int, edge: bool) -> tuple[Array, int, int]:
        """The packed images, their height, and the gold pixels that lie off the canvas."""
        reach = -(-reach // 8) * 8
        if (reach, edge) not in self._canvases:
            # Past the objects' reach all stays background. With background around the frame,
            # what strays more than half the reach outside it cannot come back.
            margin = reach if edge else reach // 2
            low = np.maximum(np.subtract(self.box[0], reach), -margin) + margin
            high = np.minimum(np.add(self.box[1], reach), np.add(self.mask.shape, margin)) + margin
            window = np.s_[low[0] : high[0], low[1] : high[1]]
            mask = np.pad(self.mask, margin, "edge" if edge else "constant")[window]
            truth = np.pad(self.truth, margin, constant_values=UNKNOWN)[window]
            images = mask.copy(), truth == OBJECT, truth != UNKNOWN
            missed = np.count_nonzero(self.truth == OBJECT) - np.count_nonzero(images[1])
            words = np.array([packed.pack(image) for image in images])
            self._canvases[reach, edge] = words, len(mask), int(missed)
        return self._canvases[reach, edge]

    def mismatches(self, elements: Array, counts: Array) -> Array:
        reach = (counts[:, 0] + counts[:, 1] + 4 * counts[:, 2]).max() * (elements.shape[-1] // 2)
        edges = ((counts[:, 0] > 0) | (counts[:, 2] > 0)) & self.cut  # as `MorphRun` pads
        result = np.empty(len(counts), np.int64)
        for edge in {*edges.tolist()}:
            some = edges == edge
            images, height, missed = self.canvas(int(reach), edge)
            result[some] = missed + _mismatches(
                elements[some], counts[some], ORDERS, images, height
            )
        return result


def search_paper(
    views: list[View], settings: SearchSettings, rng: np.random.Generator
) -> Iterator[Candidate]:
    """Yield the best chromosome ever seen, after each generation. Its fitness is η / 100."""
    coding, samples = Coding(settings), [_Sample(view) for view in views]
    pixels = sum(np.count_nonzero(view.truth != UNKNOWN) for view in views)
    size, threads = settings.population, thread_count()

    def errors_of(elements: Array, counts: Array, part: slice) -> Array:
        return np.sum([s.mismatches(elements[part], counts[part]) for s in samples], axis=0)

    bits = rng.random((size, coding.length)) < 0.5
    parts = [slice(size * k // threads, size * (k + 1) // threads) for k in range(threads)]
    parts = [part for part in parts if part.stop > part.start]
    best, champion = Candidate(-np.inf, ()), bits[0]
    for _ in range(settings.generations):
        elements, counts = coding.decode(bits)
        errors = np.concatenate(spread(partial(errors_of, elements, counts), parts))
        winner = errors.argmin()
        if (fitness := float(1 - errors[winner] / pixels)) > best.fitness:
            best = Candidate(fitness, steps_of(elements[winner], counts[winner]))
            champion = bits[winner]
        yield best
        wheel = np.cumsum(errors.max() - errors + 1)
        pairs = np.searchsorted(wheel, rng.random((2, (size + 1) // 2)) * wheel[-1], "right")
        cuts = rng.integers(1, coding.length, pairs.shape[1])
        cuts[rng.random(len(cuts)) >= settings.crossover] = coding.length
        heads = np.arange(coding.length) < cuts[:, None]
        bits = np.where(heads, bits[pairs], bits[pairs[::-1]]).reshape(-1, coding.length)[:size]
        bits ^= rng.random(bits.shape) < settings.mutation
        bits[0] = champion
