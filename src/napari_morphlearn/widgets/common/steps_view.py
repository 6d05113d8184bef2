"""A procedure as a list of steps, with pictures of its elements. Steps can be edited."""

from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ...core.errors import MorphLearnError
from ...procedure.model import Procedure
from ...procedure.steps.base import Step
from .controls import Column, holding
from .forms import Form
from .plots import icon

Place = tuple[int, int]  # a chain, and a step in it


class StepsView(Column):
    edited = Signal(object)  # the procedure as it now stands
    refused = Signal(str)

    def __init__(self, editable: bool) -> None:
        super().__init__()
        self.editable, self.list = editable, QListWidget()
        self.list.setWordWrap(True)
        self.list.setIconSize(QSize(30, 30))
        self.list.setFixedHeight(132)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.form = Column()
        self.extend([holding(self.list), self.form])
        self._shown: Procedure | None = None
        self._steps: dict[Place, Step] = {}
        self._items: dict[Place, QListWidgetItem] = {}
        if editable:
            self.list.setToolTip("Untick a step to switch it off. Select it to adjust it.")
            self.list.itemChanged.connect(lambda _: self._rebuild())
            self.list.currentRowChanged.connect(lambda _: self._show_form())

    def show_procedure(self, procedure: Procedure | None) -> None:
        if procedure is self._shown:
            return
        self._shown, self._steps, self._items = procedure, {}, {}
        self.list.blockSignals(True)
        self.list.clear()
        self.form.clear()
        for c, chain in enumerate(procedure.chains if procedure else ()):
            if procedure and len(procedure.chains) > 1:
                title = QListWidgetItem(f"Label {chain.label}", self.list)
                title.setFlags(Qt.ItemFlag.ItemIsEnabled)
            for s, step in enumerate(chain.steps):
                item = self._items[c, s] = QListWidgetItem(self.list)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
                if self.editable and step.gives in (step.takes, "objects"):
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsUserCheckable)
                    item.setCheckState(Qt.CheckState.Checked)
                self._put((c, s), step)
        self.list.blockSignals(False)

    def _put(self, place: Place, step: Step) -> None:
        self._steps[place] = step
        self._items[place].setText(f"{place[1] + 1}. {step}")
        if (picture := step.picture()) is not None:
            shades = np.array([60, 255, 0] if picture.dtype == bool else [128, 255, 0], np.uint8)
            self._items[place].setIcon(icon(shades[picture.astype(int)], 30))

    def _on(self, place: Place) -> bool:
        item = self._items[place]
        switchable = bool(item.flags() & Qt.ItemFlag.ItemIsUserCheckable)
        return not switchable or item.checkState() == Qt.CheckState.Checked

    def _current(self) -> Place | None:
        return next((p for p, item in self._items.items() if item is self.list.currentItem()), None)

    def selected(self) -> int | None:
        """The selected step's number among all those that are switched on."""
        on = [place for place in self._items if self._on(place)]
        return on.index(place) if (place := self._current()) in on else None

    def _show_form(self) -> None:
        self.form.clear()
        if (place := self._current()) is None:
            return
        step = self._steps[place]
        element = getattr(step, "element", None)
        records = [step] + ([element] if element and not element.rows else [])
        for record in records:
            form = Form(record, leave_out=["step"])
            for control in form:
                control.changed.connect(
                    lambda value, name=control.name, nested=record is element: self._adjust(
                        place, name, value, nested
                    )
                )
            self.form.append(form)

    def _adjust(self, place: Place, name: str, value: Any, nested: bool) -> None:
        step: Any = self._steps[place]
        try:
            change = {"element": step.element.changed(**{name: value})} if nested else {name: value}
            self._put(place, step.changed(**change))
            self._rebuild()
        except MorphLearnError as error:
            self.refused.emit(str(error))

    def _rebuild(self) -> None:
        if self._shown is None:
            return
        try:
            chains = [
                chain.changed(
                    steps=[s for p, s in self._steps.items() if p[0] == c and self._on(p)]
                )
                for c, chain in enumerate(self._shown.chains)
            ]
            procedure = self._shown.changed(chains=chains)
        except MorphLearnError as error:
            self.refused.emit(str(error))
            return
        if procedure != self._shown:
            self._shown = procedure
            self.edited.emit(procedure)
