"""zarr arrays, and OME-Zarr images, plates and bioformats2raw stores."""

from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import Any

from ...core.arrays import as_array
from ...core.axes import UNNAMED
from ...core.errors import MorphLearnError
from ...core.units import spacing_from
from .stored import Stored, unnamed_axes

_AXES = {
    **dict.fromkeys(["t", "time", "frame", "timepoint"], "t"),
    **dict.fromkeys(["c", "ch", "channel", "channels", "band", "wavelength"], "c"),
    **dict.fromkeys(["z", "slice", "plane", "depth"], "z"),
    **dict.fromkeys(["y", "row", "rows", "height"], "y"),
    **dict.fromkeys(["x", "col", "column", "columns", "width"], "x"),
    **dict.fromkeys(["s", "rgb", "color", "colour"], "s"),
}
_TYPES = {"time": "t", "channel": "c"}


def is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / n).exists() for n in ("zarr.json", ".zarray", ".zgroup"))


def _letters(axes: Sequence[dict[str, Any]]) -> str:
    """By type, then by name. Axes of space that have other names are z, y and x in that order."""
    letters = [
        _TYPES.get(axis.get("type", "")) or _AXES.get(str(axis["name"]).lower(), UNNAMED)
        for axis in axes
    ]
    spatial = [at for at, axis in enumerate(axes) if axis.get("type") == "space"]
    if any(letters[at] not in "zyx" for at in spatial):
        for at, letter in zip(reversed(spatial), "xyz"):
            letters[at] = letter
    return "".join(letters)


def _array(name: str, array: Any) -> Stored:
    names = array.attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None)
    axes = _letters([{"name": each} for each in names or ()])
    if "y" not in axes or "x" not in axes:
        axes = unnamed_axes(array.shape)
    return Stored(name, axes, array.shape, lambda: [as_array(array, "image")], {})


def _multiscale(name: str, group: Any, attributes: dict[str, Any]) -> Stored:
    scales, key = attributes["multiscales"][0], "coordinateTransformations"
    axes = [a if isinstance(a, dict) else {"name": a} for a in scales.get("axes", "tczyx")]
    letters, paths = _letters(axes), [level["path"] for level in scales["datasets"]]
    transforms = scales["datasets"][0].get(key, []) + scales.get(key, [])
    factors = zip(*(each["scale"] for each in transforms if each["type"] == "scale"))
    steps = {
        letter: (prod(own), axis.get("unit"))
        for letter, axis, own in zip(letters, axes, factors)
        if letter in "tzyx"
    }
    return Stored(
        name,
        letters,
        group[paths[0]].shape,
        lambda: [as_array(group[path], "image") for path in paths],
        spacing_from(steps),
        [channel.get("label") for channel in attributes.get("omero", {}).get("channels", [])],
    )


def zarr_images(store: Path, inner: str = "") -> Iterator[Stored]:
    """Each image at or under the path `inner`, named by its own path in the store."""
    import zarr

    if not is_zarr(store / inner):
        raise MorphLearnError(f"it has no image '{inner}'")
    node = zarr.open(store / inner, mode="r")
    if not isinstance(node, zarr.Group):
        yield _array(inner, node)
        return
    attributes = node.attrs.get("ome", node.attrs)
    if "multiscales" in attributes:
        yield _multiscale(inner, node, attributes)
        return
    declared = attributes.get("plate", {}).get("wells") or attributes.get("well", {}).get("images")
    if declared:
        children = [child["path"] for child in declared]
    else:
        found = [path for path in (store / inner).iterdir() if is_zarr(path)]
        children = sorted((path.name for path in found), key=lambda name: (len(name), name))
        children = [c for c in children if c not in ("OME", "labels") and _is_an_image(node[c])]
    for child in children:
        yield from zarr_images(store, f"{inner}/{child}".lstrip("/"))


def _is_an_image(node: Any) -> bool:
    """Not the coordinates that xarray stores beside one."""
    return getattr(node, "ndim", 2) > 1
