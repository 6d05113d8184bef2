"""The search for the watershed that parts touching objects, scored on objects."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects
from skimage.measure import label
from skimage.segmentation import watershed

from ...core.arrays import Array
from ...measurement.scores import object_score
from ...morphology import objects
from ...procedure.steps.base import Step
from ...procedure.steps.mask import Split
from ..genetic import Candidate, Choice, Ordinal, RecordGene, generations
from ..settings import SearchSettings


class SplitGenome(NamedTuple):
    split: Step | None


def _resized(image: Array, scale: float) -> Array:
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)


def search_split(
    found: Sequence[Array],
    golds: Sequence[Array],
    knowns: Sequence[Array],
    settings: SearchSettings,
    rng: np.random.Generator,
) -> Iterator[Candidate]:
    """Score on the found masks at three sizes, and on the objects pushed together.

    A gold sample may have no touching objects at all, and new images surely will.
    """
    trials = []
    for mask, gold, known in zip(found, golds, knowns):
        if gold.any():
            gold = label(gold).astype(np.int32)  # users often paint all objects in one colour
            if known.mean() < 0.2:  # strokes do not outline their objects: the mask has to
                gold, known = _stroked(mask, gold)
            trials.append((mask > 0, gold, known))
    mask, gold, known = (image[:384, :384] for image in trials[0])
    if not gold.any():
        mask, gold, known = trials[0]
    for scale in 0.7, 1.4:
        mask_, known_ = (_resized(a.astype(np.uint8), scale) > 0 for a in (mask, known))
        trials.append((mask_, _resized(gold, scale), known_))
    crowd = _crowded(gold, rng)
    for pairs in crowd, _resized(crowd, 0.7):
        trials.append((pairs > 0, pairs, np.ones(pairs.shape, bool)))

    depths = cv2.distanceTransform((trials[0][1] > 0).view(np.uint8), cv2.DIST_L2, 3)
    radius = float(np.clip(np.quantile(depths[depths > 0], 0.98), 2, 50))

    def sizes(*shares: float) -> Ordinal:
        return Ordinal(sorted({max(1, round(radius * share)) for share in shares}))

    genes = {
        "depth": sizes(2.5),
        "blur_radius": sizes(0.1, 0.2, 0.3, 0.45, 0.6),
        "spacing": sizes(0.3, 0.45, 0.6, 0.8, 1, 1.3),
        "dip": Ordinal([0.25, 0.5, 1.0, 1.5, 2.0]),
    }
    family = RecordGene(Split, dict(genes))

    def evaluate(genome: SplitGenome, leader: Candidate | None) -> Candidate:
        step = genome.split
        scores = [
            object_score((step.run(mask) if step else objects.label(mask)[1]) * known, gold)
            for mask, gold, known in trials
        ]
        return Candidate(float(np.mean(scores)), (step,) if step else (), genome)

    seeds = [SplitGenome(family.draw(rng)) for _ in range(10)]
    return generations(
        {"split": Choice([family])}, evaluate, seeds, settings, rng, settings.patience // 10
    )


def _stroked(mask: Array, strokes: Array) -> tuple[Array, Array]:
    """The found objects that hold a stroke, divided among their strokes; and where that counts."""
    gold = watershed(np.zeros(mask.shape), strokes, mask=(mask > 0) | (strokes > 0))
    return gold.astype(np.int32), (gold > 0) | (mask == 0)


def _crowded(gold: Array, rng: np.random.Generator) -> Array:
    """Pairs of the gold's objects, each pushed until the two overlap a little."""
    shapes = [gold[box] == n for n, box in enumerate(find_objects(gold), 1) if box]
    shapes = [shape for shape in shapes if max(shape.shape) <= 150] or [np.ones((1, 1), bool)]
    pairs = []
    for number in range(12):
        first, second = (shapes[i] for i in rng.integers(len(shapes), size=2))
        second = np.rot90(second, number)
        side = max(*first.shape, *second.shape)
        canvas = np.zeros((side + 4, 2 * side + 4), np.int32)
        top = [(side - len(shape)) // 2 + 2 for shape in (first, second)]
        canvas[top[0] :, 2:][: first.shape[0], : first.shape[1]] = first * (2 * number + 1)
        overlap = (0.02 + 0.01 * number) * min(first.sum(), second.sum())
        for left in range(first.shape[1] + 2, 1, -1):
            place = canvas[top[1] :, left:][: second.shape[0], : second.shape[1]]
            if np.count_nonzero(place[second]) >= overlap:
                break
        place[second] = 2 * number + 2
        pairs.append(canvas)
    width = max(pair.shape[1] for pair in pairs)
    return np.vstack([np.pad(pair, ((0, 0), (0, width - pair.shape[1]))) for pair in pairs])
