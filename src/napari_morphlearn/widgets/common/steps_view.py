"""A procedure as a list of steps, with pictures of its elements. Steps can be edited."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ...core.errors import MorphLearnError
from ...core.records import Record
from ...procedure.model import Procedure
from ...procedure.steps.base import Step
from ...procedure.steps.rule import Branch
from ...procedure.wording import sentences
from .controls import Column, Text, holding
from .forms import Form
from .plots import icon

Place = tuple[int, int]  # a part of the procedure, and a step in it


def _with_element(step: Any, change: dict[str, Any]) -> Step:
    return step.changed(element=step.element.changed(**change))


def _with_filter(number: int, branch: Branch, change: dict[str, Any]) -> Step:
    filters = list(branch.filters)
    filters[number] = filters[number].changed(**change)
    return branch.changed(filters=filters)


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
        for c, chain in enumerate(procedure.parts if procedure else ()):
            if procedure and len(procedure.parts) > 1:
                title = QListWidgetItem(chain.title, self.list)
                title.setFlags(Qt.ItemFlag.ItemIsEnabled)
            for s, step in enumerate(chain.steps):
                item = self._items[c, s] = QListWidgetItem(self.list)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
                if self.editable and step.gives in (step.takes, "objects", "points"):
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsUserCheckable)
                    item.setCheckState(Qt.CheckState.Checked)
                self._put((c, s), step)
        self.list.blockSignals(False)

    def _put(self, place: Place, step: Step) -> None:
        self._steps[place] = step
        assert self._shown is not None
        steps = [*self._shown.parts[place[0]].steps, step]
        said = sentences(steps, self._shown.channel_names)[-1]
        self._items[place].setText(f"{place[1] + 1}. {said}")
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
        self._add_form(
            step, partial(self._adjust, place, lambda step, change: step.changed(**change))
        )
        if (element := getattr(step, "element", None)) and not element.rows:
            self._add_form(element, partial(self._adjust, place, _with_element))
        for number, inner in enumerate(step.filters if isinstance(step, Branch) else ()):
            change = partial(self._adjust, place, partial(_with_filter, number))
            self._add_form(inner, change, inner.step.replace("_", " ").capitalize())

    def _add_form(
        self, record: Record, change: Callable[[str, Any], None], title: str = ""
    ) -> None:
        form = Form(record, leave_out=["step", "black"])
        for control in form:
            control.changed.connect(lambda value, name=control.name: change(name, value))
        if len(form):
            self.form.extend([Text(title), form] if title else [form])

    def _adjust(
        self, place: Place, edit: Callable[[Any, dict[str, Any]], Step], name: str, value: Any
    ) -> None:
        try:
            self._put(place, edit(self._steps[place], {name: value}))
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
                for c, chain in enumerate(self._shown.parts)
            ]
            splitting = chains.pop() if self._shown.splitting else None
            procedure = self._shown.changed(chains=chains, splitting=splitting)
        except MorphLearnError as error:
            self.refused.emit(str(error))
            return
        if procedure != self._shown:
            self._shown = procedure
            self.edited.emit(procedure)
