"""Which layers are the channels of one image."""

import re
from collections.abc import Iterable, Sequence

from napari.layers import Image, Layer

from ...core.channels import are_named
from .geometry import lies_on, shape_of
from .opening import OPENED

TAG = "morphlearn"  # the metadata key of a layer that a dock made and may replace
SPARE = "spare"  # its value while the layer waits to be refilled
IN_PROJECT = "morphlearn project"  # set on a project's images, which share their result layers
_NAPARIS_SUFFIXES = re.compile(r"( layer \d+)?( \[\d+\])?$")


def is_result(layer: Layer) -> bool:
    return TAG in layer.metadata


def key_of(layer: Layer) -> str:
    """It changes when the layer comes to show another image."""
    opened = layer.metadata.get(OPENED)
    return str(opened.key if opened and opened.key else layer.unique_id)


def _shows_through(layer: Image) -> bool:
    return layer.blending in ("additive", "minimum")


def _could_join(layer: Image, other: Image) -> bool:
    if layer.rgb or other.rgb or is_result(layer) or is_result(other):
        return False
    same = layer.source.path == other.source.path and shape_of(layer) == shape_of(other)
    return same and other.metadata.get(OPENED) is None and lies_on(layer, other)


def grouped(layers: Iterable[Layer]) -> list[list[Image]]:
    """The layers of each image. Unless our reader says which they are, a further channel is a
    layer of the same shape, place and file that is blended with the one below."""
    images = [x for x in layers if isinstance(x, Image) and x.metadata.get(TAG) != SPARE]
    groups: dict[int, list[Image]] = {}
    blended = []
    for layer in images:
        if opened := layer.metadata.get(OPENED):
            groups.setdefault(id(opened.image), []).append(layer)
        elif _shows_through(layer):
            blended.append(layer)
        else:
            groups[id(layer)] = [layer]
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=lambda layer: layer.metadata[OPENED].channel)
    for layer in blended:
        at = images.index(layer)
        nearest_first = images[:at][::-1] + images[at + 1 :]
        homes = (groups[id(x)] for x in nearest_first if id(x) in groups and _could_join(layer, x))
        if (home := next(homes, None)) is None:
            groups[id(layer)] = [layer]
        else:
            home.append(layer)
    return sorted(groups.values(), key=lambda group: images.index(group[0]))


def channels_with(layers: Iterable[Layer], layer: Image) -> list[Image]:
    return next((group for group in grouped(layers) if any(x is layer for x in group)), [layer])


def names_of(group: Sequence[Image]) -> list[str] | None:
    """The layers' names, if the user or a reader gave each channel its own."""
    names = [_NAPARIS_SUFFIXES.sub("", layer.name, count=1) for layer in group]
    return names if len(names) > 1 and are_named(names) else None


def image_name(group: Sequence[Image]) -> str:
    opened = group[0].metadata.get(OPENED)
    return str(opened.name if opened and len(group) > 1 else group[0].name)
