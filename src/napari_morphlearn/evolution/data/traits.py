"""What kind of gold this is, as far as the search depends on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import cv2
import numpy as np

from ...morphology.grey import smooth
from ...procedure.steps.calibration import Calibrate
from ..priors import Priors
from .shapes import RARE, object_radius
from .views import OBJECT, UNKNOWN, View

_INSIDE = 2  # pixels from an outline, past which a level is the phase's own


@dataclass(frozen=True)
class Traits:
    """Objects are *defects* if they are rare or thin. Other labels may be *flat* phases.

    `scarcity` is 1 where the gold has few object pixels, so that gains are mostly luck. It falls
    with more. `thinness` is 1 for thin objects, whose pixels mostly lie on the unsure outline.
    """

    is_rare: bool
    is_sparse: bool
    are_defects: bool
    is_flat: bool
    scarcity: float
    thinness: float

    @classmethod
    def of(cls, golds: Sequence[View], calibration: Calibrate, priors: Priors) -> Self:
        """The first gold has objects."""
        share = float((golds[0].truth == OBJECT).mean(where=golds[0].truth != UNKNOWN))
        is_rare = share < RARE
        is_sparse = share < priors.damping_share
        thinness = min(1.0, priors.thin_objects / object_radius(golds[0]))
        are_defects = is_rare or thinness == 1
        most_spread = priors.flat_spread_if_dark if calibration.is_dark else priors.flat_spread
        is_flat = not are_defects and _spread_of_phases(golds[0]) < most_spread
        area = sum(np.count_nonzero(gold.truth == OBJECT) for gold in golds)
        scarcity = min(1.0, priors.luck_area / area)
        return cls(is_rare, is_sparse, are_defects, is_flat, scarcity, thinness)


def _spread_of_phases(view: View) -> float:
    """How much the levels inside two labels vary, as a share of the gap between them.

    It is that of the worst pair, and infinite if a label has no inside.
    """
    levels = np.dstack([smooth(own.copy(), _INSIDE) for own in np.moveaxis(view.pixels, -1, 0)])
    phases = []
    for value in range(view.labels.max() + 1):
        mask = (view.labels == value) & (view.truth != UNKNOWN)
        if mask.any():
            inside = cv2.erode(mask.view(np.uint8), None, iterations=_INSIDE) > 0
            if not inside.any():
                return np.inf
            phases.append(np.quantile(levels[inside][::3], [0.16, 0.5, 0.84], axis=0))
    spreads = [
        np.linalg.norm(a[2] - a[0] + b[2] - b[0]) / 4 / (np.linalg.norm(a[1] - b[1]) + 1)
        for a, b in combinations(phases, 2)
    ]
    return float(max(spreads, default=np.inf))
