"""The main job on a bundled sample: in napari if there is a screen, or else as a picture."""

import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from .. import samples
from ..core.overlays import outlined
from ..evolution.api import evolve
from ..io.atomic import replacing
from ..measurement.scores import overall, score


def has_screen() -> bool:
    if os.environ.get("QT_QPA_PLATFORM") == "offscreen":
        return False
    return sys.platform in ("win32", "darwin") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )


def run_headless(picture: Path) -> str:
    """Learn from one synthetic surface, apply to three others, and return the report."""
    (image, gold), *others = (samples.pellet(seed) for seed in range(4))
    procedure = evolve(image, gold, seed=0)
    results = [procedure.apply(other) for other, _ in others]
    scores = [score(r, truth, by_class=True) for r, (_, truth) in zip(results, others)]
    panels = [outlined(image, gold), *(outlined(o, r) for (o, _), r in zip(others, results))]
    sheet = Image.fromarray(np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])]))
    titles = ["gold sample (synthetic)", *(f"new image: Dice {s.dice:.2f}" for s in scores)]
    for number, title in enumerate(titles):
        corner = 8 + number % 2 * image.shape[1], 6 + number // 2 * image.shape[0]
        ImageDraw.Draw(sheet).text(corner, title, "white", font_size=16)
    with replacing(picture) as partial:
        sheet.save(partial, "PNG")
    return "\n".join(
        [
            "Learnt from one synthetic pellet surface (1 = cracks, 2 = pits).",
            str(procedure),
            *(f"New image {n}: {s}" for n, s in enumerate(scores, 1)),
            f"Overall: {overall(scores)}",
            f"Picture: {picture}",
        ]
    )
