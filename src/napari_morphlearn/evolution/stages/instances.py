"""Learning how a mask becomes objects: their seams, the watershed, and each one's class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array
from ...morphology.intensity import LIMIT
from ...morphology.objects import MEASURES, SURE, object_features, tabulate_scores
from ...procedure.chain import Splitting
from ...procedure.run import run_grey
from ...procedure.steps.base import Step
from ...procedure.steps.calibration import Calibrate
from ...procedure.steps.objects import ClassifyObjects
from ..cache import ResultCache
from ..data.objects import Cut, pushed_together, seam_view, sure_objects, with_cuts
from ..data.strokes import is_strokes, near
from ..data.variations import crop_of_objects, grey_variations, object_radius, resized
from ..data.views import BACKGROUND, OBJECT, UNKNOWN, View
from ..genetic import Candidate
from ..priors import Priors
from ..settings import SearchSettings
from .logistic import Regression
from .rule import RuleSearch
from .split import SplitGenome, Trial, search_split, watershed_for

_TRIAL_SIDE = 400  # pixels: enough objects to score on


def first_splitting(painted: Sequence[View], classes: int, scores: int) -> Splitting:
    """What serves until the search gets to the objects: each has the class that scores most."""
    steps: list[Step] = [watershed_for(SplitGenome(), object_radius(painted[0]))]
    if classes > 1:
        steps.append(ClassifyObjects.by_best_score(classes, scores))
    return Splitting.checked({"steps": steps})


def search_splitting(
    painted: Sequence[View],
    found: Sequence[Array],
    cuts: Sequence[Sequence[Cut]],
    calibration: Calibrate | None,
    cache: ResultCache,
    settings: SearchSettings,
    priors: Priors,
) -> Iterator[Candidate]:
    """`found` numbers the objects of each painted view, as they are split so far.

    Strokes do not outline their objects, so the surest of those found stand in for them.
    """
    rng, views = np.random.default_rng(settings.seed), []
    for view, numbers, own in zip(painted, found, cuts):
        objects, truth = view.objects, view.truth
        if is_strokes(view):
            objects = with_cuts(numbers if any(cuts) else sure_objects(numbers), own, numbers)
            truth = np.where(objects > 0, OBJECT, np.where(numbers > 0, UNKNOWN, BACKGROUND))
        trust = np.ones(truth.shape, np.float32)
        for cut in own:
            trust[cut.window][near(cut.line, 2)] = priors.cut_trust
        views.append(
            View(view.pixels, truth.astype(np.uint8), view.weight, objects=objects, trust=trust)
        )
    if not (full := [view for view in views if not view.empty]):
        return
    rule = _seam_rule(full, calibration, cache, rng, priors) if calibration else []
    trials = []
    for view, numbers, own in zip(views, found, cuts):
        if view.objects is not None and not view.empty:
            seams = cache.grey_runner(rule)(view) if rule else None
            trials.append(Trial(numbers > 0, view.objects, view.truth != UNKNOWN, seams, cuts=own))
    first = replace(views[0], classes=(found[0] > 0).view(np.uint8))
    for scale in () if any(cuts) or not first.labels.any() else priors.other_sizes:
        other = resized(crop_of_objects(first, round(_TRIAL_SIDE / scale), rng), scale)
        assert other.classes is not None and other.objects is not None
        seams = None
        if rule:
            levels = (scale * other.pixels).clip(-LIMIT, LIMIT).astype(np.int16)
            seams = run_grey(rule, levels)
        trials.append(Trial(other.classes > 0, other.objects, other.truth != UNKNOWN, seams))
    # A gold sample may have no touching objects at all, and new images surely will.
    pairs = pushed_together(trials[0].objects, rng)
    for sized in pairs, pairs[::2, ::2]:
        trials.append(
            Trial(sized > 0, sized, np.ones(sized.shape, bool), weight=priors.pairs_weight)
        )
    yield from search_split(trials, rule, object_radius(full[0]), settings, rng, priors)


def _seam_rule(
    painted: list[View],
    calibration: Calibrate,
    cache: ResultCache,
    rng: np.random.Generator,
    priors: Priors,
) -> list[Step]:
    """A rule whose score is high on seams. There is none if the objects have no inside."""
    varied = grey_variations(
        painted, calibration, rng, replace(priors, extremes_weight=0, crowding=0)
    )
    views = [seam_view(view, priors.outline_weight) for view in painted + varied[::2]]
    if not all((views[0].truth == value).any() for value in (BACKGROUND, OBJECT)):
        return []
    search = RuleSearch(views, 1, calibration, cache, rng, priors)
    for _ in search.run(priors.seam_branches, [], broods=1):
        pass
    return search.steps(0, smoothing=1)


def learn_classes(
    objects: Sequence[Array],
    views: Sequence[View],
    scores: Sequence[Sequence[Array]],
    classes: int,
    priors: Priors,
) -> ClassifyObjects | None:
    """From each found object that is mostly painted in one class. None if a class has none."""
    features, labels = [], []
    for numbers, view, own in zip(objects, views, scores):
        count, painted = int(numbers.max()) + 1, (view.truth == OBJECT) & (numbers > 0)
        votes = np.zeros((count, classes), int)
        np.add.at(votes, (numbers[painted], view.labels[painted] - 1), 1)
        sure = votes.max(axis=1) > 2 * votes.sum(axis=1) / 3
        features.append(object_features(tabulate_scores(numbers, own, count))[sure])
        labels.append(votes.argmax(axis=1)[sure])
    table, wanted = np.concatenate(features), np.concatenate(labels)
    if len(set(wanted.tolist())) < classes:
        return None
    # A measure's unit is a factor of e, and a score's is half of being sure.
    units = np.append(np.full(table.shape[1] - len(MEASURES), SURE / 2), np.ones(len(MEASURES)))
    regression = Regression(wanted, 1 / np.bincount(wanted)[wanted], classes, priors.object_ridge)
    regression.add(np.ascontiguousarray(((table - table.mean(axis=0)) / units).T, np.float32))
    regression.fit(20)
    fitted = np.pad(regression.coefficients, ((1, 0), (0, 0)))
    weights = (fitted[:, 1:] / units).round(3)
    biases = (fitted[:, 0] - weights @ table.mean(axis=0)).round(3)
    return ClassifyObjects(weights=weights.tolist(), biases=biases.tolist())
