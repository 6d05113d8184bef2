"""The search of Rahnamayan, Tizhoosh and Salama: a canonical GA over bit strings.

A chromosome holds four elements, then K1, K2, K3 and the order of the three stages, each as a
binary fraction of its range.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from ..arrays import Array
from ..compute import kernel, spread, thread_count
from ..morphology import packed
from ..procedure.element import Element
from ..procedure.mask_steps import Close, Dilate, Erode, Open
from ..procedure.step import Step
from .genetic import Candidate
from .settings import SearchSettings
from .views import OBJECT, UNKNOWN, View

_ERODE, _DILATE, _FILTER = 0, 1, 2
_WORTH_A_THREAD = 400_000  # word operations; waking a thread costs about as much
_REMEMBERED = 100_000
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
def _assemble(elements: Array, counts: Array) -> tuple[Array, Array]:
    """One chromosome as the two tables that `packed.run` reads."""
    side = elements.shape[-1]
    offsets = np.empty((8 * side * side, 2), np.int64)
    spans, end = np.empty((4, 2, 2), np.int64), 0  # by element and erosion: first, stop
    for e in range(4):
        for erode in range(2):
            spans[e, erode, 0], sign = end, 2 * erode - 1
            for y in range(side):
                for x in range(side):
                    offsets[end, 0], offsets[end, 1] = (
                        sign * (y - side // 2),
                        sign * (x - side // 2),
                    )
                    end += elements[e, y, x]
            spans[e, erode, 1] = end
    stages, n = np.empty((2 + 4 * counts[2], 4), np.int64), 0
    for stage in ORDERS[counts[3]]:
        for k in range(4 * counts[2] if stage == _FILTER else 1):
            if stage == _FILTER:
                e, erode, repeats = k % 4 // 2, int(k % 4 == 0 or k % 4 == 3), 1
            else:
                e, erode, repeats = 2 + stage, 1 - stage, counts[stage]
            stages[n, 0], stages[n, 1] = erode, repeats
            stages[n, 2], stages[n, 3] = spans[e, erode, 0], spans[e, erode, 1]
            n += 1
    return stages, offsets[:end]


@kernel
def _growth(elements: Array, counts: Array) -> int:
    """How far outside their own box any of these chains can ever put the objects' pixels."""
    farthest = 0
    for i in range(len(elements)):
        stages, offsets = _assemble(elements[i], counts[i])
        for axis in range(2):
            before = after = 0
            for erode, repeats, first, stop in stages:
                low, high = offsets[first:stop, axis].min(), offsets[first:stop, axis].max()
                before += repeats * (low if erode else high)
                after -= repeats * (high if erode else low)
                farthest = max(farthest, before, after)
    return farthest


@kernel
def _mismatches(elements: Array, counts: Array, images: Array, height: int) -> Array:
    """Eqn 1 for each chromosome. `images` packs the input, the gold and the pixels that count."""
    result = np.empty(len(elements), np.int64)
    for i in range(len(elements)):
        found = packed.run(images[0], height, *_assemble(elements[i], counts[i]))
        result[i] = packed.count_differences(found, images[1], images[2])
    return result


class _Sample:
    """A view, packed on canvases just large enough for the chains at hand."""

    def __init__(self, view: View) -> None:
        self.mask, self.truth = view.pixels > 0, view.truth
        inside = np.argwhere(self.mask)
        self.box = (inside.min(0), inside.max(0) + 1) if len(inside) else ([0, 0], [1, 1])
        self.cut = bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())
        self.canvas = lru_cache(32)(self._canvas)

    def _canvas(self, margin: int, edge: bool) -> tuple[Array, int, int]:
        """The objects' box and a margin, packed; its height; and the gold pixels outside it."""
        (top, left), (bottom, right) = self.box
        window = np.s_[top : bottom + 2 * margin, left : right + 2 * margin]
        mask = np.pad(self.mask, margin, "edge" if edge else "constant")[window]
        truth = np.pad(self.truth, margin, constant_values=UNKNOWN)[window]
        images = mask.copy(), truth == OBJECT, truth != UNKNOWN
        missed = np.count_nonzero(self.truth == OBJECT) - np.count_nonzero(images[1])
        return np.array([packed.pack(image) for image in images]), len(mask), int(missed)

    def _on_canvas(self, elements: Array, counts: Array, margin: int, edge: bool) -> Array:
        images, height, missed = self.canvas(-(-margin // 4) * 4, edge)
        shares = min(thread_count(), images[0].size * int(counts[:, :2].sum()) // _WORTH_A_THREAD)
        if shares < 2:
            return missed + _mismatches(elements, counts, images, height)
        parts = zip(np.array_split(elements, shares), np.array_split(counts, shares))
        return missed + np.concatenate(spread(lambda p: _mismatches(*p, images, height), parts))

    def mismatches(self, elements: Array, counts: Array) -> Array:
        if not self.cut:
            return self._on_canvas(elements, counts, _growth(elements, counts), False)
        reach = (counts[:, 0] + counts[:, 1] + 4 * counts[:, 2]).max() * (elements.shape[-1] // 2)
        edges = (counts[:, 0] > 0) | (counts[:, 2] > 0)  # as `MorphRun` pads
        result = np.empty(len(counts), np.int64)
        for edge in {*edges.tolist()}:
            some = edges == edge
            result[some] = self._on_canvas(elements[some], counts[some], int(reach), edge)
        return result


def search_paper(
    views: list[View], settings: SearchSettings, rng: np.random.Generator
) -> Iterator[Candidate]:
    samples, memory = [_Sample(view) for view in views], dict[bytes, int]()

    def errors_of(elements: Array, counts: Array) -> Array:
        """Chromosomes that differ only in elements which they do not use are scored once."""
        used = elements & (counts[:, [2, 2, 0, 1], None, None] > 0)
        rows = np.hstack([used.reshape(len(used), -1), counts.astype(np.uint8)])
        keys = rows.view(f"V{rows.shape[1]}").ravel().tolist()
        if len(memory) > _REMEMBERED:
            memory.clear()
        if new := {key: i for i, key in enumerate(keys) if key not in memory}:
            at = list(new.values())
            errors = sum(sample.mismatches(elements[at], counts[at]) for sample in samples)
            memory.update(zip(new, np.asarray(errors).tolist()))
        return np.array([memory[key] for key in keys])

    pixels = sum(int(np.count_nonzero(view.truth != UNKNOWN)) for view in views)
    return generations(errors_of, pixels, settings, rng)


def generations(
    errors_of: Callable[[Array, Array], Array],
    pixels: int,
    settings: SearchSettings,
    rng: np.random.Generator,
) -> Iterator[Candidate]:
    """Yield the best chromosome ever seen, after each generation. Its fitness is η / 100."""
    coding, size = Coding(settings), settings.population
    bits = rng.random((size, coding.length)) < 0.5
    best, champion = Candidate(-np.inf, ()), bits[0]
    for _ in range(settings.generations):
        elements, counts = coding.decode(bits)
        errors = errors_of(elements, counts)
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
