"""Noticing that a gold sample is probably not what its painter meant."""

from dataclasses import replace

import cv2
import numpy as np

from ..morphology.objects import label
from ..procedure.run import run_steps
from ..procedure.steps.grey import Binarise
from .data.views import BACKGROUND, OBJECT, UNKNOWN, View
from .search import Snapshot
from .stages.chain import plain_front


def unpainted_lookalikes(snapshot: Snapshot) -> int:
    """How many objects like the painted ones count as background, if that is most of them.

    A threshold is fitted to just the painted objects and their rims. If it then finds objects of
    their size elsewhere, and little else, those were probably left out by mistake.
    """
    steps = snapshot.procedure.chains[0].steps
    if any(isinstance(step, Binarise) for step in steps) and snapshot.score.dice > 0.95:
        return 0  # one shape was picked out from among others, as asked
    patch = max(snapshot.patches, key=lambda patch: np.count_nonzero(patch.gold))
    painted = patch.gold > 0
    near = cv2.dilate(painted.view(np.uint8), np.ones((13, 13), np.uint8)) > 0
    truth = np.where(painted, OBJECT, BACKGROUND).astype(np.uint8)
    view = View(np.ascontiguousarray(patch.pixels), truth)
    local = replace(view, truth=np.where(near & patch.known, truth, UNKNOWN).astype(np.uint8))
    count, found = label(run_steps(plain_front([local]), view.pixels))
    areas = np.bincount(found[patch.known], minlength=count)
    mine = np.bincount(found[painted], minlength=count) > 0.2 * areas
    own = np.bincount(label(painted)[1][painted])[1:]
    size = np.median(own)
    alike = ~mine & (areas > size / 3) & (areas < size * 4)
    alike[0] = False
    clean = areas[alike].sum() > 0.4 * areas[1:][~mine[1:]].sum()
    return int(alike.sum()) if clean and alike.sum() >= max(3, len(own)) else 0
