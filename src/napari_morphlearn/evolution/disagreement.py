"""Where good candidates disagree, and so where painting would teach most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from ..core.arrays import Array, Lazy
from ..core.image import Image
from ..core.tiles import Grid, grown, read_window
from ..procedure.model import Procedure
from .data.samples import GoldSample
from .search import search_samples
from .settings import SearchSettings

_RIVALS = 3  # further searches. With fewer, one odd result decides.
_HASTE = 4  # their patience is this many times less
PLACE = 65  # the side of a place: a few strokes' worth
_SIDE = 1500  # of a larger plane, only parts of this side are looked at
_MOST_PARTS = 4  # of one image


@dataclass(frozen=True)
class Disagreement:
    """`amount` is its mean over the image, and `centre` the place in `plane` with the most.

    `disputed` marks the pixels around there, from `corner` on, on which the candidates differ.
    """

    amount: float
    plane: tuple[int, ...]
    centre: tuple[int, int]
    corner: tuple[int, int]
    disputed: Array


def rivals(samples: Sequence[GoldSample], settings: SearchSettings) -> Iterator[Procedure | None]:
    """What the same samples give with other seeds. Yields None while at work."""
    for number in range(1, _RIVALS + 1):
        own = {
            "seed": (settings.seed + number) % 2**31,
            "patience": max(1, settings.patience // _HASTE),
        }
        for snapshot in search_samples(samples, settings.changed(**own)):
            procedure = snapshot.procedure
            yield None
        yield procedure


def _parts(shape: tuple[int, ...]) -> list[tuple[tuple[int, ...], tuple[slice, slice]]]:
    grid = Grid(shape[-2:], _SIDE)
    parts = [(index, window) for index in np.ndindex(shape[:-2]) for window in grid.windows]
    picks = ((np.arange(_MOST_PARTS) + 0.5) * len(parts) / _MOST_PARTS).astype(int)
    return [parts[at] for at in np.unique(picks)]


def disagreement(
    candidates: Sequence[Procedure], image: Image, known: Lazy | None = None
) -> Disagreement:
    """How many pairs of candidates give a pixel different classes, where it is not `known`."""
    found = []
    for index, window in _parts(image.label_shape):
        part = image.plane(index).cropped(window).computed()
        results = [candidate.classify(part) for candidate in candidates]
        pairs = [first != second for first, second in combinations(results, 2)]
        differing: Array = np.array(pairs, np.float32).mean(axis=0)
        if known is not None:
            differing[read_window(known[index], window) != 0] = 0
        around = cv2.GaussianBlur(differing, (0, 0), PLACE / 4, borderType=cv2.BORDER_CONSTANT)
        y, x = np.unravel_index(around.argmax(), around.shape)
        near = grown((slice(y, y + 1), slice(x, x + 1)), PLACE // 2, around.shape)[0]
        top, left = window[0].start, window[1].start
        centre, corner = (
            (int(y + top), int(x + left)),
            (int(near[0].start + top), int(near[1].start + left)),
        )
        place = Disagreement(float(differing.mean()), index, centre, corner, differing[near] > 0)
        found.append((around.max(), place))
    amount = float(np.mean([place.amount for _, place in found]))
    return replace(max(found, key=lambda each: each[0])[1], amount=amount)
