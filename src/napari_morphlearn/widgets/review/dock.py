"""The Review Results dock."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from magicgui import widgets as w
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QMessageBox

from ...batch.reporting.summary import needs_a_look, summary
from ...batch.reviewing.results import Results
from ...core.words import counted
from ...gse.bank import Bank
from ...models import Model
from ...procedure.model import Procedure
from ..common.controls import Column, Text, allow, heading, holding, row, shrinkable
from ..common.dock import REVIEWED, Dock
from ..common.job import Doing, Job, Run, describe
from .canvas import Canvas
from .objects_panel import ObjectsPanel
from .relearning import Relearning, run_again
from .table import ALERT, FrameTable

_VERDICTS = ("By the rule", ""), ("Pass", "pass"), ("Fail", "fail")


def _listed(images: pd.DataFrame) -> pd.DataFrame:
    """The columns of images.csv, with those that a review needs first."""
    state = pd.Series("", images.index, object)
    for word, rows in (
        ("corrected", images["corrected"]),
        ("accepted", images.get("accepted")),
        ("error", images["status"] != "ok"),
    ):
        if rows is not None:
            state[rows.eq(True)] = word
    names = [
        f"{Path(file).name} {series}".strip()
        for file, series in zip(images["file"], images["series"])
    ]
    first = images.assign(image=names, state=state).reindex(
        columns=["image", "objects", "doubt", "state", "verdict"]
    )
    shown = [
        name
        for name in images
        if name.startswith(("count_", "fraction_")) or name in ("d50", "unusual", "message")
    ]
    return (
        first.astype({"verdict": object})
        .join(images[shown].astype({"unusual": object, "message": object}))
        .assign(**{ALERT: needs_a_look(images)})
    )


class ReviewResults(Dock):
    model_type = Procedure

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Accept, and go on", "This result is right. Show the next.")
        self.results: Results | None = None
        self.row: int | None = None
        self.open_button = self.action(
            "Open results…", self._ask_and_open, "Open a folder that a run has written."
        )
        self.report_button = self.action(
            "Open the report", self._open_report, "A page to send to a colleague."
        )
        self.summary, self.table = Text(), FrameTable(166, 100, several=False)
        self.table.view.setToolTip("Click a row to see its image, and a heading to sort.")
        self.table.selected.connect(lambda: self.attempt(self._show_chosen))
        self.doubtful = self.action(
            "Most doubtful first",
            self._by_doubt,
            "Sort by how unlike the training images each is, and how unstable its result.",
        )
        self.previous = self.action("Previous", partial(self.step, -1), "Or press Page Up.")
        self.next = self.action("Next", partial(self.step, 1), "Or press Page Down.")
        self.title, self.objects = heading(""), ObjectsPanel(self)
        self.verdict = shrinkable(
            w.ComboBox(choices=_VERDICTS, tooltip="Overrule the rule's verdict on this image.")
        )
        self.verdict.changed.connect(lambda: self.attempt(self._overrule))
        self.revert = self.action("Start over", self._revert, "Drop all corrections of this image.")
        self.learn = self.action(
            "Learn from this",
            self._learn,
            "Accept this image, put it into the project, and learn again.",
        )
        self.relearning = Relearning(self, self._run_again)
        self.listing = Column(
            self.summary, holding(self.table.view), row(self.doubtful, self.previous, self.next)
        )
        self.editing = Column(
            self.title, self.objects, row("Verdict", self.verdict, self.revert), self.learn
        )
        self._writer, self._write_again = Job(self.native, self._written), False
        self.lay_out(row(self.open_button, self.report_button), self.listing, self.editing)
        self.append(self.relearning)
        self.relearning.forget()

    @property
    def canvas(self) -> Canvas | None:
        canvas = self.objects.canvas
        return canvas if canvas is not None and canvas.is_shown else None

    def takes(self, item: Any) -> bool:
        return False

    def _notice_a_move(self) -> None:
        """It shows the folder's images, and not the project's."""

    def _attach(self) -> None:
        super()._attach()
        self.viewer.mouse_drag_callbacks.append(self.objects.on_mouse)

    def closing(self) -> None:
        self.viewer.mouse_drag_callbacks.remove(self.objects.on_mouse)
        if self._write_again and self.results is not None:
            self.results.write_tables()

    def missing(self) -> str | None:
        if self.results is None:
            return "Open a results folder, or drop one on the viewer."
        return None if self.canvas else "Click an image's row."

    def refresh(self) -> None:
        super().refresh()
        busy = "Wait for the run to end." if self.job.busy else None
        self.listing.visible, self.editing.visible = (
            self.results is not None,
            self.canvas is not None,
        )
        self.listing.enabled = self.verdict.enabled = not self.job.busy
        allow(self.open_button, busy)
        allow(self.report_button, None if self.results else "Open a results folder first.")
        for control in self.learn, self.revert:
            allow(control, busy)
        self.objects.refresh(busy)

    def open(self, folder: Path, first: tuple[str, str] | None = None) -> None:
        """`first` is the file and series to start with, in place of the most doubtful."""

        def work(run: Run) -> Iterator[tuple[Results, pd.DataFrame]]:
            results = Results.open(folder)
            yield results, _listed(results.images)

        self.relearning.forget()
        self.run(work, lambda item: self._opened(item[0], item[1], first), "Opening…")

    def _opened(
        self, results: Results, listed: pd.DataFrame, first: tuple[str, str] | None
    ) -> None:
        if self._write_again and self.results is not None:
            self.results.write_tables()
        self.results, self.row, self._write_again = results, None, False
        results.on_change = self._changed
        self.objects.show_canvas(None)
        self.summary.say(f"{results.folder.name}: {summary(results.images)}.")
        self.table.fill(listed)
        self.table.sort("doubt", descending=True)
        self.status.say("")
        images = results.images
        wanted = (
            images.index[(images["file"] == first[0]) & (images["series"] == first[1])]
            if first
            else []
        )
        ok = self.table.keys[(images["status"] == "ok")[self.table.keys]]
        self.table.choose([*wanted, *ok][:1])
        self.attempt(self._show_chosen)

    def _ask_and_open(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "Open a results folder"):
            self.open(Path(folder))

    def _open_report(self) -> None:
        assert self.results is not None
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.results.folder / "report.html")))

    def _by_doubt(self) -> None:
        self.table.sort("doubt", descending=True)
        self.table.choose(self.table.keys[:1])
        self._show_chosen()

    def step(self, by: int) -> None:
        keys = self.table.keys
        if self.job.busy or not len(keys):
            return
        at = keys.get_loc(self.row) + by if self.row in keys else 0
        if at not in range(len(keys)):
            self.status.say("That was the last image." if by > 0 else "This is the first image.")
            return
        self.table.choose([keys[at]])
        self.attempt(self._show_chosen)

    def _show_chosen(self) -> None:
        if self.results is None or not self.table.chosen:
            return
        self.row = int(self.table.chosen[0])
        if self.canvas is not None:  # or an image that fails would seem to be this one
            self.session.stage.hide_all_but(self.viewer, [])
        self.objects.show_canvas(None)
        review = self.results.review(self.row)
        self.objects.show_canvas(
            Canvas(self.session, review, f"{REVIEWED}{self.results.folder} {self.row}")
        )
        with self.verdict.changed.blocked():
            self.verdict.value = review.record.review.verdict
        self._describe()

    def _describe(self) -> None:
        if (canvas := self.objects.canvas) is None:
            return
        said = canvas.review.record.row
        self.title.value, self.title.visible = canvas.review.name, True
        was = (
            f" (the model said {said['model_objects']})"
            if said.get("model_objects", said["objects"]) != said["objects"]
            else ""
        )
        verdict = ": ".join(
            filter(None, [said.get("verdict", "").capitalize(), said.get("reason")])
        )
        self.report(
            f"{counted(said['objects'], 'object')}{was}. {verdict}{'.' if verdict else ''}".strip(),
            said["unusual"],
        )

    def _changed(self, row: int) -> None:
        """The row follows at once, and the folder's tables as soon as they can be written."""
        assert self.results is not None
        own = _listed(self.results.row_of(row)).iloc[0]
        self.table.update(row, own.to_dict())
        if row == self.row and self.objects.canvas is not None:
            self._describe()
        self._write_again = True
        if not self._writer.busy:
            self._write()

    def _write(self) -> None:
        results, self._write_again = self.results, False
        assert results is not None

        def work(run: Run) -> Iterator[str]:
            yield f"{results.folder.name}: {summary(results.write_tables())}."

        self._writer.start(work, self.summary.say)

    def _written(self, error: Exception | None, stopped: bool) -> None:
        if error is not None:
            self.status.say(f"{describe(error)} Your corrections are kept.", alert=True)
        elif self._write_again:
            self._write()

    def start(self) -> None:
        assert self.canvas is not None
        self.canvas.review.accept()
        self.step(1)

    def _overrule(self) -> None:
        if self.canvas is not None:
            self.canvas.review.overrule(self.verdict.value or None)

    def _revert(self) -> None:
        assert self.results is not None and self.row is not None
        question = "Drop all corrections of this image, and run the model on it again?"
        if (
            QMessageBox.question(self.native, "MorphLearn", question)
            == QMessageBox.StandardButton.Yes
        ):
            self.results.revert(self.row)
            self._show_chosen()

    def _learn(self) -> None:
        assert self.results is not None and self.canvas is not None
        self.relearning.start(self.results, self.canvas.review)

    def kernels_needed(self) -> str:
        return "banks" if self.results and isinstance(self.results.model, Bank) else "procedures"

    def _run_again(self, model: Model) -> None:
        results = self.results
        assert results is not None

        def work(run: Run) -> Iterator[Any]:
            for state in run_again(results, model, run):
                yield Doing(state)
            again = Results.open(results.folder)
            yield again, _listed(again.images)

        self.run(work, lambda item: self._opened(item[0], item[1], None), "Running the new model…")
