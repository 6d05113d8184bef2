"""The work on one image. It can run on a thread or on another machine, and again after a crash."""

import base64
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..gse.bank import Bank
from ..io.atomic import replacing
from ..io.fingerprints import fingerprint
from ..io.labels import write_labels
from ..io.masks import read_mask
from ..io.tables import stacked
from ..measurement.features import scale_of
from ..models import Model, load_procedure
from .analysis import PlaneResult, analyse
from .corrections import corrected_planes
from .inputs import Input
from .records import ImageRecord, Setup, digest
from .rows import image_row
from .thumbnails import thumbnail
from .workspace import Place, Workspace


@dataclass(frozen=True)
class BatchSpec:
    """What all the images of a run share. No other run has the same `token`."""

    model: Model
    setup: Setup
    workspace: Workspace
    token: str


@dataclass(frozen=True)
class Task:
    image: Input
    place: Place


@dataclass(frozen=True)
class Outcome:
    record: ImageRecord
    reused: bool = False

    @classmethod
    def failed(cls, spec: BatchSpec, task: Task, message: str) -> "Outcome":
        words = " ".join(message.split())
        return cls(ImageRecord(str(task.image.path), task.image.series, spec.setup.run, words))


class Stopped(Exception):
    pass


class _EditedMeanwhile(Exception):
    pass


@lru_cache(1)
def _region(path: str, fingerprint: str) -> Array:
    return read_mask(Path(path)) != 0


@lru_cache(8)
def _source_fingerprint(files: tuple[Path, ...], token: str) -> str:
    """A file with many images is read once in a run."""
    return digest(*map(fingerprint, files))


def prepared(model: Model, setup: Setup, source: Input) -> Image:
    """An input, read with a run's options."""
    settings = setup.settings
    if source.colours_or_planes and not settings.axes and getattr(model, "channels", 1) > 1:
        settings = settings.changed(axes="syx")  # planes would not do for this model
    image = source.read(settings)
    return image if setup.where is None else image.within(_region(setup.where, setup.region))


def _until_stopped(planes: Iterable[PlaneResult], stopped: Callable[[], bool]) -> list[PlaneResult]:
    done = []
    for plane in planes:
        if stopped():
            raise Stopped
        done.append(plane)
    return done


def _described(
    spec: BatchSpec, model: Model, task: Task, image: Image, planes: list[PlaneResult]
) -> ImageRecord:
    seen = model.channels_of(image, spec.setup.settings.channel)
    picture = thumbnail(model, seen, max(planes, key=lambda plane: len(plane.table)))
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    (height, width), unit = scale_of(image)
    scaled = seen.shape_at(model.pixel_size) and model.pixel_size
    facts = {
        "planes": len(planes),
        "unusual": model.unusual(seen),
        "unit": unit,
        "pixel_size": image.pixel_size and width,
        "rescale": width / scaled[1] if scaled else 1.0,
        "channels": ", ".join(image.channels),
    }
    return ImageRecord(
        signature=spec.setup.signature,
        facts=facts if isinstance(model, Bank) else facts | {"labels": task.place.labels.name},
        looked_at=sum(plane.area for plane in planes) * height * width,
        pixel_side=float(np.sqrt(height * width)),
        table=stacked([plane.table for plane in planes]).to_dict("list"),
        thumbnail=base64.b64encode(jpeg).decode(),
    )


def _judged(spec: BatchSpec, task: Task, record: ImageRecord) -> ImageRecord:
    row = image_row(record, spec.model.classes, spec.setup.rule)
    names = {"file": str(task.image.path), "series": task.image.series, "run": spec.setup.run}
    return replace(record, **names, row=row, failure="")  # type: ignore[arg-type]


def _labels_on_disk(task: Task) -> str | None:
    return fingerprint(task.place.labels) if task.place.labels.exists() else None


def _run_the_model(
    spec: BatchSpec, task: Task, source: str, on_disk: str | None, stopped: Callable[[], bool]
) -> ImageRecord:
    model, setup, place = spec.model, spec.setup, task.place
    image = prepared(model, setup, task.image)
    analysis = analyse(model, image, setup.settings.channel, setup.angles, stopped)
    planes = _until_stopped(analysis, stopped)
    record = replace(_described(spec, model, task, image, planes), source=source, replaced=on_disk)
    record = _judged(spec, task, record)
    if isinstance(model, Bank):
        record.save(place.record)
        return record
    highest = max([1, *record.table["object"]] if model.instances else model.classes)
    lock = spec.workspace.lock()
    try:
        with replacing(place.labels) as partial:
            write_labels(partial, [plane.labels for plane in planes], image, highest)
            record = replace(record, labels=fingerprint(partial))
            lock.acquire()
            if _labels_on_disk(task) != on_disk:
                raise _EditedMeanwhile
            record.save(place.record)  # first, or a kill would leave labels that pass for edited
    finally:
        lock.release()
    return record


def _measure_the_edit(
    spec: BatchSpec, task: Task, before: ImageRecord, source: str, on_disk: str
) -> ImageRecord:
    name, earlier = task.place.labels.name, spec.workspace.setups().get(before.run, spec.setup)
    if before.source not in ("", source):
        raise MorphLearnError(
            f"The image has changed, and {name} holds corrections of the old one. Move that file "
            "away to start again."
        )
    if isinstance(spec.model, Bank):
        raise MorphLearnError(f"{name} holds corrections. Run a GSE bank into another folder.")
    model_name = before.corrected_model or earlier.model
    procedure = load_procedure(spec.workspace.folder / Path(model_name).name)
    image = prepared(procedure, spec.setup, task.image)
    choice = spec.setup.settings.channel
    planes = list(corrected_planes(task.place.labels, before, procedure, image, choice))
    record = replace(
        _described(spec, spec.model, task, image, planes),
        **{"source": source, "labels": on_disk, "corrected": True, "corrected_model": model_name},  # type: ignore[arg-type]
    )
    record = _judged(spec, task, record)
    record.save(task.place.record)
    return record


def _outcome(spec: BatchSpec, task: Task, source: str, stopped: Callable[[], bool]) -> Outcome:
    with spec.workspace.lock():
        before, on_disk = ImageRecord.load(task.place.record), _labels_on_disk(task)
    intact = on_disk == before.labels or (
        isinstance(spec.model, Bank) and on_disk == before.replaced
    )
    if intact and (before.signature, before.source) == (spec.setup.signature, source):
        if (before.run, before.file, before.failure) != (spec.setup.run, str(task.image.path), ""):
            before = _judged(spec, task, before)
            before.save(task.place.record)
        return Outcome(before, reused=True)
    if on_disk and (before.corrected or on_disk not in (before.labels, before.replaced)):
        return Outcome(_measure_the_edit(spec, task, before, source, on_disk))
    try:
        return Outcome(_run_the_model(spec, task, source, on_disk, stopped))
    except _EditedMeanwhile:
        return _outcome(spec, task, source, stopped)


def record_failure(task: Task, failed: ImageRecord, source: str | None = None) -> None:
    """An earlier result stays, unless its image has changed since. A label image always stays."""
    before = ImageRecord.load(task.place.record)
    if before.row and not before.failure and source in (None, before.source):
        return
    names = {name: getattr(failed, name) for name in ("file", "series", "run", "failure")}
    with suppress(MorphLearnError):
        replace(before, **names, row={}).save(task.place.record)


def process(spec: BatchSpec, task: Task, stopped: Callable[[], bool] = lambda: False) -> Outcome:
    """Never raises for a bad file: its outcome says why it failed."""
    source, image = None, task.image
    try:
        in_a_store = image.path.is_dir() and image.series
        files = (image.path / image.series,) if in_a_store else image.files or (image.path,)
        source = _source_fingerprint(files, spec.token)
        return _outcome(spec, task, source, stopped)
    except Stopped:
        raise
    except Exception as error:
        known = isinstance(error, MorphLearnError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        outcome = Outcome.failed(spec, task, message)
        record_failure(task, outcome.record, source)
        return outcome
