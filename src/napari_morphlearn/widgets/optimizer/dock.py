"""The Gold Sample Optimizer dock."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Image

from ...core.annotation import Coverage
from ...core.errors import MorphLearnError
from ...core.words import counted
from ...evolution.settings import SearchSettings
from ...procedure.model import Procedure
from ..common import plots
from ..common.controls import Column, Fold, Text, allow, button, heading, holding, row
from ..common.dock import Dock
from ..common.forms import Form
from ..common.job import Run
from ..common.steps_view import StepsView
from ..common.window import open_dock
from ..viewer import results
from . import history
from .gold_panel import GoldPanel
from .worker import Preview, Previewer, as_gold, held_out, learn


class GoldSampleOptimizer(Dock):
    model_type = Procedure
    unchosen_channel = "All channels"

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
        self.plot.getAxis("left").setTicks([[(0, "0"), (0.5, "fitness"), (1, "1")]])
        self.plot.setYRange(0, 1, padding=0.15)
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
        self.onward = self.action(
            "Apply to other images…",
            partial(open_dock, self.viewer, "Apply Procedure"),
            "Open Apply Procedure, for another image or a whole folder.",
        )
        self.advice = Text()
        self.offers = row(
            *(
                button(f"Use {mode.lower()}", partial(self._take_offer, mode), "Switch to this.")
                for mode in (Coverage.REGION, Coverage.STROKES)
            )
        )
        self.results = Column(
            holding(self.plot), self.steps, row(self.errors, self.show_step, self.copy), self.onward
        )
        self._points: list[tuple[int, float]] = []
        self._preview: Preview | None = None
        self._learning = self._is_live = self._again = False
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
        self.steps.edited.connect(
            lambda new: history.add_edit(self.model_list, self.models.value, new)
        )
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
        allow(self.onward, busy or (None if self.model else "Run first."))
        few = self.panel.painted_count() < 2
        allow(self.held_out, busy or ("Paint and keep at least two samples." if few else None))
        self.results.visible = self.model is not None or self.job.busy
        self.steps.enabled = self.models.enabled = not self.job.busy

    def opened(self, image: Image) -> None:
        if self.panel.is_free():
            super().opened(image)

    def by_the_paper(self) -> bool:
        return bool(self.settings.method.value == "paper")

    def _settings(self) -> SearchSettings:
        return SearchSettings.checked({**self.settings.asdict(), "instances": self.instances.value})

    def start(self, live: bool = False) -> None:
        samples, settings, start = self.panel.samples(), self._settings(), []
        if self.go_on.value:
            keys = {sample.source.key for sample in samples}
            start = history.to_go_on_from(self.model_list, keys, self.model)
        if live:
            settings = settings.changed(patience=max(1, settings.patience // 4))
        else:
            self.show_image()
        self.aside.abandon()
        self._points, self._learning, self._is_live = [], True, live
        self.advice.say("")
        self.offers.visible = False
        self.run(partial(learn, samples, settings, start), self._progress, "Learning…")

    def _progress(self, item: tuple[int, float] | Preview) -> Iterator[None] | None:
        if isinstance(item, Preview):
            return self._show_preview(item)
        self._points.append(item)
        if len(self._points) < 200 or len(self._points) % 20 == 0:
            self.curve.setData(*np.transpose(self._points))
        return None

    def _show_preview(self, preview: Preview) -> Iterator[None]:
        self._preview = preview
        self.steps.show_procedure(preview.procedure)
        yield
        source = preview.source
        if results.result_layer(self.viewer, source, "result") is None and self.still_open(source):
            yield  # adding a layer is napari's slowest part, so it gets a turn to itself
            results.show_labels(self.viewer, source, preview.labels, preview.corner, visible=False)
            yield
        self._show_layers()
        self.status.say(f"Generation {self._points[-1][0]}. {self._verdict()}")

    def _verdict(self) -> str:
        if (preview := self._preview) is None or preview.score is None:
            return "This plane has no gold to compare with."
        count = (
            f"{counted(preview.labels.max(), 'object')}. " if preview.procedure.instances else ""
        )
        return (
            f"{count}On your painting: Dice {preview.score.dice:.3f}, η {preview.score.eta:.2f} %."
        )

    def finished(self, stopped: bool) -> None:
        preview = self._preview
        if not self._learning or preview is None or preview.procedure is self.model:
            self._learning = False
            return
        history.add_run(self.model_list, preview, self._is_live)
        self._learning = False  # only now, so that the new entry is not previewed a second time
        end = "Stopped" if stopped else "Done"
        self.status.say(f"{end}. {self._verdict()} New images will score lower.")
        if preview.lookalikes:
            self.advice.say(
                f"About {preview.lookalikes} unpainted objects look like the painted ones, and "
                "count as background. Paint them all, or:",
                alert=True,
            )
            self.offers.visible = True

    def _ended(self, error: Exception | None, stopped: bool) -> None:
        super()._ended(error, stopped)
        if self._again:  # a stroke came in while the dock was busy
            self._painted()

    def failed(self) -> None:
        """Go back to the last good model."""
        self._learning = False
        self.steps.show_procedure(self.model)
        if self._preview is not None and self._preview.procedure is not self.model:
            self._look(quietly=True)

    def _take_offer(self, mode: Coverage) -> None:
        self.panel.mode.value = mode
        self.offers.visible = False
        if mode == Coverage.STROKES:
            self.panel.take_brush(background=True)
        todo = (
            "Paint some background"
            if mode == Coverage.STROKES
            else "Fit the box to the finished region"
        )
        self.advice.say(f"{todo}, then press Run.")

    def _painted(self) -> None:
        wanted = self.live.value and self.missing() is None
        self._again = wanted and self.job.busy
        if self._again:
            self.job.stop()
        elif wanted:
            self.attempt(partial(self.start, live=True))

    def _show_layers(self) -> None:
        preview = self._preview
        if preview is None or not self.still_open(preview.source):
            return
        source, corner = preview.source, preview.corner
        results.retire(self.viewer, source, "step")  # it would cover the new result
        results.show_labels(
            self.viewer, source, preview.labels, corner, visible=not self.errors.value
        )
        if self.errors.value:
            results.show_errors(self.viewer, source, preview.errors, corner)
        else:
            results.retire(self.viewer, source, "errors")

    def model_changed(self) -> None:
        if not self._learning:
            self.steps.show_procedure(self.model)
            if self.native.isVisible():
                self._look()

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
        self.finished(stopped=True)  # the best so far stays in the list of models

    def _show_step(self) -> None:
        if (number := self.steps.selected()) is None:
            raise MorphLearnError("Select a step that is switched on.")
        procedure, sample = self.model, self.panel.samples()[0]

        def work(run: Run) -> Iterator[Any]:
            view = Previewer(sample)
            stages = procedure.stages(view.seen_by(procedure))
            _, step, image = next(islice(stages, number, None))
            yield step, view.lifted(image.astype(np.uint8) if image.dtype == bool else image), view

        def show(item: Any) -> None:
            step, image, view = item
            if step.gives == "classes":
                image = procedure.classes_of(image)
            if step.gives in ("objects", "classes"):
                results.retire(self.viewer, view.source, "step")
                results.show_labels(self.viewer, view.source, image, view.corner)
            else:
                results.show_step(self.viewer, view.source, image, view.corner)
            self.status.say(f"Showing the image after: {step}.")

        self.run(work, show, "Running the steps…")

    def _copy(self) -> None:
        sample, preview = self.panel.samples()[0], self._preview
        if preview is None or preview.source.key != sample.source.key:
            raise MorphLearnError("The result is for another image. Run on this one first.")
        if self.panel.gold.value is not None:
            self.panel.gold.value.visible = False
        self.panel.new_gold(sample.source.layout.array_to_layer(as_gold(preview, sample)))
        results.retire(self.viewer, preview.source, "result")
        self.status.say("Correct the new gold layer, then press Run. Your earlier one is hidden.")

    def _held_out(self) -> None:
        work = partial(held_out, self.panel.samples(), self._settings())
        self.run(work, self.status.say, "Learning without each sample in turn…")
