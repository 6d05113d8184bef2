"""The GSE Recognition dock."""

from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Labels, Points, Shapes

from ...core.errors import MorphLearnError
from ...gse.bank import Bank
from ...gse.match import Angles
from ...gse.robust.scanning import DEFAULT_ANGLES
from ..common.controls import Column, Fold, Text, allow, heading, row, shrinkable
from ..common.dock import Dock
from ..common.folder_panel import FolderPanel
from ..common.job import Run
from ..state import Origin
from ..viewer import layers, results
from ..viewer.geometry import shape_of
from ..viewer.marks import KINDS, marks_of, new_marks
from ..viewer.regions import region_of
from .findings_view import FindingsView
from .worker import Findings, recognise, retrain, scan


class Mode(StrEnum):
    SCAN = "Scan"
    WHOLE = "Whole image"
    MARKED = "Marked places"
    FOLDER = "Folder"


MEANINGS = {
    Mode.SCAN: "Find every object in the image, or in each plane of a stack.",
    Mode.WHOLE: "The image, or each plane of a stack, is one patch with one object in its middle.",
    Mode.MARKED: "Name the object at each point, box or painted place.",
    Mode.FOLDER: "Scan every image in a folder, and write tables.",
}


class GseRecognition(Dock):
    model_type = Bank

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Recognize", "Compare with the bank's GSEs.")
        self.mode, self.meaning = (
            shrinkable(w.ComboBox(choices=[(mode.value, mode) for mode in Mode])),
            Text(),
        )
        self.places = self.layer_picker(KINDS, "(none)", "The layer that marks the places.")
        self.region = self.layer_picker(
            (Shapes, Labels), "(everywhere)", "Keep only hits inside this layer's area."
        )
        self.mark = self.action("Mark", self._new_places, "Make a layer, and click the places.")
        self.image_row, self.region_row = self.image_panel, row("Region", self.region)
        self.places_row = row("Places", self.places, self.mark)
        self.angles = [
            w.SpinBox(value=int(end), min=-180, max=180, tooltip="How far objects may be turned.")
            for end in DEFAULT_ANGLES
        ]
        self.angles_row = row("Angles", self.angles[0], "to", self.angles[1])
        self.shifts = w.CheckBox(text="Cyclic shifts", tooltip="Try a patch at every position.")
        self.folder = FolderPanel(self, sizes=False, angles=self._turns)
        self.findings = FindingsView(self)
        self.wrong = self.action("Wrong", self._mark_wrong, "The selected boxes are background.")
        self.add = self.action("Missed", self._mark_missed, "Click the objects that were missed.")
        self.missed_class = shrinkable(
            w.ComboBox(choices=self._classes, tooltip="The class of the missed objects.")
        )
        self.retrain = self.action(
            "Retrain", self._retrain, "Learn the corrections, and look again."
        )
        self.table = self.action(
            "Table", self._show_table, "Open the results in the features table."
        )
        self.corrections = Column(
            row(self.wrong, self.add, self.missed_class), row(self.retrain, self.table)
        )
        self._missed: Any = None
        self._mode_is_users = self._look_again = False
        self.lay_out(
            heading("1. Choose a bank"),
            row(self.models, self.save_button, self.load_button),
            heading("2. Choose where to look"),
            *(row("Look at", self.mode), self.meaning),
            *(self.image_row, self.region_row, self.places_row, self.folder),
            Fold("Angles and shifts", self.angles_row, self.shifts),
            *(self.findings, self.corrections),
        )
        self.mode.changed.connect(self._mode_changed)
        self.models.changed.connect(self.model_changed)
        self.missed_class.changed.connect(self._class_changed)

    def _mode_changed(self) -> None:
        self._mode_is_users = True
        self.refresh()

    def _new_places(self) -> None:
        self.show_image()
        self.places.value = new_marks(self.viewer, self.source(), Points, "places", "")

    def _classes(self, _: Any = None) -> list[str]:
        return [str(name) for name in self.model.classes] if self.model else []

    def model_changed(self) -> None:
        self.missed_class.reset_choices()

    def missing(self) -> str | None:
        if self.model is None:
            return "Load a bank, or train one in GSE Training."
        if self.mode.value == Mode.FOLDER:
            return self.folder.missing()
        if self.image.value is None:
            return "Open an image, or choose Folder."
        if self.mode.value == Mode.MARKED and self.places.value is None:
            return "Press Mark and click the places, or pick a layer that marks them."
        return layers.rolled(self.viewer, self.image.value)

    def refresh(self) -> None:
        super().refresh()
        if self.model and self.image.value and not self._mode_is_users:
            shape = np.array(shape_of(self.image.value)[-2:])
            with self.mode.changed.blocked():
                self.mode.value = (
                    Mode.SCAN
                    if (shape > 1.25 * np.array(self.model.query_shape)).any()
                    else Mode.WHOLE
                )
        mode, found = self.mode.value, self.findings.current
        self.meaning.say(MEANINGS[mode])
        self.image_row.visible, self.folder.visible = mode != Mode.FOLDER, mode == Mode.FOLDER
        self.region_row.visible, self.places_row.visible = mode == Mode.SCAN, mode == Mode.MARKED
        self.findings.visible = self.corrections.visible = found is not None and mode != Mode.FOLDER
        self.angles_row.enabled = bool(self.model and self.model.band)
        allow(self.mark, None if self.image.value else "Open an image first.")
        allow(self.retrain, "Wait for the run to end." if self.job.busy else self.missing())

    def by_the_paper(self) -> bool:
        return self.model.band is None

    def closing(self) -> None:
        self.findings.close_down()

    def _turns(self) -> Angles | None:
        low, high = sorted(end.value for end in self.angles)
        return (low, high) if self.model.band else None

    def start(self) -> None:
        if self.mode.value == Mode.FOLDER:
            self.folder.start()
            return
        self.show_image()
        bank, source, image = self.model, self.source(), self.image.value
        if self.mode.value == Mode.SCAN:
            region = region_of(self.region.value, image, self.viewer, every_plane=True)
            work = partial(scan, bank, source, region, self._turns())
        else:
            marked = self.mode.value == Mode.MARKED
            marks = marks_of(self.places.value, image, self.viewer) if marked else []
            if marked and not marks:
                raise MorphLearnError("No place is marked on this image.")
            options = {"shifts": self.shifts.value, "angles": self._turns()}
            work = partial(recognise, bank, source, marks, options)
        self.run(work, self._show, "Recognising…")

    def _show(self, findings: Findings) -> Iterator[None]:
        if self.still_open(findings.source):
            yield from self.findings.show_findings(findings)

    def _show_table(self) -> None:
        results.open_table(self.viewer, self.findings.boxes)

    def _mark_wrong(self) -> None:
        if not self.findings.reject_selected():
            raise MorphLearnError("Select the wrong boxes first, on the image or in the table.")
        self.status.say(f"{len(self.findings.rejected)} marked as background. Press Retrain.")

    def _mark_missed(self) -> None:
        if not self.is_open(self._missed) and self.findings.current is not None:
            source, name = self.findings.current.source, str(self.missed_class.value)
            self._missed = new_marks(self.viewer, source, Points, "missed", name)
        self.viewer.layers.selection.active, self._missed.mode = self._missed, "add"
        self.status.say("Click the middle of each missed object, then press Retrain.")

    def _class_changed(self) -> None:
        if self.is_open(self._missed):
            self._missed.selected_data = set()
            self._missed.feature_defaults = {"class": str(self.missed_class.value)}

    def _retrain(self) -> None:
        found, wrong = self.findings.current, sorted(self.findings.rejected)
        assert found is not None
        image = found.source.layer_in(self.viewer)
        marked = image and self.is_open(self._missed)
        missed = marks_of(self._missed, image, self.viewer) if marked else []
        if not wrong and not missed:
            raise MorphLearnError("Mark some results as wrong, or some objects as missed, first.")

        def work(run: Run) -> Iterator[Bank | None]:
            return run.until_stopped(retrain(found, wrong, missed))

        def keep(bank: Bank) -> None:
            self.model_list.add(f"Bank of {len(bank.gses)}, retrained", bank, Origin.RUN)
            self._missed, self._look_again = None, True  # its points stay, as the user's own

        self.run(work, keep, "Training again…")

    def finished(self, stopped: bool) -> None:
        again, self._look_again = self._look_again, False
        if again and not stopped and self.missing() is None:
            self.start()
