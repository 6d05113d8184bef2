"""Where the stroked objects end. Strokes do not say, and they often run over the edge."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from ...core.arrays import Array
from ..stages.logistic import Regression
from .examples import BESIDE, UNPAINTED, Examples
from .features import level_features, sharp_features
from .trees import BROAD_LEAF, FEW_TREES, Trees

_SPILT = 0.5  # a pixel with a lower chance of its stroke's class has run over an edge
_ON_OBJECT = 0.85  # if one with this chance is beside it. A stroke that is all faint is meant so.
_SPILL = 4  # pixels, for "beside"
_CLEAR = 0.7  # the chance from which a pixel beside a stroke gets a label
_RIM_WEIGHT = 1.5  # of such background, against the Background strokes. It takes off a halo.
_GROWN_WEIGHT = 0.3  # and of such objects, against the object strokes
_RIDGE = 0.03  # strong, since a few strokes are easily told apart by chance
_MOST_SPREADS = 4  # standard deviations, past which a feature says no more
_NEAREST = 40  # examples of a stroke that tell its object's own level
_STEP = 6  # spreads of another label's levels by which a stroke must stand out to show a step
_PLAIN = 0.85  # of each label's strokes. The rest may have run over an edge.


def _by_half_height(examples: Examples, channels: int, places: Array) -> Array:
    """Each example's label, where the nearest object stroke stands clearly apart in level.

    Its object then ends half-way to the next label's level. If levels alone tell all the strokes
    apart, every pixel gets the label of the nearest level. Elsewhere the label is `BESIDE`.
    """
    levels = examples.rows[:, level_features(channels)].astype(np.float32)
    values = np.unique(examples.painted.labels)
    middles = np.array([np.median(levels[examples.labels == value], axis=0) for value in values])
    distances = np.linalg.norm(levels[:, None] - middles, axis=-1)
    spreads = [np.median(distances[examples.labels == v, at]) for at, v in enumerate(values)]
    strokes = np.flatnonzero((examples.labels > 0) & (examples.labels < BESIDE))
    asked = np.union1d(strokes, np.flatnonzero(examples.labels == BESIDE))
    count = min(_NEAREST, len(strokes))
    nearest = strokes[KDTree(places[strokes]).query(places[asked], range(1, count + 1))[1]]
    own = examples.labels[nearest[:, 0]]
    height = np.median(levels[nearest], axis=1)
    other = np.where(values == own[:, None], np.inf, distances[asked]).argmin(axis=1)
    step = np.linalg.norm(height - middles[other], axis=1)
    to_own = np.linalg.norm(levels[asked] - height, axis=1)
    to_other = distances[asked, other]
    clear = (step > _STEP * np.take(spreads, other)) & (np.minimum(to_own, to_other) < 0.7 * step)
    clear &= (examples.labels[nearest] == own[:, None]).all(axis=1)
    is_own = to_own < to_other
    labels = np.full(len(levels), BESIDE)
    labels[asked[clear]] = np.where(is_own, own, values[other])[clear]
    nearest_label = values[distances.argmin(axis=1)]
    agreement = min(np.mean(nearest_label[examples.labels == value] == value) for value in values)
    if agreement > _PLAIN and np.mean(labels[strokes] != BESIDE) > _PLAIN:
        # Strokes lie where a label is at its clearest, so its true middle is that of its pixels.
        unpainted = examples.labels == UNPAINTED
        for at, value in enumerate(values):
            if (alike := unpainted & (nearest_label == value)).any():
                middles[at] = levels[alike].mean(axis=0)
        rest = unpainted | (examples.labels == BESIDE) & (labels == BESIDE)
        labels[rest] = values[np.linalg.norm(levels[rest, None] - middles, axis=-1).argmin(axis=1)]
    return labels


def _sharp_chances(examples: Examples, channels: int) -> tuple[Array, Array]:
    """The painted labels, and each example's chances of them by the sharp features.

    They are the mean of two opinions. Trees alone would tell strokes apart by the light on them,
    and a linear rule alone cannot see that an object is neither darker nor brighter.
    """
    columns = sharp_features(channels)
    painted = examples.labels < BESIDE
    trees = Trees(examples.painted, FEW_TREES, BROAD_LEAF, columns)
    table = examples.rows[:, columns].astype(np.float32)
    table = (table - table[painted].mean(axis=0)) / (table[painted].std(axis=0) + 1)
    table = table.clip(-_MOST_SPREADS, _MOST_SPREADS).T
    numbers = trees.labels.searchsorted(examples.labels[painted])
    rule = Regression(numbers, examples.weights[painted], len(trees.labels), _RIDGE)
    rule.add(np.ascontiguousarray(table[:, painted]))
    rule.fit(6)
    logs = rule.coefficients[:, :1] + np.einsum("kf,fn->kn", rule.coefficients[:, 1:], table)
    linear = softmax(np.pad(logs, ((1, 0), (0, 0))), axis=0)
    return trees.labels, (trees.chances_of(examples.rows) + linear) / 2


def with_outlines(examples: Examples, channels: int) -> Examples:
    """The examples, of which those beside the strokes have the label that they clearly look like.

    So have those of a stroke that has run over an edge.
    """
    if len(np.unique(examples.painted.labels)) < 2:
        return examples.only(examples.labels != BESIDE)
    values, chances = _sharp_chances(examples, channels)
    likeliest = values[chances.argmax(axis=0)]
    beside = examples.labels == BESIDE
    labels = np.where(beside & (chances.max(axis=0) > _CLEAR), likeliest, examples.labels)
    places = examples.places * [10 * _SPILL, 1, 1]  # other patches are far away
    for value, own in zip(values, chances):
        stroke = examples.labels == value
        doubtful = np.flatnonzero(stroke & (own < _SPILT))
        sure = stroke & (own > _ON_OBJECT)
        if value and len(doubtful) and sure.any():
            spilt = doubtful[KDTree(places[sure]).query(places[doubtful])[0] <= _SPILL]
            labels[spilt] = likeliest[spilt]
    by_height = _by_half_height(examples, channels, places)
    labels = np.where(by_height == BESIDE, labels, by_height)
    factors = np.where((labels > 0) & (by_height == BESIDE), _GROWN_WEIGHT, _RIM_WEIGHT)
    weights = (
        np.where(beside | (examples.labels == UNPAINTED) & (labels != UNPAINTED), factors, 1)
        * examples.weights
    )
    return replace(examples, labels=labels, weights=weights).only(labels != BESIDE)
