"""How a dock sits in napari's window."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QWidget

from .controls import delayed

OURS = "morphlearn"  # a Qt property of our docks' widgets


class ScrollingBody(QScrollArea):
    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(content)
        self.setMinimumWidth(330)

    def sizeHint(self) -> QSize:
        return QSize(340, self.widget().sizeHint().height() + 4)


class CloseWatch(QObject):
    def __init__(self, window: Any, parent: Any, action: Callable[[], None]) -> None:
        super().__init__(parent)
        self._action = action
        window.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Close:
            self._action()
        return False


def share_a_tab(dock: Any) -> None:
    """Two of our docks, one above the other, would each be too low to use."""
    window = dock.parent()
    if not (isinstance(dock, QDockWidget) and isinstance(window, QMainWindow)):
        return
    for other in window.findChildren(QDockWidget)[::-1]:
        docked = other is not dock and other.isVisible() and not other.isFloating()
        if docked and other.widget() and other.widget().property(OURS):
            window.tabifyDockWidget(other, dock)
            delayed(dock, 50, dock.raise_).start()  # only once Qt has laid the tab out
            return


def open_dock(viewer: Any, name: str) -> Any:
    """Open one of our docks, or bring it to the front."""
    dock, widget = viewer.window.add_plugin_dock_widget("napari-morphlearn", name, tabify=True)
    dock.show()
    dock.raise_()
    return widget


def is_in_front(widget: QWidget) -> bool:
    """Qt counts a dock behind another's tab as visible, but moves it off the window."""
    return widget.isVisible() and not widget.visibleRegion().isEmpty()
