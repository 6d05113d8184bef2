"""Learning the pieces of classes whose examples do not match one another whole."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from ...core.arrays import Array, Lazy
from ...core.threads import spread
from ...measurement.peaks import mean_and_spread
from ..entries import Gse
from .marks import FILTERS, log_peaks
from .naming import Namer, clues
from .pieces import black_and_level, pieces_of, relative_light
from .seeking import light_of
from .stored import MAX_MEMBERS, SAME_OBJECT, Clean, Kinds, packed

_IRREGULAR = 0.5  # a class is so if no more than this share of its examples fit a sibling whole
_PAST_THE_WORST = 1.5  # times the misfit of the oddest example: five examples show few extremes
_MOST_IMAGES, _SIDE = 20, 1200  # of the background, and the middle of each that is used
_CROPS, _PIECES = 100, 10  # patches cut from the background, and the pieces kept of each
_FOLDS = 5
_CLEAN = 0.96  # the share of those patches that are to be unknown
_SHRINKAGE = 0.1  # of the peaks' covariance, which so few patches give only roughly
_LEAST_AREA = 100**2  # of a background image that can say how strong a clean image's marks get
_MARGIN = 2.2  # spreads between the background's mean peak and an object's
_PAST_CLEAN = 0.02  # of the logarithm, so that nothing in the background itself is found
_PER_CLASS = 2  # filters by which a class is sought. Each further one brings false alarms.


def _classes(gses: Sequence[Gse]) -> list[list[int]]:
    """The numbers of the GSEs of each class that has several; of many, an even choice."""
    labels = [label for label, count in Counter(gse.label for gse in gses).items() if count > 1]
    if not 0 < 2 * len(labels) <= MAX_MEMBERS:
        return []
    classes = ([n for n, gse in enumerate(gses) if gse.label == label] for label in labels)
    return [own[:: -(-len(own) // (MAX_MEMBERS // len(labels)))] for own in classes]


def _lights(background: Sequence[Lazy]) -> list[tuple[Array, Array]]:
    """Each image's light, and where it is known. Large images come first."""
    found = []
    for image in sorted(background, key=lambda each: -each.size)[: 5 * _MOST_IMAGES]:
        starts = [max(0, (side - _SIDE) // 2) for side in image.shape]
        pixels = np.asarray(image[tuple(slice(at, at + _SIDE) for at in starts)])
        if (usable := np.isfinite(pixels)).mean() > 0.25:
            found.append((light_of(pixels, usable, black_and_level(pixels)), usable))
    return found


def _crops(
    lights: Sequence[tuple[Array, Array]], shapes: Sequence[tuple[int, ...]], seed: int
) -> list[Array]:
    """As large as the examples. Those of one image follow one another."""
    rng, crops = np.random.default_rng(seed), []
    for number in range(_CROPS):
        light, usable = lights[number * len(lights) // _CROPS]
        shape = np.minimum(shapes[number % len(shapes)], light.shape)
        corners = rng.integers(0, np.subtract(light.shape, shape) + 1, (8, 2))
        windows = [np.s_[y : y + shape[0], x : x + shape[1]] for y, x in corners]
        crops.append(light[max(windows, key=lambda window: usable[window].mean())])
    return crops


def _limits(
    lights: Sequence[tuple[Array, Array]],
    classes: Sequence[Array],
    before: Sequence[tuple[int, float]],
) -> list[tuple[int, float]]:
    """For each class, the filters in which its examples' `log_peaks` stand out most."""
    large = list(islice((each for each in lights if each[1].sum() >= _LEAST_AREA), _MOST_IMAGES))
    if not large:  # as when a saved bank is trained again: it has kept only a few small windows
        small = spread(lambda each: log_peaks(*each), lights) if before else []
        return [
            (n, max([level, *(float(np.exp(own[n] + _PAST_CLEAN)) for own in small)]))
            for n, level in before
        ]
    peaks = np.array(spread(lambda each: log_peaks(*each), large))
    mean, deviation = mean_and_spread(peaks)
    rest = spread(lambda each: log_peaks(*each), lights[len(large) :])
    limits = np.max(
        [mean + _MARGIN * deviation, *(np.vstack([peaks, *rest]) + _PAST_CLEAN)], axis=0
    )
    chosen = set()
    for own in classes:
        best = np.argsort(-((own - mean) / deviation).mean(axis=0))[:_PER_CLASS]
        chosen |= {int(n) for n in best if own[:, n].max() > limits[n]}
    return [(number, round(float(np.exp(limits[number])), 1)) for number in sorted(chosen)]


def _clean(
    namer: Namer,
    examples: dict[int, Array],
    background: Sequence[Lazy],
    seed: int,
    before: Clean | None,
) -> Clean | None:
    if not (lights := _lights(background)):
        return before
    crops = _crops(lights, [light.shape for light in examples.values()], seed)
    pieces = np.array([pieces_of(crop, _PIECES)[1] for crop in crops])
    folds = np.arange(_CROPS) * _FOLDS // _CROPS

    def left_out(number: int) -> Array:
        others = np.concatenate(pieces[folds != folds[number]])
        return clues(namer.name(crops[number]), others)

    clean = np.array(spread(left_out, range(_CROPS)))
    peaks = dict(zip(examples, spread(log_peaks, list(examples.values()))))
    # Fisher's direction for the peaks, which then counts as much as the pieces' lead does.
    covariance = np.cov(clean[:, 1:].T)
    covariance += _SHRINKAGE * np.diag(covariance.diagonal()) + 1e-3 * np.eye(len(FILTERS))
    direction = np.linalg.solve(
        covariance, np.mean([*peaks.values()], axis=0) - clean[:, 1:].mean(axis=0)
    )
    weights = np.append(
        1 / (clean[:, 0].std() + 0.01), direction / ((clean[:, 1:] @ direction).std() + 0.1)
    )
    classes = [
        np.array([p for n, p in peaks.items() if namer.gses[n].label == label])
        for label in namer.classes
    ]
    return Clean(
        pieces=packed(np.concatenate(pieces)),
        weights=tuple(weights.round(4).tolist()),
        bias=round(-float(np.quantile(clean @ weights, _CLEAN)) - 0.01, 4),
        limits=tuple(_limits(lights, classes, before.limits if before else ())),
    )


def learn_kinds(
    gses: Sequence[Gse],
    matched: Sequence[bool],
    background: Sequence[Lazy],
    seed: int,
    earlier: Kinds | None = None,
) -> Kinds | None:
    """None, unless a class is irregular and pieces name more of the examples than siblings do.

    `matched` says of each GSE whether it fits a sibling closely, and better than any rival.
    """
    classes = _classes(gses)
    if not any(np.mean([matched[n] for n in own]) <= _IRREGULAR for own in classes):
        return None
    members = sorted(n for own in classes for n in own)
    examples = {n: relative_light(gses[n].example.array()) for n in members}
    pieces = tuple(packed(pieces_of(light)[1]) for light in examples.values())
    namer = Namer(gses, Kinds(members=tuple(members), pieces=pieces, limit=1))
    left_out = spread(lambda n: namer.name(examples[n], n), members)
    named = [gses[each.example].label == gses[n].label for n, each in zip(members, left_out)]
    if sum(named) < sum(matched[n] for n in members):
        return None
    worst = max(float(each.misfits.min()) for each in left_out)
    limit = round(max(_PAST_THE_WORST * worst, 0.01), 4)
    return namer.kinds.changed(
        limit=limit,
        clean=_clean(namer, examples, background, seed, earlier.clean if earlier else None),
    )


def beside(kinds: Kinds | None, gses: Sequence[Gse]) -> list[Gse]:
    """Where a scan seeks new members by their pieces, tolerant whole GSEs only add false alarms."""
    sought = kinds.members if kinds and kinds.clean and kinds.clean.limits else ()
    return [
        gse.changed(threshold=min(gse.threshold, SAME_OBJECT), varied=False)
        if number in sought
        else gse
        for number, gse in enumerate(gses)
    ]
