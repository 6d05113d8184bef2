"""Learning from a folder of good images, with nothing marked."""

from collections.abc import Iterator

from ...batch.options.inputs import read_folder
from ...batch.options.settings import InputSettings
from ...core.errors import MorphLearnError
from ...normal.training import MAX_PLANES, training
from ...procedure.model import Procedure
from ..common.controls import Fold, Text, row
from ..common.dock import Dock
from ..common.folder_panel import chosen_path, folder_box
from ..common.job import Run
from ..common.others_panel import OthersPanel
from ..common.window import open_dock


class GoodParts(Fold):
    def __init__(self, dock: Dock) -> None:
        folder, parts = (
            folder_box(dock, "About ten images of good parts."),
            OthersPanel(dock, can_grow=False),
        )
        learn = dock.action(
            "Learn the sound surface", self._learn, "Then go on in Apply Procedure."
        )
        how = Text("Nothing needs marking. Whatever these images do not show is a defect.")
        super().__init__("Or learn from good parts alone", how, row("Good", folder), parts, learn)
        self.dock, self.folder, self.parts, self.learn = dock, folder, parts, learn

    def _learn(self) -> None:
        if (folder := chosen_path(self.folder)) is None:
            raise MorphLearnError("Choose the folder of good images.")
        finder, others = self.parts.within.value, self.parts.others

        def work(run: Run) -> Iterator[Procedure | None]:
            images = read_folder(folder, InputSettings(), MAX_PLANES)
            yield from run.until_stopped(training(images, others.within, others.margin))

        def keep(procedure: Procedure) -> None:
            self.dock.session.add_run(f"Good parts in {folder.name}", procedure)
            self.dock.status.say("Learnt. The model is in Apply Procedure.")
            onward = open_dock(self.dock.viewer, "Apply Procedure")
            onward.related.within.value, onward.related.margin.value = finder, others.margin
            onward.begin()

        if not self.dock.job.busy:
            self.dock.run(work, keep, "Learning…")
