"""Choosing the models on whose objects a dock's model is run: its parents, and its seeds."""

from functools import partial

from magicgui import widgets as w

from ...batch.per_image.related import Others
from ...core.margins import MARGIN, MAX_MARGIN
from ...models import load, load_procedure
from ...procedure.model import Procedure
from ...project.model import Run
from ...project.records import Relations
from .controls import Fold, Text, ask_to_open, row
from .dock import Dock
from .picker import Picker

_TITLE = "Use another model's objects"


class OthersPanel(Fold):
    """The choices belong to the dock's model, and the project keeps them."""

    def __init__(self, dock: Dock, can_grow: bool) -> None:
        def offer(kind: type) -> list[Run]:
            runs = dock.session.project.runs[::-1]
            return [r for r in runs if isinstance(r.model, kind) and r is not dock.models.value]

        def chooser(title: str, picker: Picker) -> w.Container:
            return row(
                title,
                picker,
                dock.action("Load…", partial(self._load, picker), "Open a saved model."),
            )

        within = dock.picker(
            partial(offer, Procedure), "(everywhere)", "Look only inside what this procedure finds."
        )
        seeds = dock.picker(
            partial(offer, object),
            "(nothing)",
            "Each object or hit of this model grows into one object.",
        )
        margin = w.FloatSpinBox(
            value=MARGIN,
            min=MARGIN,
            max=MAX_MARGIN,
            step=1,
            tooltip="The pixels along each rim to leave out.",
        )
        margin.native.setDecimals(0)
        margin.native.setSpecialValueText("automatic")
        inside = Text("For spots in nuclei, or flaws in parts. Each parent gets a row of its own.")
        growing = (
            [chooser("Grow from", seeds), Text("For cells from their nuclei.")] if can_grow else []
        )
        super().__init__(_TITLE, chooser("Within", within), row("Margin", margin), inside, *growing)
        self.dock, self.within, self.seeds, self.margin, self._showing = (
            dock,
            within,
            seeds,
            margin,
            False,
        )
        for control in within, seeds, margin:
            control.changed.connect(lambda: self._changed())

    @property
    def others(self) -> Others:
        within, seeds = (
            picker.value and picker.value.model for picker in (self.within, self.seeds)
        )
        return Others(within, self.margin.value, seeds)

    def _changed(self) -> None:
        within, seeds = (
            picker.value.title if picker.value else "" for picker in (self.within, self.seeds)
        )
        self.retitle(_TITLE + (" (on)" if within or seeds else ""))
        if (run := self.dock.models.value) and not self._showing and not self.dock.refreshing:
            chosen = Relations(within=within, margin=self.margin.value, seeds=seeds)
            self.dock.session.project.relations[run.title] = chosen

    def show_model(self) -> None:
        run, self._showing = self.dock.models.value, True
        chosen = self.dock.session.project.relations.get(run.title if run else "", Relations())
        try:
            self.margin.value = chosen.margin
            for picker, title in (self.within, chosen.within), (self.seeds, chosen.seeds):
                picker.reset_choices()
                picker.value = next((r for r in picker.choices if r and r.title == title), None)
        finally:
            self._showing = False

    def _load(self, picker: Picker) -> None:
        session, chosen = self.dock.session, self.dock.models.value
        if path := ask_to_open(self.native, "Load a model", ".json"):
            session.add_run(path.name, (load_procedure if picker is self.within else load)(path))
            if chosen is not None:
                session.choose(chosen)
            self.dock.refresh()
            if session.project.runs[-1] in picker.choices:
                picker.value = session.project.runs[-1]
