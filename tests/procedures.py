"""Procedures that, between them, use every step; and an image on which each finds something."""

import numpy as np
from scipy import ndimage

from napari_morphlearn.procedure.chain import Chain
from napari_morphlearn.procedure.model import Procedure
from napari_morphlearn.procedure.steps import grey as g
from napari_morphlearn.procedure.steps import mask as m
from napari_morphlearn.procedure.steps.element import Element

LEARNT = Element(shape="learnt", rows=["00110", "10000", "01010", "00100", "00011"])
DISC = Element(shape="disc", radius=3)
CUT = g.Rescale(by="otsu", times_noise=1, least=1), g.Threshold(low=0.5, high=1.1)


def texture(seed, name=""):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(110, 131)), 3)
    image = (120 + 40 * field / field.std() + rng.normal(0, 6, field.shape)).clip(0, 255)
    return (image > 130) * np.uint8(255) if name == "binarise" else image.astype(np.uint8)


def _chain(before=(), after=(), label=1):
    return Chain(label=label, steps=(g.Normalise(), *before, *CUT, *after))


_GREY = [
    *(kind(radius=5) for kind in (g.Smooth, g.TopHat, g.LocalContrast, g.AboveMean, g.Gradient)),
    *(kind(radius=4) for kind in (g.AgainstTexture, g.OpenDisc, g.CloseDisc)),
    *(kind(length=17) for kind in (g.OpenLines, g.CloseLines, g.AverageLines, g.Spots)),
    g.Compress(softness=0.3), g.Invert(), g.Median(radius=2), g.TrimFlanks(radius=3, share=0.5),
    g.Ridges(length=13, width=4), g.ByElement(element=LEARNT, closing=True),
]  # fmt: skip
_MASK = {
    "paper": [m.Dilate(element=LEARNT, repeats=3), m.Open(element=DISC), m.Erode(element=LEARNT)],
    "close": [m.Close(element=Element(shape="square", radius=2)), m.FillHoles(max_area=60)],
    "seeded": [m.KeepSeeded(min_area=30)],
    "shapes": [m.KeepObjects(measure="elongation", low=1.5)],
    "template": [m.HitOrMiss(hits=[(0, 6), (3, 0)], misses=[(-5, -5)]), m.KeepSeeded()],
}
SPLIT = m.Split(depth=8, blur_radius=1, spacing=3, dip=0.5)
EVERY_STEP = {
    **{step.step: Procedure(chains=[_chain([step])]) for step in _GREY},
    **{name: Procedure(chains=[_chain(after=steps)]) for name, steps in _MASK.items()},
    "binarise": Procedure(chains=[Chain(label=1, steps=(g.Channel(), g.Binarise(dark=False)))]),
    "classes": Procedure(
        chains=[_chain(label=300), _chain([g.Gradient(radius=2)], _MASK["close"], label=2)]
    ),
    "numbered": Procedure(chains=[_chain()], instances=True),
    "split": Procedure(chains=[_chain([g.Smooth(radius=3)], [SPLIT])], instances=True),
}
