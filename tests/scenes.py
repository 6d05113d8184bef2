"""Synthetic images with known answers."""

import cv2
import numpy as np
from scipy import ndimage


def blobs(seed, count=12, radius=9, shape=(160, 200), gap=5, contrast=90):
    """Bright discs on a noisy background, and their numbers. A negative gap makes them overlap."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape)
    objects, centres = np.zeros(shape, np.int32), []
    for centre in rng.uniform(radius + 3, np.subtract(shape, radius + 3), (count * 40, 2)):
        if len(centres) < count and all(
            np.hypot(*(centre - c)) > 2 * radius + gap for c in centres
        ):
            centres.append(centre)
            objects[np.hypot(y - centre[0], x - centre[1]) <= radius] = len(centres)
    image = (
        40 + contrast * ndimage.gaussian_filter((objects > 0) * 1.0, 1) + rng.normal(0, 5, shape)
    )
    return image.clip(0, 255).astype(np.uint8), objects


def across(objects, numbers, reach=0.6, width=3):
    """A straight stroke through the middle of each of these objects, as a mask."""
    strokes = np.zeros(objects.shape, np.uint8)
    for number in numbers:
        y, x = np.argwhere(objects == number).mean(axis=0)
        half = reach * np.sqrt(np.count_nonzero(objects == number) / np.pi)
        cv2.line(strokes, (round(x - half), round(y)), (round(x + half), round(y)), 1, width)
    return strokes > 0


def between(objects, rows):
    """Background strokes along some rows, which keep clear of the objects."""
    strokes = np.zeros(objects.shape, bool)
    for row in rows:
        strokes[row : row + 3] = True
    return strokes & (ndimage.distance_transform_edt(objects == 0) > 4)


def glyph(number, side=61):
    """A dark, branching squiggle on grey, without noise. Each number has its own."""
    rng = np.random.default_rng(1000 + number)
    canvas = np.zeros((side, side), np.uint8)
    for heading in rng.uniform(0, 2 * np.pi) + np.array([0, 2, 4]) + rng.normal(0, 0.4, 3):
        turns = heading + np.cumsum(rng.normal(0, 0.6, 4))
        steps = 0.1 * side * np.column_stack([np.cos(turns), np.sin(turns)])
        path = side / 2 + np.vstack([[0, 0], steps.cumsum(axis=0)])
        cv2.polylines(canvas, [path.astype(np.int32)], False, 1, 3)
    return 150 - 90 * ndimage.gaussian_filter(canvas * 1.0, 1)


def noisy(image, seed=0, sigma=3):
    noise = np.random.default_rng(seed).normal(0, sigma, image.shape)
    return (image + noise).clip(0, 255).round().astype(np.uint8)


def turned(image, angle):
    return ndimage.rotate(image, angle, reshape=False, order=1, mode="nearest")


def scan(shape, placed, seed=0):
    """Glyphs (number, y, x, angle) on a noisy grey ground."""
    canvas = np.full(np.add(shape, 120), 150.0)
    for number, y, x, angle in placed:
        place = canvas[y + 30 : y + 91, x + 30 : x + 91]
        np.minimum(place, turned(glyph(number), angle), out=place)
    return noisy(canvas[60:-60, 60:-60], seed)


def pores(seed, fraction):
    """Dark discs that cover this share of a noisy field, and their mask."""
    rng, mask = np.random.default_rng(seed), np.zeros((320, 320), np.uint8)
    while mask.mean() < fraction:
        cv2.circle(mask, rng.integers(320, size=2).tolist(), int(rng.integers(5, 14)), 1, -1)
    return noisy(160 - 70 * ndimage.gaussian_filter(mask * 1.0, 1), seed, 8), mask > 0


def cracks(seed, width):
    """Three dark lines on a mottled ground, and their mask."""
    rng, fine = np.random.default_rng(seed), np.zeros((1200, 1200), np.uint8)
    for left in 200, 600, 1000:
        path = np.column_stack([left + rng.normal(0, 25, 12).cumsum(), np.linspace(50, 1150, 12)])
        cv2.polylines(fine, [path.astype(np.int32)], False, 255, 4 * width)
    depth = cv2.resize(fine, (300, 300), interpolation=cv2.INTER_AREA) / 255
    mottle = ndimage.gaussian_filter(rng.normal(0, 40, depth.shape), 4)
    return noisy(150 - 70 * ndimage.gaussian_filter(depth, 0.7) + mottle, seed, 8), depth > 0.5
