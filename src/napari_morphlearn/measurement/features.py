"""Measuring objects: a row for each. Planes of any size go tile by tile."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ..core.arrays import Array, Lazy, as_labels
from ..core.channels import are_named
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image, as_mask
from ..core.records import PixelSize, PixelSizeLike
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Window, grown, read_window
from ..io.tables import stacked
from ..morphology.objects import Table, tabulate
from . import skeletons
from .numbering import FEWEST_NUMBERED, numbered_pieces, numbers_objects
from .outlines import DIRECTIONS, crofton_perimeter, row_ends
from .sizes import sizes_of


def _tile_sums(
    objects: CompressedPlane, classes: CompressedPlane, pixels: Lazy | None, window: Window
) -> tuple[Array, Table, Array]:
    """The numbers of the objects in a tile, their sums, and (number, y, x) at their sides."""
    outer, inner = grown(window, 1, objects.shape)
    around = np.pad(objects[outer], 1)
    inside = around[1:-1, 1:-1][inner] > 0
    y, x = np.nonzero(inside)
    places = (y + inner[0].start + 1) * around.shape[1] + x + inner[1].start + 1
    own = around.take(places)
    numbers, owners = np.unique(own, return_inverse=True)
    total = partial(np.bincount, owners, minlength=len(numbers))
    local = np.zeros(inside.shape, np.int32)
    local[y, x] = owners + 1
    top, left = window[0].start, window[1].start
    table = tabulate(inside, local, len(numbers) + 1, True, (top, left), objects.shape)
    sums = {name: column[1:] for name, column in table.items()}
    sums["class"] = total(classes[window][y, x])
    exits = {
        n: around.take(places + dy * around.shape[1] + dx) != own
        for n, (dy, dx) in DIRECTIONS.items()
    }
    sums |= {name: total(leaves) for name, leaves in exits.items()}
    if pixels is not None:
        values = read_window(pixels, window)[y, x] if len(y) else np.zeros((0, pixels.shape[-1]))
        for channel, levels in enumerate(values.T):
            known = np.isfinite(levels)
            levels = np.where(known, levels, 0).astype(float)
            sums[f"known {channel}"] = total(known)
            sums[f"total {channel}"], sums[f"squares {channel}"] = total(levels), total(levels**2)
    rim = exits["across"] | (around.take(places - 1) != own)
    return numbers, sums, np.column_stack([own[rim], y[rim] + top, x[rim] + left])


def _skeleton_lengths(objects: CompressedPlane, wanted: Array, size: PixelSize) -> Array:
    def in_tile(window: Window) -> Array:
        outer, inner = grown(window, skeletons.MARGIN, objects.shape)
        around = objects[outer]
        local = np.zeros(around.shape, np.int32)
        chosen = np.isin(around, wanted)
        local[chosen] = np.searchsorted(wanted, around[chosen]) + 1
        return skeletons.skeleton_lengths(local, inner, len(wanted) + 1, size)[1:]

    return np.sum(spread(in_tile, Grid(objects.shape).windows), axis=0)


def _intensities(sums: Table, plane: Image) -> Table:
    """By each channel's number, and also by its name: files may hold them in different orders."""
    columns: Table = {}
    named = are_named(plane.channels) and not plane.rgb
    for suffixes in (range(len(plane.channels)), plane.channels)[: 1 + named]:
        for channel, suffix in enumerate(suffixes):
            known = np.where(sums[f"known {channel}"] > 0, sums[f"known {channel}"], np.nan)
            mean = sums[f"total {channel}"] / known
            variance = np.maximum(sums[f"squares {channel}"] / known - mean**2, 0)
            own = {"mean": mean, "sum": sums[f"total {channel}"], "std": np.sqrt(variance)}
            for kind, values in own.items():
                columns.setdefault(f"{kind}_{suffix}", values)
    order = sorted(columns, key=lambda name: ("mean", "sum_", "std_").index(name[:4]))
    return {name: columns[name] for name in order}


def positions(rows: Array, columns: Array, size: PixelSize) -> dict[str, Array]:
    return {"y": rows * size[0], "x": columns * size[1], "row": rows, "column": columns}


def scale_of(image: Image) -> tuple[PixelSize, str]:
    """The size of a pixel in the unit that the image is measured in, and that unit."""
    return (image.plane_spacing, image.unit) if image.plane_spacing else ((1, 1), "px")


def measure_plane(
    objects: CompressedPlane, classes: CompressedPlane, plane: Image, intensities: bool = True
) -> pd.DataFrame:
    """A row for each numbered object."""
    size, unit = scale_of(plane)
    look = partial(_tile_sums, objects, classes, plane.pixels if intensities else None)
    present, tables, rims = zip(*spread(look, Grid(objects.shape).windows))
    numbers, owners = np.unique(np.concatenate(present), return_inverse=True)
    sums = {
        name: np.bincount(owners, np.concatenate([table[name] for table in tables])).astype(float)
        for name in tables[0]
    }
    rim = np.concatenate(rims)
    rim = rim if len(rims) == 1 else rim[np.lexsort((rim[:, 2], rim[:, 1]))]
    sizes = sizes_of(
        sums, row_ends(*rim.T), size, lambda bent: _skeleton_lengths(objects, numbers[bent], size)
    )
    area, perimeter = sums["area"] * size[0] * size[1], crofton_perimeter(sums, size)
    return pd.DataFrame(
        {
            "object": numbers.astype(int),
            "class": np.rint(sums["class"] / sums["area"]).astype(int),
            **positions(sums["y"] / sums["area"], sums["x"] / sums["area"], size),
            "area": area,
            **sizes,
            "diameter": 2 * np.sqrt(area / np.pi),
            "perimeter": perimeter,
            "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),
            "unit": np.full(len(numbers), unit, object),
            **(_intensities(sums, plane) if intensities else {}),
            "touches_border": sums["frame"] > 0,
        }
    )


def plane_name(index: tuple[int, ...], axes: str) -> str:
    """Empty for a single plane; else such as '3', or 't=1 z=4'."""
    if len(index) < 2:
        return "".join(map(str, index))
    return " ".join(f"{axis}={at}" for axis, at in zip(axes, index))


def in_plane(table: pd.DataFrame, index: tuple[int, ...], axes: str) -> pd.DataFrame:
    """With the column `plane`, and in a time series `frame`."""
    frame = {"frame": index[axes.index("t")]} if "t" in axes else {}
    place = {"plane": plane_name(index, axes), **frame}
    return table.assign(**place)[[*place, *table]]


def _labels_planes(labels: Lazy, image: Image, name: str) -> Iterator[CompressedPlane]:
    if labels.shape != image.label_shape:
        raise MorphLearnError(
            f"The {name} have the shape {labels.shape}, but the image has the shape "
            f"{image.label_shape}."
        )
    for index in image.indices():
        yield compressed(labels[index], name)


def compressed(labels: Lazy, name: str = "labels") -> CompressedPlane:
    return CompressedPlane.of(lambda w: as_labels(read_window(labels, w), name), Grid(labels.shape))


def _numbers_objects(plane: CompressedPlane) -> bool:
    return any(numbers_objects([plane[window]], FEWEST_NUMBERED) for window in plane.grid.windows)


def measure(
    labels: ImageLike,
    image: ImageLike | None = None,
    *,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    instances: bool | None = None,
    classes: ImageLike | None = None,
    exclude_border: bool = False,
) -> pd.DataFrame:
    """Measure the objects of a label image, as a batch does.

    Parameters
    ----------
    labels : Image or array
        0 is background. A stack is measured plane by plane.
    image : Image or array, optional
        For the intensities, and the pixel size if it has one.
    channel_axis : int, optional
        The axis of `image` that holds colours or channels.
    pixel_size : float or (height, width), optional
        In micrometres, in place of the image's own.
    instances : bool, optional
        Whether each value is one object. If not, values are classes, and each connected piece is an
        object. By default they are objects if there are over 16, or over 4 with one piece each.
    classes : Image or array, optional
        The classes of numbered objects, as `Procedure.classify` gives them. By default they are 1.
    exclude_border : bool
        Leave out the objects that the frame cuts.

    Returns
    -------
    pandas.DataFrame
        A row an object, with the columns of ``objects.csv`` that describe it.

    Examples
    --------
    >>> labels = np.zeros((50, 80), "u1")
    >>> labels[10:16, 20:60] = 1
    >>> ml.measure(labels, pixel_size=0.5)[["area", "length", "width"]].round(2).values.tolist()
    [[60.0, 20.0, 3.0]]
    """
    values = as_mask(labels, "labels")
    if image is not None:
        seen = as_image(image, channel_axis, pixel_size)
    else:
        own = labels if isinstance(labels, Image) else values[..., None]
        seen = as_image(own, -1, pixel_size)
    if isinstance(labels, Image) and seen.plane_spacing is None:
        seen = seen.sized(labels.pixel_size)
    planes = list(_labels_planes(values, seen, "labels"))
    if instances is None:
        instances = classes is not None or any(map(_numbers_objects, planes))
    if not instances:
        kinds, planes = planes, [numbered_pieces(plane) for plane in planes]
    elif classes is None:
        kinds = [plane.mapped(np.sign) for plane in planes]
    else:
        kinds = list(_labels_planes(as_mask(classes, "classes"), seen, "classes"))
    table = stacked(
        [
            in_plane(
                measure_plane(objects, kind, seen.plane(i), image is not None), i, seen.stack_axes
            )
            for i, objects, kind in zip(seen.indices(), planes, kinds)
        ]
    )
    return table[~table["touches_border"]].reset_index(drop=True) if exclude_border else table
