"""A real mouse and keyboard, on a viewer's canvas."""

import numpy as np
from qtpy.QtCore import QPoint, Qt


def drag(qtbot, viewer, start, end, pause=15):
    """Move the mouse over the canvas, with its button down, between two points of the world."""
    canvas = viewer.window._qt_viewer.canvas
    camera, size = viewer.scene.camera, np.array([canvas.native.height(), canvas.native.width()])
    path = (np.linspace(start, end, 5) - camera.center[-2:]) * camera.zoom + size / 2
    points = [QPoint(round(x), round(y)) for y, x in path]
    qtbot.mousePress(canvas.native, Qt.MouseButton.LeftButton, pos=points[0])
    for point in points[1:]:
        qtbot.mouseMove(canvas.native, point)
        qtbot.wait(pause)
    qtbot.mouseRelease(canvas.native, Qt.MouseButton.LeftButton, pos=points[-1])


def click(qtbot, viewer, place, shift=False):
    canvas = viewer.window._qt_viewer.canvas
    camera, size = viewer.scene.camera, np.array([canvas.native.height(), canvas.native.width()])
    y, x = (np.array(place) - camera.center[-2:]) * camera.zoom + size / 2
    held = Qt.KeyboardModifier.ShiftModifier if shift else Qt.KeyboardModifier.NoModifier
    qtbot.mouseClick(canvas.native, Qt.MouseButton.LeftButton, held, QPoint(round(x), round(y)))
    qtbot.wait(30)


def key(qtbot, viewer, name):
    qtbot.keyClick(viewer.window._qt_viewer.canvas.native, getattr(Qt.Key, f"Key_{name}"))
