"""From the scores of several classes to their masks."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...morphology.contrast import UNIT
from ...morphology.labelling import paint_classes
from ...morphology.points import EVEN, POINT, lead_over_rivals
from ...procedure.chain import is_calibrated
from ...procedure.lowering import score_steps
from ...procedure.run import run_steps
from ...procedure.steps.base import Step
from ...procedure.steps.grey import Threshold
from ...procedure.steps.rule import AddUp, Compete
from ..cache import ResultCache
from ..data.views import BACKGROUND, View
from ..priors import Priors
from .counting import EDGES
from .thresholds import ThresholdFinder

_EVEN_CUT: Step = Threshold(low=EVEN / UNIT, high=EVEN / UNIT)


def scores_of(chains: Sequence[Sequence[Step]], view: View, cache: ResultCache) -> list[Array]:
    """Each class's levels, before they compete. Chains for a drawing have none."""
    calibrated = filter(is_calibrated, chains)
    return [cache.grey_runner(score_steps(steps))(view) for steps in calibrated]


def classes_found(chains: Sequence[Sequence[Step]], view: View, cache: ResultCache) -> Array:
    """The classes, counted from 1, that a procedure with these chains finds in a view."""
    scores = scores_of(chains, view, cache)
    masks = []
    for number, steps in enumerate(chains):
        rest = steps[len(score_steps(steps)) :] if scores else steps
        source = scores[number] if scores else view.pixels
        if isinstance(rest[0], Compete):
            source = rest[0].run(source, *scores[:number], *scores[number + 1 :])
            rest = rest[1:]
        masks.append(run_steps(rest, source))
    return paint_classes(*masks, values=tuple(range(1, len(masks) + 1)), dtype="uint8")


def competing(
    rules: Sequence[list[Step]],
    scores: list[list[Array]],
    views: Sequence[View],
    clean_up: bool,
    priors: Priors,
) -> tuple[list[list[Step]], float]:
    """Each class's whole chain, and their mean score. `scores` are by class, then by view.

    Each bias is shifted so that the class does best against the others as they stand.
    """
    background = any((view.truth == BACKGROUND).any() for view in views)
    finders = [
        ThresholdFinder([view.of_class(n + 1) for view in views], priors) for n in range(len(rules))
    ]

    def leads(number: int) -> list[Array]:
        rivals = zip(*(own for n, own in enumerate(scores) if n != number))
        return [
            lead_over_rivals(s, *r, background=background) for s, r in zip(scores[number], rivals)
        ]

    chains, results, most = [], [], priors.most_shift * POINT
    for number, (rule, finder) in enumerate(zip(rules, finders)):
        shift = int(np.clip(EVEN - EDGES[finder.plain(leads(number))[0]], -most, most))
        scores[number] = [score + np.int16(shift) for score in scores[number]]
        shifted = [
            AddUp(bias=round(step.bias + shift / POINT, 2)) if isinstance(step, AddUp) else step
            for step in rule
        ]
        chains.append([*shifted, Compete(background=background)])
    for number, (chain, finder) in enumerate(zip(chains, finders)):
        cut, score = [_EVEN_CUT], finder.plain(leads(number))[1]
        if clean_up and background:
            cut = finder.cut_at(leads(number), int(np.searchsorted(EDGES, EVEN)))[0]
        chain += cut
        results.append(score)
    return chains, float(np.mean(results))
