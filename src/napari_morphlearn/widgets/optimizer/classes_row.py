"""The class that the Object brush paints, with its name and colour."""

from collections.abc import Callable, Collection

from magicgui import widgets as w
from psygnal import Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QComboBox

from ...morphology.objects import MAX_CLASSES
from ...procedure.model import Procedure
from ...project.records import Origin
from ..common.controls import Column, holding, row, shrinkable
from ..common.dock import Dock

_NEW = 0  # the entry that adds a class


class ClassesRow(Column):
    picked = Signal(int)

    def __init__(self, dock: Dock, colour_of: Callable[[int], str]) -> None:
        super().__init__()
        self.dock, self.session, self._colour_of = dock, dock.session, colour_of
        self.label = 1
        self.list = QComboBox()
        self.list.setToolTip("The class to paint. Each has a label value of its own.")
        self.list.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.list.activated.connect(self._activated)
        self.class_name = shrinkable(
            w.LineEdit(tooltip="What the steps, the tables and the rules call it.")
        )
        self.class_name.native.setPlaceholderText("its name")
        self.class_name.native.editingFinished.connect(lambda: dock.attempt(self.take_the_name))
        self.colour = dock.action("Colour…", self._ask_for_a_colour, "Choose this class's colour.")
        self.append(row("Class", holding(self.list), self.class_name, self.colour))
        self._listed: list[tuple[int, str]] = []
        self._named: tuple[int, str] | None = None  # what the box was last filled with

    def refresh(self, painted: Collection[int], in_hand: int | None) -> None:
        if in_hand not in (None, self.label):
            self.take_the_name()
        self.label, project = in_hand or self.label, self.session.project
        labels = sorted(
            {self.label, *project.classes, *(painted if len(painted) <= MAX_CLASSES else ())}
        )
        if (listed := [(label, self._colour_of(label)) for label in labels]) != self._listed:
            self._listed = listed
            self.list.clear()
            for label, colour in listed:
                swatch = QPixmap(12, 12)
                swatch.fill(QColor(colour))
                self.list.addItem(QIcon(swatch), str(label), label)
            self.list.addItem("New", _NEW)
        self.list.setCurrentIndex(labels.index(self.label))
        if (named := (self.label, project.class_of(self.label).name)) != self._named:
            self._named, self.class_name.value = named, named[1]

    def _activated(self, at: int) -> None:
        labels = [label for label, _ in self._listed]
        free = next(label for label in range(1, len(labels) + 2) if label not in labels)
        self.picked.emit(self.list.itemData(at) or free)

    def take_the_name(self) -> None:
        """That which has been typed, if any."""
        if self._named is None or (name := self.class_name.value.strip()) == self._named[1]:
            return
        label, self._named = self._named[0], None
        self.session.project.name_class(label, name)
        self._restyle(label, self._colour_of(label))

    def _ask_for_a_colour(self) -> None:
        colour = QColorDialog.getColor(QColor(self._colour_of(self.label)), self.native)
        if colour.isValid():
            self._restyle(self.label, colour.name())

    def _restyle(self, label: int, colour: str) -> None:
        project = self.session.project
        project.classes[label] = project.class_of(label).changed(colour=colour)
        for run in project.runs:
            if isinstance(run.model, Procedure) and (
                run.origin != Origin.LOADED or run is project.chosen
            ):
                run.model = project.styled(run.model)
        self.session.classes_changed.emit()
        if project.chosen is not None:
            self.session.choose(project.chosen)
