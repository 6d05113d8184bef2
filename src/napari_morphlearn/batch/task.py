"""The work on one file. It can run on a thread or on another machine, and again after a crash."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from ..arrays import Array, as_image
from ..errors import MorphLearnError
from ..gse.bank import Bank
from ..io.atomic import write_text
from ..io.images import open_image
from ..io.label_files import write_labels
from ..io.masks import read_mask
from ..io.tables import stacked
from ..models import Model
from .analysis import Subject, analyse, plane_name
from .inputs import channels_of, fingerprint, size_of
from .settings import InputSettings
from .thumbnails import thumbnail


@dataclass(frozen=True)
class Recipe:
    """What all the files of a batch share. `signature` changes if any of it does."""

    model: Model
    settings: InputSettings
    where: Path | None
    angles: tuple[float, float] | None
    signature: str


@dataclass(frozen=True)
class Task:
    source: Path
    labels: Path | None  # where the label image goes
    record: Path  # where the outcome is kept, for a run that resumes


class Stopped(Exception):
    pass


def failure(message: str) -> dict[str, Any]:
    return {"status": "failed", "message": " ".join(message.split())}


@lru_cache(1)
def _region(path: Path, signature: str) -> Array:
    return read_mask(path) != 0


def _outcome(recipe: Recipe, task: Task, stopped: Callable[[], bool]) -> dict[str, Any]:
    model, settings = recipe.model, recipe.settings
    with open_image(task.source) as opened:
        chosen = channels_of(opened, 1 if isinstance(model, Bank) else model.channels, settings)
        size = size_of(opened, settings)
        region = recipe.where and _region(recipe.where, recipe.signature)
        subject = Subject(
            as_image(opened.pixels.data, -1), chosen, region, size, angles=recipe.angles
        )
        planes = []
        for plane in analyse(model, subject, stopped):
            if stopped():
                raise Stopped
            planes.append(plane)
        picture = thumbnail(model, subject, max(planes, key=lambda plane: len(plane.table)))
    axes = opened.pixels.axes
    tables = [plane.table.assign(plane=plane_name(plane.index, axes)) for plane in planes]
    table = stacked(tables)
    outcome = {
        "status": "ok",
        "message": "",
        "planes": len(planes),
        "table": table.to_dict("list"),
        "thumbnail": base64.b64encode(
            cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        ).decode(),
    }
    if task.labels is not None and not isinstance(model, Bank):
        (height, width), _ = subject.measure_in
        looked_at = sum(plane.area for plane in planes) * height * width
        outcome["area_fraction"] = float(table["area"].sum() / looked_at) if looked_at else 0.0
        highest = max([1, *table["object"]] if model.instances else model.classes)
        write_labels(
            task.labels, [p.labels for p in planes], chosen.shape[:-3], axes, highest, size
        )
        outcome["labels"] = fingerprint(task.labels)
    return outcome


def _earlier(task: Task, stamp: list[str]) -> dict[str, Any] | None:
    """The kept outcome, if it is for this input and recipe and its label image is intact."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        outcome = json.loads(task.record.read_bytes())
        intact = task.labels is None or outcome["labels"] == fingerprint(task.labels)
        if outcome["stamp"] == stamp and intact:
            return {**outcome, "reused": True}
    return None


def process(
    recipe: Recipe, task: Task, stopped: Callable[[], bool] = lambda: False
) -> dict[str, Any]:
    """Never raises for a bad file: its outcome says why it failed."""
    try:
        stamp = [recipe.signature, fingerprint(task.source)]
        if (outcome := _earlier(task, stamp)) is None:
            outcome = {**_outcome(recipe, task, stopped), "stamp": stamp}
            write_text(task.record, json.dumps(outcome))
        return outcome
    except Stopped:
        raise
    except Exception as error:
        for stale in filter(None, (task.labels, task.record)):
            with suppress(OSError):
                stale.unlink()
        known = isinstance(error, MorphLearnError)
        return failure(str(error) if known else f"{type(error).__name__}: {error}")
