"""The Apply Procedure dock."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Shapes

from ..arrays import Array, Lazy, is_lazy
from ..procedure.procedure import Procedure
from ..scores import overall, score
from . import layers
from .controls import column, heading, row
from .dock import Dock
from .gold_panel import background_label
from .job import Run
from .steps_view import StepsView


@dataclass(frozen=True)
class _Applied:
    labels: Lazy
    errors: Array | None
    report: str


def _compare(labels: Lazy, painting: Lazy, by_class: bool) -> tuple[Array, str]:
    """Errors and scores on the planes that are painted. With background strokes, on the strokes."""
    errors, scores = np.zeros(labels.shape, np.uint8), []
    for index in np.ndindex(labels.shape[:-2]):
        painted = np.asarray(painting[index])
        if index and not painted.any():
            continue
        found, strokes = np.asarray(labels[index]), painted == background_label(painted)
        gold, where = painted * ~strokes, painted != 0 if strokes.any() else None
        errors[index] = layers.errors_of(found, gold, by_class) * (True if where is None else where)
        scores.append(score(found, gold, where, by_class=by_class))
    if not scores:
        return errors, "The gold layer is empty."
    return errors, f"{overall(scores) if len(scores) > 1 else scores[0]}. {layers.ERROR_KEY}"


def _apply(
    procedure: Procedure, source: layers.Source, region: Lazy | None, gold: Lazy | None, run: Run
) -> Iterator[Any]:
    pixels = source.for_channels(procedure.channels)
    if is_lazy(pixels):
        labels = procedure.apply(pixels, channel_axis=-1, where=region)
        np.asarray(labels[source.plane][:1, :1])  # errors surface here, not in napari's drawing
    else:
        labels = np.zeros(source.shape, procedure.dtype)
        planes = list(np.ndindex(source.shape[:-2]))
        for number, index in enumerate(planes, 1):
            inside = None if region is None else np.broadcast_to(region, source.shape)[index]
            labels[index] = procedure.apply(pixels[index], channel_axis=-1, where=inside)
            yield f"Plane {number} of {len(planes)}…"
            if run.stopping.is_set():
                return
    errors, report = None, "Done."
    if gold is not None:
        errors, report = _compare(labels, gold, by_class=len(procedure.chains) > 1)
    yield _Applied(labels, errors, report)


class ApplyProcedure(Dock):
    model_type = Procedure

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Apply", "Run the procedure on the image.")
        self.steps = StepsView(editable=False)
        self.gold = self.layer_picker((Labels, Image), "(none)", "A mask to score the result by.")
        self.region = self.layer_picker(
            (Shapes, Labels), "(everywhere)", "Report objects only inside this layer's area."
        )
        self.inputs = column(
            row("Image", self.image), row("Region", self.region), row("Gold", self.gold)
        )
        self.lay_out(
            heading("1. Choose a procedure"),
            row(self.models, self.load_button),
            self.steps,
            heading("2. Choose what to apply it to"),
            self.inputs,
        )
        self.models.changed.connect(self.model_changed)

    def model_changed(self) -> None:
        self.steps.show_procedure(self.model)
        self.steps.visible = self.model is not None

    def missing(self) -> str | None:
        if self.model is None:
            return "Load a procedure, or learn one in Gold Sample Optimizer."
        if (image := self.image.value) is None:
            return "Open an image."
        gold = self.gold.value
        return layers.rolled(self.viewer, image) or (gold and layers.misfit(gold, image)) or None

    def start(self) -> None:
        procedure, source, image = self.model, self.source(), self.image.value
        gold = self.gold.value and layers.mask_of(self.gold.value, image)
        region = layers.region_of(self.region.value, image, self.viewer, every_plane=True)

        def show(item: Any) -> None:
            if isinstance(item, str):
                self.status.say(item)
            elif self.still_open(source):
                layers.show_labels(self.viewer, source, item.labels)
                if item.errors is None:
                    layers.drop(self.viewer, source, "errors")
                else:
                    layers.show_errors(self.viewer, source, item.errors)
                self.status.say(item.report)

        self.run(lambda run: _apply(procedure, source, region, gold, run), show, "Applying…")
