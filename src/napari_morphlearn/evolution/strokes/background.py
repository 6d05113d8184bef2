"""What a painting means by its Background: which lines only cut, and what needs no stroke.

Both are judged by trees that see only a pixel's own looks, and follow most of the strokes.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...core.arrays import Array
from .examples import BESIDE, UNPAINTED, Examples
from .features import blurred, narrow_features
from .objects import cutting_lines
from .trees import BROAD_LEAF, FEW_TREES, Trees

_OUTVOTED = 0.4  # a weight at which a line loses to the object strokes that it looks like
_ALIKE = 0.15  # the chance of being a Background stroke from which a pixel looks like one
_SOME = 0.2  # with more, a retina's few Background strokes would be overruled
_NEARER = 0.7  # the chance of being background, and not an object, that leaves no doubt
_MOST = 0.6
_UNLIKE = 0.25  # with no Background painted, what is under this chance of being an object may be it
_CLEARANCE = 3  # if it lies so many pixels from all else. Nearer pixels may be an object's rim.
_LEAST_BACKGROUND = 0.2  # of the image. Less, among several classes, is only their borders.


def _against_the_rest(examples: Examples, channels: int, weight: float = 1) -> Trees:
    """Trees that tell the object strokes from all else, which has this weight against them."""
    either = examples.only(examples.labels != BESIDE)
    is_object = (either.labels > 0) & (either.labels != UNPAINTED)
    weights = np.where(is_object, 1, weight) * either.weights
    either = replace(either, labels=is_object, weights=weights)
    return Trees(either, FEW_TREES, BROAD_LEAF, narrow_features(channels))


def _is_covered(examples: Examples, unlike: Array, channels: int) -> bool:
    """Whether the Background strokes stand for what is unlike any object: some of it looks like
    them, and most of it is nearer to them than to the objects."""
    painted = examples.labels == 0
    if not painted.any() or not unlike.any():
        return bool(painted.any())
    weights = np.where(unlike, 1 / np.count_nonzero(unlike), examples.weights)
    both = replace(examples, labels=painted, weights=weights).only(painted | unlike)
    rows = examples.rows[unlike]
    alike = Trees(both, FEW_TREES, BROAD_LEAF, narrow_features(channels)).chances_of(rows)[-1]
    nearer = Trees(examples.painted, FEW_TREES, BROAD_LEAF).chances_of(rows)[0]
    return bool(np.mean(alike > _ALIKE) > _SOME and np.mean(nearer > _NEARER) > _MOST)


def with_background(
    examples: Examples, levels: Sequence[Array], paintings: Sequence[Array]
) -> Examples:
    """With examples of background from what is clearly unlike the objects, if none is painted.

    A Background dab on one false object shows none either. Classes that between them cover the
    image get no background.
    """
    unpainted = examples.only(examples.labels == UNPAINTED)
    if not len(unpainted.labels):
        return examples
    trees = _against_the_rest(examples.only(examples.labels > 0), levels[0].shape[-1])
    unlike = (examples.labels == UNPAINTED) & (trees.chances_of(examples.rows)[-1] < _UNLIKE)
    if _is_covered(examples, unlike, levels[0].shape[-1]):
        return examples
    likeness = []
    for own, painting in zip(levels, paintings):
        chances = blurred(trees.chances_in(own)[-1])
        chances[(painting > 0) & (painting < BESIDE)] = 1
        likeness.append(cv2.dilate(chances, None, iterations=_CLEARANCE))
    values = unpainted.values_in(likeness)
    least = np.quantile(values, _LEAST_BACKGROUND)
    if least > _UNLIKE and len(np.unique(examples.painted.labels)) > 1:
        return examples
    found = unpainted.only(values <= max(least, _UNLIKE))
    weights = found.weights / found.weights.sum()
    return examples.joined(replace(found, labels=0 * found.labels, weights=weights))


def without_cuts(
    examples: Examples, levels: Sequence[Array], paintings: Sequence[Array]
) -> Examples:
    """A Background line through an object says "two objects", and not "this is background"."""
    if not (examples.labels == 0).any():
        return examples
    trees = _against_the_rest(examples, levels[0].shape[-1], _OUTVOTED)
    lines = [
        cutting_lines(painting == 0, blurred(trees.chances_in(own)[-1]) > 0.5)
        for own, painting in zip(levels, paintings)
    ]
    return examples.only(~examples.values_in(lines))
