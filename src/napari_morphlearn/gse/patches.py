"""Example and query patches: checking them, cutting them out, and storing them in a file."""

import base64
import zlib
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.arrays import Array, Lazy
from ..core.colour import brightness
from ..core.errors import MorphLearnError
from ..core.image import ImageLike, as_image
from ..core.records import Record
from ..core.tiles import read_window

MAX_PATCH = 1024


def as_plane(data: ImageLike, channel_axis: int | None, name: str) -> Lazy:
    """One grey plane. Colour becomes brightness."""
    image = as_image(data, channel_axis, name=name)
    if image.stack_axes:
        raise MorphLearnError(
            f"The {name} must be one plane, but its shape is {image.label_shape}."
        )
    return image.grey()


def as_patch(data: ImageLike, channel_axis: int | None, name: str) -> Array:
    """A small plane in memory, whose missing values are filled with its median."""
    if type(data) is np.ndarray and data.ndim == 2 and channel_axis is None:
        height, width = data.shape  # the usual case, in a fraction of a microsecond
        if 0 < height <= MAX_PATCH and 0 < width <= MAX_PATCH and data.dtype.kind in "bui":
            return data
    plane = as_plane(data, channel_axis, name)
    if max(plane.shape) > MAX_PATCH:
        raise MorphLearnError(
            f"The {name} is {plane.shape[0]} × {plane.shape[1]} pixels; the limit for a patch is "
            f"{MAX_PATCH} a side."
        )
    patch = np.asarray(plane)
    if patch.dtype.kind == "f" and not (finite := np.isfinite(patch)).all():
        if not finite.any():
            raise MorphLearnError(f"The {name} holds no finite values.")
        patch = np.where(finite, patch, np.median(patch[finite]))
    return patch


def corner_of(centre: Any, shape: tuple[int, ...]) -> Array:
    """The pixel at the top left of the patch of this shape around `centre`."""
    return np.floor(np.array(centre) - (np.array(shape) - 1) / 2 + 0.5).astype(int)


def cut(plane: Lazy, centre: Any, shape: tuple[int, ...]) -> Array:
    """The grey patch of this shape around `centre`. Past the frame, the edge pixels repeat."""
    rows, columns = (
        np.arange(first, first + side).clip(0, size - 1)
        for first, side, size in zip(corner_of(centre, shape), shape, plane.shape)
    )
    part = read_window(plane, (slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)))
    part = brightness(part) if part.ndim == 3 else part
    return part[np.ix_(rows - rows[0], columns - columns[0])]


def centred(patch: Array, shape: tuple[int, ...]) -> Array:
    return cut(patch, (np.array(patch.shape) - 1) / 2, shape)


class Picture(Record):
    """A patch as text: little-endian pixels, deflated, in base64."""

    height: int = Field(ge=1, le=MAX_PATCH)
    width: int = Field(ge=1, le=MAX_PATCH)
    type: Literal["u1", "u2", "i2", "f4", "f8"]
    pixels: str = Field(repr=False)

    @classmethod
    def of(cls, patch: Array) -> Self:
        """Stored without loss. Only uint8 is stored as uint8, since it has a fixed scale."""
        kind = patch.dtype.str[1:]
        if kind not in ("u1", "u2", "i2", "f4"):
            kind = "i2" if patch.itemsize == 1 else "f8"
        text = base64.b64encode(zlib.compress(patch.astype("<" + kind).tobytes())).decode()
        return cls(height=patch.shape[0], width=patch.shape[1], type=kind, pixels=text)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def array(self) -> Array:
        size = self.height * self.width * int(self.type[1])
        try:
            raw = zlib.decompressobj().decompress(base64.b64decode(self.pixels), size + 1)
        except zlib.error:
            raise ValueError("the pixels cannot be unpacked") from None
        if len(raw) != size:
            raise ValueError("the pixels do not fill the picture's height and width")
        return np.frombuffer(raw, "<" + self.type).reshape(self.shape).astype(self.type)

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if not np.abs(self.array().astype(np.float64)).max() < 1e38:
            raise ValueError("the pixels are not all finite")
        return self
