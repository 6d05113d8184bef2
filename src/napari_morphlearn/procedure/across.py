"""A filter across the planes of a z-stack, which comes before a procedure's steps.

Together with the steps' own elements in the plane, it makes them 3-D.
"""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import ndimage

from ..core.arrays import Array, is_lazy
from ..core.image import Image
from ..core.records import Record

_MOST_PLANES = 8  # each way, however close they are
_CHUNK = 8, 1024  # planes and pixels of an array in memory that are filtered at a time
_WORDS = {
    "mean": "average",
    "opening": "remove thin bright things",
    "closing": "fill thin dark gaps",
}


def _filtered(pixels: Array, kind: str, planes: int, axis: int) -> Array:
    if kind == "mean":
        weights = 1 + planes - np.abs(np.arange(-planes, planes + 1))
        return ndimage.correlate1d(pixels, weights / weights.sum(), axis, mode="nearest")
    passes = ndimage.minimum_filter1d, ndimage.maximum_filter1d
    for run in passes if kind == "opening" else passes[::-1]:
        pixels = run(pixels, 2 * planes + 1, axis, mode="nearest")
    return pixels


class AcrossPlanes(Record):
    """`reach` is in pixels, so that a stack with other steps gets the same thickness."""

    kind: Literal["mean", "opening", "closing"]
    reach: float = Field(gt=0, le=10**6)

    def filtered(self, image: Image) -> Image:
        """Lazily. Any other image than a z-stack stays as it is."""
        import dask.array as da

        if not image.is_volume:
            return image
        axis, pixels = image.stack_axes.index("z"), image.pixels
        planes = min(max(1, round(self.reach / image.aspect)), _MOST_PLANES)
        if not is_lazy(pixels):
            chunks = [_CHUNK[0] if name == "z" else 1 for name in image.stack_axes]
            pixels = da.from_array(pixels, (*chunks, _CHUNK[1], _CHUNK[1], -1), name=False)
        if self.kind == "mean" or pixels.dtype.kind in "bf":
            pixels = pixels.astype(np.promote_types(pixels.dtype, np.float32))
        work = partial(_filtered, kind=self.kind, planes=planes, axis=axis)
        depth = {axis: min(2 * planes, pixels.shape[axis])}
        return image.with_pixels(pixels.map_overlap(work, depth, "none", dtype=pixels.dtype))

    def __str__(self) -> str:
        return f"In a z-stack, {_WORDS[self.kind]} across the planes within {self.reach:.3g} px"
