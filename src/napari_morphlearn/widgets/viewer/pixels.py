"""The image that some layers show: their file's, as a folder run reads it, or else their own."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image as ImageLayer

from ...core.arrays import is_lazy
from ...core.axes import UNNAMED
from ...core.channels import COLOUR_NAMES
from ...core.errors import MorphLearnError
from ...core.image import MICROMETRES, Image, as_image
from ...core.orientation import turned_pair
from ...core.records import PixelSize
from ...io.images import image_from
from ...io.readers.stored import EAGER_BYTES, Stored
from ...io.series import load_levels, naming_the_file, whole_series
from .channels import names_of
from .geometry import LAYER_UNITS, finest, plane_spacing, shape_of, step_along
from .layout import Layout
from .opening import OPENED
from .workarounds import as_napari_reads

PIXEL_SIZE = "morphlearn pixel size"  # the metadata key of one that the user has typed
STACK_AXES, Z_STEP = "morphlearn stack axes", "morphlearn z step"  # likewise
_AXIS_LABELS = {"z": "z", "t": "t", "time": "t"}
_COMPARED = 64  # the side of the corner that shows whether split layers are still their file
_read: WeakKeyDictionary[ImageLayer, tuple[Any, tuple[Image, Layout] | None]] = WeakKeyDictionary()


def _held(layer: ImageLayer) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def _still_the_file(layer: ImageLayer, path: Path) -> bool:
    """Whether the layer holds what napari would now read. Too large a file is taken on trust."""
    data = _held(layer)
    if is_lazy(data) or data.nbytes > EAGER_BYTES:
        return True
    return np.array_equal(data, as_napari_reads(path), equal_nan=data.dtype.kind == "f")


def _layout(layer: ImageLayer, stored: Stored) -> Layout | None:
    axes, shape = stored.axes, tuple(stored.shape)
    if layer.rgb or (axes.endswith("s") and shape[:-1] == shape_of(layer)):  # or a palette's
        axes, shape = (axes[:-1], shape[:-1]) if axes[-1] in "sc" else (axes, shape)
    elif shape != shape_of(layer):
        axes = "".join(name for name, size in zip(axes, shape) if size > 1)
        shape = tuple(size for size in shape if size > 1)
    if shape != shape_of(layer):
        return None
    if not axes.endswith("yx"):
        raise MorphLearnError(
            f"napari shows the channels of '{layer.name}' as columns. Use the Open button."
        )
    extra = tuple(at for at, name in enumerate(axes[:-2]) if name in "cs" or shape[at] == 1)
    return Layout(shape, extra, stored.orientation)


def _read_again(layer: ImageLayer, path: Path) -> tuple[Image, Layout] | None:
    """None if the layer is not simply that file's first image."""
    try:
        with naming_the_file(path), closing(whole_series(path)) as series:
            stored = next(series)._replace(name="")
            data = load_levels(stored)[0]
            if stored.colours_or_planes or not _still_the_file(layer, path):
                return None
            image = image_from(path, stored, data)
    except MorphLearnError:
        return None
    layout = _layout(layer, stored)
    return (image, layout) if layout else None


def _file_of(group: Sequence[ImageLayer]) -> tuple[Image, Layout] | None:
    """For layers that another reader than ours opened."""
    first, held = group[0], [_held(layer) for layer in group]
    if not first.source.path or OPENED in first.metadata:
        return None
    before = _read[first][0] if first in _read else []
    if list(map(id, before)) != list(map(id, held)):
        path = Path(first.source.path)
        if len(group) > 1:
            _read[first] = held, _split_file(group, path)
        else:
            by_napari = first.source.reader_plugin == "napari"
            _read[first] = held, _read_again(first, path) if by_napari else None
    return _read[first][1]


def _as_opened(group: Sequence[ImageLayer]) -> Image | None:
    opened = [layer.metadata.get(OPENED) for layer in group]
    if not all(each and each.data is _held(layer) for each, layer in zip(opened, group)):
        return None
    image: Image = opened[0].image
    if opened[0].channel is None or len(group) == len(image.channels):
        return image
    return image.chosen(",".join(str(each.channel) for each in opened))


def _channel_names(group: Sequence[ImageLayer]) -> Sequence[str]:
    if group[0].rgb:
        return COLOUR_NAMES
    if all(opened := [layer.metadata.get(OPENED) for layer in group]):
        return [each.image.channels[each.channel or 0] for each in opened]
    return names_of(group) or [str(number) for number in range(len(group))]


def _own_pixels(group: Sequence[ImageLayer]) -> Image:
    first = group[0]
    if first.rgb:
        pixels = finest(first)[..., :3]
    elif len(group) == 1:
        pixels = finest(first)[..., None]
    else:
        pixels = np.stack([finest(layer) for layer in group], axis=-1)
    names = _channel_names(group)
    return Image(
        pixels,
        _labelled_axes(first) + "yxc",
        channels=names,
        rgb=first.rgb,
        source=first.source.path,
    )


def _split_file(group: Sequence[ImageLayer], path: Path) -> tuple[Image, Layout] | None:
    """The file whose channels another reader, or `channel_axis=`, has made into these layers."""
    with suppress(MorphLearnError), naming_the_file(path), closing(whole_series(path)) as series:
        stored = next(series)._replace(name="")
        image = image_from(path, stored, load_levels(stored)[0])
        shape = shape_of(group[0])
        extra = tuple(at for at, size in enumerate(shape[:-2]) if size == 1)
        layout = Layout(shape, extra, stored.orientation)
        if (*layout.image_shape, len(group)) != image.pixels.shape:
            return None
        corner = (0,) * len(image.stack_axes) + (slice(0, _COMPARED),) * 2
        shown = np.asarray(layout.mask_to_image(finest(group[0]))[corner])
        same = (np.asarray(image.pixels[corner]) == shown[..., None]).all(axis=(0, 1)).any()
        return (image, layout) if same else None
    return None


def layout_of(layer: ImageLayer) -> Layout:
    """Of an image's first layer. If there are more, `image_of` must have seen them."""
    split = layer in _read and len(_read[layer][0]) > 1 and _read[layer][0][0] is _held(layer)
    file = _read[layer][1] if split else _file_of([layer])
    return file[1] if file else Layout(shape_of(layer))


def _from_a_file(group: Sequence[ImageLayer]) -> Image | None:
    file = _file_of(group)
    return file[0] if file else _as_opened(group)


def _given_size(layer: ImageLayer, tagged: PixelSize | None) -> tuple[PixelSize, str] | None:
    """What the user typed, or else the layer's scale unless that says no more than its file."""
    if typed := layer.metadata.get(PIXEL_SIZE):
        return typed, MICROMETRES
    size, unit = plane_spacing(layer)
    if size is None or (tagged and (unit != MICROMETRES or np.allclose(size, tagged, atol=0))):
        return None
    return turned_pair(size, layout_of(layer).orientation), unit


def _labelled_axes(layer: ImageLayer) -> str:
    """Of a layer without a file: those that its axis labels name."""
    named = [_AXIS_LABELS.get(str(label).lower(), UNNAMED) for label in layer.axis_labels[:-2]]
    return "".join(name if named.count(name) == 1 else UNNAMED for name in named)


def _as_said(image: Image, layer: ImageLayer) -> Image:
    """With the stack as the user reads it. Its z step is what they typed, or the layer's scale."""
    if len(axes := layer.metadata.get(STACK_AXES, "")) == len(image.stack_axes):
        image = as_image(image, axes=axes + "yx")
    if not image.is_volume:
        return image
    if (typed := layer.metadata.get(Z_STEP)) and image.pixel_size:
        return image.read_as("auto", typed)
    axis = layout_of(layer).stack[image.stack_axes.index("z")]
    step, unit = step_along(layer, axis)
    if image.plane_spacing is None:
        return image if step == 1 else image.scaled((1, 1), LAYER_UNITS).read_as("auto", step)
    return image.read_as("auto", step) if unit == image.unit else image


def image_of(group: Sequence[ImageLayer]) -> Image:
    """The door for layers."""
    image = _from_a_file(group) or _own_pixels(group)
    given = _given_size(group[0], image.pixel_size)
    return _as_said(image.scaled(*given) if given else image, group[0])


def described(group: Sequence[ImageLayer]) -> Image:
    """`image_of`, without copying any pixels. It may have none."""
    if len(group) == 1 or _from_a_file(group) is not None:
        return image_of(group)
    first, names = group[0], _channel_names(group)
    nothing = np.broadcast_to(np.uint8(0), (*shape_of(first), len(names)))
    image, given = (
        Image(nothing, _labelled_axes(first) + "yxc", channels=names),
        _given_size(first, None),
    )
    return _as_said(image.scaled(*given) if given else image, first)
