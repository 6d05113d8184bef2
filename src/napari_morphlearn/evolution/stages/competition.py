"""From the scores of several classes to their masks."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...morphology.contrast import UNIT
from ...morphology.points import EVEN, POINT, lead_over_rivals
from ...procedure.steps.base import Step
from ...procedure.steps.grey import Threshold
from ...procedure.steps.rule import AddUp, Compete
from ..data.views import BACKGROUND, View
from ..priors import Priors
from .counting import EDGES
from .thresholds import ThresholdFinder

_EVEN_CUT: Step = Threshold(low=EVEN / UNIT, high=EVEN / UNIT)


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
