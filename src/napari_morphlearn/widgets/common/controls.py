"""Small controls that the docks share."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from magicgui import widgets as w
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHeaderView,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from ...core.words import numbered_names

CAPTION_WIDTH = 48
_TALLEST_TEXT = 120  # pixels that a text can claim from the rest of a dock


def as_tooltip(text: str) -> str:
    """Qt reads markup in a tooltip, so a user's text is escaped."""
    return f"<qt>{html.escape(text)}</qt>"


def shrinkable(widget: Any) -> Any:
    """Keep long text from widening the dock."""
    if isinstance(native := widget.native, QComboBox):
        native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        native.setMinimumContentsLength(6)
    native.setSizePolicy(QSizePolicy.Policy.Expanding, native.sizePolicy().verticalPolicy())
    return widget


class Text(w.Label):
    """Wrapped text that is never read as markup. It takes no room while it is empty."""

    def __init__(self, value: str = "") -> None:
        super().__init__()
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.native.setSizePolicy(policy)
        self.say(value)

    def say(self, text: str, alert: bool = False) -> None:
        self.value = self.said = text
        self.native.setStyleSheet("color: #e0622d; font-weight: bold" if alert else "")
        if not text or self.native.parent() is not None:
            self.visible = bool(text)
        if self.native.isVisible():  # or a full dock would cut off its last lines
            self.native.setMinimumHeight(0)
            self.native.setMinimumHeight(
                min(self.native.heightForWidth(self.native.width()), _TALLEST_TEXT)
            )


def heading(text: str) -> Text:
    label = Text(text)
    label.native.setStyleSheet("font-weight: bold; padding-top: 4px")
    return label


def button(text: str, action: Callable[[], Any], tooltip: str) -> w.PushButton:
    result = w.PushButton(text=text, tooltip=tooltip)
    result.purpose = tooltip
    result.clicked.connect(lambda: action())
    return result


def allow(control: w.PushButton, missing: str | None) -> None:
    """Enable a button, or disable it with a tooltip that says what is missing."""
    control.enabled = missing is None
    control.tooltip = as_tooltip(missing or control.purpose)


def delayed(parent: QWidget, milliseconds: int, action: Callable[[], Any]) -> QTimer:
    """A timer that acts once, this long after its last `start`. It goes when its parent does."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(lambda: action())
    return timer


class Column(w.Container):
    """Widgets close above one another."""

    def __init__(self, *widgets: Any) -> None:
        super().__init__(widgets=widgets, labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(3)


def row(*widgets: Any) -> w.Container:
    """Widgets side by side. A string becomes a caption."""
    parts = [w.Label(value=part) if isinstance(part, str) else part for part in widgets]
    box = w.Container(widgets=parts, layout="horizontal", labels=False)
    box.margins = (0, 0, 0, 0)
    box.native.layout().setSpacing(4)
    if isinstance(widgets[0], str):
        parts[0].native.setMinimumWidth(CAPTION_WIDTH)
        parts[0].native.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
    return box


def choice(*options: str) -> w.RadioButtons:
    buttons = w.RadioButtons(choices=options, value=options[0], orientation="horizontal")
    buttons.native.layout().setContentsMargins(0, 0, 0, 0)
    buttons.native.setStyleSheet("QGroupBox { border: none; margin: 0; padding: 0 }")
    return buttons


def holding(native: QWidget) -> w.Container:
    """A plain Qt widget as a magicgui one."""
    box = Column()
    box.native.layout().addWidget(native)
    return box


class Table(QTableWidget):
    """Text to read, in columns. The first takes the spare width."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.setFixedHeight(height)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setWordWrap(False)
        self.verticalHeader().setDefaultSectionSize(20)
        self.verticalHeader().hide()

    def fill(self, columns: dict[str, Sequence[Any]]) -> None:
        self.setColumnCount(len(columns))
        self.setHorizontalHeaderLabels(list(columns))
        self.horizontalHeader().setDefaultSectionSize(66)
        self.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for across, cells in enumerate(columns.values()):
            self.setRowCount(len(cells))
            for down, cell in enumerate(cells):
                self.setItem(down, across, QTableWidgetItem(str(cell)))


class Fold(Column):
    """A section that starts closed."""

    def __init__(self, title: str, *widgets: Any) -> None:
        super().__init__()
        blank = QPixmap(1, 1)
        blank.fill(Qt.GlobalColor.transparent)
        self.content = Column(*widgets)
        self.section = QCollapsible(title, None, QIcon(blank), QIcon(blank))
        self.section.toggleButton().setIconSize(blank.size())
        self.section.toggled.connect(lambda _: self.retitle(self._title))
        self.retitle(title)
        self.section.setDuration(0)
        self.section.layout().setContentsMargins(0, 0, 0, 0)
        inner = self.section.content().layout()
        assert isinstance(inner, QVBoxLayout)
        inner.setContentsMargins(4, 2, 0, 2)
        self.section.layout().setSpacing(0)
        self.section.addWidget(self.content.native)
        self.native.layout().addWidget(self.section)

    def retitle(self, title: str) -> None:
        """The arrow is text, which takes the theme's colour as an icon would not."""
        self._title = title
        self.section.setText(f"{'▾' if self.section.isExpanded() else '▸'} {title}")

    def open(self) -> None:
        self.section.expand(animate=False)


def ask_to_save(parent: QWidget, title: str, name: str) -> Path | None:
    pattern = "*" + name[name.index(".") :]
    path, _ = QFileDialog.getSaveFileName(parent, title, name, f"{pattern} ({pattern})")
    if not path or Path(path).suffix.lower() == Path(name).suffix:
        return Path(path) if path else None
    # The dialog asked about replacing `path`, not the name with its suffix: never replace that.
    names = (Path(stem + pattern[1:]) for stem in numbered_names(path))
    return next(name for name in names if not name.exists())


def ask_to_open(parent: QWidget, title: str, suffix: str) -> Path | None:
    path, _ = QFileDialog.getOpenFileName(parent, title, "", f"*{suffix} (*{suffix});;All (*)")
    return Path(path) if path else None
