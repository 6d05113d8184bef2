"""Learning from examples that are files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..batch.inputs import find_images, read_grey, read_input
from ..batch.settings import InputSettings
from ..core.arrays import MAX_CHANNELS, Array, as_labels
from ..core.errors import MorphLearnError
from ..evolution.data.samples import as_samples, numbers_objects
from ..evolution.search import Snapshot, search_samples
from ..evolution.settings import SearchSettings
from ..gse.bank import Bank
from ..gse.settings import GseSettings
from ..gse.training import train_gse
from ..io.masks import read_mask


def _is_numbered(gold: Array) -> bool:
    """Three classes with one piece each are common in a mask, so objects are at least four."""
    return numbers_objects([gold], fewest=4)


def _differ_in_white(golds: Sequence[Array]) -> bool:
    """Whether one class was saved as 0/1 here and as 0/255 there."""
    single = all(len(np.unique(gold[gold > 0])) < 2 for gold in golds)
    return single and {1, 255} <= {int(gold.max()) for gold in golds}


def search_files(
    pairs: Sequence[tuple[Path, Path]],
    where: Path | None,
    inputs: InputSettings,
    settings: SearchSettings,
) -> Iterator[Snapshot]:
    images = [
        read_input(path, inputs).for_model(MAX_CHANNELS, inputs.chosen_channel) for path, _ in pairs
    ]
    golds = [as_labels(read_mask(gold)) for _, gold in pairs]
    numbered = not settings.instances and any(map(_is_numbered, golds))
    if numbered or _differ_in_white(golds):
        golds = [gold > 0 for gold in golds]
    region = None if where is None else read_mask(where)
    return search_samples(as_samples(images, golds, region), settings)


def train_folder(
    folder: Path, background: Sequence[Path], inputs: InputSettings, settings: GseSettings
) -> Bank:
    """One sub-folder a class."""
    if not folder.is_dir():
        raise MorphLearnError(f"{folder} is not a folder.")
    clean = find_images(background)
    others = {path.resolve() for path in clean}
    files = [path for path in find_images([folder]) if path.resolve() not in others]
    if not files or any(path.parent == folder for path in files):
        raise MorphLearnError(f"Put the examples into sub-folders of {folder}, one for each class.")
    stacks = [read_grey(path, inputs) for path in clean]
    return train_gse(
        [read_grey(path, inputs) for path in files],
        [path.relative_to(folder).parts[0] for path in files],
        background=[stack.plane(index) for stack in stacks for index in stack.indices()],
        **settings.model_dump(),
    )
