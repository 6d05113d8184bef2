"""Measuring objects: a row for each. Planes of any size go tile by tile."""

from functools import partial

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.channels import are_named
from ..core.image import Image
from ..core.records import PixelSize
from ..core.threads import spread
from ..core.tiles import CompressedPlane, Grid, Window, grown
from ..core.volumes import Compressed, combined, slabs_of, tiles_of
from ..morphology.objects import Table
from . import skeletons
from .outlines import crofton_perimeter, row_ends
from .sizes import sizes_of
from .solids import solid_sizes
from .sums import tile_sums


def _skeleton_lengths(objects: CompressedPlane, wanted: Array, size: PixelSize) -> Array:
    def in_tile(window: Window) -> Array:
        outer, inner = grown(window, skeletons.MARGIN, objects.shape)
        return skeletons.skeleton_lengths(objects[outer], wanted, inner, size)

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


def z_step_of(image: Image) -> float:
    """In the unit that it is measured in. It is NaN if only the pixel size is known."""
    return image.spacing.get("z", np.nan) if image.plane_spacing else 1.0


def _summed(
    objects: Compressed, classes: Compressed, scene: Image, intensities: bool
) -> tuple[Array, Table, list[Array]]:
    """The objects' numbers; their sums, with the largest `section`; and a plane's rims by tile."""
    planes, places, looked = dict[int, Image](), tiles_of(objects), []

    def look(place: tuple[int, Window]) -> tuple[Array, Table, Array]:
        z, window = place
        pixels, depth = planes[z].pixels if intensities else None, z if scene.is_volume else None
        numbers, sums, rim = tile_sums(objects.planes, depth, classes.planes[z], pixels, window)
        return numbers, sums, rim[:0].copy() if scene.is_volume else rim

    for slab in slabs_of(scene) if intensities else [scene.planes()]:
        planes = dict(enumerate(slab, max(planes, default=-1) + 1))
        looked += spread(look, [place for place in places if place[0] in planes])
    present, tables, rims = zip(*looked)
    numbers, owners = np.unique(np.concatenate(present), return_inverse=True)
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    sums = {name: np.bincount(owners, own).astype(float) for name, own in columns.items()}
    depths = np.repeat([z for z, _ in places], list(map(len, present)))
    sections = (
        pd.Series(columns["area"]).groupby([owners, depths]).sum() if scene.is_volume else None
    )
    sums["section"] = (
        sums["area"] if sections is None else sections.groupby(level=0).max().to_numpy(float)
    )
    return numbers, sums, list(rims)


def _flat_sizes(
    objects: CompressedPlane, numbers: Array, sums: Table, rims: list[Array], size: PixelSize
) -> Table:
    rim = np.concatenate(rims)
    rim = rim if len(rims) == 1 else rim[np.lexsort((rim[:, 2], rim[:, 1]))]
    sizes = sizes_of(
        sums, row_ends(*rim.T), size, lambda bent: _skeleton_lengths(objects, numbers[bent], size)
    )
    area, perimeter = sums["area"] * size[0] * size[1], crofton_perimeter(sums, size)
    return sizes | {
        "diameter": 2 * np.sqrt(area / np.pi),
        "perimeter": perimeter,
        "circularity": np.minimum(4 * np.pi * area / perimeter**2, 1),
    }


def measure_scene(
    objects: Compressed, classes: Compressed, scene: Image, intensities: bool = True
) -> pd.DataFrame:
    """A row for each numbered object. In a z-stack, `area` is its largest cross-section."""
    (size, unit), (numbers, sums, rims) = (
        scale_of(scene),
        _summed(objects, classes, scene, intensities),
    )
    places = positions(sums["y"] / sums["area"], sums["x"] / sums["area"], size)
    if isinstance(objects, CompressedPlane):
        sizes = _flat_sizes(objects, numbers, sums, rims, size)
    else:
        depths, voxel = sums["z"] / sums["area"], np.array([z_step_of(scene), *size])
        places = {"z": depths * voxel[0], **places, "slice": depths}
        sizes = {"voxels": sums["area"].astype(int), **solid_sizes(sums, voxel)}
    return pd.DataFrame(
        {
            "object": numbers.astype(int),
            "class": np.rint(sums["class"] / sums["area"]).astype(int),
            **places,
            "area": sums["section"] * size[0] * size[1],
            **sizes,
            "unit": np.full(len(numbers), unit, object),
            **(_intensities(sums, scene) if intensities else {}),
            "touches_border": sums["frame"] > 0,
        }
    )


def measure_compartments(objects: Compressed, seeds: Compressed, scene: Image) -> pd.DataFrame:
    """By object: the size and the intensities of its `seed`, and of the `rest`."""
    (height, width), _ = scale_of(scene)
    size_name, pixel = "volume" if scene.is_volume else "area", height * width
    pixel *= z_step_of(scene) if scene.is_volume else 1
    tables = []
    for name, is_seed in ("seed", True), ("rest", False):
        part = combined(partial(_compartment, is_seed), objects, seeds)
        numbers, sums, _ = _summed(part, part, scene, True)
        columns = {size_name: sums["area"] * pixel, **_intensities(sums, scene)}
        tables.append(pd.DataFrame(columns, numbers).add_prefix(f"{name}_"))
    table = pd.concat(tables, axis=1)
    return table.fillna(
        {n: 0 for n in table if np.isfinite(pixel) and n[5:9] not in ("mean", "std_")}
    )


def _compartment(is_seed: bool, objects: Array, seeds: Array) -> Array:
    return objects * ((seeds > 0) == is_seed)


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
