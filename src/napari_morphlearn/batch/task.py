"""The work on one file. It can run on a thread or on another machine, and again after a crash."""

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2

from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ..gse.bank import Bank
from ..io.atomic import write_text
from ..io.labels import write_labels
from ..io.masks import read_mask
from ..io.tables import stacked
from ..measurement.features import scale_of
from ..models import Model
from .analysis import analyse, model_input, plane_name
from .inputs import fingerprint, read_input
from .settings import InputSettings
from .thumbnails import thumbnail


@dataclass(frozen=True)
class BatchSpec:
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


@dataclass(frozen=True)
class Outcome:
    """What became of one file. It failed if there is a `failure`, which says why."""

    failure: str = ""
    planes: int = 0
    unusual: str = ""
    table: dict[str, list[Any]] = field(default_factory=dict)  # its rows of objects.csv, by column
    thumbnail: str = ""  # a JPEG, in base64
    area_fraction: float | None = None
    labels: str | None = None  # the fingerprint of its label image
    stamp: str = ""  # the batch's signature and the input's fingerprint
    reused: bool = False

    @classmethod
    def failed(cls, message: str) -> "Outcome":
        return cls(failure=" ".join(message.split()))


class Stopped(Exception):
    pass


@lru_cache(1)
def _region(path: Path, signature: str) -> Array:
    return read_mask(path) != 0


def _outcome(spec: BatchSpec, task: Task, stopped: Callable[[], bool]) -> Outcome:
    model, channel = spec.model, spec.settings.chosen_channel
    image = read_input(task.source, spec.settings)
    if spec.where is not None:
        image = image.within(_region(spec.where, spec.signature))
    planes = []
    for plane in analyse(model, image, channel, spec.angles, stopped):
        if stopped():
            raise Stopped
        planes.append(plane)
    fullest = max(planes, key=lambda plane: len(plane.table))
    seen = model_input(model, image, channel)
    picture = thumbnail(model, seen, fullest)
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    table = stacked([p.table.assign(plane=plane_name(p.index, image.stack_axes)) for p in planes])
    outcome = Outcome(
        planes=len(planes),
        unusual=model.unusual(seen),
        table=table.to_dict("list"),
        thumbnail=base64.b64encode(jpeg).decode(),
    )
    if task.labels is None or isinstance(model, Bank):
        return outcome
    (height, width), _ = scale_of(image)
    looked_at = sum(plane.area for plane in planes) * height * width
    fraction = float(table["area"].sum() / looked_at) if looked_at else 0.0
    highest = max([1, *table["object"]] if model.instances else model.classes)
    write_labels(task.labels, [plane.labels for plane in planes], image, highest)
    return replace(outcome, area_fraction=fraction, labels=fingerprint(task.labels))


def _earlier(task: Task, stamp: str) -> Outcome | None:
    """The kept outcome, if it is for this input and batch and its label image is intact."""
    with suppress(OSError, ValueError, TypeError):
        outcome = Outcome(**json.loads(task.record.read_bytes()))
        intact = task.labels is None or outcome.labels == fingerprint(task.labels)
        if outcome.stamp == stamp and intact:
            return replace(outcome, reused=True)
    return None


def process(spec: BatchSpec, task: Task, stopped: Callable[[], bool] = lambda: False) -> Outcome:
    """Never raises for a bad file: its outcome says why it failed."""
    try:
        stamp = f"{spec.signature} {fingerprint(task.source)}"
        if (outcome := _earlier(task, stamp)) is None:
            outcome = replace(_outcome(spec, task, stopped), stamp=stamp)
            write_text(task.record, json.dumps(vars(outcome)))
        return outcome
    except Stopped:
        raise
    except Exception as error:
        for stale in filter(None, (task.labels, task.record)):
            with suppress(OSError):
                stale.unlink()
        known = isinstance(error, MorphLearnError)
        return Outcome.failed(str(error) if known else f"{type(error).__name__}: {error}")
