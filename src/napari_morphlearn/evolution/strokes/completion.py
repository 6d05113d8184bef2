"""Completing strokes. Trees learn from the painted pixels, and label all the others.

The trees have only to obey this painting. They need not carry over, and are never saved.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from ...core.arrays import Array
from ...core.tiles import Window, grown
from ...morphology.objects import near
from ..data.samples import Patch
from ..data.summary import levels_of, summarise
from .background import with_background, without_cuts
from .examples import IGNORED, UNPAINTED, Examples
from .features import BLUR_REACH, Features, blurred
from .outlines import with_outlines
from .trees import Trees

_TREES = 48  # a multiple of six. With fewer, chance alone can spoil a round of corrections.
_LEAF = 4  # examples. Larger leaves no longer obey a small stroke.
_SURE = 0.02  # chances count as no nearer than this to 0 or 1, so that the blur can move an outline
_DRAFT_WEIGHT = 0.1  # of all unpainted pixels, against a label's strokes. More repeats its errors.
_PRIOR = 0.35  # of the log-odds of the objects' share. With all of it, rare objects would be lost.
_RAREST = 0.05  # shares of objects beyond which the odds shift no further
_COMMONEST = 0.88


def is_strokes(patch: Patch) -> bool:
    """Whether the painting leaves its objects' outlines open."""
    objects = patch.gold > 0
    beside = near(objects, 1) & ~objects & patch.present
    return bool(2 * np.count_nonzero(beside & ~patch.known) > np.count_nonzero(beside))


def _drafted(examples: Examples) -> tuple[Examples, float]:
    """The examples with a draft's labels on the unpainted ones, and its share of objects there.

    Strokes show few of the image's looks. The draft holds the others where they are, so that a
    correction changes little but what it is about.
    """
    unpainted = examples.labels == UNPAINTED
    draft = Trees(examples.painted, _TREES, _LEAF)
    guesses = draft.labels[draft.chances_of(examples.rows).argmax(axis=0)]
    share = 1 - examples.weights[unpainted & (guesses == 0)].sum() if unpainted.any() else 0.5
    labels = np.where(unpainted, guesses, examples.labels)
    weights = np.where(unpainted, _DRAFT_WEIGHT, 1) * examples.weights
    return replace(examples, labels=labels, weights=weights), float(share)


class Completion:
    """Labels for any part of the painted images, from the patches that hold their paint.

    `classes` are the painted values, or just 1 if the values number objects.
    """

    def __init__(self, patches: Sequence[Patch], classes: Sequence[int], instances: bool) -> None:
        self._classes = classes
        self._calibration = summarise(patches)
        levels = [levels_of(patch, self._calibration) for patch in patches]
        paintings = [self._painting(patch) for patch in patches]
        examples = Examples.of(levels, paintings, len(classes))
        if instances:
            examples = without_cuts(examples, levels, paintings)
        examples = with_background(examples, levels, paintings)
        examples, share = _drafted(with_outlines(examples, levels[0].shape[-1]))
        self._trees = Trees(examples, _TREES, _LEAF)
        self._background_odds = 0.0
        if 0 in self._trees.labels:  # the labels weigh alike, which says nothing of their shares
            self._background_odds = -_PRIOR * logit(np.clip(share, _RAREST, _COMMONEST))

    def _painting(self, patch: Patch) -> Array:
        unknown = np.where(patch.present, np.uint8(UNPAINTED), np.uint8(IGNORED))
        return np.where(patch.known, patch.class_numbers(self._classes), unknown)

    def classes_in(self, patch: Patch, tile: Window | None = None) -> tuple[Array, Array]:
        """Each pixel's class value, in one tile or the whole patch, and how sure it is, 0 to 1."""
        levels = levels_of(patch, self._calibration)
        if tile is None:
            tile = inner = slice(None), slice(None)
            chances = self._trees.chances_in(levels)
        else:
            outer, inner = grown(tile, BLUR_REACH, patch.gold.shape)
            chances = self._trees.chances_at(Features(levels), outer)
        logs = np.array([blurred(np.log(own.clip(_SURE, 1)))[inner] for own in chances])
        logs[0] += self._background_odds
        values = np.array([0, *self._classes], np.min_scalar_type(max(self._classes)))
        classes = values[self._trees.labels][logs.argmax(axis=0)] * patch.present[tile]
        if len(logs) > 2:
            logs = np.partition(logs, -2, axis=0)[-2:]
        return classes, np.tanh(np.abs(logs[0] - logs[-1]) / 2)
