"""Training's front door: checking the examples, and making a bank of them."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from ..core.annotation import Label
from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image, common_pixel_size, learnt_names
from ..core.records import PixelSizeLike, as_pixel_size
from ..io.provenance import Provenance
from .bank import MAX_EXAMPLES, MAX_PIXELS, Bank
from .entries import Gse
from .kinds.training import beside, learn_kinds
from .paper import training as paper_training
from .patches import Picture, as_patch, as_plane
from .robust import training as robust_training
from .settings import GseSettings

MIN_PATCH = 3
_DEFAULT = GseSettings()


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
    patches: Sequence[ImageLike],
    classes: Sequence[Label],
    settings: GseSettings,
    *,
    background: Any = None,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    sources: Sequence[Image] = (),
    earlier: Bank | None = None,
) -> Iterator[Bank | None]:
    """Yield None while at work, and last the bank. See `train_gse`.

    The patches may have been cut from `sources`, or be the examples of an `earlier` bank.
    """
    examples, labels = _as_examples(patches, classes, channel_axis)
    if background is not None and not isinstance(background, list | tuple):
        axes = 2 if channel_axis is None else 3
        one = isinstance(background, Image) or np.ndim(background) == axes
        background = [background] if one else list(background)
    images = [as_plane(b, channel_axis, f"background {i}") for i, b in enumerate(background or [])]
    size = as_pixel_size(pixel_size) or common_pixel_size(
        [p for p in patches if isinstance(p, Image)]
    )
    band = None if settings.method == "paper" else robust_training.choose_band(examples)
    if band is None:
        learning: Iterator[tuple[Gse, list[Array], bool]] = (
            (*each, True) for each in paper_training.train(examples, labels, images, settings)
        )
    else:
        learning = robust_training.train(examples, labels, images, band, settings)
    gses, windows, matched = [], dict[Picture, None](), []
    for gse, nearest, fits_a_sibling in learning:
        matched.append(fits_a_sibling)
        gses.append(gse)
        windows |= dict.fromkeys(map(Picture.of, nearest))
        yield None
    parts: dict[str, Any] = {
        "pixel_size": size,
        "band": band,
        "background": list(windows),
    }
    kinds = learn_kinds(gses, matched, images, settings.seed, earlier.kinds if earlier else None)
    parts |= {"kinds": kinds, "gses": beside(kinds, gses)}
    given = sources if sources or earlier else _as_images(patches, background, channel_axis)
    yield Bank.checked({"settings": settings, **parts, **_origin(given, earlier)})


def _as_images(patches: Any, background: Any, channel_axis: int | None) -> list[Image]:
    return [as_image(each, channel_axis) for each in (*patches, *(background or []))]


def _origin(images: Sequence[Image], earlier: Bank | None) -> dict[str, Any]:
    names = earlier.channel_names if earlier else ()
    if not names and images and len(images[0].channels) == 1:
        names = learnt_names(images[0], 1)
    before = earlier.provenance.images if earlier and earlier.provenance else ()
    known = dict.fromkeys([*before, *Provenance.of(images).images])
    return {"channel_names": names, "provenance": Provenance(images=tuple(known))}


def train_gse(
    patches: Sequence[ImageLike],
    classes: Sequence[Label],
    *,
    background: ImageLike | Sequence[ImageLike] | None = None,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    method: Literal["robust", "paper"] = _DEFAULT.method,
    seed: int = _DEFAULT.seed,
    entries: int = _DEFAULT.entries,
    sparsity: int = _DEFAULT.sparsity,
    threshold: float = _DEFAULT.threshold,
    trim: float = _DEFAULT.trim,
) -> Bank:
    """Learn one grey structuring element (GSE) for each example patch.

    Parameters
    ----------
    patches : list of Image or array
        Each has one object in its middle.
    classes : list of str or int
        One for each patch. Several patches may share a class.
    background : list of Image or array, optional
        Images of any size with no object in them. Nothing there may respond.
    channel_axis : int, optional
        The axis of each array that holds colours, which become brightness.
    pixel_size : float or (height, width), optional
        In micrometres, in place of the patches' own. The bank stores it.
    method : {"robust", "paper"}
        The default works on real surfaces; "paper" is the published algorithm.
    seed : int
        The same seed gives the same bank.
    entries : int
        The entries in a GSE; 0 means automatic.
    sparsity : int
        Paper method: R, the least distance between entries, in pixels.
    threshold : float
        Paper method: C, the largest mean grey difference, out of 255.
    trim : float
        Paper method: the share of best-matching entries that count.

    Returns
    -------
    Bank

    Examples
    --------
    >>> ring, bar = np.full((2, 41, 41), 200, np.uint8)
    >>> ring[8:33, 8:33], ring[13:28, 13:28], bar[6:35, 18:23] = 50, 200, 50
    >>> bank = ml.train_gse([ring, bar], ["ring", "bar"])
    >>> bank.classes
    ['ring', 'bar']
    """
    settings = GseSettings.among(locals())
    *_, bank = training(
        patches, classes, settings,
        background=background, channel_axis=channel_axis, pixel_size=pixel_size,
    )  # fmt: skip
    assert bank is not None
    return bank
