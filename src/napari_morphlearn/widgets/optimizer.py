"""The Gold Sample Optimizer dock."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Image, Labels

from ..errors import MorphLearnError
from ..evolution.search import held_out_folds
from ..evolution.settings import SearchSettings
from ..procedure.procedure import Procedure
from ..scores import overall
from . import plots, results
from .controls import Column, Fold, Text, allow, button, heading, holding, row
from .dock import Dock
from .forms import Form
from .gold_panel import GoldPanel
from .job import Run
from .learning import Preview, Previewer, arguments_for, learn
from .painting import REGION, STROKES, background_label
from .shelf import Item
from .steps_view import StepsView


class GoldSampleOptimizer(Dock):
    model_type = Procedure

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Run", "Learn a procedure that reproduces the painting.")
        self.panel = GoldPanel(self)
        self.settings = Form(SearchSettings(), leave_out=["instances"])
        self.instances = w.CheckBox(
            text="Split touching objects",
            tooltip=SearchSettings.model_fields["instances"].description,
        )
        self.live = w.CheckBox(text="Live", tooltip="Learn again after each stroke, undo or redo.")
        self.go_on = w.CheckBox(
            text="Go on from earlier runs",
            value=True,
            tooltip="After more painting, start from the best procedures so far.",
        )
        self.plot = plots.plot(64)
        self.plot.getAxis("left").setTickDensity(0.4)
        self.plot.setToolTip("Fitness by generation: the mean Dice over variations of the gold.")
        self.curve = self.plot.plot(pen=plots.GOOD)
        self.steps = StepsView(editable=True)
        self.errors = w.CheckBox(text="Errors", tooltip=results.ERROR_KEY)
        self.show_step = self.action(
            "Show step", self._show_step, "Show the selected step's image."
        )
        self.copy = self.action("Copy to gold", self._copy, "Copy the result to a new gold layer.")
        self.held_out = self.action(
            "Held-out score", self._held_out, "Score each sample by a search that does not see it."
        )
        self.panel.more.content.append(self.held_out)
        self.advice = Text()
        self.offers = row(
            *(
                button(f"Use {mode.lower()}", partial(self._take_offer, mode), "Switch to this.")
                for mode in (REGION, STROKES)
            )
        )
        self.results = Column(
            holding(self.plot), self.steps, row(self.errors, self.show_step, self.copy)
        )
        self._points: list[tuple[int, float]] = []
        self._preview: Preview | None = None
        self._item: Item | None = None  # what the current run has put on the shelf
        self._live_item: Item | None = None
        self._learnt: list[tuple[str, Item]] = []
        self._own_change = self._again = self._learning = self._is_live = False
        self.lay_out(
            heading("1. Paint one example"),
            self.panel,
            heading("2. Run"),
            row(self.instances, self.live),
            Fold("Search settings", self.go_on, self.settings),
            heading("3. Check and save"),
            row(self.models, self.save_button, self.load_button),
            self.results,
        )
        self.extend([self.advice, self.offers])
        self.offers.visible = False
        self.models.changed.connect(self.model_changed)
        self.errors.changed.connect(self._show_layers)
        self.steps.edited.connect(self._edited)
        self.steps.refused.connect(lambda reason: self.status.say(reason, alert=True))
        self.panel.painted.connect(self._painted)

    def missing(self) -> str | None:
        return self.panel.missing()

    def refresh(self) -> None:
        super().refresh()
        if not self._attached:
            return
        self.panel.refresh()
        ready = self.missing() if self.model else "Run first."
        busy = "Wait for the run to end." if self.job.busy else None
        for control in self.show_step, self.copy:
            allow(control, busy or ready or (None if self._preview else "Run first."))
        allow(self.held_out, busy or (None if self.panel.kept else "Keep at least two samples."))
        self.results.visible = self.model is not None or self.job.busy
        self.steps.enabled = self.models.enabled = not self.job.busy

    def by_the_paper(self) -> bool:
        return bool(self.settings.method.value == "paper")

    def _options(self) -> dict[str, Any]:
        return {**self.settings.asdict(), "instances": self.instances.value}

    def start(self, live: bool = False) -> None:
        samples, options = self.panel.samples(), self._options()
        keys = {sample.source.key for sample in samples}
        if self.go_on.value:
            earlier = [item.model for key, item in self._learnt if key in keys]
            options["start"] = [*earlier[-2:], *([self.model] if earlier else [])]
        if live:
            options["patience"] = max(1, options["patience"] // 4)
        self.aside.abandon()
        self._points, self._learning, self._again = [], True, False
        self._item = self._live_item if live else None
        self._is_live = live
        self.advice.say("")
        self.offers.visible = False
        self.run(partial(learn, samples, options), self._progress, "Learning…")

    def _progress(self, item: Any) -> None:
        if not isinstance(item, Preview):
            self._points.append(item)
            if len(self._points) < 200 or len(self._points) % 20 == 0:
                self.curve.setData(*np.transpose(self._points))
            return
        self._preview = item
        self.steps.show_procedure(item.procedure)
        self._show_layers()
        self.status.say(f"Generation {self._points[-1][0]}. {self._verdict()}")

    def _verdict(self) -> str:
        score = self._preview.score if self._preview else None
        if score is None:
            return "This plane has no gold to compare with."
        return f"On your painting: Dice {score.dice:.3f}, η {score.eta:.2f} %."

    def finished(self, stopped: bool) -> None:
        learning, self._learning = self._learning, False
        if not learning or self._preview is None or self._preview.procedure is self.model:
            return
        preview, self._own_change = self._preview, True
        try:
            if self._item is not None:
                self.shelf.replace(self._item, preview.procedure)
            else:
                dice = f", Dice {preview.score.dice:.3f}" if preview.score else ""
                name = "Live" if self._is_live else f"Run {len(self._learnt) + 1}{dice}"
                self._item = self.shelf.add(name, preview.procedure)
                self._learnt.append((preview.source.key, self._item))
            self._live_item = self._item if self._is_live else None
        finally:
            self._own_change = False
        self.status.say(
            f"{'Stopped' if stopped else 'Done'}. {self._verdict()} New images will score lower: "
            "try them in Apply Procedure."
        )
        if preview.lookalikes:
            self.advice.say(
                f"About {preview.lookalikes} unpainted objects look like the painted ones, and "
                "count as background. Paint them all, or:",
                alert=True,
            )
            self.offers.visible = True
        if self._again:
            self._painted()

    def failed(self) -> None:
        """Go back to the last good model."""
        self._learning = False
        self.steps.show_procedure(self.model)
        if self._preview is not None and self._preview.procedure is not self.model:
            self._look(quietly=True)

    def _take_offer(self, mode: str) -> None:
        self.panel.mode.value = mode
        self.offers.visible = False
        if mode == STROKES:
            self.panel.take_brush(background=True)
        todo = "Paint some background" if mode == STROKES else "Fit the box to the finished region"
        self.advice.say(f"{todo}, then press Run.")

    def _painted(self) -> None:
        if self.live.value and self.missing() is None:
            self._again = self.job.busy
            if self.job.busy:
                self.job.stop()
            else:
                self.attempt(partial(self.start, live=True))

    def _show_layers(self) -> None:
        preview = self._preview
        if preview is None or not self.still_open(preview.source):
            return
        source, corner = preview.source, preview.corner
        result = results.show_labels(self.viewer, source, preview.labels, corner)
        result.visible = not self.errors.value
        if self.errors.value:
            results.show_errors(self.viewer, source, preview.errors, corner)
        else:
            results.drop(self.viewer, source, "errors")

    def model_changed(self) -> None:
        if not self._learning:
            self.steps.show_procedure(self.model)
            if not self._own_change and self.native.isVisible():
                self._look()

    def _edited(self, procedure: Procedure) -> None:
        """An edit leaves the run that it started from on the shelf."""
        item = self.models.value
        if item.name.startswith("Edited "):
            self.shelf.replace(item, procedure)
        else:
            self.shelf.add("Edited " + item.name.split(", Dice")[0], procedure)

    def _look(self, quietly: bool = False) -> None:
        """Preview the chosen model on the current painting."""
        if self.model is None or self.missing() is not None:
            return
        procedure, sample = self.model, self.panel.samples()[0]

        def work(run: Run) -> Iterator[Preview]:
            yield Previewer(sample)(procedure)

        def show(preview: Preview) -> None:
            self._preview = preview
            self._show_layers()
            if not quietly:
                self.status.say(self._verdict())

        self.aside.start(work, show)

    def closing(self) -> None:
        self.finished(stopped=True)  # the best so far stays on the shelf

    def _show_step(self) -> None:
        if (number := self.steps.selected()) is None:
            raise MorphLearnError("Select a step that is switched on.")
        procedure, sample = self.model, self.panel.samples()[0]

        def work(run: Run) -> Iterator[Any]:
            view = Previewer(sample)
            stages = procedure.stages(view.pixels_for(procedure), channel_axis=-1)
            _, step, image = next(islice(stages, number, None))
            yield step, view.lifted(image.astype(np.uint8) if image.dtype == bool else image), view

        def show(item: Any) -> None:
            step, image, view = item
            kind, style = (Labels, {}) if step.gives == "objects" else (Image, {"rgb": False})
            results.drop(self.viewer, view.source, "step")
            results.show(self.viewer, view.source, "step", kind, image, view.corner, **style)
            self.status.say(f"Showing the image after: {step}.")

        self.run(work, show, "Running the steps…")

    def _copy(self) -> None:
        """Into a new layer, with the user's own painting on top of the result."""
        sample, preview = self.panel.samples()[0], self._preview
        if preview is None or preview.source.key != sample.source.key:
            raise MorphLearnError("The result is for another image. Run on this one first.")
        painting = np.asarray(sample.painting)
        data = np.zeros(painting.shape, np.int32)
        data[tuple(slice(a, a + n) for a, n in zip(preview.corner, preview.labels.shape))] = (
            preview.labels
        )
        if not preview.procedure.instances:
            data = np.where(painting > 0, painting, data).astype(np.int32)
        data[painting == background_label(painting)] = 0
        if self.panel.gold.value is not None:
            self.panel.gold.value.visible = False
        self.panel.new_gold(data)
        results.drop(self.viewer, preview.source, "result")
        self.status.say("Correct the new gold layer, then press Run. Your earlier one is hidden.")

    def _held_out(self) -> None:
        samples, options = self.panel.samples(), self._options()

        def work(run: Run) -> Iterator[Any]:
            given = arguments_for(samples)
            folds = held_out_folds(given.pop("image"), given.pop("gold"), **given, **options)
            scores = list(filter(None, run.until_stopped(folds)))
            if not run.stopping.is_set():
                yield f"Held out, over {len(scores)} samples: {overall(scores)}."

        self.run(work, self.status.say, "Learning without each sample in turn…")
