"""Training's front door: checking the examples, and making a bank of them."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import MorphLearnError
from ..records import PixelSize, as_pixel_size
from . import paper_training, robust_training
from .bank import MAX_EXAMPLES, MAX_PIXELS, Bank
from .match import Label
from .patches import Picture, as_patch, as_plane
from .settings import GseSettings

MIN_PATCH = 3


def _as_label(value: Any) -> Label:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool) or not isinstance(value, str | int) or len(str(value)) > 1000:
        raise MorphLearnError(f"A class is a short name or a whole number, not {value!r:.50}.")
    if not str(value).strip():
        raise MorphLearnError("A class has no name.")
    return value


def _as_examples(
    patches: Any, classes: Any, channel_axis: int | None
) -> tuple[list[Array], list[Label]]:
    if isinstance(classes, str) or not all(hasattr(v, "__len__") for v in (patches, classes)):
        raise MorphLearnError("Give a list of patches, and a list with one class for each.")
    if len(patches) != len(classes):
        raise MorphLearnError(f"There are {len(patches)} patches but {len(classes)} classes.")
    if not 0 < len(patches) <= MAX_EXAMPLES:
        raise MorphLearnError(f"Give 1 to {MAX_EXAMPLES} examples, not {len(patches)}.")
    labels = [_as_label(value) for value in classes]
    examples = [as_patch(p, channel_axis, f"example {i}") for i, p in enumerate(patches)]
    if sum(example.size for example in examples) > MAX_PIXELS // 5:
        raise MorphLearnError(
            f"The examples exceed the limit of {MAX_PIXELS // 5:,} pixels in all."
        )
    first: dict[tuple[tuple[int, ...], bytes], int] = {}
    for number, (example, label) in enumerate(zip(examples, labels)):
        if min(example.shape) < MIN_PATCH:
            raise MorphLearnError(f"Example {number} is under {MIN_PATCH} pixels across.")
        if example.min() == example.max():
            raise MorphLearnError(f"Example {number} ('{label}') is flat: it shows no object.")
        twin = first.setdefault((example.shape, example.astype(np.float64).tobytes()), number)
        if labels[twin] != label:
            raise MorphLearnError(
                f"Example {twin} ('{labels[twin]}') and example {number} ('{label}') are "
                "identical, so they cannot be told apart. Give them one class, or remove one."
            )
    return examples, labels


def training(
    patches: Sequence[Any],
    classes: Sequence[Label],
    *,
    background: Any = None,
    channel_axis: int | None = None,
    pixel_size: PixelSize | float | None = None,
    **settings: Any,
) -> Iterator[Bank | None]:
    """Yield None while at work, and last the bank. See `train_gse`."""
    chosen = GseSettings.checked(settings)
    examples, labels = _as_examples(patches, classes, channel_axis)
    if background is not None and not isinstance(background, list | tuple):
        one = np.ndim(background) == (2 if channel_axis is None else 3)
        background = [background] if one else list(background)
    images = [as_plane(b, channel_axis, f"background {i}") for i, b in enumerate(background or [])]
    band = None if chosen.method == "paper" else robust_training.choose_band(examples)
    if band is None:
        learning = paper_training.train(examples, labels, images, chosen)
    else:
        learning = robust_training.train(examples, labels, images, band, chosen)
    gses, windows = [], dict[Picture, None]()
    for gse, nearest in learning:
        gses.append(gse)
        windows |= dict.fromkeys(map(Picture.of, nearest))
        yield None
    size = as_pixel_size(pixel_size)
    parts = {"pixel_size": size, "band": band, "gses": gses, "background": list(windows)}
    yield Bank.checked({"settings": chosen, **parts})


def train_gse(patches: Sequence[Any], classes: Sequence[Label], **options: Any) -> Bank:
    """Learn one grey structuring element for each example patch.

    Parameters
    ----------
    patches : arrays
        Each has one object in its middle.
    classes : names or whole numbers
        One for each patch. Several patches may share a class.
    background : list of images
        Images of any size with no object in them. Nothing there may respond.
    channel_axis : int
        The axis of each image that holds colours, which become brightness.
    pixel_size : float, or (height, width)
        In micrometres. The bank stores it.
    **settings
        The fields of `GseSettings`: `method`, `seed` and more.
    """
    bank = deque(training(patches, classes, **options), maxlen=1)[0]
    assert bank is not None
    return bank
