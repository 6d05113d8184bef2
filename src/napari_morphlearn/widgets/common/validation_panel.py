"""Proving the dock's model on a folder of good images and a folder of bad ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from ...batch.validation import Validation, Viewing, validating
from ...core.errors import MorphLearnError
from . import plots
from .controls import Column, Text, holding, row
from .folder_panel import FolderPanel, chosen_path, folder_box
from .job import Doing, Run
from .sensitivity import Sensitivity


class ValidationPanel(Column):
    """The images are read as the dock's `folder` would read them."""

    def __init__(self, folder: FolderPanel, sensitivity: Sensitivity) -> None:
        super().__init__()
        self.dock, self._folder, self._sensitivity = folder.dock, folder, sensitivity
        self.good = folder_box(self.dock, "Images of good parts.")
        self.bad = folder_box(self.dock, "Images of parts that must be rejected.")
        self.plot = plots.plot(140, "escapes, %", "false rejects, %")
        self.plot.setRange(xRange=(0, 100), yRange=(0, 100), padding=0.06)
        self.plot.scene().sigMouseClicked.connect(self._clicked)
        self.report = self.dock.action(
            "Write the report", self._write, "The curve, the counts and the worst cases, as a page."
        )
        self.counts = Text()
        how = Text("Click a point to give the model that sensitivity.")
        self.results = Column(holding(self.plot), how, self.counts, self.report)
        self.extend([row("Good", self.good), row("Bad", self.bad), self.results])
        self.results.visible = False
        self.current: Validation | None = None
        self._output = Path()

    def missing(self) -> str | None:
        chosen = chosen_path(self.good) and chosen_path(self.bad)
        return None if chosen else "Choose a folder of good images, and one of bad images."

    def start(self) -> None:
        model, good, bad, folder = self.dock.model, self.good.value, self.bad.value, self._folder
        if (others := folder.related.others).seeds is not None:
            raise MorphLearnError("Seeds decide what is found, so validate their model instead.")
        viewing = Viewing(folder.input_settings(), folder.angles(), others.within, others.margin)

        def work(run: Run) -> Iterator[str | Validation]:
            for item in run.until_stopped(validating(model, good, bad, viewing)):
                yield Doing(item) if isinstance(item, str) else item

        def keep(result: Validation) -> None:
            self.current, self._output = (
                result,
                good.resolve().with_name(f"{good.resolve().name} validation"),
            )
            self.show_model()
            self.dock.status.say("Validated.")
            self.dock.scroll_to(self.results)

        self.dock.run(work, keep, "Listing the files…")

    def pick(self, tolerance: float) -> None:
        assert self.current is not None
        self.current = self.current.picked(tolerance)
        self._sensitivity.adopt(self.current.model)
        self.dock.status.say("The model has this sensitivity now. Press Save to keep it in a file.")

    def show_model(self) -> None:
        """A curve holds for its model at any tolerance, and for no other."""
        result, model = self.current, self.dock.model
        if (
            result is None
            or model is None
            or model.with_tolerance(1) != result.model.with_tolerance(1)
        ):
            self.current, self.results.visible = None, False
            return
        if model.tolerance != result.model.tolerance:  # set by the slider, with the curve in sight
            self.pick(model.tolerance)
            return
        self.plot.clear()
        self.plot.plot(
            *self._points(),
            pen=plots.GOOD,
            symbol="o",
            symbolSize=5,
            symbolPen=None,
            symbolBrush=plots.GOOD,
        )
        now = result.at(model.tolerance)
        place = [100 * now["false_reject_rate"]], [100 * now["escape_rate"]]
        self.plot.addItem(
            pg.ScatterPlotItem(*place, size=13, brush=None, pen=pg.mkPen(plots.BAD, width=2))
        )
        self.counts.say(str(result))
        self.results.visible = True

    def _points(self) -> Any:
        assert self.current is not None
        return 100 * self.current.curve[["false_reject_rate", "escape_rate"]].to_numpy().T

    def _clicked(self, event: Any) -> None:
        if self.current is not None and not self.dock.job.busy:
            at, (x, y) = self.plot.getViewBox().mapSceneToView(event.scenePos()), self._points()
            tolerance = self.current.curve["tolerance"][np.hypot(x - at.x(), y - at.y()).argmin()]
            self.dock.attempt(lambda: self.pick(float(tolerance)))

    def _write(self) -> None:
        result, folder = self.current, self._output
        assert result is not None

        def work(run: Run) -> Iterator[Path]:
            yield result.write(folder)

        def show(page: Path) -> None:
            self.dock.status.say(f"The report is in '{folder.name}'.")
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(page)))

        if not self.dock.job.busy:
            self.dock.run(work, show, "Drawing the worst cases…")
