"""What a file's pixels mean: its axes, palette, polarity and orientation.

Exported scripts carry these functions too, so they use standard libraries alone.
"""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from ..arrays import Array, Lazy
from ..colour import colours
from ..errors import MorphLearnError


class Pixels(NamedTuple):
    """`data` is (..., row, column, channel); `axes` names the leading axes; `colour` means RGB."""

    data: Lazy
    axes: str
    colour: bool


def arrange(data: Lazy, axes: str, colour: bool) -> Pixels:
    """Order the axes by their names, and drop leading ones of length 1."""
    if "Y" not in axes or "X" not in axes:
        raise MorphLearnError(f"its axes are {axes}, with no rows and columns")
    leading = [i for i, name in enumerate(axes) if name not in "YXCS"]
    channels = [i for i, name in enumerate(axes) if name in "CS"]
    data = data.transpose([*leading, axes.index("Y"), axes.index("X"), *channels])
    sizes = [(axes[i], size) for i, size in zip(leading, data.shape) if size > 1]
    plane = data.shape[len(leading) : len(leading) + 2]
    data = data.reshape((*(size for _, size in sizes), *plane, -1))
    return Pixels(data, "".join(name for name, _ in sizes), colour and data.shape[-1] == 3)


def tiff_pixels(series: Any, data: Lazy, stored: bool = False) -> Pixels:
    """The picture that a TIFF series shows or, with `stored`, its values as they were saved."""
    page, axes = series.keyframe, series.axes
    meaning = int(page.photometric)  # 0 MinIsWhite, 1 MinIsBlack, 2 RGB, 3 palette, 6 YCbCr
    if meaning not in (0, 1, 2, 3, 6):
        raise MorphLearnError("its colours are not grey, RGB or a palette (CMYK or Lab, perhaps)")
    alphas = sum(int(extra) != 0 for extra in page.extrasamples)
    if "S" in axes and alphas and not stored:
        data = data[(slice(None),) * axes.index("S") + (slice(0, -alphas),)]
    if meaning == 0 and not stored:
        data = -data if data.dtype.kind == "f" else ~data
        data = data & (2**page.bitspersample - 1) if data.dtype.kind == "u" else data
    if meaning == 3 and not stored and not page.parent.is_imagej:
        table = page.colormap.T[: int(data.max()) + 1]
        if (np.diff(table.astype(int), axis=0) < 0).any():  # colours, not a ramp for display
            data, axes, meaning = table[np.asarray(data)], axes + "S", 2
    data, axes, colour = arrange(data, axes, meaning in (2, 6))
    turn = int(page.tags.valueof("Orientation", 1))
    data = np.swapaxes(data, -3, -2) if turn > 4 else data
    data = data[..., :: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1, :]
    return Pixels(data, axes, colour)


def picture_pixels(path: Any) -> Pixels:
    """A PNG, JPEG, BMP or PNM file, upright."""
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file)
    if image.mode == "LA":
        image = image.convert("L")
    elif len(image.getbands()) > 1 or image.mode == "P":
        image = image.convert("RGBA").convert("RGB")
    data = np.array(image)
    return Pixels(data.reshape(*data.shape[:2], -1), "", data.ndim == 3)


def sum_of_channels(pixels: Lazy) -> Lazy:
    """Brightness with nothing rounded off, as one channel."""
    kind = np.uint16 if pixels.dtype == np.uint8 else np.float64
    return sum(pixels[..., i : i + 1].astype(kind) for i in range(pixels.shape[-1]))


def for_model(pixels: Pixels, wanted: int, channel: int | None = None) -> Array:
    """The channels for a model that was learnt on `wanted` of them."""
    data, have = pixels.data, pixels.data.shape[-1]
    if have == 1 or (wanted > 1 and channel is None):
        return data
    if channel is not None:
        if not 0 <= channel < have:
            raise MorphLearnError(f"The image has no channel {channel}, only 0 to {have - 1}.")
        return data[..., channel : channel + 1]
    if pixels.colour:
        return sum_of_channels(data)
    if isinstance(data, np.ndarray) and colours(data).shape[-1] == 1:
        return data[..., :1]
    raise MorphLearnError(
        f"The image has {have} channels. Choose one, 0 to {have - 1}, with --channel."
    )
