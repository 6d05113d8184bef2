"""An image file as layers: the pixels that a folder run reads, with their scale and channels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...batch.names import LABELS
from ...core.arrays import Lazy, is_lazy
from ...core.axes import UNNAMED
from ...core.channels import are_named
from ...core.image import Image
from ...core.overlays import object_colours
from ...io.images import image_from
from ...io.labels import SOFTWARE
from ...io.readers.stored import EAGER_BYTES, with_axes
from ...io.series import load_series, naming_the_file
from .workarounds import cyclic_colours

OPENED = "morphlearn file"  # the metadata key of a layer's `Opened`
TEXTURE = 8192  # a larger plane is shown as a pyramid
_COARSEST = 1024
_CHANNEL_COLOURS = "magenta", "green", "cyan", "yellow", "red", "blue"
LayerData = tuple[Any, dict[str, Any], str]


@dataclass(frozen=True, eq=False)
class Opened:
    """The layer shows `channel` of `image`, or for None all of it, as long as it holds `data`."""

    name: str
    image: Image
    channel: int | None
    data: Lazy
    key: str = ""  # for a layer that shows one image after another, which it now is

    def __deepcopy__(self, _: Any) -> None:
        """A duplicate of the layer is not the file."""


def pyramid(data: Lazy, rows: int = -2) -> list[Lazy]:
    """Levels that cost nothing until they are drawn. `rows` is the axis of the rows."""
    longest = max(data.shape[rows], data.shape[rows + 1])
    if longest <= TEXTURE:
        return [data]
    steps = [2**n for n in range(1, longest.bit_length()) if longest >> n > _COARSEST]
    rest = (slice(None),) * (-2 - rows)
    return [data, *(data[(..., slice(None, None, s), slice(None, None, s), *rest)] for s in steps)]


def layer_geometry(image: Image) -> dict[str, Any]:
    axes = image.stack_axes + "yx"
    units = [("s" if axis == "t" else "um") if axis in image.spacing else "pixel" for axis in axes]
    return {
        "scale": [image.spacing.get(axis, 1) for axis in axes],
        "units": units if image.unit == "um" else None,
        "axis_labels": list(axes),
    }


def layers_of(
    image: Image, name: str, coarser: Sequence[Image] = (), key: str = ""
) -> list[LayerData]:
    """A layer for each channel, or one for colours. `coarser` are the file's own further levels."""
    several = len(image.channels) > 1 and not image.rgb
    layers = []
    for number, channel in enumerate(image.channels if several else [""]):
        part, rows = (..., slice(None) if image.rgb else number), -3 if image.rgb else -2
        levels = [level.pixels[part] for level in (image, *coarser)]
        levels = [*levels[:-1], *pyramid(levels[-1], rows)]
        opened = Opened(name, image, number if several else None, levels[0], key)
        style = {"name": name, "rgb": image.rgb, "multiscale": len(levels) > 1}
        style |= {} if several else {"colormap": "gray", "blending": "translucent"}
        if several:
            style |= {
                "name": f"{name} {channel if are_named(image.channels) else f'channel {channel}'}",
                "colormap": _CHANNEL_COLOURS[number % len(_CHANNEL_COLOURS)],
                "blending": "additive" if number else "translucent_no_depth",
            }
        options = {**style, **layer_geometry(image), "metadata": {OPENED: opened}}
        layers.append((levels if len(levels) > 1 else levels[0], options, "image"))
    return layers


def file_layers(path: Path, series: str = "") -> list[LayerData]:
    """A first axis that could hold planes or colours is shown as planes, as napari shows it."""
    stored, levels = load_series(path, series)
    with naming_the_file(path):
        if stored.colours_or_planes and bool((levels[0][1:3] != levels[0][:1]).any()):
            stored = with_axes(stored, UNNAMED + "yx")
        image, *coarser = (image_from(path, stored, level) for level in levels)
    name = f"{path.stem.removesuffix('.ome')} {stored.name}".strip()
    if (stored.software == SOFTWARE or path.name.endswith(LABELS)) and len(image.channels) == 1:
        small = not is_lazy(image.data) or image.data.nbytes <= EAGER_BYTES
        data = (
            np.array(image.data, np.result_type(image.data.dtype, np.uint8))
            if small
            else image.data
        )
        style = {"name": name, "colormap": cyclic_colours(object_colours()), "opacity": 0.5}
        return [(data, style | layer_geometry(image), "labels")]
    large = max(image.label_shape[-2:]) > _COARSEST
    return layers_of(image, name, coarser if large else [])
