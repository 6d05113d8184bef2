"""The image type. Arrays, files and layers all become one, and it is what the code passes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import Array, Lazy, as_array, check_size
from .axes import StackMeaning, axes_of, channels_last, check_axes, reinterpreted
from .channels import COLOUR_NAMES, are_named, channels_for, chosen_channels, picked
from .colour import brightness, labels_from_colours
from .errors import MorphLearnError
from .orientation import UPRIGHT
from .records import FilePath, PixelSize, PixelSizeLike, as_pixel_size
from .resampling import check_tag, resampled, shape_for

MICROMETRES = "um"


class Image:
    """Pixels, with what their axes mean. Whatever takes an array takes one of these.

    Parameters
    ----------
    data : array
        Of any integer or float type. A dask or zarr array stays on disk.
    axes : str, optional
        A letter for each axis of `data`: ``y`` and ``x``, and perhaps ``c`` (channels), ``z``,
        ``t`` or ``q`` (unknown). By default the last two axes are rows and columns.
    channel_axis : int, optional
        In place of `axes`: the axis that holds colours or channels.
    spacing : dict, optional
        The step along each axis whose step is known: in `unit`, and for ``t`` in seconds.
    channels : list of str, optional
        The channels' names. By default they are "0", "1" and so on.
    rgb : bool
        Whether the channels are red, green and blue. A model learnt on grey sees their brightness.
    valid : array, optional
        Where this is 0, pixels are missing and never objects. So are NaN pixels.
    source : path, optional
        The file that the pixels came from.
    unit : str
        The unit of `spacing`. An image is rescaled to a model's pixel size only if it is "um".

    Attributes
    ----------
    pixels : array
        `data`, always with a last axis for the channels.
    series : str
        Which of its file's images this is. It is empty if the file has only one.

    Examples
    --------
    >>> image = ml.Image(np.zeros((2, 5, 64, 80)), "czyx", spacing={"z": 2, "y": 0.5, "x": 0.5})
    >>> image.axes, image.data.shape, image.pixel_size
    ('zyxc', (5, 64, 80, 2), (0.5, 0.5))
    """

    def __init__(
        self,
        data: ArrayLike,
        axes: str | None = None,
        *,
        channel_axis: int | None = None,
        spacing: Mapping[str, float] | None = None,
        channels: Sequence[str] | None = None,
        rgb: bool = False,
        valid: ArrayLike | None = None,
        source: FilePath | None = None,
        unit: str = MICROMETRES,
    ) -> None:
        array = as_array(data, "image")
        if axes is not None and channel_axis is not None:
            raise MorphLearnError("Give the axes or channel_axis, not both.")
        axes = axes_of(array.shape, channel_axis, "image", axes)
        check_axes(axes, array.shape)
        self.pixels: Lazy = channels_last(array, axes)
        self.stack_axes = "".join(name for name in axes if name not in "yxc")
        count = self.pixels.shape[-1]
        check_size(self.label_shape[-2:], count, "image")
        self.spacing = _checked_spacing(spacing or {}, axes)
        usual = COLOUR_NAMES if rgb else map(str, range(count))
        self.channels = tuple(usual if channels is None else map(str, channels))
        if len(self.channels) != count:
            raise MorphLearnError(f"There are {len(self.channels)} names for {count} channels.")
        self.rgb, self.unit = rgb, unit
        self.valid = None if valid is None else _fitting(valid, self.label_shape, "region")
        self.source = None if source is None else Path(source)
        # These are for the readers of files to set.
        self.series = self.given_axes = ""
        self.orientation = UPRIGHT  # of the stored pixels. `pixels` are upright.
        self.size_is_a_tag = False  # the pixel size is what a file says, and no user has checked it
        self.read_as_mask: Callable[[], Array] | None = None  # a palette means more to a mask
        self.all_channels: Image | None = None  # the image that these channels were chosen from

    @property
    def data(self) -> Lazy:
        """The pixels, with the axes in `axes`."""
        return self.pixels if len(self.channels) > 1 else self.pixels[..., 0]

    @property
    def axes(self) -> str:
        """The axes of `data`: those of the stack, then ``yx``, then ``c`` for several channels."""
        return self.stack_axes + ("yxc" if len(self.channels) > 1 else "yx")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `data`."""
        return self.pixels.shape if len(self.channels) > 1 else self.label_shape

    @property
    def label_shape(self) -> tuple[int, ...]:
        """The shape without the channels, which is that of a mask or a result."""
        return tuple(self.pixels.shape[:-1])

    @property
    def is_its_file(self) -> bool:
        """Whether reading `source` again, with `series` and `given_axes`, gives these pixels."""
        return self.read_as_mask is not None

    @property
    def plane_spacing(self) -> PixelSize | None:
        """A pixel's height and width in `unit`, if they are known."""
        if "y" in self.spacing and "x" in self.spacing:
            return self.spacing["y"], self.spacing["x"]
        return None

    @property
    def aspect(self) -> float:
        """How many pixels apart the planes of a z-stack are. It is 1 if that is not known."""
        if self.plane_spacing is None or "z" not in self.spacing:
            return 1
        return self.spacing["z"] / float(np.sqrt(np.prod(self.plane_spacing)))

    @property
    def pixel_size(self) -> PixelSize | None:
        """A pixel's height and width in micrometres, if they are known."""
        return self.plane_spacing if self.unit == MICROMETRES else None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.data, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Image(axes={self.axes!r}, shape={self.shape}, spacing={self.spacing})"

    def channel(self, which: int | str) -> Self:
        """One channel, as an image of its own.

        Parameters
        ----------
        which : int or str
            The channel's number, from 0, or its name.

        Returns
        -------
        Image

        Examples
        --------
        >>> ml.Image(np.zeros((2, 9, 9)), "cyx", channels=["DAPI", "GFP"]).channel("GFP").axes
        'yx'
        """
        return self.chosen(str(which))

    def chosen(self, choice: str) -> Self:
        """With the channels that a user names or numbers, with commas between; or else all."""
        if not choice or (len(self.channels) == 1 and choice == "0"):
            return self
        numbers = chosen_channels(choice, self.channels)
        return self._with_channels(
            picked(self.pixels, numbers), [self.channels[n] for n in numbers]
        )

    def for_model(self, count: int, learnt: Sequence[str] = (), choice: str = "") -> Self:
        """With the channels for a model that was learnt on `count`, whose names are `learnt`."""
        own = COLOUR_NAMES if self.rgb else self.channels
        return self._with_channels(*channels_for(self.pixels, own, count, learnt, choice))

    def renamed(self, channels: Sequence[str]) -> Self:
        return self._with(channels=tuple(channels), rgb=tuple(channels) == COLOUR_NAMES)

    def _with_channels(self, pixels: Lazy, names: Sequence[str]) -> Self:
        if pixels is self.pixels:
            return self
        whole = self.all_channels or self
        return self._with(pixels=pixels, channels=tuple(names), rgb=False, all_channels=whole)

    def indices(self) -> Iterator[tuple[int, ...]]:
        """The index of each plane. An image that is no stack has one: ``()``."""
        return np.ndindex(self.label_shape[:-2])

    def plane(self, index: tuple[int, ...]) -> Self:
        """One plane of a stack."""
        return self._part(index, "") if index else self

    def _part(self, index: tuple[int | slice, ...], axes: str) -> Self:
        shared = self.valid is None or self.valid.ndim == 2
        return self._with(
            pixels=self.pixels[index],
            stack_axes=axes,
            valid=self.valid if shared else self.region[index],
            spacing={name: step for name, step in self.spacing.items() if name in axes + "yx"},
        )

    @property
    def is_volume(self) -> bool:
        """Whether it has a z axis, along which objects go on from plane to plane."""
        return "z" in self.stack_axes

    @property
    def scene_axes(self) -> str:
        """A scene is what an object can extend through: a z-stack, or else a plane."""
        return self.stack_axes.replace("z", "")

    def scene_indices(self) -> Iterator[tuple[int, ...]]:
        return np.ndindex(*(n for n, axis in zip(self.label_shape, self.stack_axes) if axis != "z"))

    def scene_key(self, index: tuple[int, ...]) -> tuple[int | slice, ...]:
        """What picks a scene out of the pixels, or out of labels."""
        at = self.stack_axes.find("z")
        return index if at < 0 else (*index[:at], slice(None), *index[at:])

    def scene_and_depth(self, plane: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
        """The index of a plane's scene, and its number in that."""
        at = self.stack_axes.find("z")
        return (plane, 0) if at < 0 else (plane[:at] + plane[at + 1 :], plane[at])

    def scene(self, index: tuple[int, ...]) -> Self:
        return self._part(self.scene_key(index), "z" if self.is_volume else "") if index else self

    def slab(self, planes: slice) -> Self:
        """Some planes of a z-stack."""
        return self._part((planes,), "z")

    def with_pixels(self, pixels: Lazy) -> Self:
        return self._with(pixels=pixels)

    def planes(self) -> list[Self]:
        return [self.plane(index) for index in self.indices()]

    def read_as(self, stack: StackMeaning, z_step: float = 0) -> Self:
        """With what a user says of its stack: its meaning, and its z step in `unit`."""
        image = self._with_stack_axes(reinterpreted(self.stack_axes, stack))
        if z_step and image.is_volume:
            return image._with(spacing=_checked_spacing(image.spacing | {"z": z_step}, image.axes))
        return image

    def _with_stack_axes(self, axes: str) -> Self:
        same = {new for old, new in zip(self.stack_axes, axes) if old == new} | {"y", "x"}
        spacing = {axis: step for axis, step in self.spacing.items() if axis in same}
        return self if axes == self.stack_axes else self._with(stack_axes=axes, spacing=spacing)

    @property
    def region(self) -> Lazy:
        """`valid` for every plane, or None."""
        return None if self.valid is None else np.broadcast_to(self.valid, self.label_shape)

    def within(self, where: "ImageLike | None") -> Self:
        """With only those of its pixels valid at which `where` is not 0."""
        if where is None:
            return self
        inside = _fitting(where, self.label_shape, "region")
        return self._with(valid=inside if self.valid is None else (self.valid != 0) & (inside != 0))

    def sized(self, pixel_size: PixelSizeLike | None) -> Self:
        """With this pixel size in place of its own, unless it is None."""
        if isinstance(pixel_size, Sequence | np.ndarray) and len(pixel_size) == 3:
            if not self.is_volume:
                raise MorphLearnError(
                    "Three sizes are for a z-stack. Name the image's axes, such as axes='zyx'."
                )
            z_step, height, width = (float(size) for size in pixel_size)
            sized = self.sized((height, width))
            return sized._with(spacing=_checked_spacing(sized.spacing | {"z": z_step}, self.axes))
        size = as_pixel_size(pixel_size)
        return self if size is None else self.scaled(size, MICROMETRES)

    def scaled(self, size: PixelSize, unit: str) -> Self:
        others = self.spacing if self.unit == unit else {}
        spacing = {**others, "y": size[0], "x": size[1]}
        return self._with(spacing=spacing, unit=unit, size_is_a_tag=False)

    def shape_at(self, pixel_size: PixelSize | None) -> tuple[int, ...] | None:
        """A plane's shape at a model's pixel size, or None if there is nothing to rescale."""
        if self.size_is_a_tag and self.pixel_size and pixel_size:
            check_tag(self.pixel_size, pixel_size)
        return shape_for(self.label_shape[-2:], self.pixel_size, pixel_size)

    def resampled(self, shape: tuple[int, ...]) -> Self:
        """With planes of this shape, which show the same field."""
        valid, spacing = self.valid, dict(self.spacing)
        if valid is not None:
            valid = resampled(valid, valid.ndim - 2, shape, nearest=True)
        for name, old, new in zip("yx", self.label_shape[-2:], shape):
            if name in spacing:
                spacing[name] *= old / new
        pixels = resampled(self.pixels, len(self.stack_axes), shape)
        return self._with(pixels=pixels, valid=valid, spacing=spacing)

    def cropped(self, window: tuple[slice, slice]) -> Self:
        """A part of every plane."""
        valid = None if self.valid is None else self.valid[(..., *window)]
        return self._with(pixels=self.pixels[(..., *window, slice(None))], valid=valid)

    def computed(self) -> Self:
        """With its pixels in memory."""
        valid = None if self.valid is None else np.asarray(self.valid)
        return self._with(pixels=np.asarray(self.pixels), valid=valid)

    def grey(self) -> Lazy:
        """The brightness, with NaN where pixels are not valid."""
        plane = brightness(self.pixels)
        return plane if self.valid is None else np.where(self.valid != 0, plane, np.nan)

    def _with(self, **changes: Any) -> Self:
        changed = copy(self)
        if "pixels" in changes:
            changed.read_as_mask = changed.all_channels = None
        vars(changed).update(changes)
        return changed


ImageLike: TypeAlias = Image | ArrayLike
"""An `Image`, or a NumPy, dask or zarr array."""


def as_image(
    data: ImageLike,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    name: str = "image",
    axes: str | None = None,
) -> Image:
    """The door for a public function's image. An `Image` already knows its channels' axis."""
    if not isinstance(data, Image):
        array = as_array(data, name)
        data = Image(array, axes_of(array.shape, channel_axis, name, axes))
    elif axes is not None:
        check_axes(axes.lower(), (data.shape if "c" in axes.lower() else data.label_shape))
        data = data._with_stack_axes("".join(n for n in axes.lower() if n not in "yxc"))
    return data.sized(pixel_size)


def as_mask(data: ImageLike, name: str) -> Lazy:
    """The array of a gold, a region or a result."""
    if not isinstance(data, Image):
        return as_array(data, name)
    if data.read_as_mask is not None:
        return data.read_as_mask()
    return labels_from_colours(np.asarray(data.pixels)) if data.rgb else data.data


def as_overlay(data: ImageLike, shape: tuple[int, ...], name: str) -> Lazy:
    """A mask for an image of this shape. One plane may stand for every plane of a stack."""
    return np.broadcast_to(_fitting(data, shape, name), shape)


def common_pixel_size(images: Sequence[Image]) -> PixelSize | None:
    """The one pixel size of those training images that have any."""
    known = [image.pixel_size for image in images if image.pixel_size]
    if known and not np.allclose(known, known[0], rtol=0.02, atol=0):
        raise MorphLearnError(
            "The images have different pixel sizes. Learn from one magnification."
        )
    return known[0] if known else None


def learnt_names(image: Image, count: int) -> tuple[str, ...]:
    """What a model that is learnt on the first `count` channels remembers of their names.

    Numbers say nothing, unless they tell which channels of a file were chosen.
    """
    if image.rgb and count < len(image.channels):
        return ()
    names = image.channels[:count]
    return names if are_named(names) or image.all_channels is not None else ()


def _fitting(data: ImageLike, shape: tuple[int, ...], name: str) -> Lazy:
    array = as_mask(data, name)
    if array.shape not in (shape, shape[-2:]):
        raise MorphLearnError(
            f"The {name} has the shape {array.shape}, but the image has the shape {shape}."
        )
    return array


def _checked_spacing(spacing: Mapping[str, float], axes: str) -> dict[str, float]:
    for name, step in spacing.items():
        if name not in list(axes) or name == "c":
            raise MorphLearnError(f"There is a spacing for '{name}', but the axes are '{axes}'.")
        if not 0 < step < np.inf:
            raise MorphLearnError(f"The spacing of {name} must be above 0, not {step}.")
    return {name: float(spacing[name]) for name in axes if name in spacing}
