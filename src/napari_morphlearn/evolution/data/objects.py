"""What a painting says about single objects: where they touch, and where they must be cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import find_objects
from skimage.measure import regionprops
from skimage.segmentation import watershed

from ...core.arrays import Array
from ...morphology.objects import label
from .strokes import near
from .views import BACKGROUND, OBJECT, UNKNOWN, View

_SOLID = 0.93  # a piece that fills this share of its convex hull is one object, not a clump
_LEAST_PART = 0.15  # of a cut object's larger part: a smaller one is a stroke's spill over an edge
_PAIRS = 12
_MOST_OBJECTS = 400  # more would only take longer


@dataclass(frozen=True)
class Cut:
    """A Background line through a found object, and the parts that it leaves, numbered."""

    window: tuple[slice, slice]
    line: Array
    parts: Array


def _grown(box: tuple[slice, slice], margin: int) -> tuple[slice, slice]:
    rows, columns = (slice(max(0, side.start - margin), side.stop + margin) for side in box)
    return rows, columns


def cuts_in(view: View, pieces: Array) -> list[Cut]:
    """The Background strokes that run through a numbered piece and leave much of it on each side.

    A line that stops a little short of the piece's edge counts as drawn through.
    """
    strokes, cuts = label(view.truth == BACKGROUND)[1], []
    piece_boxes = find_objects(pieces)
    for number, box in enumerate(find_objects(strokes), 1):
        crossed = pieces[box][(strokes[box] == number) & (pieces[box] > 0)]
        if not len(crossed):
            continue
        piece = int(np.bincount(crossed).argmax())
        window = _grown(piece_boxes[piece - 1], 2)
        inside = pieces[window] == piece
        line = (strokes[window] == number) & inside
        if not _is_a_line(strokes[_grown(box, 1)] == number, inside, line):
            continue
        for reach in 0, 2, 4:
            parts = label(inside & ~near(line, reach))[1]
            beside = np.unique(parts[near(line, reach + 2) & (parts > 0)])
            areas = np.bincount(parts.ravel())[beside]
            large = (
                beside[areas > max(_LEAST_PART * np.median(areas), line.sum())]
                if len(areas)
                else []
            )
            if len(large) > 1:
                cuts.append(Cut(window, line, np.where(np.isin(parts, large), parts, 0)))
                break
    return cuts


def _is_a_line(stroke: Array, inside: Array, line: Array) -> bool:
    """Whether the stroke is thin beside the piece, and covers little of it."""

    def thickness(mask: Array) -> float:
        return float(cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3).max())

    return thickness(stroke) < 0.7 * thickness(inside) and line.sum() < inside.sum() / 3


def sure_objects(numbers: Array) -> Array:
    """Those of the found objects that are surely single ones; or all, if none is."""
    regions = [region for region in regionprops(numbers)[:_MOST_OBJECTS] if region.area > 12]
    sure = [region.label for region in regions if region.solidity > _SOLID]
    return np.where(np.isin(numbers, sure or [region.label for region in regions]), numbers, 0)


def with_cuts(objects: Array, cuts: Sequence[Cut], found: Array) -> Array:
    """`objects`, with those that a line runs through replaced by their parts on each side."""
    objects = objects.copy()
    for cut in cuts:
        own, numbers = objects[cut.window], found[cut.window]
        crossed = np.isin(numbers, numbers[cut.line]) & (numbers > 0)
        parts = watershed(np.zeros(own.shape), cut.parts, mask=crossed | (cut.parts > 0))
        own[crossed] = np.where(parts > 0, parts + objects.max(), 0)[crossed]
    return objects


def seam_view(view: View, outline_weight: float) -> View:
    """Seams, where two objects meet or nearly do, against the objects' insides.

    Outlines count a little as seams too: they show what an edge looks like if no objects touch.
    """
    objects = view.objects
    assert objects is not None
    numbers, around = objects.astype(np.float32), np.ones((3, 3), np.uint8)

    def others_near(reach: int) -> tuple[Array, Array]:
        highest = cv2.dilate(numbers, around, iterations=reach)
        lowest = cv2.erode(
            np.where(objects > 0, numbers, np.float32(1e9)), around, iterations=reach
        )
        return highest > lowest, highest > cv2.erode(numbers, around, iterations=reach)

    (_, outline), (seam, near_an_edge) = others_near(1), others_near(2)
    truth = np.where((objects > 0) & ~near_an_edge, BACKGROUND, UNKNOWN).astype(np.uint8)
    truth[outline & (seam | (objects > 0))] = OBJECT
    trust = np.where((truth == OBJECT) & ~seam, outline_weight, 0.99).astype(np.float32)
    trust[outline & seam] = 1 if view.trust is None else view.trust[outline & seam]
    return View(view.pixels, truth, view.weight, view.painted, trust=trust)


def pushed_together(objects: Array, rng: np.random.Generator) -> Array:
    """Pairs of the objects, each pushed until the two overlap a little."""
    shapes = [objects[box] == n for n, box in enumerate(find_objects(objects), 1) if box]
    shapes = [shape for shape in shapes if max(shape.shape) <= 150] or [np.ones((1, 1), bool)]
    pairs = []
    for number in range(_PAIRS):
        first, second = (shapes[i] for i in rng.integers(len(shapes), size=2))
        second = np.rot90(second, number)
        side = max(*first.shape, *second.shape)
        canvas = np.zeros((side + 4, 2 * side + 4), np.int32)
        top = [(side - len(shape)) // 2 + 2 for shape in (first, second)]
        canvas[top[0] :, 2:][: first.shape[0], : first.shape[1]][first] = 2 * number + 1
        overlap = (0.02 + 0.01 * number) * min(first.sum(), second.sum())
        for left in range(first.shape[1] + 2, 1, -1):
            place = canvas[top[1] :, left:][: second.shape[0], : second.shape[1]]
            if np.count_nonzero(place[second]) >= overlap:
                break
        place[second] = 2 * number + 2
        pairs.append(canvas)
    width = max(pair.shape[1] for pair in pairs)
    return np.vstack([np.pad(pair, ((0, 0), (0, width - pair.shape[1]))) for pair in pairs])
