"""Reading a mask file as labels."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..core.arrays import Array
from ..core.colour import labels_from_colours
from .images import PICTURES, naming_the_file, read_image


def read_mask(path: Path) -> Array:
    """Labels from a file: its values, its palette's indices, or a number for each colour."""
    if path.suffix.lower() in PICTURES:
        with naming_the_file(path), Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
            shown = np.array(image.convert("RGBA") if image.mode in ("P", "CMYK") else image)
            labels = labels_from_colours(shown.reshape(*shown.shape[:2], -1))
            if image.mode == "P" and np.array_equal(np.array(image) > 0, labels > 0):
                labels = np.array(image)
    else:
        pixels = read_image(path, stored=True).pixels
        with naming_the_file(path):
            labels = labels_from_colours(np.asarray(pixels))
    return _hardened(labels)


def _hardened(labels: Array) -> Array:
    """A 0/255 mask with soft edges, or JPEG's ripple, is cut half-way."""
    if labels.dtype != np.uint8 or labels.max() < 250:
        return labels
    counts = np.bincount(labels.ravel())
    soft = np.count_nonzero(counts) > 16 and counts[224:].sum() > 0.4 * counts[32:].sum()
    return np.where(labels > 127, np.uint8(255), np.uint8(0)) if soft else labels
