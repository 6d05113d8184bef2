"""Running the dock's model on a folder. Apply Procedure and GSE Recognition share this."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from magicgui import widgets as w
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from ...batch.options.inputs import channels_in
from ...batch.options.settings import InputSettings, Rule
from ...batch.reporting.summary import needs_a_look
from ...batch.run import Progress, batch
from ...gse.match import Angles
from .controls import Column, Fold, Table, Text, button, holding, row
from .dock import Dock
from .forms import Form
from .image_panel import ChannelChooser
from .job import Run
from .others_panel import OthersPanel
from .window import open_dock

_LISTED = 500
_SHARES = 3  # classes whose area fractions fit beside the counts


def chosen_path(edit: w.FileEdit) -> Path | None:
    """An empty box reads as the working folder, which is not what it means."""
    return Path(edit.value) if edit.line_edit.value.strip() else None


def folder_box(dock: Dock, tooltip: str, mode: str = "d") -> w.FileEdit:
    edit = w.FileEdit(mode=mode, tooltip=tooltip)
    edit.choose_btn.text = "Choose…"
    edit.line_edit.changed.connect(lambda: dock.refresh())
    return edit


class FolderPanel(Column):
    def __init__(
        self,
        dock: Dock,
        related: OthersPanel,
        sizes: bool,
        angles: Callable[[], Angles | None] = lambda: None,
    ) -> None:
        super().__init__()
        self.dock, self.related, self.angles = dock, related, angles
        self.inputs = folder_box(dock, "The images, at any depth under this folder.")
        self.output = folder_box(dock, "Where the tables and the report go.")
        self.mask = folder_box(dock, "Optional: report objects only where this file is not 0.", "r")
        self.output.line_edit.native.setPlaceholderText("beside the images")
        self.settings = Form(InputSettings(), leave_out=["channel"])
        self.channel = ChannelChooser("The model's")
        self.channel_row = row("Channel", self.channel)
        self.inputs.line_edit.changed.connect(self._offer_channels)
        unused = [] if sizes else ["max_area", "max_length"]
        self.rule = Form(Rule(), leave_out=["exclude_border", *unused])
        self.exclude_border = w.CheckBox(text="Leave out objects that the frame cuts")
        self.progress = w.ProgressBar(value=0, max=1)
        self.report = button("Open the report", self._open_report, "A page to send to a colleague.")
        self.table = Table(150)
        self.table.setToolTip(
            f"Up to {_LISTED}, those that need a look first. Double-click one to review it."
        )
        self.review = dock.action(
            "Review results", self._review, "Look at each result, and correct it."
        )
        self.table.cellDoubleClicked.connect(lambda at, _: dock.attempt(lambda: self._review(at)))
        self.results = Column(holding(self.table), row(self.review, self.report))
        how = Text(
            "An image fails if it breaks a limit. For 'any object', set max objects to 0. "
            "Sizes take a unit: 2mm, 30px."
        )
        self.extend(
            [
                *(row("Images", self.inputs), row("Results", self.output), self.channel_row),
                self.exclude_border,
                Fold("Pixel size, stacks and region", self.settings, row("Region", self.mask)),
                *(Fold("Pass or fail", how, self.rule), self.progress, self.results),
            ]
        )
        self.progress.visible = self.results.visible = self.channel_row.visible = False
        self._written: Path | None = None
        self._rows: list[tuple[str, str]] = []

    def _offer_channels(self) -> None:
        folder = chosen_path(self.inputs)
        names = channels_in(folder) if folder and folder.is_dir() else []
        self.channel.offer(names)
        self.channel_row.visible = len(names) > 1

    def missing(self) -> str | None:
        return None if chosen_path(self.inputs) else "Choose the folder of images."

    def input_settings(self) -> InputSettings:
        return InputSettings.checked({**self.settings.asdict(), "channel": self.channel.choice})

    def start(self) -> None:
        model, inputs = self.dock.model, chosen_path(self.inputs)
        assert inputs is not None
        output = chosen_path(self.output) or inputs.with_name(f"{inputs.name} results")
        settings, others = self.input_settings(), self.related.others
        rule = Rule.checked({**self.rule.asdict(), "exclude_border": self.exclude_border.value})
        where, angles = chosen_path(self.mask), self.angles()

        def work(run: Run) -> Iterator[Progress]:
            return batch(
                model, inputs, output, settings, rule, where=where, angles=angles,
                others=others, stopped=run.stopping.is_set,
            )  # fmt: skip

        self.dock.run(work, partial(self._show, output), "Listing the files…")

    def _show(self, output: Path, state: Progress) -> None:
        images = state.images
        self.progress.max, self.progress.value = state.total, state.done
        self.progress.visible, self.results.visible = images is None, images is not None
        if images is None:
            self.dock.status.say(f"{state} A stopped run resumes.")
            return
        self._written, faults = output, images["message"][images["status"] != "ok"]
        first = f" {faults.iloc[0]}" if len(faults) else ""
        self.dock.status.say(
            f"{state}{first} The tables are in '{output.name}'.", alert=bool(first)
        )
        rows = images.iloc[np.argsort(~needs_a_look(images), kind="stable")[:_LISTED]]
        self._rows = list(zip(rows["file"], rows["series"]))
        rows = rows.assign(
            file=[f"{Path(f).name} {s}".strip() for f, s in zip(rows["file"], rows["series"])]
        )
        shares = rows.filter(regex="^fraction_")
        percent = {
            f"% {name.removeprefix('fraction_')}": (100 * shares[name]).round(1)
            for name in (shares if 1 < shares.shape[1] <= _SHARES else ())
        }
        rows = (
            rows.assign(**percent)
            .filter(["file", "parts", "objects", *percent, "verdict", "unusual"])
            .astype("string")
            .fillna("error")
        )
        if not rows.get("unusual", pd.Series()).isin(["", "error"]).all():
            rows["unusual"] = [reason.partition(":")[0] for reason in rows["unusual"]]
        else:
            rows = rows.drop(columns="unusual", errors="ignore")
        self.table.fill({str(name): rows[name].tolist() for name in rows})
        self.dock.scroll_to(self.results)

    def _review(self, at: int | None = None) -> None:
        if self._written is not None:
            first = None if at is None else self._rows[at]
            open_dock(self.dock.viewer, "Review Results").open(self._written, first)

    def _open_report(self) -> None:
        if self._written is not None:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._written / "report.html")))
