"""Reading a mask file as labels."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..core.arrays import Array, Lazy
from ..core.axes import UNNAMED
from ..core.colour import hardened, labels_from_colours
from .readers.pictures import PICTURES
from .readers.stored import arranged, with_axes
from .series import load_series, naming_the_file

_INVERTING_PALETTE = np.arange(255, -1, -1).repeat(3).tolist()  # Fiji's, for its binary images


def read_mask(path: Path, series: str = "") -> Array:
    """Upright labels: a file's values, its palette's indices, or a number for each colour."""
    labels = (
        _picture_labels(path) if path.suffix.lower() in PICTURES else saved_labels(path, series)
    )
    with naming_the_file(path):
        return hardened(np.asarray(labels))


def saved_labels(path: Path, series: str = "") -> Lazy:
    """The values as they were saved, whatever the palette. A large file stays on disk."""
    stored, levels = load_series(path, series, as_saved=True)
    with naming_the_file(path):
        if stored.colours_or_planes and bool((levels[0][1:3] != levels[0][:1]).any()):
            stored = with_axes(stored, UNNAMED + "yx")
        pixels = arranged(stored, levels[0])[0]
        return pixels[..., 0] if pixels.shape[-1] == 1 else labels_from_colours(np.asarray(pixels))


def _picture_labels(path: Path) -> Array:
    with naming_the_file(path), Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
        shown = np.array(image.convert("RGBA") if image.mode in ("P", "CMYK") else image)
        labels = labels_from_colours(shown.reshape(*shown.shape[:2], -1))
        if image.mode != "P":
            return labels
        indices = np.array(image)
        inverting = image.getpalette() == _INVERTING_PALETTE
        return indices if inverting or np.array_equal(indices > 0, labels > 0) else labels
