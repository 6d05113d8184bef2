"""Learn from one gold sample, and score on images that the learner has not seen."""

from functools import partial

import cv2
import numpy as np
import peers
from common import DataSet, options, print_table
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.measurement.scores import object_score

SETS = ["crackforest", "tile_crack", "tile_blowhole", "nuclei", "em_membranes"]
LEARNERS = {
    "ours": lambda image, mask, seed: ml.evolve(image, mask, seed=seed).apply,
    "forest-plain": partial(peers.forest, tuned=False),
    "forest-tuned": partial(peers.forest, tuned=True),
    "otsu": peers.otsu,
}


def dice_on_tests(apply, data):
    return np.mean([ml.score(apply(data.image(name)), data.mask(name)).dice for name in data.test])


def ten_strokes(mask, rng):
    """Five strokes across objects, and five of 100 px through background, close to objects."""

    def stroke(centre):
        turn = rng.uniform(0, np.pi)
        ends = centre[::-1] + np.outer([-50, 50], [np.cos(turn), np.sin(turn)])
        canvas = cv2.line(np.zeros(mask.shape, np.uint8), *map(tuple, ends.astype(int).tolist()), 1)
        return ndimage.binary_dilation(canvas)

    objects, count = ndimage.label(mask)
    where = np.zeros_like(mask)
    for number in rng.choice(count, min(5, count), replace=False) + 1:
        inside = np.argwhere(objects == number)
        where |= stroke(inside.mean(axis=0)) & ndimage.binary_erosion(objects == number)
    distance = ndimage.distance_transform_edt(~mask)
    for centre in rng.choice(np.argwhere((distance > 3) & (distance < 8)), 5):
        where |= stroke(centre) & (distance > 2)
    return where


def cell(runs):
    """The mean over seeds and golds; the range of the seeds' means."""
    seeds = np.mean(runs, axis=1)
    spread = f" ({seeds.min():.3f}–{seeds.max():.3f})" if np.ptp(seeds) else ""
    return f"{seeds.mean():.3f}{spread}"


def main():
    parts = ["learners", "three", "partial", "instances", "clean"]
    args = options(
        __doc__, seeds=3, parts=parts, learners=list(LEARNERS), sets=SETS, development=False
    )
    sets = {name: DataSet(args.data, name) for name in SETS}
    for data in sets.values() if args.development else ():
        data.use_development_split()

    def over_golds(data, run):
        return np.array([[run(name, seed) for name in data.gold] for seed in range(args.seeds)])

    def one(learn, data):
        return over_golds(
            data, lambda n, seed: dice_on_tests(learn(data.image(n), data.mask(n), seed), data)
        )

    def together(data):
        samples = [*map(data.image, data.gold)], [*map(data.mask, data.gold)]
        learnt = (ml.evolve(*samples, seed=seed) for seed in range(args.seeds))
        return np.array([[dice_on_tests(procedure.apply, data)] for procedure in learnt])

    methods = {n: partial(one, LEARNERS[n]) for n in args.learners if "learners" in args.parts}
    methods |= {"ours, all golds together": together} if "three" in args.parts else {}
    rows = []
    for name, method in methods.items():
        results = [method(sets[name]) for name in args.sets]
        means = np.column_stack([runs.mean(axis=1) for runs in results])
        rows.append([name, *map(cell, results), cell(means)])
        if name == "ours":
            rows.append(
                [
                    "ours, worst and best run",
                    *(f"{r.min():.2f}, {r.max():.2f}" for r in results),
                    "",
                ]
            )
    if rows:
        print_table(["Dice", *args.sets, "mean"], rows)

    nuclei, cracks, free = sets["nuclei"], sets["tile_crack"], DataSet(args.data, "tile_free")

    def partly(choose, name, seed):
        where = choose(nuclei.mask(name), np.random.default_rng(seed))
        learnt = ml.evolve(nuclei.image(name), nuclei.mask(name) & where, where=where, seed=seed)
        return dice_on_tests(learnt.apply, nuclei)

    def left_half(mask, rng):
        return np.indices(mask.shape)[1] < mask.shape[1] // 2

    def instances(name, seed):
        learnt = ml.evolve(nuclei.image(name), nuclei.instances(name), instances=True, seed=seed)
        found = ((learnt.apply(nuclei.image(n)), nuclei.instances(n)) for n in nuclei.test)
        return np.mean([object_score(*pair) for pair in found])

    def with_clean_tiles(name, seed):
        first, second, *others = map(
            free.image, np.random.default_rng(seed).permutation([*free.files])
        )
        golds = [cracks.mask(name), np.zeros(first.shape), np.zeros(second.shape)]
        learnt = ml.evolve([cracks.image(name), first, second], golds, seed=seed)
        return np.mean([not learnt.apply(o).any() for o in others]), dice_on_tests(
            learnt.apply, cracks
        )

    rows = []
    if "partial" in args.parts:
        for title, choose in ("half an image", left_half), ("ten strokes", ten_strokes):
            rows.append(
                [f"nuclei from {title}, Dice", cell(over_golds(nuclei, partial(partly, choose)))]
            )
    if "instances" in args.parts:
        rows.append(["nuclei instances, TP / (TP + FP + FN)", cell(over_golds(nuclei, instances))])
    if "clean" in args.parts:
        runs = over_golds(cracks, with_clean_tiles)
        rows += [
            ["tile_free left empty", cell(runs[..., 0])],
            ["tile_crack Dice beside it", cell(runs[..., 1])],
        ]
    if rows:
        print_table(["Task", "Result"], rows)


if __name__ == "__main__":
    main()
