"""Measuring the objects of one plane. Every quantity is a sum, so any size goes tile by tile."""

import numpy as np
import pandas as pd
from skimage.measure import label
from skimage.morphology import skeletonize

from ..core.arrays import Array, Lazy
from ..core.image import Image
from ..core.records import PixelSize
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Window, grown, read_window
from ..morphology.objects import tabulate
from .numbering import number_objects

_SKELETON_MARGIN = 160  # thinning near a seam is exact for objects up to about this wide


def numbered(labels: CompressedPlane) -> CompressedPlane:
    """A number for each object: each connected piece of one class, in reading order."""
    if len(labels.grid.windows) == 1:
        return CompressedPlane.of(
            lambda window: label(labels[window]).astype(np.int32), labels.grid
        )
    return CompressedPlane.of(
        number_objects(lambda window: label(labels[window]), labels.grid), labels.grid
    )


def _skeleton_links(objects: Array, inner: Window) -> dict[str, Array]:
    """The pixels of `inner` from which the skeleton goes on down, across, or diagonally down."""
    apart = objects > 0
    for mask, numbers in (apart, objects), (apart.T, objects.T):  # part touching objects
        mask[:-1] &= (numbers[1:] == numbers[:-1]) | (numbers[1:] == 0)
    thin = np.pad(skeletonize(apart), 1)

    def at(dy: int, dx: int) -> Array:
        return thin[1 + dy :, 1 + dx :][inner]

    here, down = at(0, 0), at(1, 0)
    return {
        "down": here & down,
        "across": here & at(0, 1),
        "right": here & at(1, 1) & ~down & ~at(0, 1),
        "left": here & at(1, -1) & ~down & ~at(0, -1),
    }


def _sums(
    objects: CompressedPlane, labels: CompressedPlane, pixels: Lazy, window: Window
) -> pd.DataFrame:
    outer, inner = grown(window, _SKELETON_MARGIN, objects.shape)
    around = objects[outer]
    inside = around[inner] > 0
    numbers, owners = np.unique(around[inner][inside], return_inverse=True)
    local = np.zeros(inside.shape, np.int32)
    local[inside], count = owners + 1, len(numbers) + 1
    origin = window[0].start, window[1].start
    sums = tabulate(inside, local, count, True, origin, objects.shape)
    sums["class"] = np.bincount(owners + 1, labels[window][inside], count)
    for name, links in _skeleton_links(around, inner).items():
        sums[name] = np.bincount(local[links], minlength=count)
    values = (
        read_window(pixels, window)[inside] if len(numbers) else np.zeros((0, pixels.shape[-1]))
    )
    for channel, own in enumerate(values.T):
        known = np.isfinite(own)
        sums[f"total {channel}"] = np.bincount(owners[known] + 1, own[known], count)
        sums[f"known {channel}"] = np.bincount(owners[known] + 1, minlength=count)
    return pd.DataFrame({name: column[1:] for name, column in sums.items()}, index=numbers)


def _length_and_width(sums: pd.DataFrame, size: PixelSize) -> tuple[Array, Array]:
    """Along the skeleton for a thin object; else the axes of the ellipse with its moments."""
    height, width = size
    area = sums["area"] * height * width
    straight = sums["down"] * height + sums["across"] * width
    slanted = (sums["left"] + sums["right"]) * np.hypot(height, width) / np.sqrt(2)
    skeleton = np.hypot(slanted, slanted + straight / 2) + straight / 2  # Kimura's estimate
    # A skeleton stops half a width short of each end: area = thickness × (skeleton + thickness).
    thickness = (np.sqrt(skeleton**2 + 4 * area) - skeleton) / 2
    y, x = sums["y"] / sums["area"], sums["x"] / sums["area"]
    yy = (sums["yy"] / sums["area"] - y * y + 1 / 12) * height**2
    xx = (sums["xx"] / sums["area"] - x * x + 1 / 12) * width**2
    skew = np.hypot(yy - xx, 2 * (sums["yx"] / sums["area"] - y * x) * height * width)
    thin = skeleton > 3 * thickness
    return (
        np.where(thin, skeleton + thickness, np.sqrt(8 * (yy + xx + skew))),
        np.where(thin, thickness, np.sqrt(8 * np.maximum(yy + xx - skew, 0))),
    )


def positions(rows: Array, columns: Array, size: PixelSize) -> dict[str, Array]:
    return {"y": rows * size[0], "x": columns * size[1], "row": rows, "column": columns}


def scale_of(image: Image) -> tuple[PixelSize, str]:
    """The size of a pixel in the unit that the image is measured in, and that unit."""
    return (image.plane_spacing, image.unit) if image.plane_spacing else ((1, 1), "px")


def measure(objects: CompressedPlane, labels: CompressedPlane, plane: Image) -> pd.DataFrame:
    """A row for each numbered object."""
    pixels, (size, unit) = plane.pixels, scale_of(plane)
    parts = spread(
        lambda window: _sums(objects, labels, pixels, window), Grid(objects.shape).windows
    )
    sums = parts[0] if len(parts) == 1 else pd.concat(parts).groupby(level=0).sum()
    length, width = _length_and_width(sums, size)
    centre = (sums[axis].to_numpy() / sums["area"].to_numpy() for axis in "yx")
    means = {
        f"mean_{channel}": (sums[f"total {channel}"] / sums[f"known {channel}"]).to_numpy()
        for channel in range(pixels.shape[-1])
    }
    classes = (sums["class"] / sums["area"]).round().to_numpy(int)
    return pd.DataFrame(
        {
            "object": sums.index.to_numpy(int),
            "class": classes,
            **positions(*centre, size),  # type: ignore[call-arg]
            "area": sums["area"].to_numpy() * size[0] * size[1],
            "length": length,
            "width": width,
            "unit": np.full(len(sums), unit, object),
            **means,
            "touches_border": sums["frame"].to_numpy() > 0,
        }
    )
