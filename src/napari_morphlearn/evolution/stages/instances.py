"""Learning how a mask becomes objects: their seams, the watershed, and each one's class."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array
from ...core.threads import spread
from ...morphology.labelling import all_objects
from ...morphology.objects import MEASURES, SURE, object_features, tabulate_scores
from ...procedure.run import run_steps
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ...procedure.steps.objects import ClassifyObjects
from ...procedure.steps.rule import Compete
from ..cache import ResultCache
from ..data.objects import pushed_together, seam_view, share_apart
from ..data.shapes import least_radius, length_of
from ..data.variations import crop_of_objects, relit, resized, sized_variations
from ..data.views import BACKGROUND, OBJECT, UNKNOWN, View
from ..priors import Priors
from ..settings import SearchSettings
from .competition import classes_found, scores_of
from .logistic import Regression
from .rule import RuleSearch
from .split import SplitGenome, Trial, search_split, tidying_for, watershed_for

_DRAWING_SIZES = 0.55, 1.4  # at which a drawing's objects are also split
_RADII_A_SIDE = 12  # of the objects: the least side of a view that shows some of them touching
_DEPTH_A_LENGTH = 0.7  # the watershed looks past the middle of the longer objects
_WIDEST = 520  # pixels a side, of a variation
_MOST_PIXELS = 800_000  # of the views themselves that a candidate is scored on


@dataclass(frozen=True)
class Parting:
    """The steps that end each class's chain, and those that then make objects."""

    tidying: Sequence[Step]
    steps: Sequence[Step]


class ObjectSearch:
    """`views` are the golds at the working scale, with their objects numbered."""

    def __init__(
        self,
        views: Sequence[View],
        classes: int,
        calibration: Calibrate | None,
        cache: ResultCache,
        settings: SearchSettings,
        priors: Priors,
    ) -> None:
        self.views = [view for view in views if not view.empty]
        self.classes = classes
        self.calibration = calibration
        self.cache = cache
        self.settings = settings
        self.priors = priors
        self.rng = np.random.default_rng(settings.seed)
        self.radius = least_radius(self.views[0].labels, self.views[0].objects)
        depth = _DEPTH_A_LENGTH * length_of(self.views[0]) / self.radius
        self._plain = SplitGenome(depth=max(SplitGenome().depth, depth))
        self._classifier = []
        if classes > 1:
            scores = classes if calibration else 0
            self._classifier = [ClassifyObjects.by_best_score(classes, scores)]

    def first(self) -> Parting:
        """What serves until the mask is learnt. Each object has the class that scores most."""
        return Parting([], [watershed_for(self._plain, self.radius), *self._classifier])

    def run(self, chains: Sequence[Sequence[Step]]) -> Iterator[Parting]:
        """Yield the best so far, for the mask that these chains give."""
        varied = self._variations()
        rules = self._seam_rules(varied)
        trials = self._trials(chains, rules, varied)
        search = self.settings, self.rng, self.priors
        for best in search_split(trials, rules, self.radius, self._plain, *search):
            tidying = tidying_for(best.genome, self.radius)
            yield Parting(tidying, [*best.steps, *self._classifier])
        if self._classifier:
            *seams, watershed = best.steps
            objects = [
                watershed.run(
                    run_steps(tidying, self._mask(chains, view)),
                    self.cache.grey_runner(seams)(view) if seams else None,
                )
                for view in self.views
            ]
            if learnt := self._learn_classes(objects, chains):
                yield Parting(tidying, [*best.steps, learnt])

    def _mask(self, chains: Sequence[Sequence[Step]], view: View) -> Array:
        """Of the objects of every class, as a procedure with these chains would find it."""
        labels = classes_found(chains, view, self.cache)
        return all_objects(labels, apart=Compete(background=False) in chains[0])

    def _variations(self) -> list[View]:
        """Of more sizes than the mask was learnt on, so that it has the flaws of new images."""
        if self.calibration is None:
            return [resized(self.views[0], scale) for scale in _DRAWING_SIZES]
        priors = self.priors
        side = min(max(priors.variation_side, round(_RADII_A_SIDE * self.radius)), _WIDEST)
        count = priors.split_variations
        sized = sized_variations(self.views, count, side, priors.split_octaves, self.rng)
        views = []
        for number, view in enumerate(sized):
            hazy = self.calibration.is_dark and number % 2 == 1
            views.append(relit(replace(view, weight=1), self.calibration, self.rng, priors, hazy))
        return views

    def _seam_rules(self, varied: list[View]) -> list[list[Step]]:
        """Rules whose scores are high on seams: thin ones, and ones that leave just the cores."""
        if self.calibration is None:
            return []
        priors = self.priors
        rules = []
        for rim in priors.seam_rims:
            views = [seam_view(view, rim, priors) for view in self.views + varied]
            if all((views[0].truth == value).any() for value in (BACKGROUND, OBJECT)):
                search = RuleSearch(views, 1, self.calibration, self.cache, self.rng, priors)
                deque(search.run(priors.seam_branches, [], broods=1))
                rules.append(search.steps(0, smoothing=2 if rim else 1))
        return rules

    def _trials(
        self, chains: Sequence[Sequence[Step]], rules: Sequence[Sequence[Step]], varied: list[View]
    ) -> list[Trial]:
        """The golds, their variations, and pairs of their objects that are pushed together."""

        def trial(view: View) -> Trial:
            assert view.objects is not None
            seams = [self.cache.grey_runner(rule)(view) for rule in rules]
            stated = None
            if view.painted and view.stated is not None and view.stated.any():
                stated = view.objects * view.stated
            mask = self._mask(chains, view)
            return Trial(mask, view.objects, view.truth != UNKNOWN, seams, view.weight, stated)

        side = max(
            round((_MOST_PIXELS / len(self.views)) ** 0.5), round(_RADII_A_SIDE * self.radius)
        )
        trials = spread(trial, [self._telling_part(view, side) for view in self.views])
        if any(own.stated is not None for own in trials):
            return trials  # the user has said how objects touch
        trials += spread(trial, varied)
        pairs = pushed_together(trials[0].objects, self.rng)
        # The more of the gold's own objects touch, the less the pairs count: they show no seams.
        apart = share_apart(trials[0].objects)
        for sized in pairs, pairs[::2, ::2]:
            everywhere = np.ones(sized.shape, bool)
            trials.append(Trial(sized > 0, sized, everywhere, weight=apart))
        return trials

    def _telling_part(self, view: View, side: int) -> View:
        """About so many pixels a side; or all, if strokes have stated some of its objects."""
        if view.truth.size <= side**2 or (view.stated is not None and view.stated.any()):
            return view
        return crop_of_objects(view, side, self.rng)

    def _learn_classes(
        self, objects: Sequence[Array], chains: Sequence[Sequence[Step]]
    ) -> ClassifyObjects | None:
        """From each found object that is mostly of one class. None if a class has none."""
        features = []
        labels = []
        for numbers, view in zip(objects, self.views):
            count = int(numbers.max()) + 1
            painted = (view.truth == OBJECT) & (numbers > 0)
            votes = np.zeros((count, self.classes), int)
            np.add.at(votes, (numbers[painted], view.labels[painted] - 1), 1)
            sure = votes.max(axis=1) > 2 * votes.sum(axis=1) / 3
            sums = tabulate_scores(numbers, scores_of(chains, view, self.cache), count)
            features.append(object_features(sums)[sure])
            labels.append(votes.argmax(axis=1)[sure])
        table = np.concatenate(features)
        wanted = np.concatenate(labels)
        if len(set(wanted.tolist())) < self.classes:
            return None
        # A measure's unit is a factor of e, and a score's is half of being sure.
        units = np.append(np.full(table.shape[1] - len(MEASURES), SURE / 2), np.ones(len(MEASURES)))
        balance = 1 / np.bincount(wanted)[wanted]
        regression = Regression(wanted, balance, self.classes, self.priors.object_ridge)
        regression.add(np.ascontiguousarray(((table - table.mean(axis=0)) / units).T, np.float32))
        regression.fit(20)
        fitted = np.pad(regression.coefficients, ((1, 0), (0, 0)))
        weights = (fitted[:, 1:] / units).round(3)
        biases = (fitted[:, 0] - weights @ table.mean(axis=0)).round(3)
        return ClassifyObjects(weights=weights.tolist(), biases=biases.tolist())
