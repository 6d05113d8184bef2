"""From overlapping fits to a table with one hit an object."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..core.arrays import Array
from ..core.threads import kernel
from ..io.provenance import MAX_RESPONSE
from .entries import Gse
from .match import Fit

COLUMNS = ["y", "x", "label", "angle", "distance", "threshold", "example", "scale"]
_SAME_PLACE = 0.08  # of an example's side. Hits whose centres are nearer are one.
_TOUCHING = 1.5, 0.05  # entries meet within so many pixels, or this share of the side if it is more
_MOST_SHARED = 0.3  # of their entries. Two objects that cross or touch share fewer.


@dataclass(frozen=True)
class Scan:
    """The hits of one plane, each one's fit, and a map of the response with its pixels' size."""

    table: pd.DataFrame
    fits: list[Fit]
    response: tuple[Array, float] | None


@kernel
def _shared(a: Array, b: Array, within: float) -> float:
    """The larger of the two shares of points that have one of the other set close by."""
    near_a, near_b = np.zeros(len(a)), np.zeros(len(b))
    for i in range(len(a)):
        for j in range(len(b)):
            if (a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 <= within * within:
                near_a[i] = near_b[j] = 1
    return float(max(near_a.mean(), near_b.mean()))


def distinct(found: list[tuple[int, Fit]], gses: Sequence[Gse]) -> list[tuple[int, Fit]]:
    """Nearest first, dropping a fit whose foreground entries lie on a better one's.

    Boxes may overlap freely, so objects that lie close together each keep their hit. Fits within
    their thresholds go before the others, so that a looser scan only adds hits.
    """
    if not found:
        return []
    found = sorted(
        found,
        key=lambda f: (f[1].distance > gses[f[0]].threshold, f[1].distance, f[0], f[1].y, f[1].x),
    )
    inside = {n: np.array([entry[3] for entry in gses[n].entries]) for n in {n for n, _ in found}}
    bodies = [fit.places[inside[n]] if inside[n].any() else fit.places for n, fit in found]
    centres = np.array([(fit.y, fit.x) for _, fit in found])
    sides = np.array([max(gses[n].example.shape) * fit.scale for n, fit in found])
    tree, alive, longest = KDTree(centres), np.ones(len(found), bool), sides.max()
    for i in range(len(found)):
        if not alive[i]:
            continue
        near = np.array(tree.query_ball_point(centres[i], (sides[i] + longest) / 2))
        near = near[(near > i) & alive[near]]
        larger = np.maximum(sides[near], sides[i])
        alive[near] = np.hypot(*(centres[near] - centres[i]).T) >= _SAME_PLACE * larger
        for j, side in zip(near[alive[near]].tolist(), larger[alive[near]].tolist()):
            reach = max(_TOUCHING[0], _TOUCHING[1] * side)
            alive[j] = _shared(bodies[i], bodies[j], reach) < _MOST_SHARED
    return [item for item, kept in zip(found, alive) if kept]


def table_of(found: list[tuple[int, Fit]], gses: Sequence[Gse]) -> pd.DataFrame:
    rows = [
        (f.y, f.x, gses[n].label, f.angle, f.distance, gses[n].threshold, n, f.scale)
        for n, f in found
    ]
    kinds = dict.fromkeys(COLUMNS, float) | {"label": object, "example": int}
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)


def responses_of(hits: pd.DataFrame) -> Array:
    threshold, distance = (hits[name].to_numpy(float) for name in ("threshold", "distance"))
    return threshold / np.maximum(distance, threshold / MAX_RESPONSE)
