"""Steps that pick the wanted objects out from among others, learnt from the objects themselves."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ...core.arrays import Array
from ...morphology import objects
from ...procedure.steps.base import Step
from ...procedure.steps.mask import HitOrMiss, KeepObjects
from ..data.views import BACKGROUND, OBJECT, View

_MAX_RADIUS = 60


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
    _, tables, worths = zip(*map(_verdicts, views))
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


def hit_or_miss(views: list[View]) -> Iterator[Step]:
    """A sparse template that fits every wanted object, and as few other places as it can.

    Hits and misses are chosen greedily among the pixels on which the wanted objects agree, aligned
    at their centres. Pixels away from the outline go first, since they tolerate small changes.
    """
    found = [(view, *_verdicts(view)) for view in views]
    anchors, radius = [], 0
    for number, (_, labels, table, worth) in enumerate(found):
        boxes = ndimage.find_objects(labels)
        whole = (worth > 0) & (table["frame"] == 0)
        for index in np.flatnonzero(whole)[:200]:
            box = boxes[index - 1]
            centre = [round(table[axis][index] / table["area"][index] + 0.01) for axis in "yx"]
            anchors.append((number, index, *centre))
            radius = max(radius, *(max(c - s.start, s.stop - c) + 3 for c, s in zip(centre, box)))
    if not anchors or radius > _MAX_RADIUS:
        return
    side, pad = 2 * radius + 1, 2 * radius
    padded = [np.pad(labels, pad) for _, labels, _, _ in found]
    around = np.array(
        [padded[n][y + radius :, x + radius :][:side, :side] for n, _, y, x in anchors]
    )
    own = around == np.array([index for _, index, _, _ in anchors])[:, None, None]
    near = ndimage.distance_transform_edt(~own.any(axis=0)) <= max(3, radius / 3)
    hull = ndimage.binary_fill_holes(near)
    agreed = {True: own.all(axis=0), False: (around == 0).all(axis=0) & hull}
    if not agreed[True].any():
        return
    depth = {
        kind: ndimage.distance_transform_cdt(np.pad(a, 1))[1:-1, 1:-1] for kind, a in agreed.items()
    }
    origin = np.array(np.unravel_index(depth[True].argmax(), (side, side)))
    places = np.concatenate([np.argwhere(agreed[kind]) for kind in (True, False)])
    kinds = agreed[True][tuple(places.T)]
    safety = np.minimum((depth[True] + depth[False])[tuple(places.T)], 3)
    some = np.argsort(-safety, kind="stable")[:: len(places) // 3000 + 1]
    offsets, kinds, safety = places[some] - origin, kinds[some], safety[some]

    # Row i says which candidates the i-th unwanted pixel contradicts.
    rivals = []
    for labels, (_, _, _, worth) in zip(padded, found):
        at = np.argwhere((worth < 0)[labels])
        at = at[:: len(at) * len(found) // 12_000 + 1]
        flat = (labels > 0).ravel()
        steps = np.array([labels.shape[1], 1], np.int32)
        rivals.append(
            flat[(at @ steps).astype(np.int32)[:, None] + (offsets @ steps).astype(np.int32)]
            != kinds
        )
    refuted = np.concatenate(rivals)
    if not len(refuted):
        return
    # Each rival is refuted often enough that a neighbour cannot fake a fit.
    owed, chosen = np.full(len(refuted), 8), list[int]()
    worth_trying = safety**2
    while len(chosen) < 96 and (gains := refuted[owed > 0].sum(axis=0) * worth_trying).any():
        chosen.append(best := int(gains.argmax()))
        owed -= refuted[:, best]
        worth_trying[(np.abs(offsets - offsets[best]).max(axis=1) < 2) & (kinds == kinds[best])] = 0
    hits, misses = (offsets[chosen][kinds[chosen] == kind].tolist() for kind in (True, False))
    yield HitOrMiss(hits=hits, misses=misses)
