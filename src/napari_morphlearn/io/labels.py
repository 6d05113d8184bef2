"""Writing labels as a TIFF that Fiji and napari open, a band of rows at a time."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tifffile

from ..core.arrays import Lazy
from ..core.image import Image
from ..core.tiles import SIDE
from .atomic import replacing


def write_labels(path: Path, planes: Sequence[Lazy], source: Image, highest: int) -> None:
    """`planes` are the labels of the source's planes, in order."""
    stack, pixel_size = source.label_shape[:-2], source.pixel_size
    height, width = planes[0].shape
    kind = np.min_scalar_type(highest).newbyteorder("<")
    axes = source.stack_axes.upper()
    if len(axes) < 3 and axes != "T":  # Fiji knows only these names
        axes = "TZ"[2 - len(axes) :]
    for_fiji = kind.itemsize < 4 and len(stack) < 3
    resolution = pixel_size and tuple((1 if for_fiji else 1e4) / side for side in pixel_size[::-1])

    def strips() -> Iterator[bytes]:
        for plane in planes:
            for top in range(0, height, SIDE):
                rows = plane[slice(top, min(top + SIDE, height)), slice(0, width)]
                yield zlib.compress(np.ascontiguousarray(rows, kind).data, 1)

    with replacing(path) as partial:
        tifffile.imwrite(
            partial, strips(), shape=(*stack, height, width), dtype=kind, byteorder="<",
            photometric="minisblack", compression="zlib", rowsperstrip=SIDE, imagej=for_fiji,
            resolution=resolution,
            resolutionunit="CENTIMETER" if resolution and not for_fiji else None,
            metadata={"axes": axes + "YX", **({"unit": "um"} if resolution else {})},
            software="napari-morphlearn",
        )  # fmt: skip
