"""What a file's pixels mean: its axes, palette, polarity and orientation.

Each function returns the pixels as (..., row, column, channel), the names of the leading axes, and
whether the channels are RGB. Exported scripts carry these functions, so they use standard
libraries alone.
"""

from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ..core.arrays import Lazy
from ..core.errors import MorphLearnError
from ..core.image import channels_last

MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, YCBCR = 0, 1, 2, 3, 6  # TIFF's photometric values


def arrange(data: Lazy, axes: str, rgb: bool) -> tuple[Lazy, str, bool]:
    """Order the axes by their names, and drop leading ones of length 1."""
    if "Y" not in axes or "X" not in axes:
        raise MorphLearnError(f"its axes are {axes}, with no rows and columns")
    axes = axes.lower().replace("s", "c")  # a pixel's samples are channels too
    data = channels_last(data, axes)
    stack = [name for name in axes if name not in "yxc"]
    names = "".join(name for name, size in zip(stack, data.shape) if size > 1)
    data = data[tuple(slice(None) if size > 1 else 0 for size in data.shape[:-3])]
    return data, names, rgb and data.shape[-1] == 3


def tiff_pixels(series: Any, data: Lazy, stored: bool = False) -> tuple[Lazy, str, bool]:
    """The picture that a TIFF series shows or, with `stored`, its values as they were saved."""
    page, axes = series.keyframe, series.axes
    meaning = int(page.photometric)
    if meaning not in (MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, YCBCR):
        raise MorphLearnError("its colours are not grey, RGB or a palette (CMYK or Lab, perhaps)")
    alphas = np.count_nonzero([int(extra) for extra in page.extrasamples])
    if "S" in axes and alphas and not stored:
        data = data[(slice(None),) * axes.index("S") + (slice(0, -alphas),)]
    if meaning == MIN_IS_WHITE and not stored:
        data = -data if data.dtype.kind == "f" else ~data
        data = data & (2**page.bitspersample - 1) if data.dtype.kind == "u" else data
    if meaning == PALETTE and not stored and not page.parent.is_imagej:
        table = page.colormap.T[: int(data.max()) + 1]
        if (np.diff(table.astype(int), axis=0) < 0).any():  # colours, not a ramp for display
            data, axes, meaning = table[np.asarray(data)], axes + "S", RGB
    data, axes, rgb = arrange(data, axes, meaning in (RGB, YCBCR))
    turn = int(page.tags.valueof("Orientation", 1))
    data = np.swapaxes(data, -3, -2) if turn > 4 else data
    data = data[..., :: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1, :]
    return data, axes, rgb


def picture_pixels(path: Any) -> tuple[Lazy, str, bool]:
    """A PNG, JPEG, BMP or PNM file, upright."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode == "LA":
        image = image.convert("L")
    elif len(image.getbands()) > 1 or image.mode == "P":
        image = image.convert("RGBA").convert("RGB")
    data = np.array(image)
    return data.reshape(*data.shape[:2], -1), "", data.ndim == 3
