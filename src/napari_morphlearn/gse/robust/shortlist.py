"""The first look of a scan by a large bank: at each place, only the likeliest GSEs go on."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel, spread
from ..match import Angles
from .template import Template

FROM = 65  # GSEs. A smaller bank tries each of them everywhere.
_A_PLACE = 6  # GSEs that are fitted. The best fit is nearly always among so many.
_PLACE = 0.2  # of an example's side, each way. Objects that touch are further apart.
_SLACK = 0.12  # of correlation that a glance may fall short by


@kernel
def _likeliest(places: Array, reaches: Array, shape: tuple[int, int]) -> Array:
    """Of places that come best first, those that have few better ones nearby."""
    taken, kept = np.zeros(shape, np.int16), np.zeros(len(places), np.bool_)
    for n in range(len(places)):
        y, x, reach = places[n, 0], places[n, 1], reaches[n]
        if taken[y, x] < _A_PLACE:
            kept[n] = True
            for row in range(max(y - reach, 0), min(y + reach + 1, shape[0])):
                for column in range(max(x - reach, 0), min(x + reach + 1, shape[1])):
                    taken[row, column] += 1
    return kept


def shortlisted(
    coarse: Array, templates: Sequence[Template], angles: Angles,
    gate: Callable[[int, Array], Array], floors: Sequence[float], stopped: Callable[[], bool],
) -> tuple[list[tuple[Array, Array]], Array]:  # fmt: skip
    """For each template, the coarse pixels to fit it at and their poses; and the best response.

    `gate(number, places)` is the correlation that a template needs there, and `floors` the least.
    """
    margin = 1 + max(int(np.abs(each.poses(angles)[1]).max()) for each in templates) // 2
    shape = tuple(-(-side // 2) for side in coarse.shape)
    padded = np.pad(coarse, [(2 * margin, 2 * margin + side % 2) for side in coarse.shape])
    phases = np.vstack([padded[y::2, x::2] for y in (0, 1) for x in (0, 1)])
    groups = np.array_split(np.arange(len(templates)), min(len(templates), 16))

    def look(numbers: Array) -> tuple[list[Array], Array]:
        rows, overview = [np.zeros((0, 4))], np.zeros(shape, np.float32)
        for number in () if stopped() else numbers.tolist():
            response = templates[number].glance(phases, margin, angles, shape)
            np.maximum(overview, response, out=overview)
            least = floors[number] - _SLACK
            tops = np.flatnonzero((response == cv2.dilate(response, None)) & (response > least))
            places, heights = 2 * np.column_stack(np.divmod(tops, shape[1])), response.take(tops)
            found = np.column_stack([places, heights, np.full(len(tops), number)])
            rows.append(found[heights > gate(number, places) - _SLACK])
        return rows, overview

    rows, overviews = zip(*spread(look, groups))
    every = np.concatenate([each for own in rows for each in own])
    every = every[np.argsort(-every[:, 2], kind="stable")]
    places, owners = every[:, :2].astype(int), every[:, 3].astype(int)
    sides = np.array([max(each.shape) / each.band.step for each in templates])
    kept = _likeliest(places // 2, np.rint(_PLACE * sides / 2).astype(int)[owners], shape)
    places, owners = places[kept], owners[kept]

    def refined(number: int) -> tuple[Array, Array]:
        found, heights, poses = templates[number].responses_near(
            padded, 2 * margin, angles, places[owners == number]
        )
        passed = heights > gate(number, found)
        return found[passed], poses[passed]

    overview = np.max(overviews, axis=0).repeat(2, 0).repeat(2, 1)
    return spread(refined, range(len(templates))), overview[: len(coarse), : coarse.shape[1]]
