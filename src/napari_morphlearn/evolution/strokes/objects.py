"""What strokes say of single objects: one stroke is one object, and a Background line parts two."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from ...core.arrays import Array
from ...core.tiles import grown
from ...measurement.seams import joined
from ...morphology import scaling
from ...morphology.objects import depths, label, near, number_in_reading_order
from ..data.shapes import deepest_of, least_radius
from ..stages.split import SplitGenome, watershed_for

_LEAST_PART = 0.15  # of a cut object's median part: a smaller one is a stroke's spill over an edge
_SHORT = 4  # pixels by which a line may stop short of its object's edge
_WELL_IN = 0.5  # of a part's depth. A stroke that gets no further has only run over an edge.
_SPLIT_RADIUS = 24  # pixels. Larger objects are split on a coarser grid, which is quicker.


def _thickness(mask: Array) -> float:
    return float(depths(np.pad(mask, 1)).max())


def _parts_two(inside: Array, line: Array) -> bool:
    """Whether the line leaves much of the piece on two sides."""
    for reach in 0, _SHORT / 2, _SHORT:
        parts = label(inside & ~near(line, reach))[1]
        beside = np.unique(parts[near(line, reach + 2) & (parts > 0)])
        areas = np.bincount(parts.ravel())[beside]
        if len(areas) and (areas > max(_LEAST_PART * np.median(areas), line.sum())).sum() > 1:
            return True
    return False


def cutting_lines(background: Array, mask: Array) -> Array:
    """The pixels at which thin Background strokes run right through pieces of the mask."""
    strokes = label(background)[1]
    pieces = label(mask)[1]
    boxes = ndimage.find_objects(pieces)
    lines = np.zeros(mask.shape, bool)
    crossing = background & mask
    for stroke, piece in np.unique([strokes[crossing], pieces[crossing]], axis=1).T:
        window = grown(boxes[piece - 1], 2, mask.shape)[0]
        inside = pieces[window] == piece
        own = strokes[window] == stroke
        line = own & inside
        is_thin = _thickness(own) < 0.7 * _thickness(inside) and 3 * line.sum() < inside.sum()
        if is_thin and _parts_two(inside, line):
            lines[window] |= line
    return lines


def _parted(mask: Array, seams: Array, radius: float) -> Array:
    """The mask, split at its necks and along the seams."""
    factor = max(1, round(radius / _SPLIT_RADIUS))
    step = watershed_for(SplitGenome(), max(1, radius / factor))
    thin = scaling.thinly_covered(mask, seams, factor=factor)
    return scaling.enlarge_objects(step.run(scaling.touched(mask, factor), thin), mask, factor)


def _crossings(parts: Array, strokes: Array) -> Array:
    """Rows of a part and a stroke that gets well into it."""
    deepest = deepest_of(parts, depths(parts > 0))
    rims = cv2.morphologyEx(parts.astype(np.float32), cv2.MORPH_GRADIENT, None) > 0
    well_in = (strokes > 0) & (parts > 0) & (depths(~rims) + 1 >= _WELL_IN * deepest)
    return np.unique([parts[well_in], strokes[well_in]], axis=1).T


def numbered(classes: Array, gold: Array, known: Array, numbers: bool) -> tuple[Array, Array]:
    """The objects of a completed gold, and the mask of those that strokes have joined or parted.

    `gold` and `known` are the painting. With `numbers`, its values tell objects apart.
    """
    mask = classes > 0
    if not mask.any():
        return np.zeros(mask.shape, np.int32), mask
    background = known & (gold == 0)
    lines = cutting_lines(background, mask)
    borders = mask & (cv2.dilate(classes.astype(np.float32), None) > classes)
    parts = _parted(mask, borders | near(lines, _SHORT / 2), least_radius(classes))
    strokes = number_in_reading_order(gold.astype(np.int32)) if numbers else label(gold)[1]
    strokes[near(lines, 1)] = 0
    strokes = strokes if numbers else label(strokes)[1]  # a line through a stroke parts it too
    part_of, stroke_of = _crossings(parts, strokes).T
    count = int(parts.max()) + 1
    stated = np.isin(parts, part_of[np.bincount(stroke_of)[stroke_of] > 1])
    stated |= np.isin(parts, parts[lines])
    if numbers:
        markers = np.where(np.isin(parts, part_of), strokes, 0)
        owners = watershed(-depths(mask), markers, connectivity=2, mask=np.isin(parts, part_of))
        stated |= np.isin(parts, part_of[np.bincount(part_of)[part_of] > 1])
        objects = np.where(owners > 0, owners + count, parts)
    else:
        links = np.column_stack([part_of, stroke_of + count])
        objects = joined(links, count + int(strokes.max()) + 1)[parts] * mask
    return number_in_reading_order(objects.astype(np.int32)), stated & mask
