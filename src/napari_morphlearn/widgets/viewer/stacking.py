"""Which image the user is looking at, and keeping each result over its own image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from ...core.arrays import is_lazy
from .layers import shape_of

TAG = "morphlearn"  # the metadata key of a layer that a dock made and may replace


def is_result(layer: Layer) -> bool:
    return TAG in layer.metadata


def _has_few_values(layer: Image) -> bool:
    if layer.multiscale or is_lazy(layer.data):
        return False
    plane = layer.data[tuple(size // 2 for size in shape_of(layer)[:-2])]
    samples = (plane[:: len(plane) // n + 1, :: plane.shape[1] // n + 1] for n in (8, 100))
    return all(len(np.unique(sample)) <= 4 for sample in samples)


def is_mask_for(layer: Layer, image: Image | None) -> bool:
    """Whether napari has opened a mask of this image as an Image."""
    if image is None or not isinstance(layer, Image) or shape_of(layer) != shape_of(image):
        return False
    return _has_few_values(layer) and not _has_few_values(image)


def images_in(viewer: Any) -> list[Image]:
    """The user's visible pictures first, from the top; masks and results last."""
    found = [layer for layer in viewer.layers if isinstance(layer, Image)][::-1]
    return sorted(found, key=lambda x: (is_result(x), not x.visible, _has_few_values(x)))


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
    if not image.visible:
        image.visible = True
    if stop < len(layers):
        own = [at for at in range(stop, len(layers)) if any(layers[at] is x for x in companions)]
        layers.move_multiple([*range(first, stop), *own], len(layers))
