"""A sortable view of a DataFrame, which costs only what is on screen."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from psygnal import Signal
from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QTableView

from ..common.controls import as_tooltip
from ..common.plots import BAD

ALERT = "alert"  # a column that is not shown: the rows in which it is true are in red


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    return (
        f"{value:.4g}"
        if isinstance(value, float) and abs(value) < 1e4
        else str(round(value) if isinstance(value, float) else value)
    )


class _Model(QAbstractTableModel):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        self.frame, self.names = pd.DataFrame(), list[str]()

    def rowCount(self, parent: Any = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.frame)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.names)

    def headerData(
        self, section: int, orientation: Any, role: Any = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        across = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self.names[section] if across and section < len(self.names) else None

    def data(self, index: Any, role: Any = Qt.ItemDataRole.DisplayRole) -> Any:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            text = _text(self.frame[self.names[index.column()]].iloc[index.row()])
            return text if role == Qt.ItemDataRole.DisplayRole else as_tooltip(text)
        alert = role == Qt.ItemDataRole.ForegroundRole and ALERT in self.frame
        return QColor(BAD) if alert and self.frame[ALERT].iloc[index.row()] else None


class FrameTable:
    """Rows go by their keys, which are the DataFrame's index."""

    selected = Signal()  # by the user

    def __init__(self, height: int, first_width: int, several: bool) -> None:
        self._first_width = first_width
        self.view = view = QTableView()
        self._model, self._quiet = _Model(view), False
        self._sorted_by: tuple[str, bool] | None = None
        view.setModel(self._model)
        view.setFixedHeight(height)
        view.setWordWrap(False)
        view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        modes = QTableView.SelectionMode
        view.setSelectionMode(modes.ExtendedSelection if several else modes.SingleSelection)
        view.verticalHeader().setDefaultSectionSize(20)
        view.verticalHeader().hide()
        view.horizontalHeader().setDefaultSectionSize(66)
        view.horizontalHeader().sectionClicked.connect(self._header_clicked)
        view.selectionModel().selectionChanged.connect(self._selection_changed)
        view.keyPressEvent = self._key_pressed

    def _selection_changed(self, *_: Any) -> None:
        if not self._quiet:
            self.selected.emit()

    def _key_pressed(self, event: Any) -> None:
        if event.key() in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp):
            event.ignore()  # for the viewer, which steps by one image
        else:
            QTableView.keyPressEvent(self.view, event)

    @property
    def keys(self) -> pd.Index:
        """In the order shown."""
        return self._model.frame.index

    @property
    def chosen(self) -> list[Any]:
        return [self.keys[index.row()] for index in self.view.selectionModel().selectedRows()]

    def fill(self, frame: pd.DataFrame) -> None:
        """In the order that was last asked for. Rows that were chosen stay so."""
        chosen, model, header = self.chosen, self._model, self.view.horizontalHeader()
        names = [str(name) for name in frame if name != ALERT]
        by = self._sorted_by if self._sorted_by and self._sorted_by[0] in names else None
        if by is not None:
            column = frame[by[0]]
            key = (
                column
                if pd.api.types.is_numeric_dtype(column)
                else column.astype(str).str.casefold()
            )
            frame = frame.loc[
                key.sort_index()
                .sort_values(ascending=not by[1], kind="stable", na_position="first")
                .index
            ]
        self._quiet = True
        model.beginResetModel()
        model.frame, model.names = frame, names
        model.endResetModel()
        header.setSortIndicatorShown(by is not None)
        if by is not None:
            orders = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
            header.setSortIndicator(names.index(by[0]), orders[by[1]])
        if names:
            self.view.setColumnWidth(0, self._first_width)
        self.choose(chosen)

    def update(self, key: Any, values: dict[str, Any]) -> None:
        """One row changes, and keeps its place."""
        frame = self._model.frame
        for name in set(values) & set(frame):
            frame.loc[key, name] = values[name]
        self.view.viewport().update()

    def sort(self, name: str, descending: bool) -> None:
        self._sorted_by = name, descending
        self.fill(self._model.frame)

    def _header_clicked(self, section: int) -> None:
        name = self._model.names[section]
        self.sort(name, self._sorted_by == (name, False))

    def choose(self, keys: Collection[Any]) -> None:
        rows, selection, self._quiet = (
            np.flatnonzero(self.keys.isin(keys)).tolist(),
            QItemSelection(),
            True,
        )
        for at in rows:
            selection.select(
                self._model.index(at, 0), self._model.index(at, len(self._model.names) - 1)
            )
        flags = QItemSelectionModel.SelectionFlag
        if rows:
            self.view.selectionModel().setCurrentIndex(
                self._model.index(rows[-1], 0), flags.NoUpdate
            )
        self.view.selectionModel().select(selection, flags.ClearAndSelect)
        self._quiet = False
