"""How an exported script reads a file and writes its labels. Only scripts run this code.

It reads a file as a batch does, by the same functions, and refuses what it cannot treat alike.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import tifffile

from ..core.arrays import Array
from ..core.channels import channels_for
from ..core.errors import MorphLearnError
from ..core.orientation import ORIENTATION_TAG, as_stored
from ..core.records import PixelSize
from ..core.resampling import SAME_SIZE
from ..io.readers.pictures import PICTURES, picture_images
from ..io.readers.stored import (
    Stored,
    arranged,
    channel_names,
    check_axes_are_clear,
    positions_of,
    upright_spacing,
)
from ..io.readers.tiff import TIFFS, tiff_images
from ..morphology.exposure import pooled, sample_blocks, sampled_planes
from ..morphology.labelling import usable_pixels


def _only_image(source: Path) -> tuple[Stored, Array]:
    if source.suffix.lower() in TIFFS:
        series = tiff_images(source, lambda part: part.asarray())
    elif source.suffix.lower() in PICTURES:
        series = picture_images(source)
    else:
        raise MorphLearnError("This script reads only TIFF, PNG, JPEG and the like.")
    found = [(stored, stored.load()[0]) for each in series for stored in positions_of(each)]
    if len(found) != 1:
        raise MorphLearnError(f"The file holds {len(found)} images, and this script takes one.")
    check_axes_are_clear(*found[0])
    return found[0]


def _volume_labels(apply: Callable[..., Array], volume: Array) -> list[Array]:
    some = [volume[z] for z in sampled_planes(len(volume))]
    blocks = pooled([sample_blocks(plane, usable_pixels(plane, None)) for plane in some])
    return [apply(plane, None, blocks) for plane in volume]


def label_file(
    apply: Callable[..., Array],
    arguments: Sequence[str],
    channels: int,
    names: Sequence[str],
    pixel_size: PixelSize | None,
    takes_z_stacks: bool,
) -> None:
    """The arguments are the input, the output and perhaps a choice of channel."""
    source, target = map(Path, arguments[:2])
    if target.exists() and target.samefile(source):
        raise MorphLearnError("The output would overwrite the input.")
    stored, data = _only_image(source)
    spacing = upright_spacing(stored)
    if pixel_size and "x" in spacing:
        factors = np.divide((spacing["y"], spacing["x"]), pixel_size)
        if np.abs(factors - 1).max() >= SAME_SIZE:
            raise MorphLearnError(
                f"The file's pixels are {spacing['x']:g} um wide and the procedure's "
                f"{pixel_size[1]:g} um. This script does not rescale."
            )
    pixels, axes = arranged(stored, data)
    own = channel_names(stored, pixels.shape[-1])
    stack = channels_for(pixels, own, channels, names, "".join(arguments[2:]))[0]
    if "z" not in axes:
        planes = [apply(plane) for plane in stack.reshape(-1, *stack.shape[-3:])]
        labels = np.reshape(planes, stack.shape[:-1])
    elif takes_z_stacks:
        stack = np.moveaxis(stack, axes.index("z"), -4)
        volumes = [_volume_labels(apply, each) for each in stack.reshape(-1, *stack.shape[-4:])]
        labels = np.moveaxis(np.reshape(volumes, stack.shape[:-1]), -3, axes.index("z"))
    else:
        raise MorphLearnError(
            "This script cannot treat a z-stack in 3-D. Run the saved model instead."
        )
    labels = as_stored(labels, stored.orientation)
    tags = [(ORIENTATION_TAG, "H", 1, stored.orientation, False)]
    tifffile.imwrite(target, labels, photometric="minisblack", extratags=tags)
