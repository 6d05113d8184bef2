"""Teaching with a brush: hasty and careful strokes, high magnification, and large images.

The strokes are those of the scripted painter, `painter.py`, from beside the data.
"""

from functools import cached_property

import cv2
import numpy as np
import peers
from common import DataSet, painter_beside, read_grey, timed
from protocols import Protocols, dice_on
from sklearn.ensemble import RandomForestClassifier

import napari_morphlearn as ml

MAGNIFIED = [
    *("crackforest", "nuclei", "em_membranes", "blood_smear", "hela_phase", "mitochondria_em"),
    *("solar_cracks", "superalloy", "two_channel_cells", "steel_patches"),
]
LARGE = ["vessels", "steel_patches", "nuclei", "em_membranes", "superalloy", "crackforest"]
DROP = 0.05


def obeyed(found, painting, truth):
    """Of the rightly painted pixels, the share that a result agrees with, for the worse label."""
    return min(found[(painting == 1) & truth].mean(), (~found)[(painting == 2) & ~truth].mean())


def magnified(image, mask, rng):
    pixels = cv2.resize(image.data.astype("f4"), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    pixels += 0.05 * pixels.std() * rng.standard_normal(pixels.shape, "f4")
    outlines = cv2.resize(mask.astype("f4"), None, fx=3, fy=3) > 0.5
    return ml.Image(pixels, image.axes, rgb=image.rgb), outlines


def nine_fields(data):
    names = (data.gold + data.test)[:9]
    height, width = np.min([data.mask(name).shape for name in names], axis=0)

    def tiled(read):
        fields = [read(name)[:height, :width] for name in names]
        return np.vstack([np.hstack(fields[at : at + 3]) for at in (0, 3, 6)])

    first = data.read(names[0])
    pixels = tiled(lambda name: data.read(name).data)
    return ml.Image(pixels, first.axes, rgb=first.rgb), tiled(data.mask)


class Teaching(Protocols):
    @cached_property
    def painter(self):
        return painter_beside(self.args.data)

    def _hasty_rounds(self, image, truth):
        def learn(painting, _):
            return painting, ml.complete(image, painting == 1, where=painting > 0) > 0

        return self.painter.rounds(truth, learn, self.seed, hasty=True)

    def hasty(self):
        def one(data):
            image, truth = data.read(data.gold[0]), data.mask(data.gold[0])
            paintings, golds = zip(*self._hasty_rounds(image, truth))
            dice = [ml.score(gold, truth).dice for gold in golds]
            last, objects = paintings[-1], paintings[0] == 1
            procedure = self.evolve(image, last == 1, last > 0)
            return (
                dice[0],
                dice[-1],
                obeyed(golds[-1], last, truth),
                np.mean(np.diff(dice) < -DROP),
                dice_on(procedure.apply, data, data.test[:5]),
                ml.score(ml.complete(image, objects, where=objects), truth).dice,
            )

        self.report(["First gold", "Corrected", "Obeyed", "Drops", "Others", "No Background"], one)

    def careful(self):
        def one(data):
            image, truth = data.read(data.gold[0]), data.mask(data.gold[0])

            def learn(painting, last):
                procedure = self.evolve(image, painting == 1, painting > 0, [last] if last else [])
                return procedure, procedure.apply(image) > 0

            procedures = [each for each, _ in self.painter.rounds(truth, learn, self.seed)]
            return [dice_on(procedures[n].apply, data, data.test[:10]) for n in (0, -1)]

        self.report(["Eight strokes", "Four rounds later"], one)

    def magnified(self):
        def one(data):
            def dice(pairs):
                procedure = self.evolve(*pairs[0])
                return np.mean([ml.score(procedure.apply(i), m).dice for i, m in pairs[1:]])

            rng = np.random.default_rng(self.seed)
            pairs = [(data.read(name), data.mask(name)) for name in data.gold[:1] + data.test[:5]]
            return dice(pairs), dice([magnified(*pair, rng) for pair in pairs])

        self.report(["As it is", "Three times as large"], one, MAGNIFIED)

    def _large_painting(self, root, name):
        if name == "vessels":
            folder = root / "failures" / "vessels"
            mask, strokes = (read_grey(folder / f"{each}.png") for each in ("mask", "strokes"))
            return ml.read(folder / "image.png"), mask > 0, strokes
        image, truth = nine_fields(DataSet(root, name))
        rng, painting = np.random.default_rng(self.seed), np.zeros(truth.shape, np.uint8)
        for value, region, longest in [(1, truth, 60), (2, ~truth, 160)] * 20:
            painting[self.painter.drag(region & (painting == 0), rng, longest)] = value
        return image, truth, painting

    def large(self):
        def one(example):
            image, truth, painting = example
            whole = self.evolve(image, truth).apply(image)
            found = self.evolve(image, painting == 1, painting > 0).apply(image) > 0
            dice = [ml.score(each, truth).dice for each in (whole, found)]
            return *dice, obeyed(found, painting, truth)

        self.report(["Whole mask", "Strokes", "Obeyed"], one, LARGE, self._large_painting)

    def stroke_speed(self):
        """From a stroke to the new gold, against a forest whose features are at hand."""

        def one(data):
            image, truth = data.read(data.gold[0]), data.mask(data.gold[0])
            painting = next(self._hasty_rounds(image, truth))[0]
            table, labels = peers.features_of(image.data), painting.ravel()

            def forest():
                trees = RandomForestClassifier(50, max_depth=12, random_state=self.seed)
                return trees.fit(table[labels > 0], labels[labels > 0]).predict(table)

            ours = timed(ml.complete, image, painting == 1, where=painting > 0)[1]
            return ours, timed(forest)[1] / ours

        self.report(["Seconds", "Times the forest's speed"], one)


if __name__ == "__main__":
    Teaching.main(__doc__, ["hasty", "careful", "magnified", "large", "stroke_speed"])
