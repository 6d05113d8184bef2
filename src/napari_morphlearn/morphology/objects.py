"""Connected objects: measuring them, and keeping some by a rule.

Objects are 8-connected and holes 4-connected. A mask may hold 2 as well as 1, which marks a seed.
Every column of an object table is a sum over pixels, so tables of tiles add up.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np

from ..core.arrays import Array
from ._kernels.pixelwise import areas_and_seeds, look_up
from ._kernels.runs import object_runs, paint_runs
from .points import EVEN, POINT

Table: TypeAlias = dict[str, Array]
MAX_CLASSES = 16
MEASURES = "area", "elongation", "spread"
SURE = 6  # points past which an object's mean score is no surer


def label(mask: Array, holes: bool = False) -> tuple[int, Array]:
    """The number of labels, 0 included, and the objects (or parts of background), numbered."""
    pixels = mask == 0 if holes else mask > 0
    return cv2.connectedComponents(pixels.view(np.uint8), connectivity=4 if holes else 8)


def near(mask: Array, distance: float) -> Array:
    """The pixels that lie within this distance of the mask."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= distance


def depths(mask: Array) -> Array:
    """Each pixel's distance to the nearest that is outside the mask. The frame is no outline."""
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3).clip(max=max(mask.shape))


def radius_of(mask: Array) -> float:
    """The half-width of the mask's thicker objects, or 0 if it is empty."""
    inside = depths(mask)[mask]
    return float(np.quantile(inside[:: len(inside) // 10**5 + 1], 0.95)) if len(inside) else 0


def tabulate(
    mask: Array,
    labels: Array,
    count: int,
    moments: bool,
    origin: tuple[int, int] = (0, 0),
    shape: tuple[int, ...] | None = None,
) -> Table:
    """Sums for each label, in a tile at `origin` of an image of this `shape`."""
    height, width = shape or mask.shape
    flat = labels.ravel()
    sides = [
        (labels[0], origin[0] == 0),
        (labels[:, 0], origin[1] == 0),
        (labels[-1], origin[0] + mask.shape[0] == height),
        (labels[:, -1], origin[1] + mask.shape[1] == width),
    ]
    frame = np.concatenate([flat[:0]] + [side for side, outer in sides if outer])
    areas, seeds = areas_and_seeds(mask, labels, count)
    table: Table = {"area": areas, "seeds": seeds, "frame": np.bincount(frame, minlength=count)}
    if moments:
        inside = np.flatnonzero(flat > 0)
        owners = flat[inside]
        y, x = inside // mask.shape[1] + origin[0], inside % mask.shape[1] + origin[1]
        for name, values in {"y": y, "x": x, "yy": y * y, "xx": x * x, "yx": y * x}.items():
            table[name] = np.bincount(owners, values, count)
    return table


def shape_measure(table: Table, measure: str) -> Array:
    """`area`; `elongation`, length over width; or `spread`, 1 for a disc and more for the rest."""
    area = np.maximum(table["area"], 1)
    if measure == "area":
        return area
    y, x = table["y"] / area, table["x"] / area
    yy, xx = table["yy"] / area - y * y + 1 / 12, table["xx"] / area - x * x + 1 / 12
    if measure == "spread":
        return 2 * np.pi * (yy + xx) / area
    skew = np.hypot(yy - xx, 2 * (table["yx"] / area - y * x))
    return np.sqrt((yy + xx + skew) / (yy + xx - skew))


def seeded(table: Table, min_area: int) -> Array:
    return (table["seeds"] > 0) & (table["area"] >= min_area)


def within(table: Table, measure: str, low: float, high: float | None) -> Array:
    values = shape_measure(table, measure)
    return (values >= low) & (values <= (np.inf if high is None else high))


def open_or_large(table: Table, max_area: int) -> Array:
    return (table["frame"] > 0) | (table["area"] > max_area)


def paint(labels: Array, kept: Array, holes: bool) -> Array:
    """The mask that is left when only the `kept` objects, or holes, remain."""
    kept = np.concatenate([[False], kept[1:]])
    return look_up(~kept if holes else kept, labels)


def filter_objects(
    mask: Array, rule: Callable[..., Array], holes: bool, moments: bool, **settings: Any
) -> Array:
    """Keep the objects, or the holes, for which the rule holds."""
    if holes or moments or mask.itemsize > 1:
        return filter_labelled(mask, rule, holes, moments, **settings)
    found = np.zeros(mask.shape, bool)
    if mask.any():
        runs, sums = object_runs(np.require(mask, None, ["C", "W"]).view(np.uint8))
        paint_runs(runs, rule(dict(zip(("area", "seeds", "frame"), sums)), **settings), found)
    return found


def filter_labelled(
    mask: Array, rule: Callable[..., Array], holes: bool, moments: bool, **settings: Any
) -> Array:
    """The same, by way of a label image."""
    count, labels = label(mask, holes)
    return paint(labels, rule(tabulate(mask, labels, count, moments), **settings), holes)


def mismatches(mask: Array, hits: Array, misses: Array) -> Array:
    """For each pixel, how many `hits` lie on background, and `misses` on objects."""
    margin = int(np.abs(np.concatenate([hits, misses])).max(initial=0))
    padded, wrong = np.pad(mask > 0, margin), np.zeros(mask.shape, np.uint16)
    for offsets, wanted in (hits, True), (misses, False):
        for dy, dx in offsets:
            wrong += padded[margin + dy :, margin + dx :][: len(mask), : mask.shape[1]] != wanted
    return wrong


def hit_or_miss(mask: Array, hits: Array, misses: Array, tolerance: int) -> Array:
    """Make a seed of each object pixel at which all but `tolerance` hits and misses fit."""
    found = (mask > 0).astype(np.uint8)
    found[(mask > 0) & (mismatches(mask, hits, misses) <= tolerance)] = 2
    return found


def number_in_reading_order(labels: Array) -> Array:
    """Renumber objects 1, 2, ... by their first pixel, row by row."""
    starts = labels > 0
    starts[:, 1:] &= labels[:, 1:] != labels[:, :-1]
    values, first = np.unique(labels[starts], return_index=True)
    numbers = np.zeros(labels.max() + 1, np.int32)
    numbers[values[np.argsort(first)]] = np.arange(1, len(values) + 1)
    return look_up(numbers, labels)


def tabulate_scores(
    numbers: Array, scores: Sequence[Array], count: int, origin: tuple[int, int] = (0, 0)
) -> Table:
    """`tabulate`'s moments for numbered objects, and under "scores" each score's sum."""
    inside = numbers > 0
    table = tabulate(inside, numbers, count, True, origin)
    sums = [np.bincount(numbers[inside], score[inside], count) for score in scores]
    return table | {"scores": np.array(sums)}


def object_features(table: Table) -> Array:
    """A row an object: its mean points for each class, and the logarithms of its measures."""
    means = (table["scores"] / np.maximum(table["area"], 1) - EVEN) / POINT
    measures = [np.log(shape_measure(table, measure)) for measure in MEASURES]
    # Lowered together, not clipped, so that the best class keeps its lead over the others.
    means = means - (means.max(axis=0, initial=SURE) - SURE)
    return np.column_stack([*means.clip(-SURE), *measures])


def best_classes(table: Table, weights: Any, biases: Any) -> Array:
    """For each object, the index of the class with the highest weighted sum of its features."""
    sums = (object_features(table)[:, None] * np.array(weights)).sum(axis=-1) + biases
    return sums.argmax(axis=1).astype(np.int32)


def with_classes(numbers: Array, classes: Array) -> Array:
    """Each object's number times MAX_CLASSES, plus the index of its class."""
    tagged = np.arange(len(classes), dtype=np.int32) * MAX_CLASSES + classes
    tagged[0] = 0
    return look_up(tagged, numbers)


def classify_objects(numbers: Array, *scores: Array, weights: Any, biases: Any) -> Array:
    table = tabulate_scores(numbers, scores, int(numbers.max()) + 1)
    return with_classes(numbers, best_classes(table, weights, biases))
