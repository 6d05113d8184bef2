"""Learn from one gold sample, and score on images that the learner has not seen."""

import ast
from dataclasses import replace
from functools import cache, partial

import cv2
import numpy as np
import peers
from common import DataSet, options, painter_beside, print_table, timed
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.evolution.data.samples import as_samples
from napari_morphlearn.evolution.priors import PRIORS
from napari_morphlearn.evolution.search import search_samples
from napari_morphlearn.evolution.settings import SearchSettings
from napari_morphlearn.measurement.scores import object_score

DEVELOPMENT = [
    *("crackforest", "tile_crack", "tile_blowhole", "solar_cracks", "nuclei", "em_membranes"),
    *("field_plants", "hela_phase", "metal_powder", "mitochondria_em", "superalloy"),
    "two_channel_cells",
]
SET_ASIDE = ["blood_smear", "grain_boundaries", "sandstone_ct", "stained_nuclei", "steel_patches"]
TESTS = 10


class Protocols:
    def __init__(self, args):
        changes = (change.split("=") for change in args.priors)
        self.priors = replace(PRIORS, **{name: ast.literal_eval(value) for name, value in changes})
        self.args, self.sets = args, [DataSet(args.data, name) for name in args.sets]
        self.procedure = cache(lambda data, name: self.evolve(data.read(name), data.mask(name)))

    def evolve(self, image, gold, where=None, start=(), instances=False):
        settings = SearchSettings(seed=self.args.seed, instances=instances)
        *_, last = search_samples(as_samples(image, gold, where), settings, start, self.priors)
        return last.procedure

    def report(self, header, measure, sets=None):
        """A row a set, then the means of the two groups and of all."""
        rows = {data.name: np.atleast_1d(measure(data)) for data in sets or self.sets}
        for title, names in (
            ("Development", DEVELOPMENT),
            ("Set aside", SET_ASIDE),
            ("All", [*rows]),
        ):
            if some := [rows[name] for name in names if name in rows]:
                rows[f"**{title}**"] = np.mean(some, axis=0)
        print_table(["Set", *header], [[n, *(f"{v:.3f}" for v in row)] for n, row in rows.items()])

    def having(self, folder):
        return [data for data in self.sets if (data.folder / folder).is_dir()]

    def dice(self):
        """Also: the share of test images flagged, and of pixels that change in a ninth alone."""

        def one(data, gold):
            procedure, tests = self.procedure(data, gold), data.test[:TESTS]
            return (
                dice_on(procedure.apply, data, tests),
                dice_on(lambda image: procedure.apply(darker(image)), data, tests),
                np.mean([bool(procedure.unusual(data.read(name))) for name in tests]),
                np.mean([changed_in_ninths(procedure, data, name) for name in tests[:5]]),
                procedure.chains[0].steps[0].step == "branch",
            )

        header = ["Dice", "At 60 % exposure", "Unusual", "Ninths", "Rules"]
        self.report(header, lambda data: np.mean([one(data, g) for g in data.gold], axis=0))

    def peers(self):
        learners = [
            partial(peers.forest, tuned=False),
            partial(peers.forest, tuned=True),
            peers.otsu,
        ]

        def one(learn, data, gold):
            apply = learn(data.read(gold).data, data.mask(gold), self.args.seed)
            return dice_on(lambda image: apply(image.data), data, data.test[:TESTS])

        self.report(
            ["Plain forest", "Tuned forest", "Otsu"],
            lambda data: [np.mean([one(learn, data, g) for g in data.gold]) for learn in learners],
        )

    def strokes(self):
        """With the scripted painter, `painter.py`, from beside the data."""
        painter = painter_beside(self.args.data)

        def one(data):
            image, truth = data.read(data.gold[0]), data.mask(data.gold[0])

            def learn(painting, last):
                start = [last] if last else []
                procedure = self.evolve(image, painting == painter.OBJECT, painting > 0, start)
                return procedure, procedure.apply(image) > 0

            procedures, found = zip(*painter.rounds(truth, learn, self.args.seed))
            own = [ml.score(each, truth).dice for each in found]
            tests = (dice_on(procedures[n].apply, data, data.test[:TESTS]) for n in (0, -1))
            return *tests, np.mean(np.diff(own) < -0.05)

        self.report(["Eight strokes", "Four rounds later", "Rounds that lose over 0.05"], one)

    def relearn(self):
        """One more stroke on the largest error, after the first eight."""
        painter = painter_beside(self.args.data)

        def one(data):
            image, truth, paintings = data.read(data.gold[0]), data.mask(data.gold[0]), []

            def learn(painting, last):
                paintings.append(painting.copy())
                start = [last[0]] if last else []
                run = timed(self.evolve, image, painting == painter.OBJECT, painting > 0, start)
                return run, run[0].apply(image) > 0

            first, found = next(painter.rounds(truth, learn, self.args.seed))
            errors = [
                (piece, value)
                for wrong, value in (
                    (truth & ~found, painter.OBJECT),
                    (found & ~truth, painter.BACKGROUND),
                )
                for piece in painter.largest_pieces(wrong, 1)
            ]
            piece, value = max(errors, key=lambda error: error[0].sum())
            stroke = painter.stroke(piece, np.random.default_rng(self.args.seed))
            second, after = learn(np.where(stroke, value, paintings[0]), first)
            tests = (dice_on(run[0].apply, data, data.test[:TESTS]) for run in (first, second))
            return first[1] / second[1], (after == truth)[stroke & piece].mean(), *tests

        self.report(["Times faster", "Of the stroke obeyed", "Dice before", "After"], one)

    def classes(self):
        def one(data, name):
            return class_dice(self.evolve(data.read(name), data.labels("classes", name)), data)

        self.report(
            ["Classes"], lambda d: np.mean([one(d, g) for g in d.gold]), self.having("classes")
        )

    def class_strokes(self):
        """Four strokes in each class, and four in the background."""
        painter, rng = painter_beside(self.args.data), np.random.default_rng(self.args.seed)

        def painted(gold):
            where = np.zeros(gold.shape, bool)
            for value in np.unique(gold).repeat(4):
                if (free := (gold == value) & ~where).any():
                    where |= (stroke := painter.stroke(free, rng))
                    yield stroke, value

        def one(data, name):
            painting = np.full((truth := data.labels("classes", name)).shape, -1)
            for stroke, value in painted(truth):
                painting[stroke] = value
            return class_dice(self.evolve(data.read(name), painting.clip(0), painting >= 0), data)

        self.report(
            ["Classes from strokes"],
            lambda d: np.mean([one(d, g) for g in d.gold]),
            self.having("classes"),
        )

    def instances(self):
        def one(data, name):
            objects = partial(data.labels, "instances")
            procedure = self.evolve(data.read(name), objects(name), instances=True)
            tests = data.test[:TESTS]
            return np.mean([object_score(procedure.apply(data.read(n)), objects(n)) for n in tests])

        self.report(
            ["Instances"], lambda d: np.mean([one(d, g) for g in d.gold]), self.having("instances")
        )

    def partial(self):
        data, rng = DataSet(self.args.data, "nuclei"), np.random.default_rng(self.args.seed)

        def one(name, choose):
            where = choose(data.mask(name), rng)
            return dice_on(
                self.evolve(data.read(name), data.mask(name) & where, where).apply, data, data.test
            )

        means = [
            np.mean([one(name, choose) for name in data.gold])
            for choose in (left_half, ten_strokes)
        ]
        print_table(["`nuclei` from half an image", "From ten strokes"], [np.round(means, 3)])


def dice_on(apply, data, names):
    return np.mean([ml.score(apply(data.read(name)), data.mask(name)).dice for name in names])


def darker(image):
    return ml.Image(np.rint(0.6 * image.data).astype(image.data.dtype), image.axes, rgb=image.rgb)


def changed_in_ninths(procedure, data, name):
    """Of the fullest and the emptiest ninth, applied alone: the pixels 12 px in that differ."""
    image, truth = data.read(name), data.mask(name)
    whole, (height, width) = procedure.apply(image), np.array(truth.shape) // 3
    ninths = [
        np.s_[y * height : (y + 1) * height, x * width : (x + 1) * width]
        for y, x in np.ndindex(3, 3)
    ]
    ninths.sort(key=lambda ninth: truth[ninth].mean())
    differ = (procedure.apply(image.cropped(n)) != whole[n] for n in (ninths[0], ninths[-1]))
    return np.mean([each[12:-12, 12:-12].mean() for each in differ])


def left_half(mask, rng):
    return np.indices(mask.shape)[1] < mask.shape[1] // 2


def class_dice(procedure, data):
    tests = data.test[:TESTS]
    found = np.concatenate([procedure.apply(data.read(n)).ravel() for n in tests])[None]
    wanted = np.concatenate([data.labels("classes", n).ravel() for n in tests])[None]
    return np.mean([ml.score(found == k, wanted == k).dice for k in procedure.classes])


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


def main():
    parts = ["dice", "strokes", "classes", "instances", "partial"]
    args = options(__doc__, seed=0, parts=parts, sets=DEVELOPMENT + SET_ASIDE, priors=[])
    protocols = Protocols(args)
    for part in args.parts:
        getattr(protocols, part)()


if __name__ == "__main__":
    main()
