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
from .template import Template

ALIKE = 0.7  # examples of a class that are further apart say nothing of how it varies


def variations(patch: Array, rng: np.random.Generator) -> Iterator[Array]:
    """The example turned, resized and bent, with fresh noise; every other one lacks a piece."""
    levels = normalise(patch, statistics_of(patch)).astype(np.float32)
    (height, width), side = patch.shape, max(patch.shape)
    y, x = np.indices(patch.shape, np.float32)
    noise = max(0.6 * NOISE, 0.03 * float(np.ptp(levels)))
    for number in range(6):
        turn = cv2.getRotationMatrix2D(
            ((width - 1) / 2, (height - 1) / 2), rng.uniform(-22, 22), rng.uniform(0.93, 1.07)
        )
        bends = [
            cv2.resize(rng.uniform(-1, 1, (5, 5)), (width, height), interpolation=cv2.INTER_CUBIC)
            for _ in "xy"
        ]
        maps = [
            (a * x + b * y + c + 0.022 * side * bend).astype(np.float32)
            for (a, b, c), bend in zip(turn, bends)
        ]
        varied = cv2.remap(levels, *maps, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        if number % 2:
            top, left = (rng.uniform(0.25, 0.55, 2) * patch.shape).astype(int)
            varied[top : top + height // 5, left : left + width // 5] = 0
        yield varied + noise * rng.standard_normal(patch.shape, np.float32)


def fit_to_patch(template: Template, bands: Bands, tries: int = 2) -> Fit:
    shape = np.array(bands.fine.shape)
    return template.best_near(bands, (shape - 1) / 2, shape / 12, DEFAULT_ANGLES, tries)


def threshold_for(
    own: float, sibling: float, mirror: float, rival: float, background: float
) -> float:
    """Past the example's own variations and its class, and short of what must not respond.

    The arguments are distances: of its variations, of the nearest other example of its class, of
    its nearest mirror image, of the nearest example of another class, and of the nearest window
    of background.
    """
    own = min(own, 0.4)  # a variation that fits worse than this has lost the object
    wanted = max(0.3, own + 0.05, min(0.5, own + 0.55 * (min(mirror, rival) - own)))
    if sibling < ALIKE:
        wanted = max(wanted, 0.42, min(1.3 * sibling + 0.1, 0.58))
    if background < np.inf:
        wanted = max(wanted, min(background - 0.08, rival - 0.08, 0.58))
    return round(float(max(min(wanted, background - 0.02, 0.7), min(0.1, background / 2), 0.01)), 4)
