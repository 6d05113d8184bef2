"""PNG, JPEG, JPEG 2000 and the like. Exported scripts carry this module."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
from PIL import Image, ImageSequence

from ...core.arrays import Array
from ...core.orientation import ORIENTATION_TAG, UPRIGHT
from .stored import Stored

PICTURES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".j2k", ".jpf", ".jpx", ".bmp"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".webp"),
)
_ANIMATED = "GIF", "PNG", "WEBP"  # the further frames of a JPEG are previews and depth maps


def _frame(file: Any) -> Array:
    if file.mode == "LA":
        return np.array(file.convert("L"))
    if len(file.getbands()) > 1 or file.mode == "P":
        return np.array(file.convert("RGBA").convert("RGB"))
    return np.array(file)


def _still(file: Any, path: Path) -> Array:
    """Pillow would cut colours of 16 bits down to 8, so their formats go to other decoders."""
    deep_png = file.format == "PNG" and file.tile[0][3].endswith(";16B")
    if file.mode not in ("RGB", "RGBA") or not (deep_png or file.format in ("JPEG2000", "PPM")):
        return _frame(file)
    if file.format == "PPM":
        file.load()  # which notices a file that is cut off
        return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))[
            ..., ::-1
        ]
    decode: Any = imagecodecs.png_decode if file.format == "PNG" else imagecodecs.jpeg2k_decode
    pixels = decode(path.read_bytes())
    return pixels[..., :3] if pixels.shape[-1] > 2 else pixels[..., [0, 0, 0]]


def picture_images(path: Path) -> Iterator[Stored]:
    with Image.open(path) as file:
        frames = getattr(file, "n_frames", 1) if file.format in _ANIMATED else 1
        coloured = file.mode == "P" or (len(file.getbands()) > 1 and file.mode != "LA")
        axes, shape = "yx", (file.height, file.width)
        if coloured:
            axes, shape = axes + "s", (*shape, 3)  # type: ignore[assignment]
        if frames > 1:
            axes, shape = "t" + axes, (frames, *shape)  # type: ignore[assignment]

        def load() -> list[Array]:
            if frames == 1:
                return [_still(file, path)]
            return [np.stack([_frame(frame) for frame in ImageSequence.Iterator(file)])]

        # A PNG's own method decodes all its pixels, in case the tag follows them.
        orientation = Image.Image.getexif(file).get(ORIENTATION_TAG, UPRIGHT)
        yield Stored("", axes, shape, load, {}, orientation=orientation)
