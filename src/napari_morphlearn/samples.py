"""Sample images. All but the coins are synthetic, drawn here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from scipy import ndimage

from .core.arrays import Array

TASKS = ("circle", "rectangle", "triangle", "corners")
_TRAY = ("crack", "pit", "chip", "", "") * 2
_TRIES = 40  # for each sphere, to find it a free place
LayerData = tuple[Array, dict[str, Any], str]


def subjective(
    task: str, centre: tuple[int, int] = (128, 128), size: float = 1, pattern: int = 0
) -> tuple[Array, Array]:
    """A broken shape, black on white, and the whole shape as labels."""
    y, x = np.mgrid[:256, :256]
    dy, dx = (y - centre[0]) / size, (x - centre[1]) / size
    box = (np.abs(dy) <= 24) & (np.abs(dx) <= 36)
    whole = {
        "circle": np.hypot(dy, dx) <= 44,
        "rectangle": box,
        "triangle": (dy <= 36) & (np.abs(dx) <= 0.6 * (dy + 44)),
        "corners": box,
    }[task]
    if task == "corners":
        ink = box & (np.abs(dy) >= 17) & (np.abs(dx) >= 29)
    else:
        outline = cv2.erode(whole.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
        fills = [(y % 11 < 5) & (x % 11 < 5), (x + y) % 12 < 5, (y // 6 + x // 6) % 2 == 0]
        ink = whole & (fills[pattern] | (outline & ((x + 2 * y) % 13 < 9)))
    return np.where(ink, 0, 255).astype(np.uint8), whole.astype(np.uint8)


def pellet(seed: int = 0, cracks: int = 3, pits: int = 7) -> tuple[Array, Array]:
    """A ground surface under uneven light, and labels: 1 for cracks, 2 for pits."""
    rng, shape = np.random.default_rng(seed), (360, 480)
    labels = np.zeros(shape, np.uint8)
    for number in range(cracks):
        start = [rng.uniform(50, 110), (number + 0.5) * shape[1] / cracks + rng.uniform(-25, 25)]
        heading = (
            rng.uniform(-0.3, 0.3) + np.cumsum(rng.normal(0, 0.1, 26)) + rng.normal(0, 0.4, 26)
        )
        path = start + np.cumsum(8 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
        cv2.polylines(labels, [path[:, ::-1].round().astype(np.int32)], False, 1, 2)
    for _ in range(pits):
        room = cv2.distanceTransform((labels == 0).view(np.uint8), cv2.DIST_L2, 3)[30:-30, 30:-30]
        y, x = rng.choice(np.argwhere(room >= min(35, room.max()))) + 30
        axes = rng.integers(5, 9, 2).tolist()
        cv2.ellipse(labels, (int(x), int(y)), axes, rng.uniform(0, 180), 0, 360, 2, -1)
    grinding = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), 14, sigmaY=0.7)
    surface = 1 + 0.04 * grinding / grinding.std()
    shade = cv2.GaussianBlur(np.array([1, 0.5, 0.45])[labels], (0, 0), 0.8)
    light = rng.uniform(130, 190) * (1 - 0.35 * np.linspace(-1, 1, shape[0])[:, None] ** 2)
    image = light * surface * shade + rng.normal(0, 4, shape)
    return image.clip(0, 255).astype(np.uint8), labels


def tray(seed: int = 0, faults: Sequence[str] = _TRAY) -> tuple[Array, Array, Array]:
    """Round pellets on a dark tray, one for each of up to 12 faults: "crack", "pit", "chip", "".

    Returns the image, the pellets numbered in that order, and labels: 1 for cracks, 2 for pits.
    """
    rng, shape = np.random.default_rng(seed), (360, 480)
    y, x = np.indices(shape)
    pellets, labels = np.zeros((2, *shape), np.uint8)
    for number, (fault, cell) in enumerate(zip(faults, rng.permutation(12)), 1):
        centre = 120 * np.array(divmod(cell, 4)) + 60 + rng.uniform(-8, 8, 2)
        radius, turn = rng.uniform(41, 45), rng.uniform(0, 2 * np.pi)
        way, body = (
            np.array([np.cos(turn), np.sin(turn)]),
            np.hypot(y - centre[0], x - centre[1]) <= radius,
        )
        if fault == "chip":
            body &= np.hypot(y - centre[0] - radius * way[0], x - centre[1] - radius * way[1]) > 12
        elif fault == "crack":
            path = centre + np.linspace(-28, 28, 8)[:, None] * way + rng.normal(0, 1.5, (8, 2))
            cv2.polylines(labels, [path[:, ::-1].round().astype(np.int32)], False, 1, 2)
        elif fault == "pit":
            cv2.circle(labels, (centre + 20 * way)[::-1].round().astype(int).tolist(), 5, 2, -1)
        pellets[body] = number
    grain = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), 1.5)
    shade = np.where(pellets > 0, np.array([1, 0.5, 0.45])[labels], 0.22)
    image = 170 * cv2.GaussianBlur(shade, (0, 0), 0.8) * (1 + 0.025 * grain / grain.std())
    return (image + rng.normal(0, 3, shape)).clip(0, 255).astype(np.uint8), pellets, labels


def spheres(
    seed: int = 0, count: int = 30, shape: tuple[int, int, int] = (36, 200, 240), noise: float = 12
) -> tuple[Array, Array]:
    """Nuclei in a z-stack, a third of them touching, and their numbers.

    The planes are twice as far apart as the pixels, and the outermost ones are empty.
    """
    rng, voxel = np.random.default_rng(seed), np.array([2, 1, 1])
    size, balls = np.array(shape) * voxel, np.zeros((0, 4))
    for _ in range(_TRIES * count):
        radius, way = rng.uniform(9, 13), rng.standard_normal(3)
        centre, pairs = rng.uniform(0, size), len(balls) % 6 == 1
        if pairs:
            centre = balls[-1, :3] + way / np.linalg.norm(way) * 0.9 * (balls[-1, 3] + radius)
        others = balls[:-1] if pairs else balls
        gaps = np.linalg.norm(others[:, :3] - centre, axis=1) - others[:, 3] - radius
        fits = (np.minimum(centre, size - centre) > radius + 3 * voxel).all()
        if len(balls) < count and fits and (gaps > 4).all():
            balls = np.vstack([balls, [*centre, radius]])
    labels, depths = np.zeros(shape, np.uint16), np.zeros(shape, np.float32)
    z, y, x = np.ogrid[: size[0] : 2, : size[1], : size[2]]
    for number, (at_z, at_y, at_x, radius) in enumerate(balls.astype(np.float32), 1):
        depth = radius - np.sqrt((z - at_z) ** 2 + (y - at_y) ** 2 + (x - at_x) ** 2)
        labels[depth > depths], depths = number, np.maximum(depth, depths)
    glow = np.append(0, rng.uniform(90, 130, len(balls))).astype(np.float32)[labels]
    image = 30 + ndimage.gaussian_filter(glow, 1 / voxel) + rng.normal(0, noise, shape)
    return image.clip(0, 255).astype(np.uint8), labels


def cells(seed: int = 0) -> tuple[Array, Array, Array, Array]:
    """Touching cells in three channels, which come last: nuclei, cytoplasm, and nuclear spots.

    Returns the image, the cells numbered, their nuclei with the same numbers, and the spots.
    """
    rng, shape = np.random.default_rng(seed), (300, 400)
    centres = 62 * np.argwhere(np.ones((4, 6))) + (56, 44) + rng.uniform(-9, 9, (24, 2))
    centres = centres[rng.permutation(24)[:18]]
    apart = np.linalg.norm(np.moveaxis(np.indices(shape), 0, -1) - centres[:, None, None], axis=-1)
    owners, (nearest, second) = apart.argmin(axis=0) + 1, np.sort(apart, axis=0)[:2]
    wobble = cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), 12)
    bodies, nuclei = owners * (nearest < 36 + 3 * wobble / wobble.std()), owners * (nearest < 14)
    spots = np.zeros(shape, np.uint8)
    for centre in centres:
        for turn in rng.permutation(5)[: rng.integers(5)] * 2 * np.pi / 5:
            place = centre + 9 * np.array([np.sin(turn), np.cos(turn)])
            cv2.circle(spots, place[::-1].round().astype(int).tolist(), 2, 1, -1)
    stain = np.append(0, rng.uniform(70, 110, len(centres)))[bodies] * np.where(
        second - nearest < 3, 0.8, 1
    )
    glow = np.dstack([130.0 * (nuclei > 0), stain, 150.0 * spots + 15 * (nuclei > 0)])
    image = 20 + cv2.GaussianBlur(glow, (0, 0), 0.8) + rng.normal(0, 6, glow.shape)
    return (
        image.clip(0, 255).astype(np.uint8),
        bodies.astype(np.uint8),
        nuclei.astype(np.uint8),
        spots,
    )


def alloy(seed: int = 0) -> tuple[Array, Array]:
    """An etched alloy, and labels: 1 for a bright phase, 2 for dark precipitates in the matrix."""
    rng, shape = np.random.default_rng(seed), (360, 480)
    coarse, fine = (cv2.GaussianBlur(rng.standard_normal(shape), (0, 0), s) for s in (11, 4.5))
    bright = coarse > np.quantile(coarse, rng.uniform(0.6, 0.8))
    dark = (fine > np.quantile(fine, rng.uniform(0.86, 0.94))) & ~bright
    labels = (bright + 2 * dark).astype(np.uint8)
    light = 1 + 0.12 * np.linspace(-1, 1, shape[1]) * rng.uniform(-1, 1)
    image = cv2.GaussianBlur(np.array([115.0, 170, 65])[labels], (0, 0), 1) * light
    return (image + rng.normal(0, 9, shape)).clip(0, 255).astype(np.uint8), labels


def _layers(name: str, gold: tuple[Array, Array], other: Array) -> list[LayerData]:
    return [
        (other, {"name": f"{name}, new image (synthetic)", "visible": False}, "image"),
        (gold[0], {"name": f"{name} (synthetic)"}, "image"),
        (gold[1].astype(np.uint16), {"name": f"{name} gold (synthetic)", "opacity": 0.4}, "labels"),
    ]


def _subjective_layers(task: str) -> list[LayerData]:
    return _layers(task, subjective(task), subjective(task, (110, 150), 1.2, pattern=1)[0])


circle: Callable[[], list[LayerData]] = partial(_subjective_layers, "circle")
rectangle: Callable[[], list[LayerData]] = partial(_subjective_layers, "rectangle")
triangle: Callable[[], list[LayerData]] = partial(_subjective_layers, "triangle")
corners: Callable[[], list[LayerData]] = partial(_subjective_layers, "corners")


def pellet_surface() -> list[LayerData]:
    return _layers("pellet", pellet(0), pellet(1)[0])


def pellet_tray() -> list[LayerData]:
    image, pellets, defects = tray(0)
    parts = {"name": "tray parts (synthetic)", "opacity": 0.4, "visible": False}
    return [*_layers("tray", (image, defects), tray(1)[0]), (np.sign(pellets), parts, "labels")]


def nuclei_stack() -> list[LayerData]:
    image, labels = spheres(0)
    gold, middle = np.zeros_like(labels), len(labels) // 2
    gold[middle] = labels[middle]
    place = {"scale": (1, 0.5, 0.5), "units": ("um",) * 3, "axis_labels": ("z", "y", "x")}
    return [
        (data, style | place, kind)
        for data, style, kind in _layers("nuclei", (image, gold), spheres(1)[0])
    ]


def stained_cells() -> list[LayerData]:
    channels = zip(
        np.moveaxis(cells(0)[0], -1, 0), ("nuclei", "cytoplasm", "spots"), ("blue", "green", "red")
    )
    return [
        (
            data.copy(),
            {"name": f"{name} (synthetic)", "colormap": colour, "blending": "additive"},
            "image",
        )
        for data, name, colour in channels
    ]


def coins() -> list[LayerData]:
    """A real photograph, which scikit-image bundles."""
    from skimage import data

    return [(data.coins(), {"name": "coins"}, "image")]
