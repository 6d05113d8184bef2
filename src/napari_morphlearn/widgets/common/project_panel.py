"""The project in a dock: its file, and its images as a strip of thumbnails."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QBrush, QColor
from qtpy.QtWidgets import QFileDialog, QListWidget, QListWidgetItem, QMenu, QMessageBox

from ...batch.options.inputs import find_inputs
from ...core.arrays import Array, is_lazy
from ...core.errors import MorphLearnError
from ...core.overlays import to_bytes
from ...core.tiles import read_window
from ...core.words import counted
from ...project.images import of_file, problem_with
from ...project.model import Project
from ...project.records import PROJECT, ProjectImage
from ..state.autosave import unsaved_projects
from ..state.session import Session
from . import plots
from .controls import (
    Column,
    Text,
    as_tooltip,
    ask_to_open,
    ask_to_save,
    button,
    delayed,
    holding,
    row,
)
from .image_panel import ask_for_images, store_or_file
from .job import Job, Run, describe

_THUMBNAIL = 44
_LAZY_SIDE = 2048  # of a large image, the thumbnail shows only the middle


def _thumbnail(project: Project, entry: ProjectImage) -> Array:
    image = project.read(entry)
    plane, shape = (
        image.pixels[tuple(n // 2 for n in image.label_shape[:-2])],
        image.label_shape[-2:],
    )
    side = min(max(shape), _LAZY_SIDE) if is_lazy(plane) else max(shape)
    step = max(1, side // (4 * _THUMBNAIL))
    rows, columns = (slice(max(0, (n - side) // 2), (n + side) // 2, step) for n in shape)
    return to_bytes(read_window(plane, (rows, columns)).mean(axis=-1))


def _state(entry: ProjectImage) -> str:
    if entry.teaches_a_procedure:
        return "painted" if entry.painting else "clean"
    return "marked" if entry.teaches_a_bank else ""


class _Strip(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(False)
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        self.setGridSize(QSize(_THUMBNAIL + 16, _THUMBNAIL + 22))
        self.setFixedHeight(_THUMBNAIL + 40)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def keyPressEvent(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp):
            event.ignore()  # for the viewer, which steps by one image
        else:
            super().keyPressEvent(event)


class ProjectPanel(Column):
    def __init__(
        self,
        session: Session,
        attempt: Callable[[Callable[[], Any]], None],
        say: Callable[..., None],
    ) -> None:
        super().__init__()
        self.session, self._attempt, self._say = session, attempt, say
        self._looking, self._adding = (Job(self.native, self._ended) for _ in range(2))
        self.problems: dict[str, str] = {}
        self._listed: list[tuple[str, str, str, str]] = []
        self._current: str | None = None
        self.strip = _Strip()
        self.strip.currentRowChanged.connect(lambda at: attempt(lambda: self._choose(at)))
        self._strip = holding(self.strip)

        def action(text: str, act: Callable[[], Any], tooltip: str) -> Any:
            return button(text, lambda: attempt(act), tooltip)

        self.add_folder = action(
            "Add folder…",
            self._ask_for_a_folder,
            "Add a folder's images. Page Down and Page Up step through them.",
        )
        self.save = action(
            "Save project…", self._ask_and_save, "Give the project a file. It then saves itself."
        )
        self.more, menu = (
            button("More", lambda: None, "More about the project."),
            QMenu(self.native),
        )
        entries: dict[str, Callable[[], Any]] = {
            "Add images…": lambda: self.add(ask_for_images(self.native)),
            "Remove this image": self._remove,
            "Relink this image…": self._relink,
            "Open project…": self._ask_and_open,
            "New project": lambda: session.open(None),
        }
        for text, act in entries.items():
            menu.addAction(text).triggered.connect(lambda _=False, act=act: attempt(act))
        self.more.native.setMenu(menu)
        self.note = Text()
        self.relink = action("Relink…", self._relink, "Say where the image now is.")
        self.recover = action("Recover", self._recover, "Open the unsaved project.")
        self.discard = action("Discard", self._discard, "Delete the unsaved project.")
        self.offer = row(self.recover, self.discard, self.relink)
        self.extend(
            [row(self.add_folder, self.save, self.more), self.note, self.offer, self._strip]
        )
        self.later = delayed(self.native, 0, self.refresh)

    def stop(self) -> None:
        self._looking.abandon()
        self._adding.abandon()

    @property
    def busy(self) -> bool:
        return self._looking.busy or self._adding.busy

    def _ended(self, error: Exception | None, stopped: bool) -> None:
        if error is not None:
            self._say(describe(error), alert=True)
        self._show_note()

    def point_at(self, entry: ProjectImage | None) -> None:
        """The image in view."""
        self._current, ids = entry.id if entry else None, [each[0] for each in self._listed]
        self.strip.blockSignals(True)
        self.strip.setCurrentRow(ids.index(self._current) if self._current in ids else -1)
        self.strip.blockSignals(False)

    def refresh(self) -> None:
        project = self.session.project
        listed = [
            (each.id, each.fingerprint, each.file or "", _state(each)) for each in project.images
        ]
        if listed != self._listed:
            same = [each[:3] for each in listed] == [each[:3] for each in self._listed]
            self._listed = listed
            if not same:
                self.strip.blockSignals(True)
                self.strip.clear()
                for _ in listed:
                    QListWidgetItem(self.strip)
                self.strip.blockSignals(False)
                self.problems = {}
                self._looking.start(
                    partial(self._look, project, list(project.images)), self._looked
                )
            for at, entry in enumerate(project.images):
                self._describe(at, entry)
            self.point_at(next((each for each in project.images if each.id == self._current), None))
        self._strip.visible = bool(listed)
        self.save.tooltip = as_tooltip(
            f"It saves itself to {project.path}." if project.path else self.save.purpose
        )
        self.save.text = "Save as…" if project.path else "Save project…"
        self._show_note()

    def _describe(self, at: int, entry: ProjectImage) -> None:
        item, problem = self.strip.item(at), self.problems.get(entry.id)
        item.setText(problem or _state(entry) or Path(entry.name).stem)
        item.setSizeHint(self.strip.gridSize())
        item.setToolTip(as_tooltip(", ".join(filter(None, [entry.name, _state(entry), problem]))))
        colour = plots.BAD if problem else plots.GOOD if _state(entry) else plots.GREY
        item.setForeground(QBrush(QColor(colour)))
        if (picture := self.session.thumbnails.get(entry.fingerprint)) is not None:
            item.setIcon(picture)

    def _look(self, project: Project, images: Sequence[ProjectImage], run: Run) -> Iterator[Any]:
        for at, entry in run.until_stopped(enumerate(images)):
            picture = None
            try:
                problem = None if entry.id in project.at_hand else problem_with(entry)
                if not problem and entry.fingerprint not in self.session.thumbnails:
                    picture = _thumbnail(project, entry)
            except MorphLearnError:
                problem = "unreadable"
            yield at, entry, problem, picture

    def _looked(self, item: tuple[int, ProjectImage, str | None, Array | None]) -> None:
        at, entry, problem, picture = item
        if picture is not None:
            self.session.thumbnails[entry.fingerprint] = plots.icon(picture, _THUMBNAIL)
        if problem:
            self.problems[entry.id] = problem
        if [each.id for each in self.session.project.images[at : at + 1]] == [entry.id]:
            self._describe(at, self.session.project.images[at])

    def _unsaved(self) -> Path | None:
        """An earlier one, for as long as nothing has been painted in this viewer."""
        project = self.session.project
        if project.path or any(_state(each) for each in project.images):
            return None
        return next(
            (path for path in unsaved_projects() if path != self.session.autosave.file), None
        )

    def _show_note(self) -> None:
        unsaved = self._unsaved()
        troubled = [
            f"'{each.name}' is {self.problems[each.id]}."
            for each in self.session.project.images
            if each.id in self.problems
        ]
        if troubled:
            more = f" So are {len(troubled) - 1} more." if len(troubled) > 1 else ""
            self.note.say(f"{troubled[0]}{more} Paintings are kept.", alert=True)
        elif unsaved:
            when = datetime.fromtimestamp(unsaved.stat().st_mtime)
            self.note.say(f"There is unsaved work from {when:%d %b %Y, %H:%M}.")
        else:
            self.note.say("")
        self.offer.visible, self.relink.visible = bool(troubled or unsaved), bool(troubled)
        self.recover.visible = self.discard.visible = bool(unsaved) and not troubled

    def _choose(self, at: int) -> None:
        if at >= 0:
            self._current = (entry := self.session.project.images[at]).id
            self.session.show(entry)

    def step(self, by: int) -> None:
        self.refresh()
        if self.strip.isEnabled() and self.strip.count():
            self.strip.setCurrentRow(
                min(max(self.strip.currentRow() + by, 0), self.strip.count() - 1)
            )

    def add(self, paths: Sequence[Path]) -> None:
        def work(run: Run) -> Iterator[list[ProjectImage]]:
            found = run.until_stopped(find_inputs(paths).inputs)
            yield [of_file(each.path, each.series) for each in found]

        def enter(entries: list[ProjectImage]) -> None:
            if not entries:
                raise MorphLearnError("There are no images there.")
            entered = self.session.project.enter_all(entries)
            self.session.images_changed.emit()
            self._say(
                f"Added {counted(len(entered), 'image')}. Page Down and Page Up step through them."
            )
            if self._current is None:
                self.session.show(entered[0])

        if paths:
            self._adding.start(work, enter)

    def _ask_for_a_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "Add a folder of images"):
            self.add([Path(folder)])

    def _ask_and_save(self) -> None:
        if path := ask_to_save(self.native, "Save the project", "study" + PROJECT.suffix):
            self._say(f"Saved {self.session.save_as(path).name}. It now saves itself.")

    def _ask_and_open(self) -> None:
        if path := ask_to_open(self.native, "Open a project", PROJECT.suffix):
            self.session.open(path)

    def _chosen(self) -> ProjectImage:
        if self._current is None:
            raise MorphLearnError("Choose one of the project's images first.")
        return self.session.project.find(self._current)

    def _confirmed(self, question: str) -> bool:
        return (
            QMessageBox.question(self.native, "MorphLearn", question)
            == QMessageBox.StandardButton.Yes
        )

    def _remove(self) -> None:
        entry = self._chosen()
        if not _state(entry) or self._confirmed("Remove this image, with its painting and marks?"):
            self.session.remove(entry)

    def _relink(self) -> None:
        at_fault = (
            self._current if self._current in self.problems else next(iter(self.problems), None)
        )
        entry = self.session.project.find(at_fault) if at_fault else self._chosen()
        if path := QFileDialog.getOpenFileName(self.native, f"Where is {entry.name}?")[0]:
            self.session.project.relink(entry, store_or_file(Path(path)))
            self._listed = []
            self.session.images_changed.emit()
            self.session.show(self.session.project.find(entry))

    def _recover(self) -> None:
        if path := self._unsaved():
            self.session.open(path, unsaved=True)
            self._say("Recovered. Press Save project to give it a file.")

    def _discard(self) -> None:
        if (path := self._unsaved()) and self._confirmed("Delete the unsaved work for good?"):
            path.unlink(missing_ok=True)
            self._show_note()
