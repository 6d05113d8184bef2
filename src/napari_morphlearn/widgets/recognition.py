"""The GSE Recognition dock."""

from collections.abc import Iterator
from typing import Any

from magicgui import widgets as w
from napari.layers import Points

from ..errors import MorphLearnError
from ..gse.bank import Bank
from . import layers
from .controls import Fold, heading, row
from .dock import Dock
from .findings import FindingsView
from .job import Run
from .marks import KINDS, marks_of, new_marks
from .queries import recognise

WHOLE, MARKED = "Whole image", "Marked places"


class GseRecognition(Dock):
    model_type = Bank

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Recognize", "Compare the image with the bank's GSEs.")
        self.mode = w.RadioButtons(choices=[WHOLE, MARKED], value=WHOLE, orientation="horizontal")
        self.places = self.layer_picker(KINDS, "(none)", "The layer that marks the places.")
        self.mark = self.action("Mark", self._new_places, "Make a layer, and click the places.")
        self.places_row = row("Places", self.places, self.mark)
        self.shifts = w.CheckBox(text="Cyclic shifts", tooltip="Try the object at every position.")
        self.findings = FindingsView(self)
        self.lay_out(
            heading("1. Choose a bank"),
            row(self.models, self.load_button),
            heading("2. Choose where to look"),
            row("Image", self.image),
            self.mode,
            self.places_row,
            Fold("Recognition settings", self.shifts),
            self.findings,
        )
        self.mode.changed.connect(lambda: self.refresh())

    def _new_places(self) -> None:
        self.places.value = new_marks(self.viewer, self.source(), Points, "places", "")

    def missing(self) -> str | None:
        if self.model is None:
            return "Load a bank, or train one in GSE Training."
        if self.image.value is None:
            return "Open an image."
        if self.mode.value == MARKED and self.places.value is None:
            return "Press Mark and click the places, or pick a layer that marks them."
        return layers.rolled(self.viewer, self.image.value)

    def refresh(self) -> None:
        super().refresh()
        self.places_row.visible = self.mode.value == MARKED
        self.findings.visible = self.findings.current is not None

    def closing(self) -> None:
        self.findings.close_down()

    def start(self) -> None:
        bank, source, options = self.model, self.source(), {"shifts": self.shifts.value}
        marks = None
        if self.mode.value == MARKED:
            marks = marks_of(self.places.value, self.image.value, self.viewer)
            if not marks:
                raise MorphLearnError("No place is marked on this image.")

        def work(run: Run) -> Iterator[Any]:
            return run.until_stopped(recognise(bank, source, marks, options))

        self.run(work, self._progress, "Recognising…")

    def _progress(self, item: Any) -> None:
        if isinstance(item, str):
            self.status.say(item)
        elif self.still_open(item.source):
            self.findings.show_findings(item)
