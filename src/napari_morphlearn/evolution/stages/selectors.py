"""Steps that pick the wanted objects out from among others, learnt from the objects themselves."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ...core.arrays import Array
from ...core.threads import spread
from ...morphology import objects
from ...procedure.steps.base import Step
from ...procedure.steps.mask import HitOrMiss, KeepObjects
from ..data.views import BACKGROUND, OBJECT, View

_MAX_RADIUS = 60  # a larger template would take long to learn
_AGREEMENT = 0.8  # the share of the wanted objects that must agree on a hit or a miss
_REFUTATIONS = 20  # hits and misses that each unwanted place should fail, which leaves a tolerance
_RIVALS = 30_000  # unwanted places that are looked at


def _verdicts(view: View) -> tuple[Array, objects.Table, Array]:
    """The objects, their table, and for each its wanted pixels less its unwanted ones."""
    count, labels = objects.label(view.pixels)
    table = objects.tabulate(view.pixels, labels, count, moments=True)
    wanted, unwanted = (
        np.bincount(labels[view.truth == value], minlength=count) for value in (OBJECT, BACKGROUND)
    )
    worth = wanted - unwanted
    worth[0] = 0
    return labels, table, worth


def bounds(views: list[View]) -> Iterator[KeepObjects]:
    """For each measure, the range that holds most worth. Its ends lie mid-way to the rest."""
    _, tables, worths = zip(*spread(_verdicts, views))
    worth = np.concatenate([w / max(np.abs(w).sum(), 1) for w in worths])
    if not (worth < 0).any() or not (worth > 0).any():
        return
    for measure in "area", "elongation", "spread":
        values = np.concatenate([objects.shape_measure(table, measure) for table in tables])
        values, which = np.unique(values[worth != 0].round(3), return_inverse=True)
        total = np.concatenate([[0], np.bincount(which, worth[worth != 0]).cumsum()])
        stop = int((total - np.minimum.accumulate(total)).argmax())
        start = int(total[: stop + 1].argmin())
        middles = [float(f"{v:.4g}") for v in np.sqrt(values[1:] * values[:-1])]
        low, high = [0.0, *middles, 0.0][start], [None, *middles, None][stop]
        for limits in dict.fromkeys([(low, high), (low, None), (0.0, high)]):
            if limits != (0, None):
                yield KeepObjects(measure=measure, low=limits[0], high=limits[1])


def _centres(table: objects.Table, chosen: Array) -> Array:
    return np.rint([table[axis][chosen] / table["area"][chosen] + 0.01 for axis in "yx"]).T.astype(
        int
    )


def _pictures(view: View, centres: Array, radius: int) -> Array:
    """The mask around each centre."""
    windows = sliding_window_view(np.pad(view.pixels > 0, radius), (2 * radius + 1,) * 2)
    return windows[tuple(centres.T)]


def _aligned(pictures: Array) -> Array:
    """Each picture moved by up to a pixel, to where it is most like the mean of all."""
    mean = pictures.mean(axis=0)[1:-1, 1:-1] - 0.5
    shifted = sliding_window_view(pictures, mean.shape, axis=(1, 2)).reshape(
        len(pictures), 9, *mean.shape
    )
    return shifted[np.arange(len(pictures)), (shifted * mean).sum(axis=(2, 3)).argmax(axis=1)]


def _least_mismatches(step: HitOrMiss, view: View, labels: Array, count: int) -> Array:
    """For each object, at the one of its pixels where the template fits best."""
    arguments = step.arguments()
    wrong = objects.mismatches(view.pixels, arguments["hits"], arguments["misses"])
    least = np.full(count, np.iinfo(wrong.dtype).max, wrong.dtype)
    np.minimum.at(least, labels[labels > 0], wrong[labels > 0])
    return least


def hit_or_miss(views: list[View]) -> Iterator[Step]:
    """A sparse template that nearly fits every wanted object, and as few other places as it can.

    Hits and misses are chosen greedily among the pixels on which most wanted objects agree. The
    tolerance then lies mid-way between what the wanted objects need and what the others would.
    """
    found = [(view, *_verdicts(view)) for view in views]
    wanted, radius = [], 0
    for _, labels, table, worth in found:
        boxes, whole = (
            ndimage.find_objects(labels),
            np.flatnonzero((worth > 0) & (table["frame"] == 0))[:200],
        )
        wanted.append(centres := _centres(table, whole))
        for index, centre in zip(whole, centres):
            radius = max(
                radius,
                *(max(c - s.start, s.stop - c) + 3 for c, s in zip(centre, boxes[index - 1])),
            )
    if not 0 < radius <= _MAX_RADIUS:
        return
    pictures = _aligned(
        np.concatenate([_pictures(v, at, radius + 1) for v, at in zip(views, wanted)])
    )
    share = pictures.mean(axis=0)
    inside = share >= _AGREEMENT
    if not inside.any():
        return
    hull = ndimage.distance_transform_edt(share < 0.5) <= max(2, radius / 3)
    agreed = inside | ((share <= 1 - _AGREEMENT) & ndimage.binary_fill_holes(hull))
    depth = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside)
    origin = np.array(
        np.unravel_index(np.where(inside, share + depth / 100, 0).argmax(), share.shape)
    )
    places = np.argwhere(agreed)
    places = places[:: len(places) // 3000 + 1]
    offsets, kinds = places - origin, inside[tuple(places.T)]
    doubt = np.minimum(share, 1 - share)[tuple(places.T)]
    safety = np.minimum(depth[tuple(places.T)], 2) * (1 - doubt / (1 - _AGREEMENT) / 2)

    # Row i says which candidates the i-th unwanted pixel contradicts.
    rivals = []
    for _, labels, _, worth in found:
        padded = np.pad(labels > 0, 2 * radius)
        at = np.argwhere((worth < 0)[labels]) + 2 * radius
        at, steps = at[:: len(at) * len(found) // _RIVALS + 1], np.array([padded.shape[1], 1])
        rivals.append(
            padded.ravel()[np.add.outer(at @ steps, offsets @ steps, dtype=np.int32)] != kinds
        )
    refuted = np.concatenate(rivals)
    if not len(refuted):
        return
    owed, chosen = np.full(len(refuted), _REFUTATIONS), list[int]()
    while len(chosen) < 128 and (gains := refuted[owed > 0].sum(axis=0) * safety).any():
        chosen.append(best := int(gains.argmax()))
        owed -= refuted[:, best]
        safety[best] = 0
    hits, misses = (offsets[chosen][kinds[chosen] == kind].tolist() for kind in (True, False))
    step = HitOrMiss(hits=hits, misses=misses)
    least = np.concatenate(
        [_least_mismatches(step, v, labels, len(w)) for v, labels, _, w in found]
    )
    worth = np.concatenate([worth for *_, worth in found])
    kept = np.bincount(least[worth != 0], worth[worth != 0]).cumsum()
    best_ones = np.flatnonzero(kept == kept.max())
    yield step.changed(tolerance=int(best_ones[(len(best_ones) - 1) // 2]))
