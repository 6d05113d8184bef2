"""Binary erosion and dilation by any element, with the conventions of `scipy.ndimage`.

The origin of an element is at `shape // 2`. Erosion keeps a pixel if the element, placed there,
lies inside the objects. Dilation stamps the element on every object pixel. Outside the image is
background. Unlike SciPy's `iterations`, `repeats=0` does nothing.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ._kernels import packed

Stage: TypeAlias = tuple[bool, Array, int]
"""Whether it erodes (or else dilates), its element, and how many times."""


def erode(mask: Any, footprint: Any, repeats: int = 1) -> Array:
    """Equal to `scipy.ndimage.binary_erosion`, borders included.

    >>> erode(np.ones((3, 4), bool), np.ones((3, 3))).astype(int)
    array([[0, 0, 0, 0],
           [0, 1, 1, 0],
           [0, 0, 0, 0]])
    """
    return _run(mask, [(True, np.asarray(footprint), repeats)])


def dilate(mask: Any, footprint: Any, repeats: int = 1) -> Array:
    """Equal to `scipy.ndimage.binary_dilation`, borders included.

    >>> dilate([[0, 1, 0, 0]], [[0, 1, 1]]).astype(int)
    array([[0, 1, 1, 0]])
    """
    return _run(mask, [(False, np.asarray(footprint), repeats)])


def assemble(stages: Sequence[Stage]) -> tuple[Array, Array]:
    """Stages as the two tables that `packed.run` reads."""
    table, offsets, first = [], [np.zeros((0, 2), np.int64)], 0
    for erodes, footprint, repeats in stages:
        if footprint.ndim != 2 or repeats < 0:
            raise MorphLearnError("An element must be 2-D, and is repeated 0 or more times.")
        reads = np.argwhere(footprint) - np.array(footprint.shape) // 2
        offsets.append(reads if erodes else -reads)
        table.append((erodes, repeats, first, first + len(reads)))
        first += len(reads)
    return np.array(table, np.int64).reshape(-1, 4), np.ascontiguousarray(np.concatenate(offsets))


def _run(mask: Any, stages: Sequence[Stage]) -> Array:
    pixels = np.array(np.asarray(mask) != 0, order="C", copy=None)
    if pixels.ndim != 2 or not pixels.size:
        raise MorphLearnError(f"A mask must be 2-D and hold pixels; its shape is {pixels.shape}.")
    words = packed.run(packed.pack(pixels), len(pixels), *assemble(stages))
    return packed.unpack(words, len(pixels))


def reach_of(stages: Sequence[Stage]) -> int:
    return sum(max(footprint.shape) // 2 * repeats for _, footprint, repeats in stages)


def run_padded(mask: Array, stages: Sequence[Stage], border: Any) -> Array:
    """Pad once by the stages' whole reach, with `np.pad`'s mode `border`; run them; crop."""
    reach, (height, width) = reach_of(stages), mask.shape
    return _run(np.pad(mask, reach, border), stages)[reach : reach + height, reach : reach + width]
