"""The Apply Procedure dock."""

from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from typing import Any

from napari.layers import Image, Labels, Shapes

from ...procedure.model import Procedure
from ..common.controls import Column, allow, ask_to_save, choice, heading, row
from ..common.dock import Dock
from ..common.folder_panel import FolderPanel
from ..common.steps_view import StepsView
from ..viewer import layers, results
from ..viewer.regions import region_of
from .worker import Applied, apply_to_layer


class Target(StrEnum):
    LAYER = "An open image"
    FOLDER = "A folder"


class ApplyProcedure(Dock):
    model_type = Procedure

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Apply", "Run the procedure.")
        self.steps = StepsView(editable=False)
        self.export = self.action(
            "Export…", self._export, "Write the procedure as a Python script."
        )
        self.target = choice(*Target)
        self.gold = self.layer_picker((Labels, Image), "(none)", "A mask to score the result by.")
        self.region = self.layer_picker(
            (Shapes, Labels), "(everywhere)", "Report objects only inside this layer's area."
        )
        self.table = self.action("Show measurements", self._show_table, "Open the features table.")
        self.inputs = Column(
            self.image_panel, row("Region", self.region), row("Gold", self.gold), self.table
        )
        self.folder = FolderPanel(self, sizes=True)
        self._measured: Any = None
        self.lay_out(
            heading("1. Choose a procedure"),
            row(self.models, self.load_button, self.export),
            self.steps,
            heading("2. Choose what to apply it to"),
            *(self.target, self.inputs, self.folder),
        )
        self.models.changed.connect(self.model_changed)
        self.target.changed.connect(lambda: self.refresh())

    def opened(self, image: Image) -> None:
        super().opened(image)
        self.gold.value = None  # it was another image's

    def model_changed(self) -> None:
        self.steps.show_procedure(self.model)
        self.steps.visible = self.model is not None

    def missing(self) -> str | None:
        if self.model is None:
            return "Load a procedure, or learn one in Gold Sample Optimizer."
        if self.target.value == Target.FOLDER:
            return self.folder.missing()
        if (image := self.image.value) is None:
            return "Open an image, or choose a folder."
        gold = self.gold.value
        return layers.rolled(self.viewer, image) or (gold and layers.misfit(gold, image)) or None

    def refresh(self) -> None:
        super().refresh()
        self.inputs.visible, self.folder.visible = (self.target.value == t for t in Target)
        allow(self.export, None if self.model else "There is no procedure to export yet.")
        allow(self.table, None if self.is_open(self._measured) else "Apply to an image first.")

    def start(self) -> None:
        if self.target.value == Target.FOLDER:
            self.folder.start()
            return
        self.show_image()
        procedure, source, image = self.model, self.source(), self.image.value
        gold = self.gold.value and layers.mask_of(self.gold.value, image)
        region = region_of(self.region.value, image, self.viewer, every_plane=True)
        work = partial(apply_to_layer, procedure, source, region, gold)
        self.run(work, partial(self._show, procedure, source), "Applying…")

    def _show(self, procedure: Procedure, source: layers.Source, item: Applied) -> Iterator[None]:
        if not self.still_open(source):
            return
        if item.table is not None and not procedure.instances:
            results.show_labels(self.viewer, source, item.labels)
            yield
            style = {"features": item.table, "visible": False}
            self._measured = results.show(
                self.viewer, source, "objects", Labels, item.objects, **style
            )
        else:
            results.retire(self.viewer, source, "objects")
            data = item.labels if item.objects is None else item.objects
            result = results.show_labels(self.viewer, source, data, features=item.table)
            self._measured = None if item.table is None else result
        yield
        if item.errors is None:
            results.retire(self.viewer, source, "errors")
        else:
            results.show_errors(self.viewer, source, item.errors)
        self.report(item.report, item.unusual)

    def _show_table(self) -> None:
        results.open_table(self.viewer, self._measured)

    def _export(self) -> None:
        if path := ask_to_save(self.native, "Export a script", "procedure.py"):
            self.status.say(f"Wrote {self.model.export(path).name}.")
