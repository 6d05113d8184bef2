"""Keeping a project on disk as it changes: in its own file, or else among the unsaved ones."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from ...core.errors import MorphLearnError
from ...project.images import new_id
from ...project.model import Project
from ...project.records import PROJECT, StoredProject
from ...project.storage import write_project


def unsaved_folder() -> Path:
    return Path(
        os.environ.get("MORPHLEARN_UNSAVED") or user_data_path("napari-morphlearn") / "unsaved"
    )


def unsaved_projects() -> list[Path]:
    """Newest first."""
    with suppress(OSError):
        found = unsaved_folder().glob(f"*{PROJECT.suffix}")
        return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)
    return []


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (state := path.stat()).st_mtime_ns, state.st_size
    return None


class Autosave:
    """`file` is where the project is kept. One that another program has changed is left alone."""

    def __init__(self, project: Project, file: Path | None, warn: Callable[[str], None]) -> None:
        self._project, self._warn, self.file = project, warn, file
        self._stamp = file and _stamp(file)
        self._written = project.stored()
        self._writer = ThreadPoolExecutor(1, "morphlearn-autosave")
        self._writing: Future[None] | None = None

    def save_soon(self) -> None:
        """Off this thread, and not while the last one is being written."""
        if self._writing is None or self._writing.done():
            self._wait()
            if (state := self._unwritten()) is not None:
                self._writing = self._writer.submit(self._write, state)

    def save_now(self) -> None:
        self._wait()
        if (state := self._unwritten()) is not None:
            try:
                self._write(state)
            except MorphLearnError as error:
                self._failed(error)
                if self._project.path is None and self._unwritten() is not None:
                    with suppress(MorphLearnError):
                        self._write(state)

    def save_as(self, path: Path) -> Path:
        self._wait()
        unsaved = self.file if self._project.path is None else None
        saved = self._project.save(path)
        self.file, self._stamp, self._written = (
            self._project.path,
            _stamp(saved),
            self._project.stored(),
        )
        if unsaved is not None and unsaved != self.file:
            unsaved.unlink(missing_ok=True)
        return saved

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing is not None and (error := writing.exception()) is not None:
            self._failed(error)

    def _failed(self, error: BaseException) -> None:
        if self._project.path is not None:
            self._warn(f"{error} Your work is kept as an unsaved project. Save it elsewhere.")
            self._project.path = self.file = None
        else:
            self._warn(f"Your work is not being kept. {error} Press Save project.")

    def _unwritten(self) -> StoredProject | None:
        images = self._project.images
        if self.file is None and not any(i.teaches_a_procedure or i.teaches_a_bank for i in images):
            return None
        state = self._project.stored()
        return None if state == self._written and self.file is not None else state

    def _write(self, state: StoredProject) -> None:
        if self.file is not None and _stamp(self.file) not in (None, self._stamp):
            if self._project.path is not None:
                raise MorphLearnError(f"Another program has changed {self.file.name}.")
            self.file = None
        name = f"{datetime.now():%Y-%m-%d %H.%M} {new_id()}{PROJECT.suffix}"
        file = self.file or unsaved_folder() / name
        if self._project.path is None:
            with suppress(OSError):  # writing will then say why
                file.parent.mkdir(parents=True, exist_ok=True)
        write_project(file, state, self._project.blobs)
        self.file, self._stamp, self._written = file, _stamp(file), state
