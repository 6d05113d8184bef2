"""Completing strokes. They say what objects look like, but not where objects end."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from ...core.arrays import Array
from ...morphology.objects import label
from ..priors import Priors
from .views import BACKGROUND, OBJECT, UNKNOWN, View

_BLUR = 1.5  # pixels. Less leaves too much noise in CT, and more shrinks small objects.
_RIM = 5  # pixels of background that are taken to lie around an outline
_MOST_STROKES = 200  # outlining more would only take longer
_GUESSED = 0.99  # a guess is never trusted as much as a stroke


def near(mask: Array, distance: float) -> Array:
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= distance


def is_strokes(view: View) -> bool:
    """Whether most of what lies beside the painted objects is unknown."""
    objects = view.truth == OBJECT
    beside = view.truth[near(objects, 1) & ~objects]
    return bool(len(beside)) and bool((beside == UNKNOWN).mean() > 0.5)


def completed(
    view: View, guess: Array, usable: Array | None, weight: float, priors: Priors
) -> View:
    """Unpainted pixels take their labels from `guess`, so that what was right stays right.

    The guessed objects together count `weight` times as much as the object strokes. Around a
    stroke that contradicts the guess, the same error probably goes on, so the guess is dropped.
    """
    painted = view.truth != UNKNOWN
    labels = np.where(painted, view.labels, guess).astype(np.uint8)
    truth = np.minimum(labels, OBJECT)
    wrong = (painted & (guess != labels)).view(np.uint8)
    wrong = cv2.morphologyEx(wrong, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)) > 0  # not spills
    for value in np.unique(guess[wrong]) if guess.any() else ():
        same = guess == value
        truth[near(wrong & same, priors.correction_reach) & same & ~painted] = UNKNOWN
    if usable is not None:
        truth[~usable] = UNKNOWN
    own, guessed = (np.count_nonzero(each == OBJECT) for each in (view.truth, truth))
    trust = np.full(truth.shape, min(_GUESSED, weight * own / guessed), np.float32)
    outlines = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 0
    trust[outlines] *= priors.outline_trust
    count, pieces = label(labels)
    confirmed = np.bincount(pieces[view.truth == OBJECT], minlength=count) > 0
    trust[(pieces > 0) & ~confirmed[pieces]] *= priors.unconfirmed_trust
    trust[painted] = 1
    return replace(view, truth=truth, classes=None if view.classes is None else labels, trust=trust)


def by_nearest_level(views: Sequence[View], priors: Priors) -> list[Array] | None:
    """Each pixel gets the label whose strokes are nearest to it in level, in all channels.

    None, unless that also gives the strokes themselves their labels.
    """
    levels = [
        ndimage.gaussian_filter(v.pixels.astype(np.float32), (_BLUR, _BLUR, 0)) for v in views
    ]
    known = [view.truth != UNKNOWN for view in views]
    painted = np.concatenate([own[where] for own, where in zip(levels, known)])
    labels = np.concatenate([view.labels[where] for view, where in zip(views, known)])
    values = np.unique(labels)

    def middles_of(pixels: Array, owners: Array) -> Array:
        return np.array([np.median(pixels[owners == value], axis=0) for value in values])

    def nearest(pixels: Array, middles: Array) -> Array:
        distances = [np.square(pixels - middle).sum(axis=-1) for middle in middles]
        return values[np.argmin(distances, axis=0)].astype(np.uint8)

    middles = middles_of(painted, labels)
    right = nearest(painted, middles) == labels
    if min(right[labels == value].mean() for value in values) < priors.plain_classes:
        return None
    # Strokes lie where a class is at its clearest, so its true middle is that of all its pixels.
    every = np.concatenate([own.reshape(-1, own.shape[-1]) for own in levels])
    middles = middles_of(every, nearest(every, middles))
    return [nearest(own, middles) for own in levels]


def separation(view: View, levels: Array) -> float:
    """How far most object strokes lie above the background strokes, in those strokes' spread."""
    objects, background = levels[view.truth == OBJECT], levels[view.truth == BACKGROUND]
    if not len(background) or not len(objects):
        return 0.0
    middle, upper = np.quantile(background, [0.5, 0.9])
    return float((np.quantile(objects, 0.35) - middle) / max(upper - middle, 1))


def without_spills(view: View, levels: Array, priors: Priors) -> View:
    """Where an object stroke clearly runs off its object, the truth is unknown."""
    if separation(view, levels) < priors.clear_separation:
        return view
    (count, strokes), ground = (
        label(view.truth == OBJECT),
        np.median(levels[view.truth == BACKGROUND]),
    )
    heights = np.append(0, ndimage.median(levels, strokes, range(1, count))) - ground
    spilt = (strokes > 0) & (levels - ground < priors.outline_height * heights[strokes])
    spilt &= (heights > priors.outline_height * heights.max())[
        strokes
    ]  # not strokes on faint parts
    return replace(view, truth=np.where(spilt, UNKNOWN, view.truth).astype(np.uint8))


def outlined(view: View, levels: Array, priors: Priors) -> View:
    """Grow each object stroke to its outline in `levels`, with a rim of background around it.

    Only unknown pixels change, and only if the levels alone tell the strokes from the background.
    """
    objects, background = view.truth == OBJECT, view.truth == BACKGROUND
    if separation(view, levels) <= 1:
        return view
    strokes, truth, labels = label(objects)[1], view.truth.copy(), view.labels.copy()
    ground, reach = np.median(levels[background]), priors.stroke_reach
    for number, box in enumerate(ndimage.find_objects(strokes)[:_MOST_STROKES], 1):
        window = tuple(slice(max(0, side.start - reach), side.stop + reach) for side in box)
        own, local, free = strokes[window] == number, levels[window], truth[window] == UNKNOWN
        height = float(np.median(local[own]))
        if not len(low := local[local < (height + ground) / 2]):
            continue
        above = local > np.median(low) + priors.outline_height * (height - np.median(low))
        parts = label(ndimage.binary_fill_holes(above))[1]
        grown = np.isin(parts, parts[own & above]) & (parts > 0) & near(own, reach - _RIM)
        truth[window][free & grown], labels[window][free & grown] = (
            OBJECT,
            labels[window][own].max(),
        )
        truth[window][free & (parts == 0) & near(grown, _RIM)] = BACKGROUND
    return replace(view, truth=truth, classes=None if view.classes is None else labels)
