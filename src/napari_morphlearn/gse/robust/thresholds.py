"""How near a robust GSE's match must be: from what should respond, and what must not."""

from collections.abc import Iterator

import cv2
import numpy as np

from ...core.arrays import Array
from ...morphology.intensity import NOISE, normalise
from ...morphology.statistics import statistics_of
from ..match import Fit
from .bands import Bands
from .scanning import DEFAULT_ANGLES
from .template import OFF_CENTRE, Template

ALIKE = 0.7  # examples of a class that are further apart say nothing of how it varies
_LOST = 0.4  # a variation that fits worse than this has lost the object
_ONE_EXAMPLE, _SEVERAL = (0.3, 0.5), (0.42, 0.58)  # the ranges of thresholds; texture fits from 0.6
_PAST_OWN = 0.05  # room for a little more change than the variations have
_TOWARDS_OTHERS = 0.55  # of the way from its variations to what must not respond
_PAST_SIBLING = 1.3, 0.1  # a factor and a term: new members lie further than the nearest known one
_SMALL_SIDES, _SMALL_MOST = (31, 43), 0.45  # a small example, tried at half size, fits by chance
_CLEARANCE, _LEAST_CLEARANCE = 0.08, 0.02  # from the nearest background: the usual, and at worst
_LOWEST = 0.1  # under this, an example's own noise would silence it

# The variations: as much change as one object shows from image to image.
_VARIATIONS = 6
_TURN, _RESIZE = 22, (0.93, 1.07)  # degrees, a little inside the default angles; and sizes
_BEND, _BEND_KNOTS = 0.022, (5, 5)  # of the side
_FRESH_NOISE = 0.6 * NOISE, 0.03  # in levels, or of the range if that is more
_GAP_CORNER, _GAP_PARTS = (0.25, 0.55), 5  # where a missing piece starts; its side is a fifth


def variations(patch: Array, rng: np.random.Generator) -> Iterator[Array]:
    """The example turned, resized and bent, with fresh noise; every other one lacks a piece."""
    levels = normalise(patch, statistics_of(patch)).astype(np.float32)
    (height, width), side = patch.shape, max(patch.shape)
    y, x = np.indices(patch.shape, np.float32)
    noise = max(_FRESH_NOISE[0], _FRESH_NOISE[1] * float(np.ptp(levels)))
    for number in range(_VARIATIONS):
        turn = cv2.getRotationMatrix2D(
            ((width - 1) / 2, (height - 1) / 2), rng.uniform(-_TURN, _TURN), rng.uniform(*_RESIZE)
        )
        bends = [
            cv2.resize(
                rng.uniform(-1, 1, _BEND_KNOTS), (width, height), interpolation=cv2.INTER_CUBIC
            )
            for _ in "xy"
        ]
        maps = [
            (a * x + b * y + c + _BEND * side * bend).astype(np.float32)
            for (a, b, c), bend in zip(turn, bends)
        ]
        varied = cv2.remap(levels, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        if number % 2:
            top, left = (rng.uniform(*_GAP_CORNER, 2) * patch.shape).astype(int)
            varied[top : top + height // _GAP_PARTS, left : left + width // _GAP_PARTS] = 0
        yield varied + noise * rng.standard_normal(patch.shape, np.float32)


def fit_to_patch(template: Template, bands: Bands, tries: int = 2) -> Fit:
    shape = np.array(bands.fine.shape)
    return template.best_near(bands, (shape - 1) / 2, OFF_CENTRE * shape, DEFAULT_ANGLES, tries)


def threshold_for(
    own: float, sibling: float, mirror: float, rival: float, background: float, side: int
) -> float:
    """Past the example's own variations and its class, and short of what must not respond.

    The arguments are distances: of its variations, of the nearest other example of its class, of
    its nearest mirror image, of the nearest example of another class, and of the nearest window
    of background. `side` is the example's, in pixels.
    """
    own = min(own, _LOST)
    towards_others = min(_ONE_EXAMPLE[1], own + _TOWARDS_OTHERS * (min(mirror, rival) - own))
    wanted = max(_ONE_EXAMPLE[0], own + _PAST_OWN, towards_others)
    if sibling < ALIKE:
        most = float(np.interp(side, _SMALL_SIDES, (_SMALL_MOST, _SEVERAL[1])))
        wanted = max(wanted, _SEVERAL[0], min(_PAST_SIBLING[0] * sibling + _PAST_SIBLING[1], most))
    if background < np.inf:
        wanted = max(wanted, min(background - _CLEARANCE, rival - _CLEARANCE, _SEVERAL[1]))
    highest, lowest = min(background - _LEAST_CLEARANCE, ALIKE), min(_LOWEST, background / 2)
    return round(float(max(min(wanted, highest), lowest, _LOWEST / 10)), 4)
