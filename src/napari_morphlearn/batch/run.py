"""A batch: a model on many files, ending in two tables and a contact sheet."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import MorphLearnError
from ..core.records import FilePath
from ..core.version import __version__
from ..gse.bank import Bank, as_angles
from ..gse.match import Angles
from ..io.atomic import write_text
from ..io.masks import read_mask
from ..io.tables import stacked, write_table
from ..models import Model
from .executors import run_here, run_on_cluster
from .inputs import find_images, fingerprint
from .report import contact_sheet
from .settings import InputSettings, Rule
from .task import BatchSpec, Outcome, Task
from .verdicts import breaches, check_rule
from .workspace import Workspace

_INPUTS, _RULE = InputSettings(), Rule()  # the defaults


@dataclass(frozen=True)
class Progress:
    """The last one of a run that was not stopped has the table of images."""

    done: int
    total: int
    reused: int
    images: pd.DataFrame | None = None


def _tables(
    model: Model, rule: Rule, sources: list[Path], tasks: list[Task], outcomes: list[Outcome]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows: list[dict[str, Any]] = []
    tables = []
    for source, task, outcome in zip(sources, tasks, outcomes):
        status = "failed" if outcome.failure else "ok"
        rows.append(
            {"file": str(source), "status": status, "objects": None, "message": outcome.failure}
        )
        if outcome.failure:
            continue
        table = pd.DataFrame(outcome.table)
        tables.append(table.assign(file=str(source)))
        counts = table["class"].value_counts()
        rows[-1] |= {"objects": len(table), "planes": outcome.planes, "unusual": outcome.unusual}
        rows[-1] |= {f"count_{name}": counts.get(name, 0) for name in model.classes}
        if task.labels is not None:
            rows[-1] |= {"area_fraction": outcome.area_fraction, "labels": task.labels.name}
        if rule != Rule():
            reasons = breaches(rule, table)
            rows[-1] |= {"verdict": "fail" if reasons else "pass", "reason": "; ".join(reasons)}
    images = pd.DataFrame(rows)
    whole = [name for name in images if name in ("objects", "planes") or name.startswith("count_")]
    front = ["file", "plane", "object", "class"]
    objects = stacked(tables or [pd.DataFrame(columns=front)])
    objects = objects[[*front, *objects.columns.drop(front)]]
    return images.astype(dict.fromkeys(whole, "Int64")), objects


def batch(
    model: Model,
    inputs: FilePath | Iterable[FilePath],
    output: FilePath,
    settings: InputSettings,
    rule: Rule,
    *,
    where: FilePath | None = None,
    angles: Angles | None = None,
    scheduler: str | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Iterator[Progress]:
    """Yield the progress after each file. See `apply_to_files`."""
    turns = as_angles(angles)
    check_rule(rule, model)
    if turns and not isinstance(model, Bank):
        raise MorphLearnError("Angles are for a GSE bank, not for a procedure.")
    mask = None if where is None else Path(where).resolve()
    if mask is not None and not read_mask(mask).any():
        raise MorphLearnError(f"The region in {mask.name} is empty.")
    given = [Path(inputs)] if isinstance(inputs, str | PathLike) else [*map(Path, inputs)]
    workspace, named = Workspace(Path(output)), set(given)
    sources = [
        path
        for path in find_images(given, leave_out=workspace.folder)
        if path in named or not (workspace.owns(path) or path.resolve() == mask)
    ]
    if not sources:
        raise MorphLearnError("There are no images among the inputs.")
    facts = [
        __version__,
        model.model_dump_json(),
        settings,
        turns,
        mask and fingerprint(mask),
    ]
    spec = BatchSpec(
        model, settings, mask, turns, hashlib.sha256(ascii(facts).encode()).hexdigest()
    )
    tasks = workspace.prepare(sources, labelled=not isinstance(model, Bank))

    done: dict[int, Outcome] = {}
    reused = 0
    yield Progress(0, len(tasks), 0)
    running = (
        run_on_cluster(spec, tasks, scheduler) if scheduler else run_here(spec, tasks, stopped)
    )
    for number, outcome in running:
        done[number] = outcome
        if outcome.reused:
            reused += 1
        yield Progress(len(done), len(tasks), reused)
    if len(done) < len(tasks):
        return
    outcomes = [done[number] for number in range(len(tasks))]
    images, objects = _tables(model, rule, sources, tasks, outcomes)
    write_table(workspace.folder / "objects.csv", objects)
    sheet = contact_sheet(images, [outcome.thumbnail for outcome in outcomes], str(model))
    write_text(workspace.folder / "report.html", sheet)
    write_table(workspace.folder / "images.csv", images)
    yield Progress(len(done), len(tasks), reused, images)


def apply_to_files(
    model: Model,
    inputs: FilePath | Iterable[FilePath],
    output: FilePath,
    *,
    where: FilePath | None = None,
    angles: Angles | None = None,
    scheduler: str | None = None,
    channel: int = _INPUTS.channel,
    pixel_size: float = _INPUTS.pixel_size,
    fail_classes: str = _RULE.fail_classes,
    max_objects: int = _RULE.max_objects,
    max_area: float = _RULE.max_area,
    max_length: float = _RULE.max_length,
) -> pd.DataFrame:
    """Run a model on files and folders, and write labels, tables and a report.

    Parameters
    ----------
    model : Procedure or Bank
    inputs : path, or list of paths
        Files, or folders to search at any depth.
    output : path
        The folder for the results. A run that was stopped resumes there.
    where : path, optional
        A mask file. Objects are reported only where it is not 0.
    angles : (low, high), optional
        For a GSE bank, in degrees.
    scheduler : str, optional
        The address of a dask.distributed scheduler.
    channel : int
        The channel to use, from 0, where a file has several and the model has one.
    pixel_size : float
        In micrometres, in place of what the files say.
    fail_classes : str
        An image fails if it holds one of these classes: "a, b".
    max_objects : int
        An image fails if it holds more objects; -1 means no limit.
    max_area, max_length : float
        An image fails if an object is larger or longer; 0 means no limit.

    Returns
    -------
    pandas.DataFrame
        A row for each input, as in ``images.csv``.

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
    steps = batch(
        model, inputs, output, settings, rule, where=where, angles=angles, scheduler=scheduler
    )
    images = deque(steps, maxlen=1)[0].images
    assert images is not None
    return images
