"""Ways to alter a view while keeping its truth right: crop, warp, erase, copy, clutter."""

from dataclasses import replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...morphology.objects import label, shape_measure, tabulate
from .views import BACKGROUND, OBJECT, UNKNOWN, View


def _per_channel(pixels: Array, result: Array) -> Array:
    """OpenCV drops a last axis of one."""
    return result.reshape(result.shape[:2] + pixels.shape[2:])


def blurred(pixels: Array, sigma: float) -> Array:
    return _per_channel(pixels, cv2.GaussianBlur(pixels, (0, 0), sigma))


def cropped(view: View, side: int, rng: np.random.Generator) -> View:
    """Of a few windows on objects, the most typical or, if objects are few, the fullest."""
    height, width = view.truth.shape
    rows = min(height, max(side, side * side // width))
    columns = min(width, side * side // rows)
    inside = np.argwhere(view.truth == OBJECT)
    windows = []
    for y, x in inside[rng.integers(len(inside), size=6)]:
        top, left = np.clip([y - rows // 2, x - columns // 2], 0, [height - rows, width - columns])
        windows.append(np.s_[top : top + rows, left : left + columns])
    usual = len(inside) / view.truth.size
    wanted = usual if usual > 0.1 else 1
    best = min(windows, key=lambda window: abs((view.truth[window] == OBJECT).mean() - wanted))
    pixels, truth = (np.ascontiguousarray(a[best]) for a in (view.pixels, view.truth))
    return replace(view, pixels=pixels, truth=truth, weight=1, painted=False)


def scaled(view: View, scale: float) -> View:
    size = [max(1, round(side * scale)) for side in view.truth.shape[::-1]]
    if view.pixels.dtype.kind != "f":
        pixels, truth = (
            cv2.resize(a.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
            for a in (view.pixels, view.truth)
        )
        return replace(view, pixels=pixels, truth=truth, painted=False, scale=scale)
    objects, unknown = (
        cv2.resize((view.truth == value).astype(np.float32), size) > 0.5
        for value in (OBJECT, UNKNOWN)
    )
    pixels = _per_channel(view.pixels, cv2.resize(view.pixels, size))
    truth = np.where(unknown, UNKNOWN, objects).astype(np.uint8)
    return replace(view, pixels=pixels, truth=truth, scale=scale)


def bent(view: View, rng: np.random.Generator) -> View:
    """Gentle waves: the next crack is not as straight as the painted one."""
    if (view.truth == OBJECT).mean() > 0.1:  # so much is painted that it shows its own variety
        return view
    y, x = np.indices(view.truth.shape, np.float32)
    waves = [4 * np.sin(along / 8 + np.float32(rng.uniform(0, 7))) for along in (y, x)]

    def moved(image: Array, method: int) -> Array:
        return cv2.remap(image, x + waves[0], y + waves[1], method, None, cv2.BORDER_REFLECT)

    pixels = np.dstack(
        [moved(plane.copy(), cv2.INTER_LINEAR) for plane in np.moveaxis(view.pixels, -1, 0)]
    )
    return replace(view, pixels=pixels, truth=moved(view.truth, cv2.INTER_NEAREST))


def _fill_smoothly(pixels: Array, kept: Array) -> Array:
    """A local mean of the kept pixels, which widens until it reaches everywhere."""
    weight = kept.astype(np.float32)[..., None]
    total, count = blurred(pixels * weight, 3), blurred(weight, 3)
    if min(kept.shape) < 8:
        wide = pixels[kept].mean(axis=0) if kept.any() else pixels.mean(axis=(0, 1))
    else:
        coarse = _fill_smoothly((total / (count + 1e-6))[::2, ::2], count[::2, ::2, 0] > 0.1)
        wide = _per_channel(pixels, cv2.resize(coarse, kept.shape[::-1]))
    return ((total + 0.02 * wide) / (count + 0.02)).astype(np.float32)


def without_objects(view: View, rng: np.random.Generator) -> tuple[Array, Array] | None:
    """The pixels with the objects painted over by background, and where that was done."""
    objects = (view.truth == OBJECT).view(np.uint8)
    depth = cv2.distanceTransform(objects, cv2.DIST_L2, 3)
    margin = 3 + min(float(np.quantile(depth[objects > 0], 0.9)), 20) / 2
    near = cv2.distanceTransform(1 - objects, cv2.DIST_L2, 3) <= margin
    covered = near | (view.truth == UNKNOWN)
    if covered.mean() > 0.5:
        return None
    base = _fill_smoothly(view.pixels, ~covered)
    grain, todo = view.pixels - base, covered.copy()
    texture = np.where(covered[..., None], 0, grain)
    for shift in rng.integers(-40, 41, (12, 2)):
        usable = todo & ~np.roll(covered, shift, (0, 1))
        texture[usable] = np.roll(grain, shift, (0, 1))[usable]
        todo &= ~usable
    return base + texture, covered


def contrast_of(view: View) -> Array:
    """How far the objects stand out from what is beside them, in each channel."""
    objects = view.truth == OBJECT
    beside = (cv2.dilate(objects.view(np.uint8), np.ones((9, 9), np.uint8)) > 0) & ~objects
    if not objects.any() or not beside.any():
        return np.zeros(view.pixels.shape[-1], np.float32)
    return view.pixels[objects].mean(axis=0) - view.pixels[beside].mean(axis=0)


def multiplied(view: View, signal: Array, covered: Array, rng: np.random.Generator) -> View | None:
    """Copies of sparse objects, some fainter and some stronger, in the free places."""
    objects = view.truth == OBJECT
    if objects.mean() > 0.15:
        return None
    count, parts = cv2.connectedComponents(covered.view(np.uint8))
    whole = np.bincount(parts[objects], minlength=count) > 0
    whole[parts[view.truth == UNKNOWN]] = False
    thick = cv2.distanceTransform(objects.view(np.uint8), cv2.DIST_L2, 3).max() > 7
    pixels, truth = view.pixels.copy(), view.truth.copy()
    for _ in range(40 if thick else 3):
        shift = rng.integers(truth.shape)
        moved, moved_objects = (np.roll(a, shift, (0, 1)) for a in (parts, objects))
        free = whole.copy()
        free[moved[moved_objects & (truth != BACKGROUND)]] = False
        added = free[moved]
        pixels[added] += np.float32(rng.uniform(0.5, 1.2)) * np.roll(signal, shift, (0, 1))[added]
        truth[added & moved_objects] = OBJECT
        if (truth == OBJECT).mean() > 0.35:
            break
    view = replace(view, pixels=pixels, truth=truth)
    return scaled(view, 0.5) if thick else view  # crowded objects tend to be small


def _spreads(objects: Array) -> Array:
    """For each object pixel, how unlike a disc its object is."""
    count, labels = label(objects)
    return shape_measure(tabulate(objects, labels, count, moments=True), "spread")[labels[objects]]


def cluttered(view: View, rng: np.random.Generator) -> View | None:
    """What the next image of a sparse scene may well hold: a rim, and marks unlike the objects."""
    objects = view.truth == OBJECT
    if objects.mean() > 0.05 or min(objects.shape) < 64:
        return None
    height, width = objects.shape
    spread = _spreads(objects)
    radius = cv2.distanceTransform(objects.view(np.uint8), cv2.DIST_L2, 3).max()
    marks = np.zeros(objects.shape, np.float32)
    rim = np.array([(0, 0), (width // 12, 0), (1, height), (0, height)], np.int32)
    cv2.fillPoly(marks, [rim], 1.2)
    for strength in 0.9, 0.6, -1:
        start, end = (rng.integers((width, height)).tolist() for _ in range(2))
        if strength < 0 or spread.max() < 2:  # a line, among round objects
            cv2.line(marks, start, end, strength, max(1, round(radius / 2)))
        if spread.min() > 2.5:  # a spot, among lines
            cv2.circle(marks, start, round(radius) + 1, strength, -1)
    away = cv2.distanceTransform((~objects).view(np.uint8), cv2.DIST_L2, 3) > 8
    added = blurred(marks * away, 1)[..., None] * contrast_of(view)
    return replace(view, pixels=(view.pixels + added).clip(view.pixels.min(), None))


def stained(view: View, rng: np.random.Generator) -> View | None:
    """For a network of lines: mottled patches of the lines' colour in the meshes, and shading."""
    objects = view.truth == OBJECT
    if objects.mean() <= 0.05 or np.median(_spreads(objects)) < 2.5:
        return None
    patches, mottle = (blurred(rng.standard_normal(objects.shape, np.float32), s) for s in (14, 2))
    stain = np.where(
        (patches > 0.3 * patches.std()) & ~objects, 0.7 + 0.25 * mottle / mottle.std(), 0
    )
    stain += 0.5 * patches[::-1, ::-1] / patches.std()
    added = blurred(stain.astype(np.float32), 1)[..., None] * contrast_of(view)
    return replace(view, pixels=view.pixels + added, weight=2)
