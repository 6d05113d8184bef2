"""How well a result agrees with a gold sample."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ..core.image import ImageLike, as_mask, as_overlay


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


def score(
    result: ImageLike, gold: ImageLike, where: ImageLike | None = None, *, by_class: bool = False
) -> Score:
    """Compare a result with a gold sample. Two blanks agree fully.

    Parameters
    ----------
    result, gold : array
        0 is background.
    where : array, optional
        Only the pixels at which this is not 0 count.
    by_class : bool
        Whether a pixel must have the gold's value, and not only be an object.

    Returns
    -------
    Score

    Examples
    --------
    >>> print(ml.score([[1, 0, 1, 0, 0]], [[1, 1, 0, 0, 0]]))
    Dice 0.500, IoU 0.333, η 60.00 %
    """
    found = np.asarray(as_mask(result, "result"))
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
    """Average the scores of several images.

    Parameters
    ----------
    scores : list of Score

    Returns
    -------
    Overall
        The mean Dice and IoU, and the paper's overall η and σ.

    Examples
    --------
    >>> ml.overall([ml.score([[1, 0]], [[1, 0]]), ml.score([[0, 0]], [[1, 0]])]).dice
    0.5
    """
    table = np.array([(s.dice, s.iou, s.eta) for s in scores])
    if not len(table):
        raise MorphLearnError("There are no scores to average.")
    dice, iou, eta = table.mean(axis=0).tolist()
    return Overall(dice, iou, eta, float(table[:, 2].std()))


def matches(result: Array, gold: Array, iou: float) -> tuple[int, int]:
    """How many numbered objects match at an IoU above this, and how many both have in all."""
    flat = result.ravel().astype(np.int64) << 32 | gold.ravel()
    starts = np.flatnonzero(np.diff(flat, prepend=-1))  # of runs, which are far fewer than pixels
    pairs, pair_of = np.unique(flat[starts], return_inverse=True)
    shared = np.bincount(pair_of, np.diff(starts, append=len(flat)))
    found, found_of = np.unique(pairs >> 32, return_inverse=True)
    wanted, wanted_of = np.unique(pairs & 0xFFFFFFFF, return_inverse=True)
    areas = np.bincount(found_of, shared)[found_of] + np.bincount(wanted_of, shared)[wanted_of]
    matched = (shared > iou * (areas - shared)) & (found[found_of] > 0) & (wanted[wanted_of] > 0)
    return int(np.count_nonzero(matched)), int(np.count_nonzero(found) + np.count_nonzero(wanted))


def object_score(result: Array, gold: Array) -> float:
    """TP / (TP + FP + FN) over numbered objects, a match being an IoU above 0.5."""
    matched, total = matches(result, gold.astype(np.int64), 0.5)
    return matched / (total - matched) if total else 1.0


def errors_of(result: Array, gold: Array, where: Array | None, by_class: bool) -> Array:
    """1 where a pixel is missed, 2 where it is extra, 3 where it has the wrong class."""
    found, wanted = result > 0, gold > 0
    errors = np.zeros(result.shape, np.uint8)
    errors[wanted & ~found] = 1
    errors[found & ~wanted] = 2
    if by_class:
        errors[found & wanted & (result != gold)] = 3
    if where is not None:
        errors[where == 0] = 0
    return errors
