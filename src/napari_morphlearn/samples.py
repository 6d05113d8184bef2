"""Sample images. All but the coins are synthetic, drawn here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from .core.arrays import Array

TASKS = ("circle", "rectangle", "triangle", "corners")
_TRAY = ("crack", "pit", "chip", "", "") * 2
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


def coins() -> list[LayerData]:
    """A real photograph, which scikit-image bundles."""
    from skimage import data

    return [(data.coins(), {"name": "coins"}, "image")]
