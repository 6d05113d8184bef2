"""A project's images: entering one, reading it again, and noticing that it is not as it was."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from ..batch.options.inputs import located
from ..core.annotation import Coverage, Painting, filled
from ..core.arrays import as_array, is_lazy
from ..core.errors import MorphLearnError
from ..core.image import Image, as_image
from ..io.fingerprints import lasting_fingerprint, pixel_fingerprint
from ..io.images import read
from .packing import Blobs, Packed
from .records import OwnPixels, ProjectImage, Scale

MAX_OWN_BYTES = 2**30  # of an image without a file. A larger one must be saved, and relinked.
_MAX_LAZY_BYTES = 2**26  # the same, if its pixels are yet to be computed


def new_id() -> str:
    return uuid4().hex[:12]


def of_file(path: Path, series: str = "", axes: str = "") -> ProjectImage:
    return ProjectImage(
        id=new_id(),
        name=f"{path.name} {series}".strip(),
        file=str(located(path)),
        series=series,
        axes=axes,
        fingerprint=lasting_fingerprint(path, series),
    )


def scale_of(image: Image) -> Scale | None:
    given = image.plane_spacing is not None and not image.size_is_a_tag
    return Scale.checked({"size": image.plane_spacing, "unit": image.unit}) if given else None


def reading_of(image: Image) -> dict[str, Any]:
    """The fields of an entry that say how to read its pixels."""
    stack = (
        {"stack_axes": image.stack_axes, "z_step": image.spacing.get("z")}
        if image.stack_axes
        else {}
    )
    return {"scale": scale_of(image), **stack}


def as_read(entry: ProjectImage, image: Image) -> Image:
    if entry.stack_axes is not None and len(entry.stack_axes) == len(image.stack_axes):
        image = as_image(image, axes=entry.stack_axes + "yx")
    image = image.scaled(entry.scale.size, entry.scale.unit) if entry.scale else image
    return image.read_as("auto", entry.z_step or 0)


def of_image(image: Image, name: str, blobs: Blobs) -> ProjectImage:
    if image.is_its_file and image.source is not None and image.source.exists():
        return of_file(image.source, image.series, image.given_axes).changed(**reading_of(image))
    pixels = None
    if image.pixels.nbytes <= (_MAX_LAZY_BYTES if is_lazy(image.pixels) else MAX_OWN_BYTES):
        pixels = OwnPixels(
            array=Packed.of(np.moveaxis(np.asarray(image.pixels), -1, 0), blobs),
            stack_axes=image.stack_axes,
            channels=image.channels,
            rgb=image.rgb,
            spacing=image.spacing,
            unit=image.unit,
        )
    return ProjectImage(
        id=new_id(),
        name=name,
        fingerprint=pixel_fingerprint(image),
        pixels=pixels,
        **reading_of(image),
    )


def problem_with(entry: ProjectImage) -> str | None:
    """Whether the image is "missing" or "changed"; None if it is as it was."""
    if entry.pixels is not None:
        return None
    if entry.file is None or not Path(entry.file).exists():
        return "missing"
    same = lasting_fingerprint(Path(entry.file), entry.series) == entry.fingerprint
    return None if same else "changed"


def read_entry(entry: ProjectImage, blobs: Blobs) -> Image:
    if problem := problem_with(entry):
        raise MorphLearnError(
            f"The image '{entry.name}' is {problem}. Relink it, or remove it from the project."
        )
    if (own := entry.pixels) is None:
        return read(str(entry.file), entry.series, axes=entry.axes)
    return Image(
        own.array.unpacked(blobs), f"c{own.stack_axes}yx",
        spacing=own.spacing, channels=own.channels, rgb=own.rgb, unit=own.unit,
    )  # fmt: skip


def painting_of(entry: ProjectImage | None, shape: tuple[int, ...], blobs: Blobs) -> Painting:
    """An image that is not painted gets an empty one."""
    if entry is None or (stored := entry.painting) is None:
        return Painting(np.broadcast_to(np.uint8(0), shape))
    region = None
    if stored.coverage == Coverage.REGION:
        region = (
            as_array(stored.region.unpacked(blobs), "region")
            if stored.region
            else filled(stored.outlines, shape)
        )
    return Painting(as_array(stored.labels.unpacked(blobs), "painting"), stored.coverage, region)
