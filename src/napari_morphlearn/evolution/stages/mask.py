"""The search for steps on a mask: for drawings, and for the paper method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...procedure.run import run_grey, run_steps
from ...procedure.steps import mask as m
from ...procedure.steps.base import Step
from ...procedure.steps.element import Element
from ..cache import ResultCache
from ..data.variations import mask_variations
from ..data.views import OBJECT, UNKNOWN, View
from ..genetic import Candidate, Choice, Gene, Ordinal, RecordGene, fill_slots, generations
from ..paper.search import search_paper
from ..priors import Priors
from ..settings import SearchSettings
from . import elements, selectors
from .counting import agreement
from .drawing import ink_of, plain_threshold

_HOLES = Ordinal([16, 64, 256, 1024, 4096, 65_536])
_PATIENCE = 4  # times the usual: steps on a mask are quick to try, and there are many
_REPEATS = Ordinal([1, 2, 3, 4, 6, 8, 10, 12, 16, 20])


@dataclass(frozen=True)
class Chains:
    """The steps of each class, and their mean fitness."""

    steps: Sequence[Sequence[Step]]
    fitness: float


def _mask_steps(steps: Sequence[Step]) -> list[Step]:
    return [s for s in steps if s.takes == s.gives == "mask" and not isinstance(s, m.KeepSeeded)]


class MaskGenome(NamedTuple):
    """Up to five steps of any kind, in the order in which they run."""

    first: Step | None = None
    second: Step | None = None
    third: Step | None = None
    fourth: Step | None = None
    fifth: Step | None = None


class MaskSearch:
    """Steps that turn a drawing's ink into its gold: mending, and picking out objects."""

    def __init__(self, views: list[View], priors: Priors) -> None:
        self.views = views
        self.priors = priors
        self.cache = ResultCache()
        self.objects = [view.truth == OBJECT for view in views]
        self.known = [view.truth != UNKNOWN for view in views]
        self.wanted = [np.count_nonzero(objects) for objects in self.objects]
        painted = [view for view in views if view.painted]
        self.pickers: list[Step] = [*selectors.bounds(views), *selectors.hit_or_miss(painted)]
        families: list[Gene] = [RecordGene(m.FillHoles, {"max_area": _HOLES})]
        for kind in m.Close, m.Open, m.Dilate, m.Erode:
            named = elements.ANY if kind in (m.Close, m.Open) else elements.SMALL
            families.append(RecordGene(kind, {"element": named}))
            families.append(RecordGene(kind, {"element": elements.Pattern(), "repeats": _REPEATS}))
        if self.pickers:
            families += [Ordinal(self.pickers)] * 2
        self.slots = dict.fromkeys(MaskGenome._fields, Choice(families, 0.4))

    def evaluate(self, genome: MaskGenome, leader: Candidate | None) -> Candidate:
        steps: list[Step] = []
        for step in filter(None, genome):
            steps += [step, m.KeepSeeded()] if isinstance(step, m.HitOrMiss) else [step]
        learnt = sum(bool(step.element.rows) for step in steps if isinstance(step, m.Morph))
        cost = self.priors.drawing_step_price * (len(steps) + learnt)
        sized = any(isinstance(step, m.HitOrMiss) for step in steps)
        run, scores, weights = self.cache.runner(steps), [], []
        for i, view in enumerate(self.views):
            if sized and view.scale != 1:  # a template has one size; it pays for that instead
                cost += self.priors.template_price
                continue
            found = np.logical_and(run(view), self.known[i])
            hits = np.count_nonzero(found & self.objects[i])
            extra = np.count_nonzero(found) - hits
            scores.append(agreement(hits, extra, self.wanted[i], float(max(self.wanted))))
            weights.append(view.weight)
            if i == 0 and leader and scores[0] < min(leader.fitness, leader.screening_score - 0.01):
                break
        return Candidate(
            float(np.average(scores, weights=weights)) - cost, tuple(steps), genome, scores[0]
        )

    def run(
        self, earlier: Sequence[Sequence[Step]], settings: SearchSettings, rng: np.random.Generator
    ) -> Iterator[Candidate]:
        def disc(radius: int) -> Element:
            return Element(shape="disc", radius=radius)

        recipes: list[Sequence[Step]] = [[], *earlier, [m.FillHoles(max_area=1024)]]
        recipes += [[step] for step in self.pickers]
        recipes += [[kind(element=disc(1))] for kind in (m.Dilate, m.Erode, m.Open)]
        recipes += [[m.Close(element=disc(2))], [m.Open(element=disc(3))]]
        fill = m.FillHoles(max_area=65_536)
        for radius in elements.BOX_RADII[1:]:
            recipes.append([m.Close(element=Element(shape="square", radius=radius))])
        for radius in elements.DISC_RADII[1:]:
            close = m.Close(element=disc(radius))
            recipes += [[close], [close, fill], [m.Open(element=disc(radius))]]
        seeds = [MaskGenome(**fill_slots(self.slots, steps)) for steps in recipes]
        patience = settings.patience * _PATIENCE
        return generations(self.slots, self.evaluate, seeds, settings, rng, patience)


def search_masks(
    painted: list[View],
    classes: int,
    drawing: bool,
    earlier: Sequence[Sequence[Step]],
    settings: SearchSettings,
    priors: Priors,
) -> Iterator[Chains]:
    """For drawings and the paper method: a plain first mask, then steps on it, class by class."""
    own = [
        sorted((v.of_class(n + 1) for v in painted), key=lambda v: v.empty) for n in range(classes)
    ]
    fronts = [[ink_of(views)] if drawing else plain_threshold(views, priors) for views in own]
    chains, fitnesses = list(fronts), [0.0] * classes
    for number, (views, front) in enumerate(zip(own, fronts)):
        run = run_steps if drawing else run_grey
        rng = np.random.default_rng(settings.seed)
        masks = [replace(view, pixels=run(front, view.pixels) > 0) for view in views]
        if settings.method == "paper":
            tails = search_paper(masks, settings, rng)
        else:
            search = MaskSearch(masks + mask_variations(masks, rng), priors)
            tails = search.run([_mask_steps(steps) for steps in earlier], settings, rng)
        for tail in tails:
            chains[number], fitnesses[number] = [*front, *tail.steps], tail.fitness
            yield Chains(list(chains), float(np.mean(fitnesses[: number + 1])))
