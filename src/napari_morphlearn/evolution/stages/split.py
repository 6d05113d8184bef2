"""The search for the steps that part touching objects, scored on objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...measurement.scores import object_score
from ...morphology.contrast import UNIT
from ...morphology.points import EVEN, POINT
from ...procedure.run import run_steps
from ...procedure.steps.base import Step
from ...procedure.steps.grey import Threshold
from ...procedure.steps.mask import KeepSeeded
from ...procedure.steps.objects import Watershed
from ..data.objects import Cut
from ..data.strokes import near
from ..genetic import Candidate, Ordinal, generations
from ..priors import Priors
from ..settings import SearchSettings


@dataclass(frozen=True)
class Trial:
    """A found mask, the objects that it should be parted into, and where those are known.

    `seams` is each pixel's score for being a seam, if there is an image to tell it.
    """

    mask: Array
    objects: Array
    known: Array
    seams: Array | None = None
    weight: float = 1
    cuts: Sequence[Cut] = field(default=())


class SplitGenome(NamedTuple):
    """Sizes are shares of the objects' radius. `seam` is the points from which a pixel is one."""

    blur: float = 0.15
    neck: float = 0.06
    least: float = 0.2
    seam: float | None = None


_BESIDE = 7  # pixels from a line, within which its two sides are compared
_SLOTS = {
    "blur": Ordinal([0.05, 0.1, 0.15, 0.25, 0.4]),
    "neck": Ordinal([0.01, 0.02, 0.035, 0.06, 0.1, 0.16, 0.25, 0.4]),
    "least": Ordinal([0.05, 0.1, 0.2, 0.3, 0.45, 0.6]),
    "seam": Ordinal([-3, -2, -1.25, -0.5, 0.25, 1, 2, None]),
}


def watershed_for(genome: SplitGenome, radius: float) -> Watershed:
    return Watershed(
        depth=round(min(2 * radius + 2, 128)),
        blur_radius=max(1, round(genome.blur * radius)),
        neck=max(0.05, round(genome.neck * radius, 2)),
        least_radius=round(genome.least * radius, 1),
    )


def _seam_steps(points: float | None, least_area: int) -> list[Step]:
    if points is None:
        return []
    level = round((EVEN + POINT * points) / UNIT, 4)
    return [Threshold(low=level, high=level), KeepSeeded(min_area=least_area)]


def _is_obeyed(cut: Cut, found: Array) -> bool:
    """Whether the two sides of the line mostly belong to different objects."""
    own, beside = found[cut.window], near(cut.line, _BESIDE)
    sides = [own[beside & (cut.parts == part)] for part in np.unique(cut.parts)[1:]]
    owners = [np.bincount(side).argmax() for side in sides if len(side)]
    return len(set(owners)) == len(owners)


def search_split(
    trials: Sequence[Trial],
    seam_rule: Sequence[Step],
    radius: float,
    settings: SearchSettings,
    rng: np.random.Generator,
    priors: Priors,
) -> Iterator[Candidate]:
    def evaluate(genome: SplitGenome, leader: Candidate | None) -> Candidate:
        step, scores, obeyed = watershed_for(genome, radius), [], []
        cut = _seam_steps(genome.seam, round(priors.shortest_seam * radius))
        for trial in trials:
            seams = run_steps(cut, trial.seams) if cut and trial.seams is not None else None
            found = step.run(trial.mask, seams)
            scores.append(object_score(np.where(trial.known, found, 0), trial.objects))
            obeyed += [_is_obeyed(cut, found) for cut in trial.cuts]
        fitness = float(np.average(scores, weights=[trial.weight for trial in trials]))
        if obeyed:
            fitness -= priors.cut_weight * obeyed.count(False) / len(obeyed)
        if not cut:
            return Candidate(fitness, (step,), genome)
        return Candidate(fitness - priors.step_price, (*seam_rule, *cut, step), genome)

    slots = _SLOTS if seam_rule else _SLOTS | {"seam": Ordinal([None])}
    seams = [-1.25, 0.25, None] if seam_rule else [None]
    seeds = [SplitGenome(neck=neck, seam=seam) for seam in seams for neck in (0.06, 0.02, 0.16)]
    return generations(slots, evaluate, seeds, settings, rng, settings.patience // 8)
