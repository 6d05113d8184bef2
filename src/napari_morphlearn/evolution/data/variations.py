"""Variations of the gold samples. A procedure that fits them all carries over to new images."""

from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from ...morphology.labelling import restrict
from . import retouch
from .views import OBJECT, View

_SIDE = 256  # a variation is cropped to about this many pixels a side
_KINDS = (
    "smaller", "larger", "lit", "noisy", "faint", "rough", "many", "few", "cluttered", "stained",
    "empty",
)  # fmt: skip


def _vary(kind: str, view: View, rng: np.random.Generator) -> View | None:
    if kind in ("smaller", "larger"):
        scale = 0.65 if kind == "smaller" else 1.4
        view = retouch.cropped(view, int(_SIDE / max(scale, 1)), rng)
        return retouch.scaled(retouch.bent(view, rng) if scale < 1 else view, scale)
    view = retouch.cropped(view, _SIDE, rng)
    pixels = view.pixels
    if kind == "noisy":
        contrast = np.abs(retouch.contrast_of(view)).max()
        noise = rng.standard_normal(pixels.shape, np.float32) * contrast / 8
        return replace(view, pixels=pixels + noise)
    if kind == "lit":
        y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in view.truth.shape), indexing="ij")
        light = (1 + 0.15 * x + 0.1 * y).astype(np.float32)[..., None]
        return retouch.bent(replace(view, pixels=retouch.blurred(pixels * light, 0.6)), rng)
    if kind == "cluttered":
        return retouch.cluttered(view, rng)
    if kind == "stained":
        return retouch.stained(view, rng)
    emptied = retouch.without_objects(view, rng)
    if emptied is None:
        return None
    background, covered = emptied
    if kind == "empty":
        # It may still hold objects that the painter missed, so it counts for less.
        return replace(view, pixels=background, truth=np.zeros_like(view.truth), weight=0.5)
    if kind == "faint":
        count, parts = cv2.connectedComponents((view.truth == OBJECT).view(np.uint8))
        gains = np.full(count, 0.6) if count < 5 else 2 ** rng.uniform(-1.2, 0.6, count)
        nearest = ndimage.distance_transform_edt(parts == 0, None, False, True)
        gain = gains[parts[tuple(nearest)]].astype(np.float32)[..., None]
        return replace(view, pixels=background + gain * (pixels - background))
    if kind == "rough":  # the texture grows stronger away from the objects
        away = cv2.distanceTransform((~covered).view(np.uint8), cv2.DIST_L2, 3)
        gain = (away / 60).clip(0, 1)[..., None]
        return replace(
            view, pixels=pixels + 0.8 * gain * (background - retouch.blurred(background, 8))
        )
    if kind == "many":
        return retouch.multiplied(view, pixels - background, covered, rng)
    count, parts = cv2.connectedComponents(covered.view(np.uint8))
    if count < 5:
        return None
    inside = parts[view.truth == OBJECT]
    kept = parts == inside[rng.integers(len(inside))]
    few = np.where(kept[..., None], pixels, background)
    return replace(view, pixels=few, truth=restrict(view.truth, kept))


def grey_variations(painted: list[View], rng: np.random.Generator) -> list[View]:
    """Each kind of variation that suits the samples, and shaded noise."""
    sources = [view for view in painted if not view.empty]
    views = []
    for number, kind in enumerate(_KINDS):
        source = sources[number % len(sources)]
        if not (finite := np.isfinite(source.pixels)).all():
            filled = np.where(finite, source.pixels, np.median(source.pixels[finite]))
            source = replace(source, pixels=filled)
        view = _vary(kind, source, rng)
        if view is not None and view.empty == (kind == "empty"):
            views.append(view)
    noise = rng.standard_normal((160, 160, painted[0].pixels.shape[-1]), np.float32)
    noise += np.linspace(-6, 6, 160, dtype=np.float32)[:, None]  # an empty field is seldom even
    return [*views, View(noise, np.zeros((160, 160), np.uint8), painted=False)]


def mask_variations(painted: list[View], rng: np.random.Generator) -> list[View]:
    """For drawings: other sizes, and pieces missing from the inside of the objects."""
    views = []
    for view in [view for view in painted if not view.empty][:2]:
        views += [retouch.scaled(view, 0.7), retouch.scaled(view, 1.5)]
        depth = cv2.distanceTransform((view.truth == OBJECT).view(np.uint8), cv2.DIST_L2, 3)
        if (view.pixels[depth > 3] == 0).any():
            blotches = retouch.blurred(rng.standard_normal(depth.shape, np.float32), 2.5) > 0
            pixels = view.pixels & ~(blotches & (depth > 3))
            views.append(replace(view, pixels=pixels, painted=False))
    return views
