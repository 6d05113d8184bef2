"""Learn from one gold sample, and score on images that the learner has not seen."""

from functools import partial

import cv2
import numpy as np
import peers
from common import painter_beside
from protocols import Protocols, dice_on
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.measurement.scores import object_score

TESTS = 10
CLASSES = ["solar_cracks", "field_plants", "superalloy", "blood_smear", "sandstone_ct"]
INSTANCES = [
    *("nuclei", "metal_powder", "stained_nuclei"),
    *("cornea_cells", "gravel", "hela_dic", "tem_nanorods"),
]


class OneGold(Protocols):
    def dice(self):
        """Also: the share of test images flagged, and of pixels that change in a ninth alone."""

        def one(data, gold):
            procedure, tests = self.evolve(data.read(gold), data.mask(gold)), data.test[:TESTS]
            return (
                dice_on(procedure.apply, data, tests),
                dice_on(lambda image: procedure.apply(darker(image)), data, tests),
                np.mean([bool(procedure.unusual(data.read(name))) for name in tests]),
                np.mean([changed_in_ninths(procedure, data, name) for name in tests[:5]]),
                max(1, sum(step.step == "branch" for step in procedure.chains[0].steps)),
            )

        header = ["Dice", "At 60 % exposure", "Unusual", "Ninths", "Clues"]
        self.report(header, lambda data: np.mean([one(data, g) for g in data.gold], axis=0))

    def peers(self):
        learners = [
            partial(peers.forest, tuned=False),
            partial(peers.forest, tuned=True),
            peers.otsu,
        ]

        def one(learn, data, gold):
            apply = learn(data.read(gold).data, data.mask(gold), self.seed)
            return dice_on(lambda image: apply(image.data), data, data.test[:TESTS])

        self.report(
            ["Plain forest", "Tuned forest", "Otsu"],
            lambda data: [np.mean([one(learn, data, g) for g in data.gold]) for learn in learners],
        )

    def classes(self):
        def one(data, name):
            return class_dice(self.evolve(data.read(name), data.labels("classes", name)), data)

        self.report(["Classes"], lambda d: np.mean([one(d, g) for g in d.gold]), CLASSES)

    def class_strokes(self):
        """Four strokes in each class, and four in the background."""
        painter, rng = painter_beside(self.args.data), np.random.default_rng(self.seed)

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
            CLASSES,
        )

    def instances(self):
        def one(data, name):
            objects = partial(data.labels, "instances")
            procedure = self.evolve(data.read(name), objects(name), instances=True)
            tests = data.test[:TESTS]
            return np.mean([object_score(procedure.apply(data.read(n)), objects(n)) for n in tests])

        self.report(["Instances"], lambda d: np.mean([one(d, g) for g in d.gold]), INSTANCES)

    def partial(self):
        def one(data, name, choose):
            where = choose(data.mask(name), np.random.default_rng(self.seed))
            procedure = self.evolve(data.read(name), data.mask(name) & where, where)
            return dice_on(procedure.apply, data, data.test)

        def both(data):
            choices = left_half, ten_strokes
            return [np.mean([one(data, name, choose) for name in data.gold]) for choose in choices]

        self.report(["From half an image", "From ten strokes"], both, ["nuclei"])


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


if __name__ == "__main__":
    OneGold.main(__doc__, ["dice", "classes", "class_strokes", "instances", "partial"])
