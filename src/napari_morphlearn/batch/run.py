"""A batch: a model on many files, whose results join those in a folder."""

import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from ..core.annotation import Label
from ..core.axes import StackMeaning
from ..core.errors import MorphLearnError
from ..core.margins import MARGIN
from ..core.records import FilePath
from ..core.version import __version__
from ..core.words import counted
from ..gse.match import Angles
from ..io.fingerprints import fingerprint
from ..io.masks import read_mask
from ..models import Model
from ..procedure.model import Procedure
from .executors import Cluster, run_here
from .options.inputs import Found, Input, find_inputs
from .options.settings import InputSettings, Rule
from .options.verdicts import check_rule, check_units
from .per_image.analysis import angles_for
from .per_image.related import Others
from .per_image.task import BatchSpec, Task
from .reporting.summary import summary
from .reporting.tables import images_table, write_tables
from .storage.records import ImageRecord, Setup
from .storage.workspace import Workspace, model_name

_INPUTS, _RULE, _ALONE = InputSettings(), Rule(), Others()  # the defaults
_NAMED = 3  # of the files that are no images, in the summary


@dataclass(frozen=True)
class Progress:
    """The last one of a run that was not stopped has the rows of its images, the files that are no
    images, and the number of images that the folder now holds."""

    done: int
    total: int
    reused: int
    images: pd.DataFrame | None = None
    others: Sequence[Path] = ()
    held: int = 0

    def __str__(self) -> str:
        if self.images is None:
            return f"{self.done} of {self.total} images."
        kept = f" ({self.reused} kept from an earlier run)" if self.reused else ""
        sentences = [f"{summary(self.images)}{kept}."]
        if self.others:
            names = ", ".join(path.name for path in self.others[:_NAMED])
            more = ", …" if len(self.others) > _NAMED else ""
            sentences.append(f"Skipped {counted(len(self.others), 'other file')} ({names}{more}).")
        if self.held > self.total:
            sentences.append(f"The tables now hold {self.held} images.")
        return " ".join(sentences)


def _setup(
    model: Model, settings: InputSettings, rule: Rule, where: FilePath | None,
    angles: Angles | None, others: Others,
) -> Setup:  # fmt: skip
    turns = angles_for(model, angles)
    others.check(model)
    check_rule(rule, model, others.within is not None)
    within, seeds = (model_name(each) if each else None for each in (others.within, others.seeds))
    parts = within, float(others.margin) if within else MARGIN, seeds
    mask = None if where is None else Path(where).resolve()
    if mask is not None and not read_mask(mask).any():
        raise MorphLearnError(f"The region in {mask.name} is empty.")
    path, region = (None, None) if mask is None else (str(mask), fingerprint(mask))
    return Setup(model_name(model), __version__, settings, rule, path, region, turns, *parts)


def _found(inputs: FilePath | Iterable[FilePath], workspace: Workspace, setup: Setup) -> Found:
    given = [Path(inputs)] if isinstance(inputs, str | PathLike) else [*map(Path, inputs)]
    found = find_inputs(given, leave_out=workspace.folder)
    found.inputs = [
        each
        for each in found.inputs
        if each.path in given or str(each.path.resolve()) != setup.where
    ]
    if not found.inputs:
        raise MorphLearnError("There are no images among the inputs.")
    return found


def _check_options(model: Model, setup: Setup, inputs: Sequence[Input]) -> None:
    """A region or a channel that fits no image is a mistake in the options, not in the files."""
    if setup.where is None and not setup.settings.channel:
        return
    region, misfits = None if setup.where is None else read_mask(Path(setup.where)), []
    for each in inputs:
        try:
            image = each.read(setup.settings)
        except MorphLearnError:
            continue
        try:
            model.channels_of(image.within(region), setup.settings.channel)
            return
        except MorphLearnError as error:
            misfits.append(f"{each.name}: {error}")
    if misfits:
        raise MorphLearnError(misfits[0])


def batch(
    model: Model,
    inputs: FilePath | Iterable[FilePath],
    output: FilePath,
    settings: InputSettings,
    rule: Rule,
    *,
    where: FilePath | None = None,
    angles: Angles | None = None,
    others: Others = _ALONE,
    scheduler: str | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Progress]:
    """Yield the progress after each image. See `apply_to_files`."""
    setup = _setup(model, settings, rule, where, angles, others)
    workspace, models = Workspace(Path(output)), [model, *others.models]
    workspace.check()
    found = _found(inputs, workspace, setup)
    if not settings.pixel_size:
        check_units(rule, found.inputs)
    _check_options(model, setup, found.inputs)
    spec, total = BatchSpec(model, setup, workspace, secrets.token_hex()), len(found.inputs)
    done: dict[int, ImageRecord] = {}
    reused = 0
    with ExitStack() as stack:
        cluster = stack.enter_context(closing(Cluster(scheduler))) if scheduler else None
        places = stack.enter_context(workspace.running(found.inputs, models, setup))
        tasks = list(map(Task, found.inputs, places))
        yield Progress(0, total, 0)
        try:
            for number, outcome in (
                cluster.run(spec, tasks) if cluster else run_here(spec, tasks, stopped)
            ):
                done[number] = outcome.record
                reused += 1 if outcome.reused else 0
                yield Progress(len(done), total, reused)
        finally:
            held = len(write_tables(workspace))
    if len(done) == total:
        images = images_table([done[number] for number in range(total)], {setup.run: setup})
        yield Progress(total, total, reused, images, found.others, held)


def apply_to_files(
    model: Model,
    inputs: FilePath | Iterable[FilePath],
    output: FilePath,
    *,
    where: FilePath | None = None,
    angles: Angles | None = None,
    within: Procedure | None = None,
    margin: float = MARGIN,
    seeds: Model | None = None,
    tolerance: float = 1,
    scheduler: str | None = None,
    channel: int | str = _INPUTS.channel,
    pixel_size: float = _INPUTS.pixel_size,
    axes: str = _INPUTS.axes,
    stack: StackMeaning = _INPUTS.stack,
    z_step: float = _INPUTS.z_step,
    exclude_border: bool = _RULE.exclude_border,
    fail_classes: str | Sequence[Label] = _RULE.fail_classes,
    max_objects: int = _RULE.max_objects,
    max_area: float | str = _RULE.max_area,
    max_length: float | str = _RULE.max_length,
    max_chip: float | str = _RULE.max_chip,
) -> pd.DataFrame:
    """Run a model on files and folders, and write labels, tables and a report.

    Parameters
    ----------
    model : Procedure or Bank
    inputs : path, or list of paths
        Files, or folders to search at any depth.
    output : path
        The folder for the results, which join any that it has. A stopped run resumes there.
    where : path, optional
        A mask file. Objects are reported only where it is not 0.
    angles : (low, high), optional
        For a GSE bank, in degrees.
    within : Procedure, optional
        One that finds parents, such as parts or nuclei. Objects are sought inside each, and each
        gets a row in ``parts.csv``.
    margin : float
        The pixels along each parent's rim that are left out: by default up to 3, by its size.
    seeds : Procedure or Bank, optional
        Each of its objects or hits grows into exactly one object.
    tolerance : float
        Above 1, the model reports more.
    scheduler : str, optional
        The address of a dask.distributed scheduler.
    channel : int or str
        The channel to use, by its name or its number from 0, where the model does not know.
    pixel_size : float
        In micrometres, in place of what the files say.
    axes : str
        The axes of those files that do not name their own, such as "zyx".
    stack : {"auto", "planes", "z", "t"}
        How to read a stack: as its file says, as separate planes, in 3-D, or as a time series.
    z_step : float
        The distance between planes in micrometres, in place of what the files say.
    exclude_border : bool
        Leave out the objects that the frame cuts.
    fail_classes : list, or str
        An image fails if it holds one of these classes: ["a", "b"] or "a, b".
    max_objects : int
        An image fails if it holds more objects; -1 means no limit.
    max_area, max_length : str or float
        An image fails if an object is larger or longer, such as "0.5mm2" or "30px". A bare number
        is in the table's unit, which all inputs must then share. Classes can have their own
        limits: "crack=2mm, scratch=5mm".
    max_chip : str or float
        A part fails if a chip is deeper. Without this limit, a chip counts as an object.

    Returns
    -------
    pandas.DataFrame
        A row for each image of these inputs, as in ``images.csv``. Its ``attrs["others"]`` lists
        the files that are no images.

    Examples
    --------
    >>> import tifffile
    >>> image, gold = samples.subjective("rectangle")
    >>> tifffile.imwrite("part.tif", image)
    >>> procedure = ml.evolve(image, gold, patience=1)
    >>> ml.apply_to_files(procedure, "part.tif", "results", max_objects=0).verdict.tolist()
    ['fail']
    """
    settings, rule = InputSettings.among(locals()), Rule.among(locals())
    model = model.times_as_tolerant(tolerance)
    steps = batch(
        model,
        inputs,
        output,
        settings,
        rule,
        where=where,
        angles=angles,
        others=Others(within, margin, seeds),
        scheduler=scheduler,
    )
    last = deque(steps, maxlen=1)[0]
    assert last.images is not None
    last.images.attrs["others"] = [str(path) for path in last.others]
    return last.images
