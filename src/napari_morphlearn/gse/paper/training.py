"""Training as Kar and Chandran published it: the delta rule on raw grey values."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from ...core.annotation import Label
from ...core.arrays import Array, Lazy
from ...core.errors import MorphLearnError
from ...core.image import Image
from ..entries import Gse
from ..patches import Picture, cut
from ..placing import foreground, place_entry
from ..settings import GseSettings
from .matcher import PaperMatcher


def _limit(patches: Sequence[Array], settings: GseSettings) -> float:
    """C in the examples' own unit. Only 8-bit grey has the paper's fixed scale."""
    low, high = min(float(p.min()) for p in patches), max(float(p.max()) for p in patches)
    if all(patch.dtype == np.uint8 for patch in patches) and high > 1:
        return settings.threshold
    return settings.threshold * (high - low) / 255


def _grow(
    own: Array, rivals: Array, limit: float, size: int, sparsity: int
) -> tuple[list[tuple[int, int]], Array]:
    """The delta rule. Returns the entries' places, and which rivals never stopped responding."""
    responding, sums = np.ones(len(rivals), bool), np.zeros(len(rivals))
    against_all = np.abs(len(rivals) * own - rivals.sum(axis=0))
    free, places = np.ones(own.shape, bool), list[tuple[int, int]]()
    while len(places) < size or responding.any():
        some = responding.any() and not responding.all()
        delta = np.abs((own - rivals[responding]).sum(axis=0)) if some else against_all
        if (place := place_entry(delta, free, sparsity)) is None:
            break
        places.append(place)
        sums += np.abs(own[place] - rivals[:, place[0], place[1]])
        responding &= sums <= limit * len(places)
    return places, responding


def _responding_windows(gse: Gse, settings: GseSettings, background: Sequence[Lazy]) -> list[Array]:
    matcher, found = PaperMatcher([gse], settings), []
    for image in background:
        fits = matcher.fits_in(Image(image), None, [gse.threshold], None, lambda: False)[0]
        found += [(fit.distance, fit.y, fit.x, image) for _, fit in fits]
    found.sort(key=lambda item: item[0])
    return [np.nan_to_num(cut(image, (y, x), gse.example.shape)) for _, y, x, image in found[:8]]


def train(
    patches: Sequence[Array],
    labels: Sequence[Label],
    background: Sequence[Lazy],
    settings: GseSettings,
) -> Iterator[tuple[Gse, list[Array]]]:
    """One GSE an example, and the windows of background that it was grown against as well."""
    for number, patch in enumerate(patches):
        if patch.shape != patches[0].shape:
            raise MorphLearnError(
                f"The paper method needs examples of one shape, but example 0 is "
                f"{patches[0].shape} and example {number} is {patch.shape}."
            )
    stack, limit = np.array(patches, np.float64), _limit(patches, settings)
    for number, (patch, label) in enumerate(zip(patches, labels)):
        others = [i for i in range(len(stack)) if labels[i] != label]
        rivals = stack[others] if others else np.full_like(stack[:1], np.median(stack[number]))
        inside, windows = foreground(patch), list[Array]()
        for _ in range(4):
            size = settings.entries or 2 * (len(patches) + len(windows)) - 1
            everyone = np.array([*rivals, *windows], np.float64)
            places, responding = _grow(stack[number], everyone, limit, size, settings.sparsity)
            for other in compress(others, responding):
                raise MorphLearnError(
                    f"Example {number} ('{label}') and example {other} ('{labels[other]}') cannot "
                    "be told apart. Give them one class, or lower the threshold."
                )
            entries = tuple((y, x, float(patch[y, x]), bool(inside[y, x])) for y, x in places)
            gse = Gse(label=label, threshold=limit, entries=entries, example=Picture.of(patch))
            if not (more := _responding_windows(gse, settings, background)):
                break
            windows += more
        yield gse, windows[:4]
