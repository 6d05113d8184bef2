"""Learning, recognising and scoring from files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from skimage.measure import label

from ..arrays import MAX_CHANNELS, Array, as_labels, brightness
from ..errors import MorphLearnError
from ..evolution.search import Snapshot, search
from ..gse.bank import Bank
from ..gse.training import train_gse
from ..io.images import open_image, read_mask
from ..procedure.procedure import MAX_CLASSES, Procedure
from ..records import PixelSize
from ..scores import Score, score
from .inputs import channels_of, find_images, size_of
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
        if not options.get("instances") and any(map(_is_numbered, golds)):
            golds = [gold > 0 for gold in golds]
        elif all(len(np.unique(gold[gold > 0])) < 2 for gold in golds) and {1, 255} <= {
            int(g.max()) for g in golds
        }:
            golds = [gold > 0 for gold in golds]  # one class, saved as 0/1 here and 0/255 there
        region = None if where is None else read_mask(where)
        size = _common_size([size_of(each, settings) for each in opened])
        yield from search(images, golds, where=region, channel_axis=-1, pixel_size=size, **options)


def _grey(path: Path, settings: InputSettings) -> tuple[Array, PixelSize | None]:
    with open_image(path) as opened:
        colour = opened.pixels.colour and settings.channel < 0
        pixels = opened.pixels.data if colour else channels_of(opened, 1, settings)
        return np.asarray(brightness(pixels)), size_of(opened, settings)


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
    patches, sizes = zip(*(_grey(path, settings) for path in files))
    planes = [_grey(path, settings)[0] for path in clean]
    return train_gse(
        patches,
        [path.relative_to(folder).parts[0] for path in files],
        background=[plane for stack in planes for plane in stack.reshape(-1, *stack.shape[-2:])],
        pixel_size=_common_size(sizes),
        **options,
    )


def recognise_files(
    bank: Bank, inputs: Sequence[Path], settings: InputSettings, **options: Any
) -> pd.DataFrame:
    """A row for each patch, or each plane of a stack."""
    rows: list[tuple[Any, ...]] = []
    for path in find_images(inputs):
        try:
            stack, size = _grey(path, settings)
            for number, index in enumerate(np.ndindex(stack.shape[:-2])):
                match = bank.recognize(stack[index], pixel_size=size, **options)
                name = "unknown" if match.label is None else match.label
                facts = name, match.distance, match.threshold, match.angle
                rows.append((str(path), number if index else "", "ok", *facts, ""))
        except MorphLearnError as error:
            rows.append((str(path), "", "failed", "", None, None, None, str(error)))
    if not rows:
        raise MorphLearnError("There are no images among the inputs.")
    columns = ["file", "plane", "status", "label", "distance", "threshold", "angle", "message"]
    return pd.DataFrame(rows, columns=columns)


def score_folders(
    procedure: Procedure, images: Path, golds: Path, settings: InputSettings
) -> Iterator[tuple[Path, Score | str]]:
    """Each image's score against the gold of its name, or why it has none."""

    def key(path: Path, folder: Path) -> str:
        return str(path.relative_to(folder).with_suffix("")).removesuffix(".ome").casefold()

    for folder in images, golds:
        if not folder.is_dir():
            raise MorphLearnError(f"{folder} is not a folder.")
    masks = {key(path, golds): path for path in find_images([golds], leave_out=images)}
    for path in find_images([images], leave_out=golds):
        try:
            if key(path, images) not in masks:
                raise MorphLearnError("There is no gold of this name.")
            with open_image(path) as opened:
                pixels = channels_of(opened, procedure.channels, settings)
                found = np.asarray(
                    procedure.apply(pixels, channel_axis=-1, pixel_size=size_of(opened, settings))
                )
            gold = read_mask(masks[key(path, images)])
            yield path, score(found, gold, by_class=len(procedure.chains) > 1)
        except MorphLearnError as error:
            yield path, str(error)
