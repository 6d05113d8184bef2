"""The search for the steps that part touching objects, scored on objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...measurement.scores import matches, object_score
from ...morphology.contrast import UNIT
from ...morphology.points import EVEN, POINT
from ...procedure.run import run_steps
from ...procedure.steps.base import Step
from ...procedure.steps.grey import Threshold
from ...procedure.steps.mask import FillHoles, KeepObjects, KeepSeeded
from ...procedure.steps.objects import Watershed
from ..data.objects import share_apart
from ..genetic import Candidate, Ordinal, generations
from ..priors import Priors
from ..settings import SearchSettings

_OBEYED = 0.7  # the IoU at which a stated object is found. Half of a pair would pass at 0.5.


@dataclass(frozen=True)
class Trial:
    """A found mask, the objects that it should be parted into, and where those are known.

    `seams` has each seam rule's scores, if there is an image to tell them.
    `stated` has just the objects that strokes have joined or parted.
    """

    mask: Array
    objects: Array
    known: Array
    seams: Sequence[Array] = ()
    weight: float = 1
    stated: Array | None = None


class SplitGenome(NamedTuple):
    """Sizes are shares of the objects' radius, and areas of its square.

    `seam` is the points from which a pixel is one, by the seam rule with the number `rule`.
    A seam of under `shortest` pixels for each of the radius is just the objects' texture.
    `depth` is how far the watershed looks, which has to be half-way along a rod.
    """

    blur: float = 0.15
    neck: float = 0.06
    least: float = 0.2
    rule: int = 0
    seam: float | None = None
    shortest: float = 1.5
    depth: float = 2
    holes: float = 0
    specks: float = 0


_SLOTS = {
    "blur": Ordinal([0.05, 0.1, 0.15, 0.25, 0.4]),
    "neck": Ordinal([0.01, 0.02, 0.035, 0.06, 0.1, 0.16, 0.25, 0.4, 0.6, 0.9]),
    "least": Ordinal([0.05, 0.1, 0.2, 0.3, 0.45, 0.6]),
    "shortest": Ordinal([0.5, 1.5, 4, 10]),
    "holes": Ordinal([0, 0.1, 0.5, 2]),
    "specks": Ordinal([0, 0.05, 0.1, 0.2, 0.4, 0.8]),
}
_SEAM_POINTS = -3, -2, -1.25, -0.5, 0.25, 1, 2


def watershed_for(genome: SplitGenome, radius: float) -> Watershed:
    return Watershed(
        depth=round(min(genome.depth * radius + 2, 128)),
        blur_radius=min(max(1, round(genome.blur * radius)), 32),
        neck=min(max(0.05, round(genome.neck * radius, 2)), 64),
        least_radius=min(round(genome.least * radius, 1), 128),
    )


def tidying_for(genome: SplitGenome, radius: float) -> list[Step]:
    """Steps for the mask. A hole or a speck costs it little, but costs a count a whole object."""
    steps: list[Step] = []
    if holes := round(genome.holes * radius**2):
        steps.append(FillHoles(max_area=holes))
    if (specks := round(genome.specks * radius**2)) > 1:
        steps.append(KeepObjects(measure="area", low=specks))
    return steps


def _seam_steps(points: float | None, least_area: int) -> list[Step]:
    if points is None:
        return []
    level = round((EVEN + POINT * points) / UNIT, 4)
    return [Threshold(low=level, high=level), KeepSeeded(min_area=least_area)]


def search_split(
    trials: Sequence[Trial],
    seam_rules: Sequence[Sequence[Step]],
    radius: float,
    plain: SplitGenome,
    settings: SearchSettings,
    rng: np.random.Generator,
    priors: Priors,
) -> Iterator[Candidate]:
    """The search starts from `plain`. A candidate's steps follow the `tidying_for` its genome."""
    stated = sum(len(np.unique(t.stated)) - 1 for t in trials if t.stated is not None)
    objects = trials[0].objects
    price = priors.split_price * (share_apart(objects) / len(np.unique(objects))) ** 0.5

    def evaluate(genome: SplitGenome, leader: Candidate | None) -> Candidate:
        step = watershed_for(genome, radius)
        tidying = tidying_for(genome, radius)
        cut = _seam_steps(genome.seam, round(genome.shortest * radius))
        scores = []
        obeyed = 0
        for trial in trials:
            seams = run_steps(cut, trial.seams[genome.rule]) if cut and trial.seams else None
            found = step.run(run_steps(tidying, trial.mask), seams)
            scores.append(object_score(found * trial.known, trial.objects))
            if trial.stated is not None:
                obeyed += matches(found, trial.stated, _OBEYED)[0]
            elif (
                leader
                and len(scores) == 1
                and scores[0] < leader.screening_score - priors.split_screening
            ):
                return Candidate(leader.fitness - 1, (), genome)
        fitness = float(np.average(scores, weights=[trial.weight for trial in trials]))
        if stated:
            fitness -= priors.stated_weight * (1 - obeyed / stated)
        fitness -= price * (len(tidying) + bool(cut))
        seam_steps = (*seam_rules[genome.rule], *cut) if cut else ()
        return Candidate(fitness, (*seam_steps, step), genome, scores[0])

    slots = _SLOTS | {
        "rule": Ordinal(range(max(1, len(seam_rules)))),
        "seam": Ordinal([*(_SEAM_POINTS if seam_rules else ()), None]),
    }
    seeds = [plain._replace(neck=neck) for neck in (0.06, 0.02, 0.16, 0.6)]
    seeds += [
        plain._replace(neck=neck, rule=rule, seam=seam, shortest=4, specks=0.1)
        for rule in range(len(seam_rules))
        for seam in (-1.25, 0.25)
        for neck in (0.06, 0.25)
    ]
    patience = round(settings.patience * priors.split_patience)
    return generations(slots, evaluate, seeds, settings, rng, patience)
