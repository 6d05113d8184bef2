"""A batch: a model on many files, ending in two tables and a contact sheet."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import MorphLearnError
from ..gse.bank import Bank, as_angles
from ..io.atomic import write_text
from ..io.masks import read_mask
from ..io.modelfile import FilePath
from ..io.tables import stacked, write_table
from ..models import Model
from .executors import run_here, run_on_cluster
from .inputs import find_images, fingerprint
from .report import contact_sheet
from .settings import InputSettings, Rule
from .task import Recipe, Task
from .verdicts import breaches, check_rule
from .workspace import Workspace


@dataclass(frozen=True)
class Progress:
    """The last one of a run that was not stopped has the table of images."""

    done: int
    total: int
    reused: int
    images: pd.DataFrame | None = None


def _tables(
    model: Model, rule: Rule, sources: list[Path], tasks: list[Task], outcomes: list[dict[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, tables = [], []
    for source, task, outcome in zip(sources, tasks, outcomes):
        row = {"file": str(source), "status": outcome["status"], "objects": None}
        rows.append(row | {"message": outcome["message"]})
        if outcome["status"] != "ok":
            continue
        table = pd.DataFrame(outcome["table"])
        tables.append(table.assign(file=str(source)))
        counts = table["class"].value_counts()
        rows[-1] |= {"objects": len(table), "planes": outcome["planes"]}
        rows[-1] |= {f"count_{name}": counts.get(name, 0) for name in model.classes}
        if task.labels is not None:
            rows[-1] |= {"area_fraction": outcome["area_fraction"], "labels": task.labels.name}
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
    model: Model, inputs: FilePath | Iterable[FilePath], output: FilePath, *,
    where: FilePath | None = None, angles: Any = None, scheduler: str | None = None,
    stopped: Callable[[], bool] = lambda: False, **settings: Any,
) -> Iterator[Progress]:  # fmt: skip
    """Yield the progress after each file. See `apply_to_files`."""
    rule = Rule.checked(
        {name: settings.pop(name) for name in Rule.model_fields if name in settings}
    )
    chosen, turns = InputSettings.checked(settings), as_angles(angles)
    check_rule(rule, model)
    if turns and not isinstance(model, Bank):
        raise MorphLearnError("Angles are for a GSE bank, not for a procedure.")
    mask = None if where is None else Path(where).resolve()
    if mask is not None and not read_mask(mask).any():
        raise MorphLearnError(f"The region in {mask.name} is empty.")
    several = isinstance(inputs, Iterable) and not isinstance(inputs, str)
    given = list(map(Path, inputs if several else [inputs]))  # type: ignore[arg-type]
    workspace, named = Workspace(Path(output)), set(given)
    sources = [
        path
        for path in find_images(given, leave_out=workspace.folder)
        if path in named or not (workspace.owns(path) or path.resolve() == mask)
    ]
    if not sources:
        raise MorphLearnError("There are no images among the inputs.")
    facts = [
        version("napari-morphlearn"),
        model.model_dump_json(),
        chosen,
        turns,
        mask and fingerprint(mask),
    ]
    recipe = Recipe(model, chosen, mask, turns, hashlib.sha256(ascii(facts).encode()).hexdigest())
    tasks = workspace.prepare(sources, labelled=not isinstance(model, Bank))

    done: dict[int, dict[str, Any]] = {}
    reused = 0
    yield Progress(0, len(tasks), 0)
    running = (
        run_on_cluster(recipe, tasks, scheduler) if scheduler else run_here(recipe, tasks, stopped)
    )
    for number, outcome in running:
        done[number] = outcome
        reused += outcome.get("reused", False)
        yield Progress(len(done), len(tasks), reused)
    if len(done) < len(tasks):
        return
    outcomes = [done[number] for number in range(len(tasks))]
    images, objects = _tables(model, rule, sources, tasks, outcomes)
    write_table(workspace.folder / "objects.csv", objects)
    sheet = contact_sheet(
        images, [outcome.get("thumbnail", "") for outcome in outcomes], str(model)
    )
    write_text(workspace.folder / "report.html", sheet)
    write_table(workspace.folder / "images.csv", images)
    yield Progress(len(done), len(tasks), reused, images)


def apply_to_files(model: Model, inputs: Any, output: FilePath, **options: Any) -> pd.DataFrame:
    """Run a model on files and folders, write the results into `output`, return `images.csv`.

    Parameters
    ----------
    where : path
        A mask file. Objects are reported only where it is not 0.
    angles : (low, high)
        For a GSE bank, in degrees.
    scheduler : str
        The address of a dask.distributed scheduler.
    **options
        `channel` and `pixel_size`; and the fields of `Rule`, for a verdict on each image.
    """
    images = deque(batch(model, inputs, output, **options), maxlen=1)[0].images
    assert images is not None
    return images
