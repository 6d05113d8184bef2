"""The GSE Training dock."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from magicgui import widgets as w

from ...core.words import counted
from ...gse.bank import Bank
from ...gse.patches import Picture, corner_of
from ...gse.settings import GseSettings
from ...gse.training import training
from ..common import plots
from ..common.controls import Column, Fold, Text, heading, holding, row
from ..common.dock import Dock
from ..common.forms import Form
from ..common.job import Run
from ..common.window import open_dock
from ..state import Origin
from ..viewer import results
from .examples import Example, unmarked_parts
from .examples_panel import ExamplesPanel


def _confusions(pairs: pd.DataFrame) -> str:
    lines = [f"'{a}' also responds to '{b}'." for a, b in zip(pairs.label[:6], pairs.other)]
    return "\n".join(lines) or "No class responds to another's examples."


class GseTraining(Dock):
    model_type = Bank
    unchosen_channel = None

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Train", "Learn one GSE for each example.")
        self.panel = ExamplesPanel(self)
        self.clean = w.CheckBox(
            text="The unmarked parts are clean",
            tooltip="They hold no objects, so training can learn what must not respond.",
        )
        self.settings = Form(GseSettings())
        self.stems = plots.plot(110)
        self.stems.hideAxis("left")
        self.stems.hideAxis("bottom")
        self.stems.setToolTip("The selected example's entries, as stems on its patch.")
        self.notes = Text()
        self.onward = self.action(
            "Find more like these…",
            partial(open_dock, self.viewer, "GSE Recognition"),
            "Open GSE Recognition.",
        )
        self.results = Column(holding(self.stems), self.notes, self.onward)
        self._own: Bank | None = None  # the bank whose examples are listed
        self._trained: list[Example] = []  # one for each of its GSEs
        self._background: tuple[Picture, ...] = ()  # of a loaded bank
        self.lay_out(
            heading("1. Mark examples, on one image or several"),
            self.panel,
            heading("2. Train"),
            self.clean,
            Fold("Training settings", self.settings),
            heading("3. Check and save"),
            row(self.models, self.save_button, self.load_button),
            self.results,
        )
        self.models.changed.connect(self.model_changed)
        self.panel.selected.connect(self._show_stems)

    def missing(self) -> str | None:
        return self.panel.missing()

    def by_the_paper(self) -> bool:
        return bool(self.settings.method.value == "paper")

    def refresh(self) -> None:
        super().refresh()
        self.panel.refresh()
        self.results.visible = self.model is not None

    def start(self) -> None:
        self.panel.read_marks()
        examples, names = self.panel.examples, self.panel.names()
        settings = GseSettings.checked(self.settings.asdict())
        if not examples:
            self.status.say("There are no examples yet: mark some on the image.", alert=True)
            return
        shapes = self.panel.shapes(settings.method)
        sizes = [example.source.image.pixel_size for example in examples if example.source]
        if self.panel.stored and self._own:
            sizes = [self._own.pixel_size]
        size = sizes[0] if sizes else None
        kept = [picture.array() for picture in self._background]
        clean, earlier = self.clean.value, self._own if self.panel.stored else None
        marked = {each.source.key: each.source for each in examples if each.source}

        def work(run: Run) -> Iterator[Bank | None]:
            patches = [example.patch(shape) for example, shape in zip(examples, shapes)]
            background = kept + (unmarked_parts(examples, shapes) if clean else [])
            sources = [source.grey() for source in marked.values()]
            steps = training(
                patches, names, settings,
                background=background, pixel_size=size, sources=sources, earlier=earlier,
            )  # fmt: skip
            return run.until_stopped(steps)

        self.run(work, partial(self._keep, examples), "Training…")

    def _keep(self, examples: list[Example], bank: Bank) -> Iterator[None]:
        def compare(run: Run) -> Iterator[str]:
            yield _confusions(bank.confusions(run.stopping.is_set))

        self._own, self._trained = bank, examples
        self.model_list.add(f"Bank of {len(bank.gses)}", bank, Origin.RUN)
        yield
        self._show_entries(bank, examples)
        self.status.say(f"Trained {counted(len(bank.gses), 'GSE')}.")
        self.notes.say("")
        self.aside.abandon()
        if len(bank.classes) > 1:
            self.notes.say("Comparing the classes…")
            self.aside.start(compare, self.notes.say)

    def _show_entries(self, bank: Bank, examples: list[Example]) -> None:
        table = bank.entries.rename(columns={"label": "class", "grey": "grey value"})
        table["kind"] = np.where(table.pop("foreground"), "foreground", "background")
        for source in {e.source.key: e.source for e in examples if e.source}.values():
            own = [n for n, e in enumerate(examples) if e.source and e.source.key == source.key]
            points = []
            for number in own:
                gse, example = bank.gses[number], examples[number]
                assert example.mark is not None
                places = gse.places + corner_of(example.mark.centre, gse.example.shape)
                points += [(*example.mark.plane, *place) for place in places]
            features = (
                table[table.example.isin(own)].drop(columns=["y", "x"]).reset_index(drop=True)
            )
            colours = np.where(features.kind == "foreground", plots.BAD, plots.GOOD)
            if (image := source.layer_in(self.viewer)) is not None:
                style = {"features": features, "visible": image.visible}
                results.show_entries(
                    self.viewer, source, "entries", np.array(points), colours, **style
                )

    def load(self, path: Path) -> None:
        super().load(path)
        self.status.say(f"Loaded {path.name}. Add or remove examples, then train again.")

    def model_changed(self) -> None:
        """A bank from elsewhere brings its own examples and settings."""
        bank = self.model
        if bank is not None and bank is not self._own:
            self.panel.take_from(bank)
            self._own, self._trained = bank, list(self.panel.stored)
            self._background = bank.background
            self.aside.abandon()
            self.notes.say("")
            self.settings.show_record(bank.settings)
        self._show_stems()

    def _show_stems(self) -> None:
        if self._own is None or (example := self.panel.current()) not in self._trained:
            self.stems.clear()
            return
        gse = self._own.gses[self._trained.index(example)]
        plots.plot_stems(self.stems, gse.places, gse.values, gse.example.shape)
