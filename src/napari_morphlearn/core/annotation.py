"""What a user says about an image: a painting with its coverage, and marked places."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

import numpy as np

from .arrays import Lazy
from .tiles import SIDE

Label: TypeAlias = str | int
"""A class: a name or a whole number."""


class Coverage(StrEnum):
    """How much of an image is painted, which says what its unpainted pixels mean."""

    WHOLE = "Whole image"
    REGION = "One region"
    STROKES = "Strokes"


def background_label(data: Any) -> int:
    """The label that the Background brush paints. It avoids 255 and 65535, which masks use."""
    kind = np.dtype(data.dtype)
    return min(np.iinfo(kind).max - 1, 65534) if kind.kind in "iu" else 65534


@dataclass(frozen=True)
class Painting:
    """Painted labels, which may include the Background brush's, and the finished region."""

    labels: Lazy
    coverage: Coverage = Coverage.WHOLE
    region: Lazy | None = None

    def gold_and_where(self, index: tuple[Any, ...] = ()) -> tuple[Lazy, Lazy | None]:
        """The objects' labels in a part of the painting, and where they count."""
        labels = self.labels[index]
        gold = np.where(labels == background_label(labels), labels.dtype.type(0), labels)
        if self.coverage == Coverage.STROKES:
            return gold, labels != 0
        if self.region is None:
            return gold, None
        return gold, np.broadcast_to(self.region, self.labels.shape)[index]


@dataclass(frozen=True)
class Mark:
    """`key` is the painted value, or the mark's `class` feature. A point has no `shape`."""

    key: Label | None
    plane: tuple[int, ...]
    centre: tuple[float, float]
    shape: tuple[int, int] | None


@dataclass(frozen=True)
class Outline:
    """A polygon of (row, column) corners. Without a `plane`, it is on every plane."""

    plane: tuple[int, ...]
    corners: tuple[tuple[float, float], ...]


def filled(outlines: Sequence[Outline], shape: tuple[int, ...]) -> Lazy:
    """Polygons as a lazy mask, which costs nothing where it is not read."""
    import dask.array as da
    from skimage.draw import polygon2mask

    def block(block_info: Any = None) -> Lazy:
        *plane, (top, bottom), (left, right) = block_info[None]["array-location"]
        mask = np.zeros((bottom - top, right - left), bool)
        for outline in outlines:
            if outline.plane in ((), tuple(start for start, _ in plane)):
                mask |= polygon2mask(mask.shape, np.subtract(outline.corners, (top, left)))
        return mask[(None,) * len(plane)]

    chunks = da.core.normalize_chunks((1,) * (len(shape) - 2) + (SIDE, SIDE), shape)
    return da.map_blocks(block, chunks=chunks, meta=np.empty((0,) * len(shape), bool))
