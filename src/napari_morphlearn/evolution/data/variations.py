"""Variations of the gold samples. A procedure that fits them all carries over to new images."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from ...core.arrays import Array
from ...morphology.exposure import CEILING
from ...morphology.objects import label
from ...procedure.steps.calibration import Calibrate
from ..priors import Priors
from .shapes import LARGEST_SQUARE, largest_square, object_radius, window_at
from .traits import Traits
from .views import BACKGROUND, OBJECT, UNKNOWN, View

_COPIES = 12  # tries to fill a field
_CROWDED = 1, 3, 5  # the variations of a dark field that are filled with copies,
_CROWDED_SIZE = 0.7  # which are smaller, as crowded cells are
_WITH_SEAMS = 3, 7, 11  # the variations that show a mosaic. With more, flat phases lose area.
# Times, by variation: enough to tell a filter that follows the width.
_THICKENINGS = {2: 3, 5: 2, 8: 3}


def _by_channel(pixels: Array, result: Array) -> Array:
    """OpenCV drops a last axis of one."""
    return result.reshape(result.shape[:2] + pixels.shape[2:])


def resized(view: View, scale: float) -> View:
    size = [max(1, round(side * scale)) for side in view.truth.shape[::-1]]

    def nearest(values: Array) -> Array:
        return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)

    if view.pixels.ndim == 2:  # a mask, or a drawing
        return replace(
            view.moved(nearest(view.pixels.astype(np.uint8)), nearest), painted=False, scale=scale
        )
    pixels = _by_channel(view.pixels, cv2.resize(np.ascontiguousarray(view.pixels), size))
    moved = view.moved(pixels, nearest)
    if view.classes is None and view.objects is None:  # outlines without steps
        inside = cv2.resize((view.truth == OBJECT).astype(np.float32), size) > 0.5
        if not (view.truth == UNKNOWN).any():
            moved = replace(moved, truth=inside.view(np.uint8))
    return replace(moved, painted=False, scale=scale)


def _thickened(view: View, times: float, radius: float) -> View:
    """Thin objects magnified about their middle lines, so that a mask takes its object's width."""
    lines = skeletonize(view.truth == OBJECT)
    distance, nearest = ndimage.distance_transform_edt(~lines, return_indices=True)
    edge = times * (radius + 1)
    zoom = np.interp(distance, [edge, 4 * edge], [1 / times, 1])
    return _warped(view, *(nearest + (np.indices(lines.shape) - nearest) * zoom))


def _warped(view: View, rows: Array, columns: Array) -> View:
    """Each pixel is taken from the place that `rows` and `columns` give."""
    y, x = rows.astype(np.float32), columns.astype(np.float32)

    def moved(image: Array, method: int = cv2.INTER_NEAREST) -> Array:
        return cv2.remap(image, x, y, method, None, cv2.BORDER_REFLECT)

    planes = [moved(plane.copy(), cv2.INTER_LINEAR) for plane in np.moveaxis(view.pixels, -1, 0)]
    return view.moved(np.dstack(planes), moved)


def _bent(view: View, rng: np.random.Generator, priors: Priors) -> View:
    """Thin objects made to wander, so that no filter relies on one example's being straight."""
    shape = view.truth.shape
    knots = [2 + side // priors.bend_length for side in shape]
    depth = cv2.distanceTransform((view.truth != OBJECT).view(np.uint8), cv2.DIST_L2, 3)
    fading = np.interp(depth, [priors.bend_length, 3 * priors.bend_length], [1, 0])
    y, x = (
        own
        + fading
        * cv2.resize(
            priors.bend * rng.standard_normal(knots), shape[::-1], None, 0, 0, cv2.INTER_CUBIC
        )
        for own in np.indices(shape)
    )
    return _warped(view, y, x)


def _crowded(view: View, share: float, rng: np.random.Generator) -> View:
    """Bright objects on a dark field, with shifted copies of them in the free places."""
    count, pieces = label(view.truth == OBJECT)
    nearest = ndimage.distance_transform_edt(
        pieces == 0, return_distances=False, return_indices=True
    )
    owners, original = pieces[tuple(nearest)], view
    for _ in range(_COPIES):
        if (view.truth == OBJECT).mean() > share:
            break
        roll = partial(np.roll, shift=tuple(rng.integers(view.truth.shape)), axis=(0, 1))
        copy, free = original.moved(roll(original.pixels), roll), np.ones(count, bool)
        free[roll(pieces)[view.truth != BACKGROUND]] = False
        free[np.concatenate([pieces[[0, -1]].ravel(), pieces[:, [0, -1]].ravel()])] = False
        added = free[roll(owners)]
        pixels = np.where(added[..., None], np.maximum(view.pixels, copy.pixels), view.pixels)
        known = {
            name: np.where(added & (copy.truth == OBJECT), getattr(copy, name), getattr(view, name))
            for name in ("truth", "classes", "trust")
            if getattr(view, name) is not None
        }
        view = replace(view, pixels=pixels, **known)
    return view


def relit(
    view: View,
    calibration: Calibrate,
    rng: np.random.Generator,
    priors: Priors,
    hazy: bool = False,
    seams: bool = False,
) -> View:
    """In other light, as far as calibration may leave it. `seams` are those of a mosaic."""
    channels = calibration.references[-view.pixels.shape[-1] :]
    scale = calibration.scale
    black = lowest = np.array([-scale * channel.background for channel in channels], np.float32)
    pixels = view.pixels.astype(np.float32)
    if hazy:
        spread = _by_channel(pixels, cv2.GaussianBlur(pixels, (0, 0), rng.uniform(4, 20)))
        pixels += priors.haze * rng.uniform(0.3, 1) * (spread + rng.uniform(0, scale / 8))
    field = rng.standard_normal((3, 3), np.float32) * (priors.shading * rng.random())
    shade = cv2.resize(field, view.truth.shape[::-1], interpolation=cv2.INTER_CUBIC)
    if seams:
        shade = np.roll(shade, tuple(rng.integers(shade.shape)), axis=(0, 1))
        black = black - np.float32(priors.seams * scale)
    pixels += shade[..., None] * (pixels - black)
    octaves = priors.octaves_of_glow if calibration.is_dark else priors.octaves_of_gain
    gain, offset = rng.uniform(-1, 1, 2)
    hue, tint = rng.uniform(-1, 1, (2, len(channels))) * priors.octaves_of_hue
    pixels *= np.float32(2 ** (octaves * gain + hue))
    pixels += np.float32(scale * (priors.offset * offset + tint / 5))
    floors = lowest + np.array([scale * channel.floor for channel in channels], np.float32)
    levels = np.rint(pixels.clip(floors, lowest + CEILING * scale)).astype(np.int16)
    return replace(view, pixels=levels, painted=False)


def _a_place_of(view: View, number: int, rng: np.random.Generator) -> Array:
    """A trusted pixel of each class in turn, so that rare classes are varied too."""
    labels = view.labels
    if view.trust is not None and (painted := np.where(view.trust >= 1, labels, 0)).any():
        labels = painted
    present = np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1 if labels.max() > 1 else [1]
    places = np.flatnonzero(labels == present[number % len(present)])
    return np.array(divmod(places[rng.integers(len(places))], labels.shape[1]))


def crop_of_objects(view: View, side: int, rng: np.random.Generator, turn: int = 0) -> View:
    centre = _a_place_of(view, turn, rng) + rng.integers(-side // 3, side // 3, 2)
    return view.cropped(window_at(centre, side, view.truth.shape))


def _extremes(view: View) -> list[View]:
    """Small crops that are all one label, or as full as any. Filters mirror them at the frame, so
    they stand for whole fields of that kind."""
    labels, known = view.labels, view.truth != UNKNOWN
    squares = [largest_square(known & (labels == value)) for value in range(labels.max() + 1)]
    side = round(max(LARGEST_SQUARE, 6 * object_radius(view)))
    share = cv2.blur((labels > 0).astype(np.float32), (side, side), borderType=cv2.BORDER_CONSTANT)
    if share.max() > 0.3:
        squares.append(
            window_at(np.array(np.unravel_index(share.argmax(), share.shape)), side, share.shape)
        )
    return [view.cropped(square) for square in squares if square]


def sized_variations(
    golds: list[View], count: int, side: int, octaves: float, rng: np.random.Generator
) -> Iterator[View]:
    """Crops with objects in them, from the smallest size to the largest."""
    for number in range(count):
        scale = 2 ** (octaves * ((2 * number + 1) / count - 1))
        crop = crop_of_objects(golds[number % len(golds)], round(side / scale), rng, number)
        if not (view := resized(crop, scale)).empty:
            yield view


def _small_crops(gold: View, rng: np.random.Generator, priors: Priors) -> Iterator[View]:
    """Those in which a filter that depends on the frame goes wrong."""
    rim = priors.crop_rim
    side = min(priors.crop_side, max(4 * rim, min(gold.truth.shape) // 3))
    for number in range(priors.crops):
        crop = crop_of_objects(gold, side, rng, number)
        inside = crop.truth[rim:-rim, rim:-rim]
        if (inside == OBJECT).any():
            truth = np.pad(inside, rim, constant_values=UNKNOWN)
            yield replace(crop, truth=truth, weight=priors.crop_weight)


def grey_variations(
    painted: list[View],
    calibration: Calibrate,
    traits: Traits,
    rng: np.random.Generator,
    priors: Priors,
) -> list[View]:
    golds = [view for view in painted if not view.empty]
    clean = [view for view in painted if view.empty and (view.truth == BACKGROUND).any()]
    # Only contrast with a plain ground outlasts a seam. Several phases need their levels.
    is_plain = traits.is_flat or (calibration.is_dark and not traits.are_defects)
    has_seams = is_plain and golds[0].classes is None
    has_fine_detail = traits.is_flat or traits.thinness == 1
    octaves = priors.octaves_of_fine if has_fine_detail else priors.octaves_of_size
    sized = sized_variations(golds, priors.variations, priors.variation_side, octaves, rng)
    views = []
    for number, view in enumerate(sized):
        radius = object_radius(view)
        if radius < priors.thin_radius and number in _THICKENINGS:
            view = _thickened(view, _THICKENINGS[number], radius)
        if clean and radius < priors.bent_radius:
            view = _bent(view, rng, priors)
        if calibration.is_dark and number in _CROWDED:
            view = _crowded(resized(view, _CROWDED_SIZE), priors.crowding, rng)
        hazy = calibration.is_dark and number % 2 == 1
        seams = has_seams and number in _WITH_SEAMS
        views.append(relit(replace(view, weight=1), calibration, rng, priors, hazy, seams))
    others = [replace(view, weight=priors.clean_weight) for view in clean]
    if not traits.is_rare:
        weight = priors.flat_extremes_weight if traits.is_flat else priors.extremes_weight
        others += [replace(view, weight=weight) for view in _extremes(golds[0])]
        others += _small_crops(golds[0], rng, priors)
    return views + [relit(view, calibration, rng, priors) for view in others]


def mask_variations(painted: list[View], rng: np.random.Generator) -> list[View]:
    """For drawings: other sizes, and pieces missing from the inside of the objects."""
    views = []
    for view in [view for view in painted if not view.empty][:2]:
        views += [resized(view, 0.7), resized(view, 1.5)]
        depth = cv2.distanceTransform((view.truth == OBJECT).view(np.uint8), cv2.DIST_L2, 3)
        if (view.pixels[depth > 3] == 0).any():
            noise = rng.standard_normal(depth.shape, np.float32)
            blotches = cv2.GaussianBlur(noise, (0, 0), 2.5) > 0
            pixels = view.pixels & ~(blotches & (depth > 3))
            views.append(replace(view, pixels=pixels, painted=False))
    return views
