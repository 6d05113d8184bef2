"""The GSE Recognition dock."""

from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Image, Labels, Points, Shapes

from ...core.errors import MorphLearnError
from ...gse.bank import Bank
from ...gse.match import Angles
from ...gse.robust.scanning import DEFAULT_ANGLES
from ...project.records import Origin
from ..common.controls import Column, Fold, Text, allow, heading, row, shrinkable
from ..common.dock import Dock
from ..common.folder_panel import FolderPanel
from ..common.marking import links_here, marks_layer, show_marks, take_the_tool
from ..common.others_panel import OthersPanel
from ..common.sensitivity import Sensitivity
from ..common.validation_panel import ValidationPanel
from ..viewer import layers, results
from ..viewer.geometry import shape_of
from ..viewer.marks import KINDS, marks_of, marks_style
from ..viewer.regions import region_of
from .findings_view import FindingsView
from .worker import Findings, as_wrong, recognise, scan


class Mode(StrEnum):
    SCAN = "Scan"
    WHOLE = "Whole image"
    MARKED = "Marked places"
    FOLDER = "Folder"
    PROOF = "Validate"


_PATCH = 1.25  # an image up to this many times the examples' size is taken for one patch
MEANINGS = {
    Mode.SCAN: "Find every object in the image, or in each plane of a stack.",
    Mode.WHOLE: "The image, or each plane of a stack, is one patch with one object in its middle.",
    Mode.MARKED: "Name the object at each point, box or painted place.",
    Mode.FOLDER: "Scan every image in a folder, and write tables.",
    Mode.PROOF: "Count the bad images that would pass, and the good ones that would fail.",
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
        self.sensitivity, self.related = (
            Sensitivity(self, self._sensitivity_set),
            OthersPanel(self, can_grow=False),
        )
        self.folder = FolderPanel(self, self.related, sizes=False, angles=self._turns)
        self.validation = ValidationPanel(self.folder, self.sensitivity)
        self._on_files = {Mode.FOLDER: self.folder, Mode.PROOF: self.validation}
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
        self._mode_is_users = self._look_again = False
        self.moved.connect(lambda: self.image.value and show_marks(self, "missed", ""))
        self.lay_out(
            self.project_panel,
            heading("1. Choose a bank"),
            row(self.models, self.save_button, self.load_button),
            self.sensitivity,
            heading("2. Choose where to look"),
            *(row("Look at", self.mode), self.meaning),
            *(
                self.image_row,
                self.region_row,
                self.places_row,
                self.folder,
                self.validation,
                self.related,
            ),
            Fold("Angles and shifts", self.angles_row, self.shifts),
            *(self.findings, self.corrections),
        )
        self.mode.changed.connect(self._mode_changed)
        self.missed_class.changed.connect(self._class_changed)

    def _mode_changed(self) -> None:
        self._mode_is_users = True
        self.refresh()

    def _new_places(self) -> None:
        self.show_image()
        source, style = self.source(), marks_style(Points, [], "")
        empty = np.zeros((0, len(source.layout.shape)))
        layer = self.session.stage.lend(self.viewer, source, "places", Points, empty, **style)
        self.places.reset_choices()
        self.places.value = layer
        take_the_tool(self, layer)

    def _classes(self, _: Any = None) -> list[str]:
        return [str(name) for name in self.model.classes] if self.model else []

    def model_changed(self) -> None:
        self.missed_class.reset_choices()
        self.sensitivity.show_model()
        self.validation.show_model()
        self.related.show_model()

    def _sensitivity_set(self) -> None:
        found, bank = self.findings.current, self.model
        if found is None or self.mode.value in self._on_files:
            return
        if bank.tolerance <= found.loosest and bank.with_tolerance(1) == found.bank:
            self.findings.redraw(bank.tolerance)
        else:
            super().begin()

    def missing(self) -> str | None:
        if self.model is None:
            return "Load a bank, or train one in GSE Training."
        if self.mode.value in self._on_files:
            return self._on_files[self.mode.value].missing()
        if self.image.value is None:
            return "Open an image, or choose Folder."
        if self.mode.value == Mode.MARKED and self.places.value is None:
            return "Press Mark and click the places, or pick a layer that marks them."
        return layers.rolled(self.viewer, self.image.value)

    def refresh(self) -> None:
        super().refresh()
        if self.model and self.image.value and not self._mode_is_users:
            shape = np.array(shape_of(self.image.value)[-2:])
            is_a_patch = (shape <= _PATCH * np.array(self.model.query_shape)).all()
            with self.mode.changed.blocked():
                self.mode.value = Mode.WHOLE if is_a_patch else Mode.SCAN
        mode, found = self.mode.value, self.findings.current
        self.meaning.say(MEANINGS[mode])
        self.image_row.visible = on_a_layer = mode not in self._on_files
        for own, panel in self._on_files.items():
            panel.visible = mode == own
        self.related.visible = mode == Mode.SCAN or not on_a_layer
        self.main.text = "Validate" if mode == Mode.PROOF else "Recognize"
        self.region_row.visible, self.places_row.visible = mode == Mode.SCAN, mode == Mode.MARKED
        self.findings.visible = self.corrections.visible = found is not None and on_a_layer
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
        if self.mode.value in self._on_files:
            self._on_files[self.mode.value].start()
            return
        self.show_image()
        bank, source, image = self.model, self.source(), self.image.value
        if self.mode.value == Mode.SCAN:
            region = region_of(self.region.value, image, self.viewer)
            work = partial(scan, bank, source, region, self.related.others, self._turns())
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

    def _image_of_the_findings(self) -> Image:
        found = self.findings.current
        if found is None or (image := found.source.layer_in(self.viewer)) is not self.image.value:
            raise MorphLearnError("These results are for another image. Press Recognize first.")
        return image

    def _mark_wrong(self) -> None:
        image, rows = self._image_of_the_findings(), self.findings.selected()
        if not self.findings.reject_selected():
            raise MorphLearnError("Select the wrong boxes first, on the image or in the table.")
        wrong = [as_wrong(self.findings.current, row) for row in rows]  # type: ignore[arg-type]
        self.session.update(
            image, wrong=tuple(dict.fromkeys([*self.session.adopt(image).wrong, *wrong]))
        )
        self.status.say(f"{len(self.findings.rejected)} marked as background. Press Retrain.")

    def _mark_missed(self) -> None:
        self._image_of_the_findings()
        name = str(self.missed_class.value)
        show_marks(self, "missed", name)
        take_the_tool(self, marks_layer(self, "missed", Points, name))
        self._class_changed()
        self.status.say("Click the middle of each missed object, then press Retrain.")

    def _class_changed(self) -> None:
        for link in links_here(self, "missed"):
            link.layer.selected_data = set()
            link.layer.feature_defaults = {"class": str(self.missed_class.value)}

    def _retrain(self) -> None:
        """With the corrections on all of the project's images."""
        self.session.catch_up(everything=True)
        project = self.session.project
        if not any(each.wrong or each.missed for each in project.images):
            raise MorphLearnError("Mark some results as wrong, or some objects as missed, first.")
        recipe = project.bank_recipe(project.options_of(self.model))

        def keep(bank: Bank) -> None:
            self.session.add_run(f"Bank of {len(bank.gses)}, retrained", bank, Origin.RUN, recipe)
            self._look_again = True

        self.run(lambda run: run.until_stopped(project.train(recipe)), keep, "Training again…")

    def begin(self) -> None:
        self.mode.value, self._mode_is_users = Mode.SCAN, True
        super().begin()

    def stepped(self) -> None:
        if self.mode.value in (Mode.SCAN, Mode.WHOLE):
            super().begin()

    def finished(self, stopped: bool) -> None:
        again, self._look_again = self._look_again, False
        if again and not stopped and self.missing() is None:
            self.start()
