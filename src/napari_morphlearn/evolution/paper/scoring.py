"""Eqn 1 of the first paper for many chromosomes at once, on bit-packed images."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel, shares, spread
from ...morphology._kernels import packed
from ..data.views import OBJECT, UNKNOWN, View

ERODE, DILATE, FILTER = 0, 1, 2
ORDERS = np.array([[2, 0, 1], [2, 1, 0], [0, 2, 1], [0, 1, 2], [1, 2, 0], [1, 0, 2]])
_PASS = 1.5e-3  # roughly, µs for one word of one erosion or dilation
_REMEMBERED = 100_000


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
                    offsets[end, 0] = sign * (y - side // 2)
                    offsets[end, 1] = sign * (x - side // 2)
                    end += elements[e, y, x]
            spans[e, erode, 1] = end
    stages, n = np.empty((2 + 4 * counts[2], 4), np.int64), 0
    for stage in ORDERS[counts[3]]:
        for k in range(4 * counts[2] if stage == FILTER else 1):
            if stage == FILTER:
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
def mismatches(elements: Array, counts: Array, images: Array, height: int) -> Array:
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
        if (n := shares(images[0].size * int(counts[:, :2].sum()) * _PASS)) == 1:
            return missed + mismatches(elements, counts, images, height)
        parts = (
            (elements[a:b], counts[a:b]) for a, b in pairwise(np.arange(n + 1) * len(counts) // n)
        )
        return missed + np.concatenate(spread(lambda p: mismatches(*p, images, height), parts))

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


@kernel
def _signatures(elements: Array, counts: Array) -> Array:
    """A row of bytes for each chromosome, which leaves out the elements that it does not use."""
    bits = elements.reshape(len(elements), 4, -1)
    rows = np.zeros((len(bits), 4 + (4 * bits.shape[2] + 7) // 8), np.uint8)
    for i in range(len(bits)):
        for e in range(4):
            rows[i, e] = counts[i, e]
            for k in range(bits.shape[2] if counts[i, FILTER if e < 2 else e - 2] else 0):
                at = e * bits.shape[2] + k
                rows[i, 4 + (at >> 3)] |= bits[i, e, k] << (at & 7)
    return rows


class Scorer:
    """The wrong pixels of decoded chromosomes, over all views. Each chain is run only once."""

    def __init__(self, views: list[View]) -> None:
        self.samples, self.memory = [_Sample(view) for view in views], dict[bytes, int]()

    def __call__(self, elements: Array, counts: Array) -> Array:
        rows, memory = _signatures(elements, counts), self.memory
        keys = rows.view(f"V{rows.shape[1]}").ravel().tolist()
        if len(memory) > _REMEMBERED:
            memory.clear()
        if new := {key: i for i, key in enumerate(keys) if key not in memory}:
            at = np.array(list(new.values()))
            errors = sum(sample.mismatches(elements[at], counts[at]) for sample in self.samples)
            memory.update(zip(new, np.asarray(errors).tolist()))
        return np.array([memory[key] for key in keys])
