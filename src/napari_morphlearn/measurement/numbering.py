"""Numbering the objects of a plane that is seen a tile at a time."""

from collections.abc import Callable, Sequence

import numpy as np
from skimage.measure import label

from ..core.arrays import Array
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Reader, Window, grown
from ..core.volumes import Compressed, CompressedVolume, tiles_of
from ..morphology import objects
from ..morphology.labelling import restrict
from ..morphology.objects import MAX_CLASSES, number_in_reading_order
from .runs import run_starts
from .seams import edges_of, join, joined

_NOWHERE = np.iinfo(np.int64).max
FEWEST_NUMBERED = 5  # up to four values with one piece each are far more often classes
FEWEST_WHEN_SPLITTING = 3  # a user who splits objects more likely numbers them too
_PIECES_A_NUMBER = 1.2  # a few numbered objects are in pieces


def are_numbers(values: int, count_pieces: Callable[[], int], fewest: int) -> bool:
    """Whether values number objects: too many for classes, or several with one piece each."""
    return values > MAX_CLASSES or (
        values >= fewest and count_pieces() <= _PIECES_A_NUMBER * values
    )


def numbers_objects(masks: Sequence[Array], fewest: int = FEWEST_WHEN_SPLITTING) -> bool:
    def numbered(mask: Array) -> bool:
        return are_numbers(len(np.unique(mask[mask > 0])), lambda: int(label(mask).max()), fewest)

    return any(map(numbered, masks))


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


def _pieces(values: Array) -> Array:
    """OpenCV is far quicker, but takes one value only."""
    top = values.max()
    if np.count_nonzero(values == top) < np.count_nonzero(values):
        return label(values).astype(np.int32)
    return objects.label(values)[1]


def _plane_pieces(labels: CompressedPlane) -> CompressedPlane:
    if len(labels.grid.windows) == 1:
        return labels.mapped(lambda values: number_in_reading_order(_pieces(values)))
    pieces = number_objects(lambda window: _pieces(labels[window]), labels.grid)
    return CompressedPlane.of(pieces, labels.grid)


def _touching(values: Sequence[CompressedPlane], pieces: Sequence[CompressedPlane]) -> Array:
    """Rows of a piece in one plane and a piece in the next that meet, if only at a corner.

    Where two runs of pixels meet, one of them starts beside the other. So only starts are tried.
    """
    pairs, shape = [], pieces[0].shape
    for window in pieces[0].grid.windows:
        outer = grown(window, 1, shape)[0]
        kinds, numbers = ([np.pad(each[outer], 1) for each in both] for both in (values, pieces))
        width = numbers[0].shape[1]
        around = (width * np.arange(-1, 2)[:, None] + np.arange(-1, 2)).ravel()
        for own, other in (0, 1), (1, 0):
            starts = run_starts(numbers[own])
            starts = starts[numbers[own].take(starts) > 0, None]
            meet = kinds[other].take(starts + around) == kinds[own].take(starts)
            mine = np.broadcast_to(numbers[own].take(starts), meet.shape)[meet]
            theirs = numbers[other].take(starts + around)[meet]
            lower, upper = (theirs, mine) if own else (mine, theirs)
            pairs.append(np.unique(lower.astype(np.int64) << 32 | upper))
    return np.column_stack(np.divmod(np.concatenate(pairs), 2**32))


def highest(labels: Compressed) -> int:
    return max(spread(lambda at: int(labels.planes[at[0]][at[1]].max()), tiles_of(labels)))


def numbered_pieces(labels: Compressed) -> Compressed:
    """A number for each connected piece of one value, in reading order. Corners connect."""
    if isinstance(labels, CompressedPlane):
        return _plane_pieces(labels)
    planes = spread(_plane_pieces, labels.planes)
    starts = np.cumsum([0, *spread(highest, planes)])
    links = spread(
        lambda z: _touching(labels.planes[z : z + 2], planes[z : z + 2]) + starts[z : z + 2],
        range(len(planes) - 1),
    )
    owners = joined(np.concatenate([np.zeros((0, 2), int), *links]), starts[-1] + 1)

    def renumbered(z: int) -> CompressedPlane:
        return planes[z].mapped(
            np.append(owners[:1], owners[starts[z] + 1 : starts[z + 1] + 1]).take
        )

    return CompressedVolume(spread(renumbered, range(len(planes))))
