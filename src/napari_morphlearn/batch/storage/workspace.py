"""A results folder: which files belong to which image, shared safely between runs."""

import hashlib
import json
import os
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...core.errors import MorphLearnError
from ...core.words import numbered_names
from ...io.atomic import PARTIAL, write_text
from ...models import Model
from ..names import (
    FRAMES,
    HOME,
    LABELS,
    MODELS_LABELS,
    NAMES,
    PARTS,
    REPORT_FILES,
    STATE,
    TABLES,
    folded,
    read_index,
)
from ..options.inputs import Input, located
from .records import ImageRecord, Setup

_SERIES = "\n"  # in an image's key, between its file and its series
_LONGEST_STEM = 200  # bytes, which leaves room for the rest within most file systems' 255


@dataclass(frozen=True)
class Place:
    """Where an image's results go."""

    labels: Path
    record: Path

    @property
    def overlay(self) -> Path:
        return self.labels.parent / REPORT_FILES / (self.labels.name.removesuffix(LABELS) + ".jpg")

    @property
    def models_labels(self) -> Path:
        """What the model said, once someone has corrected it."""
        return self.labels.parent / MODELS_LABELS / self.labels.name

    @property
    def objects(self) -> Path:
        """A number for each object, after a review. Classes alone cannot say what is merged."""
        return self.record.with_name(self.labels.name)


def model_name(model: Model) -> str:
    return f"model-{model.identity}{model.FORMAT.suffix}"


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def key_of(image: Input) -> str:
    return _SERIES.join(filter(None, [str(located(image.path)), image.series]))


def source_of(key: str) -> tuple[Path, str]:
    path, _, series = key.partition(_SERIES)
    return Path(path), series


def _stem(image: Input) -> str:
    stem = image.path.stem
    if image.series:
        stem = stem.removesuffix(".ome") + "_" + re.sub(r"[^\w-]+", "_", image.series)
    return os.fsencode(stem)[:_LONGEST_STEM].decode(errors="ignore")


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.state = self.folder / STATE
        self._read: dict[Path, tuple[tuple[int, ...], ImageRecord]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, (self.folder,)

    def record(self, place: Place) -> ImageRecord:
        """It is read again only if its file has changed."""
        try:
            state = place.record.stat()
        except OSError:
            return ImageRecord()
        stamp = state.st_ino, state.st_mtime_ns, state.st_size
        if self._read.get(place.record, (None,))[0] != stamp:
            self._read[place.record] = stamp, ImageRecord.load(place.record)
        return self._read[place.record][1]

    def lock(self, name: str = "lock") -> FileLock:
        """Held for each change, so that runs can share the folder."""
        return FileLock(self.state / name)

    def check(self) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise MorphLearnError(f"{self.folder} is a file. Give a folder for the results.")
        found = [name for name in (*TABLES, PARTS, FRAMES) if (self.folder / name).exists()]
        if found and not self.state.is_dir():
            raise MorphLearnError(
                f"{self.folder} has a {found[0]} of its own. Choose another folder."
            )

    def place(self, key: str, name: str) -> Place:
        record = hashlib.sha256(ascii(key).encode()).hexdigest()[:32] + ".json"
        return Place(self.folder / name, self.state / record)

    def places(self) -> dict[str, Place]:
        """Of every image that has been run, by its key."""
        index = read_index(self.folder)
        return {key: self.place(key, name) for key, name in index.items() if key != HOME}

    def runs(self) -> list[dict[str, Any]]:
        """Each one's date and `Setup`, oldest first."""
        try:
            return list(json.loads((self.state / "runs.json").read_bytes()))
        except FileNotFoundError:
            return []
        except (OSError, ValueError) as error:
            raise MorphLearnError(
                f"The list of runs in {self.state} is damaged: {error}."
            ) from None

    def setups(self) -> dict[str, Setup]:
        return {each["run"]: Setup.from_json(each) for each in self.runs()}

    @contextmanager
    def running(
        self, inputs: Sequence[Input], models: Sequence[Model], setup: Setup
    ) -> Iterator[list[Place]]:
        """Record a run, and give each input a label image that is no other's and no user's file."""
        alive = FileLock(self.state / f"running-{secrets.token_hex(8)}", thread_local=False)
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            (self.folder / REPORT_FILES).mkdir(exist_ok=True)
            with self.lock():
                runs = [*self.runs(), {"run": setup.run, "date": now(), **setup.as_json()}]
                self._clear_up_after_kills()
                alive.acquire()
                self.follow_a_move()
                places = self._give_names(inputs)
                for model in models:
                    model.save(self.folder / model_name(model))
                write_text(self.state / "runs.json", json.dumps(runs))
        except OSError as error:
            raise MorphLearnError(f"Cannot write to {self.folder}: {error.strerror}.") from None
        try:
            yield places
        finally:
            alive.release()
            with suppress(OSError):
                Path(alive.lock_file).unlink()

    def _clear_up_after_kills(self) -> None:
        """Files that are half written, unless a run that is still going may be writing them."""
        for other in self.state.glob("running-*"):
            try:
                with FileLock(other, timeout=0):
                    pass
            except Timeout:
                return
            other.unlink(missing_ok=True)
        for stale in [
            p
            for folder in (self.folder, self.state, self.folder / REPORT_FILES)
            for p in folder.glob(PARTIAL)
        ]:
            stale.unlink()

    def has_moved(self) -> bool:
        return read_index(self.folder).get(HOME, str(self.folder)) != str(self.folder)

    def follow_a_move(self) -> None:
        """If the folder was moved or copied with its images, know them at their new places."""
        index = read_index(self.folder)
        home = index.pop(HOME, str(self.folder))
        if home == str(self.folder):
            return
        moved = {HOME: str(self.folder)}
        for key, name in index.items():
            path, series = source_of(key)
            with suppress(ValueError):  # on Windows, between two drives
                beside = Path(os.path.normpath(self.folder / os.path.relpath(path, home)))
                path = beside if beside.exists() else path
            new = key_of(Input(path, series))
            moved[new], old = name, self.place(key, name).record
            if new != key and old.exists():
                replace(ImageRecord.load(old), file=str(path)).save(self.place(new, name).record)
                old.unlink()
        write_text(self.state / NAMES, json.dumps(moved))

    def _give_names(self, inputs: Sequence[Input]) -> list[Place]:
        index = {HOME: str(self.folder)} | read_index(self.folder)
        taken = {folded(path.name) for path in self.folder.iterdir()}
        taken |= set(map(folded, index.values()))
        tried: dict[str, Iterator[str]] = {}
        keys = [key_of(image) for image in inputs]
        for key, image in zip(keys, inputs):
            if key not in index:
                stems = tried.setdefault(_stem(image), numbered_names(_stem(image), "{}-{}"))
                index[key] = next(s + LABELS for s in stems if folded(s + LABELS) not in taken)
                taken.add(folded(index[key]))
        write_text(self.state / NAMES, json.dumps(index))
        return [self.place(key, index[key]) for key in keys]
