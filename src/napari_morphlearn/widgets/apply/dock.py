"""The Apply Procedure dock."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Shapes

from ...batch.per_image.pictures import class_palette
from ...core.arrays import is_lazy
from ...procedure.model import Procedure
from ..common.controls import Column, allow, ask_to_save, choice, delayed, heading, row
from ..common.dock import Dock
from ..common.folder_panel import FolderPanel
from ..common.others_panel import OthersPanel
from ..common.sensitivity import Sensitivity
from ..common.steps_view import StepsView
from ..common.validation_panel import ValidationPanel
from ..viewer import layers, results
from ..viewer.regions import region_of
from ..viewer.workarounds import cyclic_colours, narrowed
from .worker import Applied, apply_to_layer, measure_again

_PARENTS = np.array([(255, 255, 255)])


class Target(StrEnum):
    LAYER = "Open image"
    FOLDER = "A folder"
    PROOF = "Validate"


@dataclass(frozen=True)
class Measured:
    """A result with a table. For a procedure that splits objects, its two layers are one."""

    procedure: Procedure
    source: layers.Source
    applied: Applied
    result: Labels
    objects: Labels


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
        self.sensitivity, self.related = (
            Sensitivity(self, self._sensitivity_set),
            OthersPanel(self, can_grow=True),
        )
        self.folder = FolderPanel(self, self.related, sizes=True)
        self.validation = ValidationPanel(self.folder, self.sensitivity)
        self._measured: Any = None
        self._after_a_stroke = delayed(self.native, 500, self._strokes_settled)
        self.lay_out(
            self.project_panel,
            heading("1. Choose a procedure"),
            row(self.models, self.load_button, self.save_button, self.export),
            *(self.steps, self.sensitivity),
            heading("2. Choose what to apply it to"),
            *(self.target, self.related, self.inputs, self.folder, self.validation),
        )
        self.target.changed.connect(lambda: self.refresh())

    def opened(self, image: Image) -> None:
        super().opened(image)
        self.gold.value = None  # it was another image's

    def model_changed(self) -> None:
        self.steps.show_procedure(self.model)
        self.steps.visible = self.model is not None
        self.sensitivity.show_model()
        self.validation.show_model()
        self.related.show_model()

    def _sensitivity_set(self) -> None:
        if self.target.value == Target.LAYER:
            self.begin()

    def missing(self) -> str | None:
        if self.model is None:
            return "Load a procedure, or learn one in Gold Sample Optimizer."
        if self.target.value == Target.FOLDER:
            return self.folder.missing()
        if self.target.value == Target.PROOF:
            return self.validation.missing()
        if (image := self.image.value) is None:
            return "Open an image, or choose a folder."
        gold = self.gold.value
        return layers.rolled(self.viewer, image) or (gold and layers.misfit(gold, image)) or None

    def refresh(self) -> None:
        super().refresh()
        for panel, target in zip((self.inputs, self.folder, self.validation), Target):
            panel.visible = self.target.value == target
        self.main.text = "Validate" if self.target.value == Target.PROOF else "Apply"
        allow(self.export, None if self.model else "There is no procedure to export yet.")
        allow(
            self.table,
            None
            if self._measured and self.is_open(self._measured.objects)
            else "Apply to an image first.",
        )

    def start(self) -> None:
        if self.target.value != Target.LAYER:
            (self.folder if self.target.value == Target.FOLDER else self.validation).start()
            return
        self.show_image()
        source, image = self.source(), self.image.value
        procedure = self.model.numbering() if self.related.others.seeds else self.model
        gold = self.gold.value and layers.mask_of(self.gold.value, image).copy()
        region = region_of(self.region.value, image, self.viewer)
        work = partial(apply_to_layer, procedure, source, region, self.related.others, gold)
        self.run(work, partial(self._show, procedure, source), "Applying…")

    def stepped(self) -> None:
        self.gold.value = None
        if self.target.value == Target.LAYER:
            self.begin()

    def _show(self, procedure: Procedure, source: layers.Source, item: Applied) -> Iterator[None]:
        if not is_lazy(item.labels):  # which may need a pyramid
            yield from results.reserve(
                self.viewer, source, "result", Labels, opacity=results.OPACITY
            )
            if not procedure.instances:
                yield from results.reserve(self.viewer, source, "objects", Labels)
        if not self.still_open(source):
            return
        if item.heat is None:
            results.retire(self.viewer, source, "response")
        else:
            results.show_heat(self.viewer, source, item.heat)
        if item.parents is None:
            results.retire(self.viewer, source, "parents")
        else:
            numbers, table = item.parents
            style: dict[str, Any] = {"features": table, "colormap": cyclic_colours(_PARENTS)}
            results.show(self.viewer, source, "parents", Labels, numbers, **style).contour = 1
            yield
        if item.table is not None and not procedure.instances:
            result = results.show_labels(
                self.viewer, source, item.labels.copy(), class_palette(procedure)
            )
            yield
            style = {
                "features": item.table,
                "visible": False,
                "colormap": cyclic_colours(item.palette),
            }
            objects = results.show(
                self.viewer, source, "objects", Labels, item.objects.copy(), **style
            )
        else:
            results.retire(self.viewer, source, "objects")
            data = item.labels if item.objects is None else item.objects.copy()
            palette = item.palette if procedure.instances else class_palette(procedure)
            objects = result = results.show_labels(
                self.viewer, source, data, palette, features=item.table
            )
        self._measured = (
            None if item.table is None else Measured(procedure, source, item, result, objects)
        )
        for layer in result, objects:
            layer.events.paint.connect(self._painted)
        yield
        if item.errors is None:
            results.retire(self.viewer, source, "errors")
        else:
            results.show_errors(self.viewer, source, item.errors)
        self.report(item.report, item.unusual)

    def _painted(self, _: Any) -> None:
        self._after_a_stroke.start()

    def _strokes_settled(self) -> None:
        if self.job.busy:
            self._after_a_stroke.start()
        else:
            self.attempt(self._measure_again)

    def _measure_again(self, then: Callable[[], None] = lambda: None) -> None:
        """If the user has changed the result. Its layer stays as they left it."""
        shown = self._measured
        if shown is None or not self.is_open(shown.objects):
            return
        source, before = shown.source, shown.applied
        if is_lazy(before.objects):  # which cannot be painted
            then()
            return
        objects, labels = (
            source.layout.mask_to_image(x.data) for x in (shown.objects, shown.result)
        )
        numbered = not np.array_equal(objects, before.objects)
        if not numbered and (
            shown.result is shown.objects or np.array_equal(labels, before.labels)
        ):
            then()
            return
        painted = (objects if numbered else labels).copy()

        def show(item: Applied) -> None:
            if np.array_equal(
                source.layout.mask_to_image((shown.objects if numbered else shown.result).data),
                painted,
            ):
                self._measured = replace(shown, applied=item)
                shown.objects.data = source.layout.array_to_layer(narrowed(item.objects.copy()))
                shown.objects.features = item.table
                if numbered and shown.result is not shown.objects:
                    shown.result.data = source.layout.array_to_layer(item.labels.copy())
                self.status.say(f"With your changes: {item.report}")
                then()

        self.run(
            partial(measure_again, shown.procedure, before, painted, numbered),
            show,
            "Measuring…",
        )

    def _show_table(self) -> None:
        self._measure_again(lambda: results.open_table(self.viewer, self._measured.objects))

    def _export(self) -> None:
        if path := ask_to_save(self.native, "Export a script", "procedure.py"):
            self.status.say(f"Wrote {self.model.export(path).name}.")
