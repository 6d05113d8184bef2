"""The Gold Sample Optimizer dock."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Labels

from ...batch.per_image.pictures import class_palette
from ...core.annotation import Coverage
from ...core.errors import MorphLearnError
from ...core.overlays import as_rgb, colours_apart
from ...evolution.disagreement import PLACE, Disagreement
from ...evolution.settings import SearchSettings
from ...procedure.model import Procedure
from ...project.guidance import where_to_paint
from ...project.records import Origin, ProcedureRecipe, ProjectImage
from ..common import plots
from ..common.controls import Column, Fold, Text, allow, button, delayed, heading, holding, row
from ..common.dock import PREPARING, Dock
from ..common.forms import Form
from ..common.job import Doing, Run
from ..common.palettes import result_palette
from ..common.steps_view import StepsView
from ..common.window import open_dock
from ..viewer import layers, results
from ..viewer.workarounds import cyclic_colours
from .filling import FILLED_IN, Filled, Filling
from .gold_panel import GoldPanel
from .sample import Sample
from .worker import Preview, Previewer, Rough, as_gold, held_out, learn, look, rough

_DISPUTED = np.array([(255, 255, 255)])


class GoldSampleOptimizer(Dock):
    model_type = Procedure
    unchosen_channel = "All channels"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Run", "Learn a procedure that reproduces the painting.")
        self.panel = GoldPanel(self)
        self.filling = Filling(self)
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
        self.where = self.action(
            "Show me where to paint",
            self._where_to_paint,
            "Go to the place, in any of the project's images, where good procedures disagree most.",
        )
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
            *(self.onward, self.where, self.steps, row(self.errors, self.show_step, self.copy)),
            *(holding(self.plot), self.held_out),
        )
        self._points: list[tuple[int, float]] = []
        self._preview: Preview | None = None
        self._recipe: ProcedureRecipe | None = None  # of the run that is going on
        self._is_live = self._again = False
        self.lay_out(
            self.project_panel,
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
        self.settings.changed.connect(self._settings_changed)
        self.instances.changed.connect(self._settings_changed)
        self.instances.changed.connect(lambda _: self.panel.refresh(self.instances.value))
        self.instances.native.clicked.connect(lambda _: self._painted())
        self.image_panel.channel.native.activated.connect(lambda _: self._painted())
        self.moved.connect(self.filling.job.abandon)
        self.listen(self.session.classes_changed, self.panel.recolour)
        self._plane_settled = delayed(
            self.native, 150, lambda: self.attempt(self._follow_the_plane)
        )
        self.listen(self.viewer.dims.events.current_step, self._plane_moved)
        self.errors.changed.connect(self._errors_ticked)
        self.steps.edited.connect(self._edited)
        self.steps.refused.connect(lambda reason: self.status.say(reason, alert=True))
        self.panel.painted.connect(self._painted)

    def missing(self) -> str | None:
        return self.panel.missing()

    def refresh(self) -> None:
        super().refresh()
        if not self._attached:
            return
        self.panel.refresh(self.instances.value)
        ready = self.missing() if self.model else "Run first."
        busy = "Wait for the run to end." if self.job.busy else None
        for control in self.show_step, self.copy:
            allow(control, busy or ready or (None if self._previews_this() else "Run first."))
        allow(self.onward, busy or (None if self.model else "Run first."))
        allow(
            self.where,
            busy or ready or (None if self._painted_images() else "Paint and run first."),
        )
        few = len(self._painted_images()) < 2
        allow(self.held_out, busy or ("Paint at least two images." if few else None))
        self.results.visible = self.model is not None or self.job.busy
        self.steps.enabled = self.models.enabled = not self.job.busy

    def _painted_images(self) -> list[ProjectImage]:
        return [each for each in self.session.project.images if each.painting]

    def _previews_this(self) -> bool:
        shown = self._preview and self._preview.source.layer_in(self.viewer)
        return shown is not None and shown is self.image.value

    def project_changed(self) -> None:
        self.filling.job.abandon()
        settings, self._preview = self.session.project.settings, None
        self.settings.show_record(settings)
        self.instances.value = settings.instances
        self.session.project.settings = settings

    def _settings_changed(self) -> None:
        with suppress(MorphLearnError):  # Run will say why
            self.session.project.settings = self._settings()

    def by_the_paper(self) -> bool:
        return bool(self.settings.method.value == "paper")

    def _settings(self) -> SearchSettings:
        return SearchSettings.checked({**self.settings.asdict(), "instances": self.instances.value})

    def _next_recipe(self) -> ProcedureRecipe:
        self.panel.catch_up()
        project, entry = self.session.project, self.panel.entry
        project.settings = self._settings()
        if self.image_panel.channel.visible:
            project.channel = self.image_panel.channel.choice
        return project.procedure_recipe(entry.id if entry else None, self.go_on.value)

    def start(self, live: bool = False) -> None:
        self.panel.catch_up()
        entry = self.panel.entry
        if (self.image.value is None or (entry and entry.clean)) and self._painted_images():
            self.session.show(
                self._painted_images()[0]
            )  # on a clean image, there is nothing to see
        recipe = self._next_recipe()
        if live:
            hasty = recipe.settings.changed(patience=max(1, recipe.settings.patience // 4))
            recipe = recipe.changed(settings=hasty)
        else:
            self.show_image()
        sample = self.panel.sample()
        work = partial(learn, self.session.project, recipe, sample, self._filled(sample, recipe))
        self.filling.job.abandon()
        self.aside.abandon()
        self._points, self._recipe, self._is_live = [], recipe, live
        self.advice.say("")
        self.offers.visible = False
        results.retire(self.viewer, self.source(), "place")
        self.run(work, self._progress, "Learning…", meanwhile=partial(rough, sample))

    def _filled(self, sample: Sample, recipe: ProcedureRecipe) -> Filled | None:
        """The gold of the strokes in view, if it has been worked out since they last changed."""
        last = self.filling.last
        return last if last and last.holds_for(sample, recipe) else None

    def _fill_in(self) -> None:
        recipe = self._next_recipe()
        entry = self.panel.entry
        if entry and entry.painting and (sample := self.panel.sample()).is_strokes:
            self.filling.start(recipe, sample)
        else:
            self.filling.put_away()

    def _styled(self, procedure: Procedure) -> Procedure:
        """Its classes keep the colours in which they were painted."""
        project = self.session.project
        for label in procedure.classes:
            if (colour := self.panel.colour_of(label)) != project.class_of(label).colour:
                project.classes[label] = project.class_of(label).changed(colour=colour)
        return project.styled(procedure)

    def _edited(self, procedure: Procedure) -> None:
        """An edit leaves the run that it started from in the list."""
        run = self.models.value
        if run.origin is Origin.EDITED:
            run.model = procedure
            self.session.choose(run)
        else:
            self.session.add_run(f"Edited {run.title}", procedure, Origin.EDITED)

    def _progress(
        self, item: tuple[int, float] | Preview | Rough | Filled
    ) -> Iterator[None] | None:
        if isinstance(item, Filled):
            self.filling.last = item
            return None
        if isinstance(item, Rough):
            if self.still_open(item.source):
                colour = as_rgb(self.panel.colour_of(self.panel.classes.label))
                results.show_labels(self.viewer, item.source, item.mask, colour[None], item.corner)
                self.status.say(Doing(f"This is a rough first try. {PREPARING}"))
            return None
        if isinstance(item, Preview):
            return self._show_preview(item)
        self._points.append(item)
        if len(self._points) < 200 or len(self._points) % 20 == 0:
            self.curve.setData(*np.transpose(self._points))
        return None

    def _show_preview(self, preview: Preview) -> Iterator[None]:
        self._preview = preview = replace(preview, procedure=self._styled(preview.procedure))
        self.steps.show_procedure(preview.procedure)
        yield
        yield from results.reserve(
            self.viewer, preview.source, "result", Labels, opacity=results.OPACITY
        )
        self._show_layers()
        self.status.say(f"Generation {self._points[-1][0]}. {preview}")

    def _keep_run(self, preview: Preview, recipe: ProcedureRecipe) -> None:
        """Live runs that follow one another share an entry."""
        project, recipe = self.session.project, recipe.changed(generations=preview.generation)
        if not self._is_live:
            self.session.add_run(project.next_title(), preview.procedure, Origin.RUN, recipe)
        elif project.runs and (last := project.runs[-1]).origin is Origin.LIVE:
            last.model, last.recipe = preview.procedure, recipe
            self.session.choose(last)
        else:
            self.session.add_run("Live", preview.procedure, Origin.LIVE, recipe)

    def finished(self, stopped: bool) -> None:
        preview, recipe = self._preview, self._recipe
        if recipe is None or preview is None or not self._points or not preview.generation:
            self._recipe = None
            return
        self._keep_run(preview, recipe)
        self._recipe = None  # only now, so that the new entry is not previewed a second time
        self._preview = replace(preview, generation=0)
        self.instances.value = preview.procedure.instances
        end = "Stopped" if stopped else "Done"
        several = f", from {len(recipe.images)} images" if len(recipe.images) > 1 else ""
        key = ""
        if preview.of_strokes and preview.errors.any():
            key = " Against your filled-in strokes, blue is missed and pink is extra."
        self.status.say(f"{end}{several}. {preview}{key} Now check it on other images.")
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
        self._recipe = None
        self.steps.show_procedure(self.model)
        if self._preview is not None and self._preview.procedure is not self.model:
            self._look(quietly=True)

    def _take_offer(self, mode: Coverage) -> None:
        self.panel.mode.value = mode
        self.offers.visible = False
        box = "Fit the box to the finished region, then press Run."
        self.advice.say(box if mode == Coverage.REGION else "Press Run.")

    def _painted(self) -> None:
        ready = self.missing() is None
        self._again = ready and self.job.busy
        if self._again and self.live.value:
            self.job.stop()
        elif ready and not self.job.busy:
            self.attempt(partial(self.start, live=True) if self.live.value else self._fill_in)
        elif not ready:
            self.filling.put_away()

    def _errors_ticked(self) -> None:
        if self._previews_this():
            self._show_layers()

    def _show_result(self, preview: Preview, visible: bool) -> None:
        palette = result_palette(preview.procedure, preview.labels, preview.classes)
        results.show_labels(
            self.viewer, preview.source, preview.labels, palette, preview.corner, visible=visible
        )

    def _show_layers(self) -> None:
        preview = self._preview
        if preview is None or not self.still_open(preview.source):
            return
        source, corner = preview.source, preview.corner
        for role in "step", FILLED_IN:  # they would cover the new result
            results.retire(self.viewer, source, role)
        self._show_result(preview, visible=not self.errors.value)
        if self.errors.value or (preview.of_strokes and preview.generation):
            results.show_errors(self.viewer, source, preview.errors, corner)
        else:
            results.retire(self.viewer, source, "errors")

    def model_changed(self) -> None:
        if self._recipe is None:
            self.steps.show_procedure(self.model)
            if self.model is not None:
                self.instances.value = self.model.instances
            if self.native.isVisible() and self.in_front:
                self.attempt(self._look)

    def stepped(self) -> None:
        self._look()

    def _plane_moved(self, _: Any) -> None:
        self._plane_settled.start()

    def _follow_the_plane(self) -> None:
        if not self._previews_this() or not self.in_front or self._preview is None:
            return
        if self.job.busy:
            self._plane_settled.start()
        elif self.source().plane != self._preview.source.plane:
            self._look()

    def _look(self, quietly: bool = False) -> None:
        """Preview the chosen model on the image in view."""
        image = self.image.value
        if self.model is None or image is None or layers.rolled(self.viewer, image):
            return

        def show(preview: Preview) -> None:
            self._preview = preview
            if preview.source.layer_in(self.viewer) is not None:
                self._show_layers()
                if not quietly:
                    self.report(f"{preview.source.name}: {preview}", preview.unusual)

        sample = self.panel.sample()
        entry = self.panel.entry
        recipe = self.session.project.procedure_recipe(entry.id if entry else None)
        self.aside.start(partial(look, sample, self._filled(sample, recipe), self.model), show)

    def _where_to_paint(self) -> None:
        recipe, project, best = self._next_recipe(), self.session.project, self.model

        def work(run: Run) -> Iterator[Any]:
            return run.until_stopped(where_to_paint(project, recipe, best))

        self.run(
            work,
            lambda item: self._go_and_paint(*item),
            "Comparing good procedures on the project's images…",
        )

    def _go_and_paint(self, entry: ProjectImage, place: Disagreement) -> None:
        if not place.amount:
            self.status.say("The good procedures agree everywhere. Add images that look different.")
            return
        self.session.show(entry)
        if self.panel.gold.value is None:
            self.panel.new_gold()
        source, disputed = self.source(), place.disputed.view(np.uint8)[(None,) * len(place.plane)]
        style: dict[str, Any] = {"colormap": cyclic_colours(_DISPUTED), "opacity": 0.9}
        corner = (*place.plane, *place.corner)
        results.show(self.viewer, source, "place", Labels, disputed, corner, **style).contour = 1
        layers.zoom_to_place(self.viewer, source, place.plane, place.centre, 3 * PLACE)
        self.panel.take_brush(False)
        self._look(quietly=True)
        self.status.say(
            f"Good procedures disagree on what is outlined in white, in '{entry.name}'. "
            "Paint it as Object or Background, then press Run."
        )

    def closing(self) -> None:
        self.filling.job.abandon()
        self.finished(stopped=True)  # the best so far stays in the list of models

    def _show_step(self) -> None:
        if (number := self.steps.selected()) is None:
            raise MorphLearnError("Select a step that is switched on.")
        procedure, sample = self.model, self.panel.sample()

        def work(run: Run) -> Iterator[Any]:
            view = Previewer(sample)
            stages = procedure.stages(view.seen_by(procedure))
            _, step, image = next(islice(stages, number, None))
            yield (
                step,
                sample.lifted(image.astype(np.uint8) if image.dtype == bool else image),
                view,
            )

        def show(item: Any) -> None:
            step, image, view = item
            if step.gives == "classes":
                image = procedure.classes_of(image)
            if step.gives in ("objects", "classes"):
                results.retire(self.viewer, view.source, "step")
                palette = (
                    class_palette(procedure) if step.gives == "classes" else colours_apart(image)
                )
                results.show_labels(self.viewer, view.source, image, palette, sample.corner)
            else:
                results.show_step(self.viewer, view.source, image, sample.corner)
            self.status.say(f"Showing the image after: {step}.")

        self.run(work, show, "Running the steps…")

    def _copy(self) -> None:
        sample, preview = self.panel.sample(), self._preview
        if preview is None or preview.source.key != sample.source.key:
            raise MorphLearnError("The result is for another image. Run on this one first.")
        if self.panel.gold.value is not None:
            self.panel.gold.value.visible = False
        self.panel.new_gold(sample.source.layout.array_to_layer(as_gold(preview, sample)))
        results.retire(self.viewer, preview.source, "result")
        self.status.say("Correct the new gold layer, then press Run. Your earlier one is hidden.")

    def _held_out(self) -> None:
        work = partial(held_out, self.session.project, self._next_recipe())
        self.run(work, self.status.say, "Learning without each sample in turn…")
