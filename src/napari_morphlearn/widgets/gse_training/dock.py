"""The GSE Training dock."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from magicgui import widgets as w

from ...core.errors import MorphLearnError
from ...core.words import counted
from ...gse.bank import Bank
from ...gse.match import on_the_image
from ...gse.patches import corner_of
from ...gse.settings import GseSettings
from ...project.banks import Example, examples_of
from ...project.records import BankRecipe, Origin
from ..common import plots
from ..common.controls import Column, Fold, Text, heading, holding, row
from ..common.dock import Dock
from ..common.forms import Form
from ..common.job import Run
from ..common.window import open_dock
from ..viewer import results
from .examples_panel import ExamplesPanel
from .good_parts import GoodParts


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
            self._find_more,
            "Scan this image, in GSE Recognition.",
        )
        self.results = Column(holding(self.stems), self.notes, self.onward)
        self.good_parts = GoodParts(self)
        self.lay_out(
            self.project_panel,
            heading("1. Mark examples, on one image or several"),
            self.panel,
            self.good_parts,
            heading("2. Train"),
            self.clean,
            Fold("Training settings", self.settings),
            heading("3. Check and save"),
            row(self.models, self.save_button, self.load_button),
            self.results,
        )
        self.settings.changed.connect(self._settings_changed)
        self.clean.changed.connect(self._settings_changed)
        self.panel.selected.connect(self._show_stems)

    def missing(self) -> str | None:
        return self.panel.missing()

    def by_the_paper(self) -> bool:
        return bool(self.settings.method.value == "paper")

    def refresh(self) -> None:
        super().refresh()
        self.panel.refresh()
        self.results.visible = self.model is not None

    def project_changed(self) -> None:
        options = self.session.project.bank_options
        self.settings.show_record(options.settings)
        self.clean.value, self.panel.side.value = options.clean, options.side
        self.session.project.bank_options = options

    def _settings_changed(self) -> None:
        with suppress(MorphLearnError):  # Train will say why
            self.panel.set_options(
                settings=GseSettings.checked(self.settings.asdict()), clean=self.clean.value
            )

    def start(self) -> None:
        self.panel.read_marks()
        self.panel.set_options(
            settings=GseSettings.checked(self.settings.asdict()), clean=self.clean.value
        )
        project = self.session.project
        recipe = project.bank_recipe()
        self.run(
            lambda run: run.until_stopped(project.train(recipe)),
            partial(self._keep, recipe),
            "Training…",
        )

    def _keep(self, recipe: BankRecipe, bank: Bank) -> Iterator[None]:
        def compare(run: Run) -> Iterator[str]:
            yield _confusions(bank.confusions(run.stopping.is_set))

        self.session.add_run(f"Bank of {len(bank.gses)}", bank, Origin.RUN, recipe)
        yield
        self.stepped()
        self.status.say(f"Trained {counted(len(bank.gses), 'GSE')}. {bank.reach}".strip())
        if len(bank.classes) > 1:
            self.notes.say("Comparing the classes…")
            self.aside.start(compare, self.notes.say)

    def _trained_examples(self) -> list[Example]:
        """One for each of the chosen bank's GSEs."""
        project, run = self.session.project, self.models.value
        if run is None:
            return []
        recipe = run.recipe or BankRecipe(images=(), options=project.options_of(run.model))
        return examples_of(recipe, project.base_of(recipe.options))

    def stepped(self) -> None:
        """Show the entries over this image's examples."""
        bank, entry = self.model, self.session.entry_of(self.image.value)
        own = {
            n: e
            for n, e in enumerate(self._trained_examples())
            if entry and e.image and e.image.id == entry.id
        }
        if not own:
            return
        table = bank.entries.rename(columns={"label": "class", "grey": "grey value"})
        table["kind"] = np.where(table.pop("foreground"), "foreground", "background")
        points = []
        for number, example in own.items():
            gse, mark = bank.gses[number], example.mark
            assert mark is not None
            places = gse.places * np.divide(example.shape, gse.example.shape) + corner_of(
                mark.centre, example.shape
            )
            points += [(*mark.plane, *place) for place in places]
        features = table[table.example.isin(own)].drop(columns=["y", "x"]).reset_index(drop=True)
        places = np.array(points)
        shown = on_the_image(places[:, -2:], self.source().shape[-2:])  # a patch may overhang it
        places, features = places[shown], features[shown].reset_index(drop=True)
        colours = np.where(features.kind == "foreground", plots.BAD, plots.GOOD)
        results.show_entries(
            self.viewer, self.source(), "entries", places, colours, features=features
        )

    def _find_more(self) -> None:
        open_dock(self.viewer, "GSE Recognition").begin()

    def load(self, path: Path) -> None:
        super().load(path)
        self.status.say(f"Loaded {path.name}. Add or remove examples, then train again.")

    def model_changed(self) -> None:
        """A bank brings its own examples and settings."""
        self.project_changed()
        self.aside.abandon()
        self.notes.say("")
        self.panel.show_examples()
        self._show_stems()

    def _show_stems(self) -> None:
        def place(example: Example) -> object:
            return (example.image.id, example.mark) if example.image else example.number

        at, trained = self.panel.current, list(map(place, self._trained_examples()))
        if at is None or (wanted := place(self.panel.examples[at])) not in trained:
            self.stems.clear()
            return
        gse = self.model.gses[trained.index(wanted)]
        plots.plot_stems(self.stems, gse.places, gse.values, gse.example.shape)
