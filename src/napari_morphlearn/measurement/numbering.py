"""Numbering the objects of a plane that is seen a tile at a time."""

from collections.abc import Callable, Sequence

import numpy as np
from skimage.measure import label

from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Reader, Window, grown
from ..morphology.labelling import restrict
from ..morphology.objects import MAX_CLASSES, number_in_reading_order
from .seams import edges_of, join

_NOWHERE = np.iinfo(np.int64).max
FEWEST_NUMBERED = 5  # up to four values with one piece each are far more often classes
FEWEST_WHEN_SPLITTING = 3  # a user who splits objects more likely numbers them too
_PIECES_A_NUMBER = 1.2  # a few numbered objects are in pieces


def numbers_objects(masks: Sequence[Array], fewest: int = FEWEST_WHEN_SPLITTING) -> bool:
    """Whether the values number objects: too many for classes, or several with one piece each."""
    for mask in masks:
        values = len(np.unique(mask[mask > 0]))
        if values > MAX_CLASSES:
            return True
        if values >= fewest and label(mask).max() <= _PIECES_A_NUMBER * values:
            return True
    return False


def number_objects(
    labelled: Reader, grid: Grid, usable: Callable[[Window], Array | None] = lambda _: None
) -> Reader:
    """Global numbers, in reading order, for labels that agree only within one window.

    Each tile is labelled with a ring of one pixel around it, which tells whether the pixels on the
    two sides of a seam belong together. The result reads the grid's own tiles.
    """

    def look(window: Window) -> tuple[int, list[Array], list[Array], Array, bytes]:
        outer, inner = grown(window, 1, grid.shape)
        labels = labelled(outer)
        missing = [(1 - i.start, 1 - (n - i.stop)) for i, n in zip(inner, labels.shape)]
        labels = number_in_reading_order(np.pad(labels, missing))
        core = restrict(labels[1:-1, 1:-1], usable(window))
        first = np.full(labels.max() + 1, _NOWHERE)
        y, x = np.nonzero((core > 0) & (np.diff(core, axis=1, prepend=0) != 0))
        places = (y + window[0].start) * grid.shape[1] + x + window[1].start
        np.minimum.at(first, core[y, x], places)
        return (
            len(first),
            edges_of(labels[1:-1, 1:-1]),
            edges_of(labels),
            first,
            CompressedPlane.pack(core),
        )

    counts, edges, rings, firsts, packed = zip(*spread(look, grid.windows))
    owners = join(grid, counts, edges, rings=rings)
    everyone = np.concatenate(owners)
    first = np.full(everyone.max() + 1, _NOWHERE)
    np.minimum.at(first, everyone, np.concatenate(firsts))
    numbers = (np.argsort(np.argsort(first)) + 1).astype(np.int32)
    numbers[first == _NOWHERE] = 0
    local = CompressedPlane(grid, np.dtype(np.int32), list(packed))

    def tile(window: Window) -> Array:
        index = grid.index_of(window)
        return numbers[owners[index]].take(local.tile(index))

    return tile


def numbered_pieces(labels: CompressedPlane) -> CompressedPlane:
    """A number for each connected piece of one value, in reading order."""
    if len(labels.grid.windows) == 1:
        return labels.mapped(lambda values: label(values).astype(np.int32))
    pieces = number_objects(lambda window: label(labels[window]), labels.grid)
    return CompressedPlane.of(pieces, labels.grid)
