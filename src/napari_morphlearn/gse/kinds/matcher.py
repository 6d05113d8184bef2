"""Recognition and scanning by whole GSEs where those fit, and otherwise by pieces."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.image import Image
from ..entries import Gse
from ..match import Angles, Fit, Match
from ..robust.matcher import RobustMatcher
from .naming import Namer
from .pieces import relative_light
from .seeking import members_in
from .stored import SAME_OBJECT, Kinds


class KindMatcher:
    """`gses` are as they were learnt, and `whole` has them at the bank's `tolerance`."""

    def __init__(
        self, gses: Sequence[Gse], kinds: Kinds, whole: RobustMatcher, tolerance: float
    ) -> None:
        self._namer, self._whole, self._tolerance = Namer(gses, kinds), whole, tolerance

    def recognize(self, query: Array, shifts: bool, angles: Angles | None) -> Match:
        whole = (
            self._whole.recognize(query, shifts, angles)
            if self._whole.suits(query, shifts)
            else None
        )
        if (
            whole
            and whole.label is not None
            and (whole.distance <= SAME_OBJECT or whole.label not in self._namer.classes)
        ):
            return whole
        number, fit, naming = self._namer.fit(relative_light(query))
        distances = self._namer.distances(fit, naming)
        others = whole.distances["distance"] if whole else 2 * fit.distance + 2
        distances = np.where(np.isfinite(distances), distances, others)
        return Match.of_fit(self._whole.gses, number, fit, distances)

    def with_members(
        self, found: list[tuple[int, Fit]], plane: Image, tolerance: float, side: int | None,
        stopped: Callable[[], bool],
    ) -> list[tuple[int, Fit]]:  # fmt: skip
        """The whole GSEs' hits, and the new members that none of those covers; nearest first."""
        gses = self._whole.gses

        def responds(hit: tuple[int, Fit]) -> bool:
            return hit[1].distance <= gses[hit[0]].threshold

        def covers(hit: tuple[int, Fit], member: tuple[int, Fit]) -> bool:
            (number, fit), other = hit, member[1]
            halves = np.array(gses[number].example.shape) * fit.scale / 2
            return bool((np.abs([fit.y - other.y, fit.x - other.x]) <= halves).all())

        members = members_in(plane, self._namer, tolerance, self._tolerance, side, stopped)
        # A looser scan only adds hits, so one that does not respond never displaces one that does.
        members = [
            m
            for m in members
            if not any(covers(h, m) and (responds(h) or not responds(m)) for h in found)
        ]
        found = [h for h in found if not any(covers(h, m) for m in members)]
        return sorted(found + members, key=lambda hit: hit[1].distance)
