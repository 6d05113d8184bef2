"""Which image the user is looking at, and keeping each result over its own image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from ...batch.names import LABELS
from ...core.arrays import is_lazy
from .channels import channels_with, grouped, is_result
from .geometry import shape_of
from .opening import OPENED


def _is_a_label_file(layer: Layer) -> bool:
    return str(layer.source.path).endswith(LABELS)


def _has_few_values(layer: Image) -> bool:
    if layer.multiscale or is_lazy(layer.data):
        return False
    plane = layer.data[tuple(size // 2 for size in shape_of(layer)[:-2])]
    samples = (plane[:: len(plane) // n + 1, :: plane.shape[1] // n + 1] for n in (8, 100))
    return all(len(np.unique(sample)) <= 4 for sample in samples)


def is_mask_for(layer: Layer, image: Image | None) -> bool:
    """Whether napari has opened a mask of this image as an Image."""
    if isinstance(layer, Image) and _is_a_label_file(layer):
        return True
    if image is None or not isinstance(layer, Image) or shape_of(layer) != shape_of(image):
        return False
    if (opened := layer.metadata.get(OPENED)) and opened.channel is not None:
        return False
    return _has_few_values(layer) and not _has_few_values(image)


def images_in(viewer: Any) -> list[Image]:
    """The user's visible pictures first, from the top; masks and results last.

    An image of several channels is listed once, by its first layer.
    """

    def rank(group: list[Image]) -> tuple[bool, ...]:
        hidden = not any(layer.visible for layer in group)
        return is_result(group[0]), hidden, _has_few_values(group[0])

    groups = [group for group in grouped(viewer.layers)[::-1] if not _is_a_label_file(group[0])]
    return [group[0] for group in sorted(groups, key=rank)]


def covers(layer: Layer, image: Image | None) -> bool:
    """Whether this is another picture that hides the image, and not a channel or a mask of it."""
    opaque = layer.visible and layer.opacity == 1 and layer.blending.startswith(("trans", "opaque"))
    picture = isinstance(layer, Image) and not is_result(layer) and layer is not image
    return opaque and picture and not is_mask_for(layer, image)


def ceiling(viewer: Any, image: Image) -> int:
    """The place in the layer list of the first picture that covers this one, or else the end."""
    layers = viewer.layers
    above = range(layers.index(image) + 1, len(layers))
    return next((at for at in above if covers(layers[at], image)), len(layers))


def bring_to_front(viewer: Any, image: Image, companions: Sequence[Any]) -> None:
    """Make an image visible, and move it over all other pictures with the layers that lie on it."""
    layers, first, stop = viewer.layers, viewer.layers.index(image), ceiling(viewer, image)
    channels = channels_with(layers, image)
    if not any(layer.visible for layer in channels):
        for layer in channels:
            layer.visible = True
    companions = [*companions, *channels]
    if stop < len(layers):
        own = [at for at in range(stop, len(layers)) if any(layers[at] is x for x in companions)]
        layers.move_multiple([*range(first, stop), *own], len(layers))


def lift_over(viewer: Any, layer: Layer, image: Image) -> None:
    """Move a layer that lies under an image to the top of that image's layers."""
    layers = viewer.layers
    if layers.index(layer) < max(map(layers.index, channels_with(layers, image))):
        layers.move(layers.index(layer), ceiling(viewer, image))
