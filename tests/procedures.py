"""Procedures that, between them, use every step; and an image on which each finds something."""

import numpy as np
from scipy import ndimage

from napari_morphlearn.evolution.data.samples import as_samples, read_patches
from napari_morphlearn.evolution.data.summary import summarise
from napari_morphlearn.procedure.chain import Chain, Splitting
from napari_morphlearn.procedure.model import Procedure
from napari_morphlearn.procedure.steps import framewise as f
from napari_morphlearn.procedure.steps import grey as g
from napari_morphlearn.procedure.steps import mask as m
from napari_morphlearn.procedure.steps.element import Element
from napari_morphlearn.procedure.steps.objects import ClassifyObjects, Split, Watershed
from napari_morphlearn.procedure.steps.rule import AddUp, Branch, Compete, Probe, Strongest

LEARNT = Element(shape="learnt", rows=["00110", "10000", "01010", "00100", "00011"])
DISC = Element(shape="disc", radius=3)
CUT = f.Rescale(by="otsu", times_noise=1, least=1), g.Threshold(low=0.5, high=1.1)


def texture(seed, name=""):
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(110, 131)), 3)
    image = (120 + 40 * field / field.std() + rng.normal(0, 6, field.shape)).clip(0, 255)
    return (image > 130) * np.uint8(255) if name == "binarise" else image.astype(np.uint8)


def _chain(before=(), after=(), label=1):
    return Chain(label=label, steps=(f.Normalise(), *before, *CUT, *after))


PIECES = g.Unexplained(
    spacing=2,
    faint=900,
    gses=np.random.default_rng(0).integers(-40, 40, (5, 37)).tolist(),
    usual=[90, 100, 110, 120, 130],
)
_GREY = [
    *(kind(radius=5) for kind in (g.Smooth, g.TopHat, g.LocalContrast, g.AboveMean, g.Gradient)),
    *(kind(radius=4) for kind in (g.AgainstTexture, g.OpenDisc, g.CloseDisc)),
    *(kind(length=17) for kind in (g.OpenLines, g.CloseLines, g.AverageLines, g.Spots)),
    f.Compress(softness=0.3), g.Invert(), g.ShareOfPeak(radius=3),
    g.Logarithm(black=-200, softness=0.3), g.Median(radius=2), g.TrimFlanks(radius=3, share=0.5),
    PIECES, g.Ridges(length=13, width=4), g.ByElement(element=LEARNT, closing=True),
]  # fmt: skip
_MASK = {
    "paper": [m.Dilate(element=LEARNT, repeats=3), m.Open(element=DISC), m.Erode(element=LEARNT)],
    "close": [m.Close(element=Element(shape="square", radius=2)), m.FillHoles(max_area=60)],
    "seeded": [m.KeepSeeded(min_area=30)],
    "shapes": [m.KeepObjects(measure="elongation", low=1.5)],
    "template": [
        m.HitOrMiss(hits=[(0, 6), (3, 0)], misses=[(-5, -5), (7, 1)], tolerance=1),
        m.KeepSeeded(),
    ],
}
SPLIT = Split(depth=8, blur_radius=1, spacing=3, dip=0.5)
GREY = summarise(read_patches(as_samples(texture(0), texture(0) > 130, None)))
EVEN = g.Threshold(low=0.25, high=0.25)


def _rule(*filters, bias=0):
    curve = {"knots": (-40, 0, 30, 90), "curve": (-1, -0.5, 0.2, 1)}
    branches = [Branch(weight=3 - n, filters=own, **curve) for n, own in enumerate(filters)]
    return *branches, AddUp(bias=bias), g.Smooth(radius=1)


def _competing(background):
    rules = _rule([], [g.TopHat(radius=4)]), _rule([g.Invert()], [g.Gradient(radius=1)], bias=-1)
    steps = [(*rule, Compete(background=background), EVEN) for rule in rules]
    return [Chain(label=label, steps=own) for label, own in zip((7, 3), steps)]


WATERSHED = Watershed(depth=6, blur_radius=1, neck=0.3, least_radius=1)
CLASSIFIER = ClassifyObjects(weights=[(1, 0, 0.2, 0, 0), (0, 1, 0, 0.3, 0.1)], biases=(0, 0.5))
_PROBES = [
    Probe(flaw="marks", filters=[g.TopHat(radius=4)], limit=150, power=1.5),
    Probe(flaw="patterns", filters=[PIECES], limit=2600, power=2),
]
_CALIBRATED = {
    "probes": {
        "chains": [Chain(label=1, steps=(*_PROBES, Strongest(), g.Threshold(low=0.8, high=1)))]
    },
    "strict": {"chains": _competing(True), "tolerance": 0.8},
    "lenient": {"chains": _competing(True), "tolerance": 3},
    "chain": {
        "chains": [
            Chain(
                label=1,
                steps=(
                    g.Mix(),
                    g.Smooth(radius=2),
                    g.Threshold(low=0.05, high=0.1),
                    m.KeepSeeded(),
                ),
            )
        ]
    },
    "rule": {
        "chains": [Chain(label=1, steps=(*_rule([g.Smooth(radius=2)], [g.Spots(length=9)]), EVEN))]
    },
    "competition": {"chains": _competing(True)},
    "seams": {
        "chains": [Chain(label=1, steps=(*_rule([]), EVEN))],
        "splitting": Splitting(steps=(*_rule([g.Gradient(radius=1)], bias=-2.5), EVEN, WATERSHED)),
    },
    "objects with classes": {
        "chains": _competing(True),
        "splitting": Splitting(steps=(WATERSHED, CLASSIFIER)),
    },
    "coarse chain": {
        "chains": [Chain(label=1, steps=(g.TopHat(radius=3), g.Threshold(low=0.1, high=0.2)))],
        "shrink": 2,
        "ignores": ("padding", "scale bars"),
    },
    "coarse objects": {
        "chains": _competing(True),
        "splitting": Splitting(
            steps=(*_rule([g.Gradient(radius=1)], bias=-3.5), EVEN, WATERSHED, CLASSIFIER)
        ),
        "shrink": 3,
    },
    "no background": {"chains": _competing(False), "splitting": Splitting(steps=(CLASSIFIER,))},
}
EVERY_STEP = {
    **{name: Procedure(calibration=GREY, **parts) for name, parts in _CALIBRATED.items()},
    **{step.step: Procedure(chains=[_chain([step])]) for step in _GREY},
    **{name: Procedure(chains=[_chain(after=steps)]) for name, steps in _MASK.items()},
    "binarise": Procedure(chains=[Chain(label=1, steps=(f.Channel(), f.Binarise(dark=False)))]),
    "classes": Procedure(
        chains=[_chain(label=300), _chain([g.Gradient(radius=2)], _MASK["close"], label=2)]
    ),
    "numbered": Procedure(chains=[_chain()], splitting=Splitting()),
    "split": Procedure(chains=[_chain([g.Smooth(radius=3)])], splitting=Splitting(steps=[SPLIT])),
}
