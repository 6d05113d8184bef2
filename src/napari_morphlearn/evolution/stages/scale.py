"""Finding the working scale: how far the image is shrunk before the filters see it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...morphology.exposure import sample_blocks
from ...morphology.intensity import LIMIT
from ...morphology.points import lead_over_rivals
from ...morphology.scaling import enlarge
from ...procedure.steps.calibration import Calibrate
from ..cache import ResultCache
from ..data.shapes import least_radius
from ..data.summary import scale_for
from ..data.variations import crop_of_objects
from ..data.views import View
from ..priors import Priors
from .rule import RuleSearch
from .thresholds import ThresholdFinder

_SHRINKS = 1, 2, 3, 4, 6, 8, 12, 16, 24
_LEAST_SIDE = 96  # pixels of the shrunk image. In fewer, wide filters only tell places apart.
_LEAST_RADIUS = 1.25  # of the thinnest class's objects, when shrunk
_MOST_RADIUS = 72  # the widest filters, and the watershed, reach no further
_TRIAL_SIDE = 1100  # pixels of the part on which scales are compared, at the finest of them
_BRANCHES = 4  # of the rule that tries a scale
_CLEAR_GAIN = 0.008  # Dice that a coarser scale must gain, since it loses detail
_CLEAR_SHARE = 0.12  # and this share of the error, since fewer pixels are easier to fit
_SPARE_DETAIL = 3  # times finer than the coarsest good scale. Finer still is empty magnification.


def at_scale(
    views: Sequence[View], calibration: Calibrate, shrink: int
) -> tuple[list[View], Calibrate]:
    """The shrunk views and their calibration. Shrinking lowers the noise, which is the unit."""
    if shrink == 1:
        return list(views), calibration
    shrunk = [view.shrunk(shrink) for view in views]
    scale = scale_for(sample_blocks(shrunk[0].pixels, None).mean(axis=0) / calibration.scale)
    gain = np.float32(scale / calibration.scale)
    levels = (np.rint(gain * view.pixels).clip(-LIMIT, LIMIT).astype(np.int16) for view in shrunk)
    scaled = [replace(view, pixels=own) for view, own in zip(shrunk, levels)]
    return scaled, calibration.changed(scale=scale)


def _promise(view: View, calibration: Calibrate, shrink: int, priors: Priors) -> float:
    """The mean Dice over the classes, at full size, of a small rule at this working scale."""
    (shrunk,), calibration = at_scale([view], calibration, shrink)
    if shrunk.empty:
        return 0
    cache = ResultCache()
    classes = int(view.labels.max())
    search = RuleSearch([shrunk], classes, calibration, cache, np.random.default_rng(0), priors)
    deque(search.run(_BRANCHES, [], broods=0))
    scores = [
        cache.grey_runner(search.steps(number, priors.score_smoothing))(shrunk)
        for number in range(classes)
    ]
    if classes > 1:
        rivals = [scores[:number] + scores[number + 1 :] for number in range(classes)]
        scores = [lead_over_rivals(s, *r, background=True) for s, r in zip(scores, rivals)]
    dice = []
    for number, score in enumerate(scores, 1):
        if not (own := view.of_class(number)).empty:
            fine = enlarge(score, view.truth, shrink)
            dice.append(ThresholdFinder([own], priors).plain([fine])[1])
    return float(np.mean(dice))


def working_scale(view: View, calibration: Calibrate, priors: Priors) -> int:
    """Of the scales that suit the objects' size and do about equally well, a fine one."""
    radius = least_radius(view.labels, view.objects)
    coarsest = max(1, min(view.truth.size**0.5 / _LEAST_SIDE, radius / _LEAST_RADIUS))
    shrinks = [shrink for shrink in _SHRINKS if shrink <= coarsest]
    shrinks = [shrink for shrink in shrinks if radius / shrink <= _MOST_RADIUS] or shrinks[-1:]
    if len(shrinks) == 1:
        return shrinks[0]
    view = crop_of_objects(view, _TRIAL_SIDE * shrinks[0], np.random.default_rng(0))
    promises: dict[int, float] = {}
    for shrink in shrinks:
        promises[shrink] = _promise(view, calibration, shrink, priors)
        best = max(promises.values())
        enough = best - _CLEAR_GAIN - _CLEAR_SHARE * (1 - best)
        if promises[shrink] < enough:  # coarser ones seldom rise again
            break
    good = [shrink for shrink, promise in promises.items() if promise >= enough]
    return next(shrink for shrink in good if shrink * _SPARE_DETAIL >= good[-1])
