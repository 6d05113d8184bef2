"""The training dock's list of examples."""

from collections.abc import Sequence
from typing import Any

from psygnal import Signal
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ...core.annotation import Label
from ...core.arrays import Array
from ...core.overlays import to_bytes
from ..common.controls import as_tooltip
from ..common.plots import icon


class Thumbnails:
    renamed = Signal(int, str)

    def __init__(self) -> None:
        self.list = QListWidget()
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setIconSize(QSize(44, 44))
        self.list.setGridSize(QSize(60, 66))
        self.list.setFixedHeight(140)
        self.list.itemChanged.connect(self._edited)

    def _edited(self, item: Any) -> None:
        self.renamed.emit(self.list.row(item), item.text())

    def show(self, patches: Sequence[Array], names: Sequence[Label]) -> None:
        row = self.list.currentRow()
        self.list.blockSignals(True)
        self.list.clear()
        for patch, name in zip(patches, names):
            item = QListWidgetItem(icon(to_bytes(patch), 44), str(name), self.list)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setToolTip(as_tooltip(f"{name}. Double-click the name to rename the class."))
        self.list.setCurrentRow(min(max(row, 0), len(patches) - 1))
        self.list.blockSignals(False)

    def rename(self, names: Sequence[Label]) -> None:
        self.list.blockSignals(True)
        for row, name in enumerate(names):
            if self.list.item(row).text() != str(name):
                self.list.item(row).setText(str(name))
        self.list.blockSignals(False)
