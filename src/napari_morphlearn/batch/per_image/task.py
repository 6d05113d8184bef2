"""The work on one image. It can run on a thread or on another machine, and again after a crash."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import pandas as pd

from ...core.arrays import Array
from ...core.errors import MorphLearnError, Stopped
from ...core.image import Image
from ...gse.bank import Bank
from ...io.fingerprints import fingerprint
from ...io.masks import read_mask
from ...models import Model, load
from ..options.inputs import Input
from ..options.settings import InputSettings
from ..storage.records import ImageRecord, Review, Setup, digest
from ..storage.workspace import Place, Workspace, now
from .analysis import SceneResult, analyse
from .corrections import corrected_scenes, hit_scenes, reviewed_scenes
from .decoding import decoded
from .recording import (
    EditedMeanwhile,
    commit,
    draw,
    facts_of,
    judged,
    keep_the_models_labels,
    labels_on_disk,
    logged,
    with_objects,
    write_planes,
)
from .related import Others, Related, as_it_ran


@dataclass(frozen=True)
class BatchSpec:
    """What all the images of a run share. No other run has the same `token`."""

    model: Model
    setup: Setup
    workspace: Workspace
    token: str

    @property
    def others(self) -> Others:
        return Others.of(self.setup, self.workspace.folder)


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


@lru_cache(1)
def _region(path: str, fingerprint: str) -> Array:
    return read_mask(Path(path)) != 0


@lru_cache(8)
def _files_fingerprint(files: tuple[Path, ...], token: str) -> str:
    """A file with many images is read once in a run."""
    return digest(*map(fingerprint, files))


def source_fingerprint(image: Input, token: str) -> str:
    in_a_store = image.path.is_dir() and image.series
    files = (image.path / image.series,) if in_a_store else image.files or (image.path,)
    return _files_fingerprint(files, token)


def read_for(model: Model, settings: InputSettings, source: Input) -> Image:
    if source.colours_or_planes and not settings.axes and getattr(model, "channels", 1) > 1:
        settings = settings.changed(axes="syx")  # planes would not do for this model
    return source.read(settings)


def prepared(
    model: Model, setup: Setup, source: Input, others: Others, to_run: bool = False
) -> Related:
    """An input, read with a run's options."""
    image = read_for(model, setup.settings, source)
    image = decoded(image) if to_run and not isinstance(model, Bank) else image
    region = None if setup.where is None else _region(setup.where, setup.region)
    return Related(image.within(region), others)


def _until_stopped(scenes: Iterable[SceneResult], stopped: Callable[[], bool]) -> list[SceneResult]:
    done = []
    for plane in scenes:
        if stopped():
            raise Stopped
        done.append(plane)
    return done


def _recorded(
    spec: BatchSpec,
    task: Task,
    model: Model,
    related: Related,
    scenes: list[SceneResult],
    base: ImageRecord,
) -> ImageRecord:
    setup = spec.setup
    facts = facts_of(model, setup, task.place, related, scenes)
    record = replace(
        base,
        file=str(task.image.path),
        series=task.image.series,
        facts=facts,
        signature=setup.signature,
    )
    draw(model, task.place, related, scenes)
    return judged(with_objects(record, related, scenes), model, setup)


def _run_the_model(
    spec: BatchSpec, task: Task, base: ImageRecord, on_disk: str | None, stopped: Callable[[], bool]
) -> ImageRecord:
    model, setup = spec.others.as_run(spec.model), spec.setup
    image = (related := prepared(model, setup, task.image, spec.others, to_run=True)).image
    analysis = analyse(model, image, setup.settings.channel, setup.angles, stopped, related.seeds)
    scenes = _until_stopped(analysis, stopped)
    record = _recorded(spec, task, model, related, scenes, replace(base, replaced=on_disk))
    if isinstance(model, Bank):
        record.save(task.place.record)
        return record
    return commit(
        spec.workspace,
        task.place,
        record,
        on_disk,
        lambda path: write_planes(path, model, image, scenes),
    )


def _keep_what_people_said(
    spec: BatchSpec, task: Task, before: ImageRecord, source: str, on_disk: str | None
) -> ImageRecord:
    """The objects stay. They are measured with this run's options, and judged by its rule."""
    place, choice = task.place, spec.setup.settings.channel
    if before.source not in ("", source):
        holder = place.labels.name if on_disk else "the results folder"
        raise MorphLearnError(
            f"The image has changed, and {holder} holds corrections of the old one. Undo them in "
            "Review Results, or move the label image away, to start again."
        )
    earlier = spec.workspace.setups().get(before.run, spec.setup)
    name = before.review.model or earlier.model
    model = as_it_ran(load(spec.workspace.folder / Path(name).name), before.review, earlier)
    if isinstance(model, Bank) != isinstance(spec.model, Bank):
        raise MorphLearnError("Its corrections are for another kind of model. Use another folder.")
    related, review = prepared(model, spec.setup, task.image, spec.others), before.review
    image = related.image
    if ("slice" in before.table) != image.is_volume and before.table:
        raise MorphLearnError(
            "Its corrections are for the stack as it was read before. Use the same stack option "
            "(--stack), or another folder."
        )
    if isinstance(model, Bank):
        scenes = list(hit_scenes(pd.DataFrame(before.table), image))
    elif review.exact and on_disk in (before.labels, before.replaced):
        scenes = list(reviewed_scenes(place.objects, before, model, image))
    else:
        scenes = list(corrected_scenes(place.labels, before, model, image, choice))
    if not isinstance(model, Bank) and on_disk not in (before.labels, before.replaced):
        if not review.edited:
            own = list(analyse(model, image, choice, seeds=related.seeds))
            keep_the_models_labels(place, lambda path: write_planes(path, model, image, own))
        review = replace(
            logged(before, earlier, "edited in another program"), edited=now(), exact=False
        )
    base = ImageRecord(source=source, labels=on_disk, review=review)
    record = _recorded(spec, task, model, related, scenes, base)
    record.save(place.record)
    return record


def _outcome(spec: BatchSpec, task: Task, source: str, stopped: Callable[[], bool]) -> Outcome:
    with spec.workspace.lock():
        before, on_disk = ImageRecord.load(task.place.record), labels_on_disk(task.place)
    of_a_bank = before.labels is None and on_disk == before.replaced
    intact = of_a_bank or on_disk == before.labels
    if intact and (before.signature, before.source) == (spec.setup.signature, source):
        if (before.run, before.file, before.failure) != (spec.setup.run, str(task.image.path), ""):
            model = (
                load(spec.workspace.folder / Path(before.review.model).name)
                if before.review.model
                else spec.model
            )
            before = judged(replace(before, file=str(task.image.path)), model, spec.setup)
            before.save(task.place.record)
        return Outcome(before, reused=True)
    edited = on_disk not in (None, before.labels, before.replaced)
    if edited or (before.review.holds_the_objects and (of_a_bank or on_disk)):
        return Outcome(_keep_what_people_said(spec, task, before, source, on_disk))
    # A person's verdict is about the part, so it outlasts a model but not a new image.
    overruled = before.review.verdict and before.source == source
    review = Review(verdict=before.review.verdict, log=before.review.log) if overruled else Review()
    try:
        return Outcome(
            _run_the_model(spec, task, ImageRecord(source=source, review=review), on_disk, stopped)
        )
    except EditedMeanwhile:
        return _outcome(spec, task, source, stopped)


def record_failure(task: Task, failed: ImageRecord, source: str | None = None) -> None:
    """An earlier result stays, unless its image has changed since. A label image always stays."""
    names = {name: getattr(failed, name) for name in ("file", "series", "run", "failure")}
    with suppress(MorphLearnError):
        before = ImageRecord.load(task.place.record)
        if before.row and not before.failure and source in (None, before.source):
            return
        replace(before, **names, row={}).save(task.place.record)


def process(spec: BatchSpec, task: Task, stopped: Callable[[], bool] = lambda: False) -> Outcome:
    """Never raises for a bad file: its outcome says why it failed."""
    source = None
    try:
        source = source_fingerprint(task.image, spec.token)
        return _outcome(spec, task, source, stopped)
    except Stopped:
        raise
    except Exception as error:
        known = isinstance(error, MorphLearnError)
        message = str(error) if known else f"{type(error).__name__}: {error}"
        outcome = Outcome.failed(spec, task, message)
        record_failure(task, outcome.record, source)
        return outcome
