"""Noticing that a gold sample is probably not what its painter meant."""

import numpy as np

from ..morphology.objects import label, near
from ..procedure.run import run_grey, run_steps
from .data.views import BACKGROUND, OBJECT, UNKNOWN, View
from .priors import PRIORS
from .search import Snapshot
from .stages.drawing import ink_of, plain_threshold

_RIM = 6  # pixels of background beside the painted objects that were surely meant as such


def unpainted_lookalikes(snapshot: Snapshot) -> int:
    """How many objects like the painted ones count as background, if that is most of them.

    A threshold is fitted to just the painted objects and their rims. If it then finds objects of
    their size elsewhere, and little else, those were probably left out by mistake.
    """
    calibration = snapshot.procedure.calibration
    if calibration is None and snapshot.score.dice > 0.95:
        return 0  # one shape was picked out from among others, as asked
    patch = max(snapshot.patches, key=lambda patch: np.count_nonzero(patch.gold))
    painted = patch.gold > 0
    truth = np.where(painted, OBJECT, BACKGROUND).astype(np.uint8)
    truth[~(near(painted, _RIM) & patch.known)] = UNKNOWN
    if calibration is None:
        view = View(patch.pixels[..., 0], truth)
        count, found = label(run_steps([ink_of([view])], view.pixels))
    else:
        view = View(calibration.run(patch.pixels, patch.usable), truth)
        count, found = label(run_grey(plain_threshold([view], PRIORS), view.pixels))
    areas = np.bincount(found[patch.known], minlength=count)
    mine = np.bincount(found[painted], minlength=count) > 0.2 * areas
    own = np.bincount(label(painted)[1][painted])[1:]
    size = np.median(own)
    alike = ~mine & (areas > size / 3) & (areas < size * 4)
    alike[0] = False
    clean = areas[alike].sum() > 0.4 * areas[1:][~mine[1:]].sum()
    return int(alike.sum()) if clean and alike.sum() >= max(3, len(own)) else 0
