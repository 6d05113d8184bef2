"""Where good candidates disagree, and so where painting would teach most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from ..core.arrays import Array, Lazy
from ..core.image import Image
from ..core.tiles import Grid, read_window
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
    """`amount` is its mean over the image, and `centre` the place in `plane` with the most."""

    amount: float
    plane: tuple[int, ...]
    centre: tuple[int, int]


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
        centre = int(y + window[0].start), int(x + window[1].start)
        found.append((around.max(), float(differing.mean()), index, centre))
    _, _, index, centre = max(found)
    return Disagreement(float(np.mean([amount for _, amount, _, _ in found])), index, centre)
