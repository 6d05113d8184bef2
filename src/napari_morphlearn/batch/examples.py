"""Learning from examples that are files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from skimage.measure import label

from ..arrays import MAX_CHANNELS, Array, as_labels
from ..errors import MorphLearnError
from ..evolution.search import Snapshot, search
from ..gse.bank import Bank
from ..gse.training import train_gse
from ..io.images import open_image
from ..io.masks import read_mask
from ..procedure.procedure import MAX_CLASSES
from ..records import PixelSize
from .inputs import channels_of, find_images, read_grey, size_of
from .settings import InputSettings


def _common_size(sizes: Sequence[PixelSize | None]) -> PixelSize | None:
    known = [size for size in sizes if size]
    if known and not np.allclose(known, known[0], rtol=0.02, atol=0):
        raise MorphLearnError(
            "The images have different pixel sizes. Learn from one magnification."
        )
    return known[0] if known else None


def _is_numbered(gold: Array) -> bool:
    """Whether the values number objects: too many for classes, or several with one piece each."""
    values = len(np.unique(gold[gold > 0]))
    return values > MAX_CLASSES or (values >= 4 and label(gold).max() <= 1.2 * values)


def _differ_in_white(golds: Sequence[Array]) -> bool:
    """Whether one class was saved as 0/1 here and as 0/255 there."""
    single = all(len(np.unique(gold[gold > 0])) < 2 for gold in golds)
    return single and {1, 255} <= {int(gold.max()) for gold in golds}


def search_files(
    pairs: Sequence[tuple[Path, Path]],
    where: Path | None,
    settings: InputSettings,
    options: dict[str, Any],
) -> Iterator[Snapshot]:
    with ExitStack() as files:
        opened = [files.enter_context(open_image(image)) for image, _ in pairs]
        images = [channels_of(each, MAX_CHANNELS, settings) for each in opened]
        golds = [as_labels(read_mask(gold)) for _, gold in pairs]
        numbered = not options.get("instances") and any(map(_is_numbered, golds))
        if numbered or _differ_in_white(golds):
            golds = [gold > 0 for gold in golds]
        region = None if where is None else read_mask(where)
        size = _common_size([size_of(each, settings) for each in opened])
        yield from search(images, golds, where=region, channel_axis=-1, pixel_size=size, **options)


def train_folder(
    folder: Path, background: Sequence[Path], settings: InputSettings, options: dict[str, Any]
) -> Bank:
    """One sub-folder a class."""
    if not folder.is_dir():
        raise MorphLearnError(f"{folder} is not a folder.")
    clean = find_images(background)
    others = {path.resolve() for path in clean}
    files = [path for path in find_images([folder]) if path.resolve() not in others]
    if not files or any(path.parent == folder for path in files):
        raise MorphLearnError(f"Put the examples into sub-folders of {folder}, one for each class.")
    patches, sizes = zip(*(read_grey(path, settings) for path in files))
    planes = [read_grey(path, settings)[0] for path in clean]
    return train_gse(
        patches,
        [path.relative_to(folder).parts[0] for path in files],
        background=[plane for stack in planes for plane in stack.reshape(-1, *stack.shape[-2:])],
        pixel_size=_common_size(sizes),
        **options,
    )
