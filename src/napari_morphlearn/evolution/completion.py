"""Choosing the guess by which a painting of strokes is completed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array
from ..procedure.run import run_grey
from ..procedure.steps.grey import Smooth
from .data.strokes import (
    by_nearest_level,
    completed,
    is_strokes,
    outlined,
    separation,
    without_spills,
)
from .data.views import BACKGROUND, OBJECT, UNKNOWN, View
from .priors import Priors
from .stages.drawing import plain_threshold

Draft = Callable[[list[View]], list[Array]]
"""Learns quickly from some views, and gives its labels for each."""


class Completion:
    """`painted` has the views, less what strokes of a single class spill over their objects."""

    def __init__(self, painted: list[View], usable: Sequence[Array | None], priors: Priors) -> None:
        filters = [*plain_threshold(painted, priors)[:-1], Smooth(radius=2)]
        self._levels = [run_grey(filters, view.pixels) for view in painted]
        self._usable, self._priors = usable, priors
        self._has_classes = painted[0].classes is not None
        self.painted = [
            without_spills(view, own, priors)
            if is_strokes(view) and not self._has_classes
            else view
            for view, own in zip(painted, self._levels)
        ]

    def guess(self, last: list[Array] | None, draft: Draft) -> tuple[list[Array], Priors]:
        """Labels for each view, and the priors that say how far to trust them."""
        priors = self._priors
        if last and self._agreement(last) > priors.least_agreement:
            return last, priors
        if self._has_classes and (plain := by_nearest_level(self.painted, priors)):
            weight = priors.plain_weight
            return plain, replace(priors, guess_weight=weight, outline_trust=1, unconfirmed_trust=1)
        return self._first_guess(draft), priors

    def filled(self, views: Sequence[View], guesses: Sequence[Array], priors: Priors) -> list[View]:
        return [
            completed(view, guess, usable, priors.guess_weight, priors)
            if is_strokes(painted)
            else view
            for view, painted, guess, usable in zip(views, self.painted, guesses, self._usable)
        ]

    def _agreement(self, guesses: Sequence[Array]) -> float:
        """The share of its strokes that the guesses get right, for the worst label."""
        pairs = [
            (view.labels[view.truth != UNKNOWN], guess[view.truth != UNKNOWN])
            for view, guess in zip(self.painted, guesses)
        ]
        wanted, guessed = map(np.concatenate, zip(*pairs))
        return min(float((guessed[wanted == value] == value).mean()) for value in np.unique(wanted))

    def _first_guess(self, draft: Draft) -> list[Array]:
        """From strokes that are grown to their outlines. If objects then seem sparse and faint, the
        unpainted pixels are taken as weak examples of background."""
        priors = self._priors
        views = [
            outlined(view, own, priors) if is_strokes(view) else view
            for view, own in zip(self.painted, self._levels)
        ]
        guesses = draft(views)
        has_background = any((view.truth == BACKGROUND).any() for view in views)
        clear = separation(self.painted[0], self._levels[0]) > priors.clear_separation
        if clear or not has_background or (guesses[0] > 0).mean() > priors.sparse_share:
            return guesses
        share = np.count_nonzero(views[0].truth == OBJECT) / (1 + np.count_nonzero(guesses[0]))
        nothing = [np.zeros_like(guess) for guess in guesses]
        weak = replace(priors, guess_weight=priors.unpainted_trust * min(1, share))
        return draft(self.filled(views, nothing, weak))
