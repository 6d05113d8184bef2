"""Writing labels as a TIFF that Fiji and napari open, a band of rows at a time."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tifffile

from ..arrays import Lazy
from ..records import PixelSize
from ..tiles import SIDE
from .atomic import replacing


def write_labels(
    path: Path, planes: Sequence[Lazy], stack: tuple[int, ...], axes: str, highest: int,
    pixel_size: PixelSize | None,
) -> None:  # fmt: skip
    """`planes` fill the leading shape `stack`, whose axes are named in `axes`."""
    height, width = planes[0].shape
    kind = np.min_scalar_type(highest).newbyteorder("<")
    axes = (
        axes if axes in ("T", "Z", "TZ") else ["", "Z", "TZ"][len(axes)] if len(axes) < 3 else axes
    )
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
