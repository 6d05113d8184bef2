"""How well a result agrees with a gold sample."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array, as_array, as_overlay
from .errors import MorphLearnError


@dataclass(frozen=True)
class Score:
    """Dice and IoU run from 0 to 1. `eta` is the paper's η, the percentage of equal pixels."""

    dice: float
    iou: float
    eta: float

    def __str__(self) -> str:
        return f"Dice {self.dice:.3f}, IoU {self.iou:.3f}, η {self.eta:.2f} %"


@dataclass(frozen=True)
class Overall(Score):
    """Means over several images, and `sigma`, the standard deviation of their η."""

    sigma: float

    def __str__(self) -> str:
        return f"{super().__str__()}, σ {self.sigma:.2f}"


def score(result: Any, gold: Any, where: Any = None, *, by_class: bool = False) -> Score:
    """Compare object pixels, or with `by_class` their values too. Two blanks agree fully."""
    found = np.asarray(as_array(result, "result"))
    wanted = np.asarray(as_overlay(gold, found.shape, "gold"))
    if where is not None:
        counted = np.asarray(as_overlay(where, found.shape, "region")) != 0
        found, wanted = found[counted], wanted[counted]
    if not by_class:
        found, wanted = found != 0, wanted != 0
    equal = found == wanted
    both = np.count_nonzero(equal & (wanted != 0))
    total = np.count_nonzero(found) + np.count_nonzero(wanted)
    eta = 100 * float(equal.mean()) if equal.size else 100.0
    if not total:
        return Score(1.0, 1.0, eta)
    return Score(float(2 * both / total), float(both / (total - both)), eta)


def overall(scores: Iterable[Score]) -> Overall:
    """The paper's overall η and σ, with mean Dice and IoU."""
    table = np.array([(s.dice, s.iou, s.eta) for s in scores])
    if not len(table):
        raise MorphLearnError("There are no scores to average.")
    dice, iou, eta = table.mean(axis=0).tolist()
    return Overall(dice, iou, eta, float(table[:, 2].std()))


def object_score(result: Array, gold: Array) -> float:
    """TP / (TP + FP + FN) over numbered objects, a match being an IoU above 0.5."""
    either = (result > 0) | (gold > 0)
    pairs, shared = np.unique(
        result[either].astype(np.int64) << 32 | gold[either].astype(np.int64), return_counts=True
    )
    found, found_of = np.unique(pairs >> 32, return_inverse=True)
    wanted, wanted_of = np.unique(pairs & 0xFFFFFFFF, return_inverse=True)
    areas = np.bincount(found_of, shared)[found_of] + np.bincount(wanted_of, shared)[wanted_of]
    matched = np.count_nonzero(
        (3 * shared > areas) & (found[found_of] > 0) & (wanted[wanted_of] > 0)
    )
    total = np.count_nonzero(found) + np.count_nonzero(wanted) - matched
    return float(matched / total) if total else 1.0
