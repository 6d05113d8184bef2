"""Learning from examples that are files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..batch.options.inputs import Input, find_inputs
from ..batch.options.settings import InputSettings
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..evolution.data.samples import as_samples
from ..evolution.search import Snapshot, search_samples
from ..evolution.settings import SearchSettings
from ..gse.bank import Bank
from ..gse.settings import GseSettings
from ..gse.training import train_gse
from ..io.masks import read_mask
from ..models import Model
from ..project.model import Project


def search_files(
    pairs: Sequence[tuple[Path, Path]],
    where: Path | None,
    series: str,
    inputs: InputSettings,
    settings: SearchSettings,
) -> Iterator[Snapshot]:
    images = [Input(path, series).read(inputs).chosen(inputs.channel) for path, _ in pairs]
    golds = [read_mask(gold) for _, gold in pairs]
    region = None if where is None else read_mask(where)
    return search_samples(as_samples(images, golds, region), settings)


def train_folder(
    folder: Path, background: Sequence[Path], inputs: InputSettings, settings: GseSettings
) -> Bank:
    """One sub-folder a class."""
    if not folder.is_dir():
        raise MorphLearnError(f"{folder} is not a folder.")
    clean = find_inputs(background).inputs
    others = {each.path.resolve() for each in clean}
    files = [each for each in find_inputs([folder]).inputs if each.path.resolve() not in others]
    if not files or any(each.path.parent == folder for each in files):
        raise MorphLearnError(f"Put the examples into sub-folders of {folder}, one for each class.")

    def grey(file: Input) -> Image:
        image = file.read(inputs)
        return image if image.rgb and not inputs.channel else image.for_model(1, (), inputs.channel)

    stacks = [grey(each).computed() for each in clean]
    return train_gse(
        [grey(each) for each in files],
        [each.path.relative_to(folder).parts[0] for each in files],
        background=[stack.plane(index) for stack in stacks for index in stack.indices()],
        **settings.model_dump(),
    )


def learn_project(path: Path, with_options: bool) -> Model:
    if with_options:
        raise MorphLearnError("A project holds its own settings, so give no options with it.")
    return Project.load(path).learn()


def named(model: Model, class_names: str) -> Model:
    if not class_names:
        return model
    pairs = [pair.partition("=") for pair in class_names.split(",")]
    if isinstance(model, Bank) or not all(
        label.strip().isdecimal() and name for label, _, name in pairs
    ):
        raise MorphLearnError("Give a procedure's class names as 1=crack,2=pit.")
    return model.named({int(label): name for label, _, name in pairs})
