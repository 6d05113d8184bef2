"""Choosing the procedure that finds the parts, inside which a dock's model then looks."""

from magicgui import widgets as w

from ...core.margins import MARGIN, MAX_MARGIN
from ...models import load_procedure
from ...procedure.model import Procedure
from ...project.model import Run
from .controls import Fold, Text, ask_to_open, row
from .dock import Dock

_TITLE = "Only inside parts"


class PartsPanel(Fold):
    def __init__(self, dock: Dock) -> None:
        def offer() -> list[Run]:
            runs = dock.session.project.runs[::-1]
            return [
                r for r in runs if isinstance(r.model, Procedure) and r is not dock.models.value
            ]

        finder = dock.picker(offer, "(none)", "A procedure that finds the parts themselves.")
        margin = w.SpinBox(
            value=MARGIN, max=MAX_MARGIN, tooltip="The pixels along a part's rim to leave out."
        )
        load = dock.action("Load…", self._load, "Open a saved procedure that finds parts.")
        how = Text(
            "In a folder run, each part gets a row and a verdict, and its chips are measured."
        )
        super().__init__(_TITLE, row("Parts", finder, load), row("Margin", margin), how)
        self.dock, self.finder, self.margin = dock, finder, margin
        finder.changed.connect(lambda: self.retitle(_TITLE + (" (on)" if self.within else "")))

    @property
    def within(self) -> Procedure | None:
        return self.finder.value.model if self.finder.value else None

    def _load(self) -> None:
        session, chosen = self.dock.session, self.dock.models.value
        if path := ask_to_open(self.native, "Load the parts' procedure", Procedure.FORMAT.suffix):
            session.add_run(path.name, load_procedure(path))
            if chosen is not None:
                session.choose(chosen)
            self.dock.refresh()
            if session.project.runs[-1] in self.finder.choices:
                self.finder.value = session.project.runs[-1]
