"""The lengths of curved and branched objects, along their skeletons."""

import cv2
import numpy as np
from scipy import sparse
from skimage.morphology import skeletonize

from ..core.arrays import Array
from ..core.records import PixelSize
from ..core.tiles import Window
from ..morphology.objects import filter_objects, open_or_large
from .runs import run_starts

MARGIN = 160  # thinning near a tile's seam is exact for objects up to about this wide
_SPUR = 2.0  # a branch shorter than this many half-widths comes from a corner or a rough edge
_PINHOLE = 4  # pixels. Such a hole is noise, and the skeleton would go round both its sides.
_GAP = 2  # pixels between objects that are laid side by side, so that they enclose no pinhole
_SMOOTHINGS = 16  # enough to straighten the staircase of pixels, at any angle, to within 1 %


def _laid_apart(numbers: Array, wanted: Array) -> tuple[Array, Array]:
    """The wanted objects side by side, counted from 1; and the way back to each one's place."""
    starts = run_starts(numbers)
    lengths, own = np.diff(starts, append=numbers.size), numbers.take(starts)
    chosen = np.isin(own, wanted)
    (y, x), owners = (
        np.divmod(starts[chosen], numbers.shape[1]),
        np.searchsorted(wanted, own[chosen]),
    )
    lengths, present = lengths[chosen], np.unique(owners)
    low, high = np.full((len(wanted), 2), numbers.size), np.zeros((len(wanted), 2), int)
    np.minimum.at(low, owners, np.column_stack([y, x]))
    np.maximum.at(high, owners, np.column_stack([y + 1, x + lengths]))

    sizes, corners = high - low + _GAP, np.zeros_like(low)
    width = max(sizes[present, 1].max(initial=1), int(np.sqrt(sizes[present].prod(axis=1).sum())))
    top = left = bottom = 0
    for number in present[np.argsort(-sizes[present, 0], kind="stable")].tolist():
        if left + sizes[number, 1] > width:
            top, left = bottom, 0
        corners[number] = top, left
        left, bottom = left + sizes[number, 1], max(bottom, top + sizes[number, 0])
    back, sheet = low - corners, np.zeros((bottom + 1, width), np.int32)
    firsts = (y - back[owners, 0]) * width + x - back[owners, 1]
    places = np.repeat(firsts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
    sheet.ravel()[places] = np.repeat(owners + 1, lengths)
    return sheet, back


def _links(thin: Array) -> tuple[Array, sparse.csr_array]:
    """The skeleton's pixels, and which are neighbours. A diagonal does not cut a corner."""
    places, width = np.flatnonzero(thin), thin.shape[1]

    def has(offset: int) -> Array:
        return thin.ravel()[places + offset]

    linked = {
        1: has(1),
        width: has(width),
        width + 1: has(width + 1) & ~has(1) & ~has(width),
        width - 1: has(width - 1) & ~has(-1) & ~has(width),
    }
    first = np.concatenate([np.flatnonzero(own) for own in linked.values()])
    second = np.concatenate([np.searchsorted(places, places[own] + o) for o, own in linked.items()])
    graph = sparse.csr_array((np.ones(len(first)), (first, second)), (len(places),) * 2)
    return np.column_stack(np.divmod(places, width)), graph + graph.T


def _without_spurs(graph: sparse.csr_array, half_widths: Array) -> Array:
    """Which pixels stay."""
    degrees = np.diff(graph.indptr)
    inner = np.flatnonzero(degrees < 3)
    count, branches = sparse.csgraph.connected_components(graph[inner][:, inner], directed=False)
    at_a_fork = graph @ np.where(degrees > 2, half_widths, 0)
    has_an_end = np.bincount(branches, degrees[inner] == 1, count) > 0
    shortest = _SPUR * np.bincount(branches, at_a_fork[inner], count)
    spurs = has_an_end & (np.bincount(branches, minlength=count) < shortest)
    kept = np.ones(len(degrees), bool)
    kept[inner[spurs[branches]]] = False
    return kept


def _shares(mask: Array, size: PixelSize) -> tuple[Array, Array]:
    """The skeleton's pixels, and each one's share of the length."""
    padded = filter_objects(np.pad(mask, 1), open_or_large, True, False, max_area=_PINHOLE) > 0
    places, graph = _links(skeletonize(padded))
    depth = cv2.distanceTransform(padded.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    half_widths = depth[tuple(places.T)].astype(float)
    kept = np.flatnonzero(_without_spurs(graph, half_widths))
    places, graph, half_widths = places[kept], graph[kept][:, kept], half_widths[kept]
    degrees, smooth = np.diff(graph.indptr)[:, None], places * np.array(size, float)
    for _ in range(_SMOOTHINGS):
        smooth = np.where(degrees == 2, (graph @ smooth + smooth) / 3, smooth)
    first, second = graph.nonzero()
    halves = np.hypot(*(smooth[first] - smooth[second]).T) / 2
    # A skeleton stops half a width short of each end.
    tips = np.maximum(2 - degrees[:, 0], 0) * (half_widths - 0.5) * np.sqrt(size[0] * size[1])
    return places - 1, np.bincount(first, halves, len(places)) + tips


def skeleton_lengths(numbers: Array, wanted: Array, inner: Window, size: PixelSize) -> Array:
    """For each of the `wanted` numbers, which rise, the length of its skeleton inside `inner`."""
    sheet, back = _laid_apart(numbers, wanted)
    if not sheet.any():
        return np.zeros(len(wanted))
    places, shares = _shares(sheet > 0, size)
    # A pixel of the skeleton that lies in a pinhole belongs to the object around it.
    around = (places[:, None] + np.argwhere(np.ones((3, 3))) - 1).clip(
        0, np.subtract(sheet.shape, 1)
    )
    owners = sheet[around[..., 0], around[..., 1]].max(axis=1) - 1
    low, high = np.array([(side.start, side.stop) for side in inner]).T
    places = places + back[owners]
    inside = ((places >= low) & (places < high)).all(axis=1) & (owners >= 0)
    return np.bincount(owners[inside], shares[inside], len(wanted))
