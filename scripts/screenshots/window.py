"""A napari window on a small laptop's screen, worked with a real mouse and an unsteady hand."""

import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from scipy import ndimage

from napari_morphlearn.widgets.common.window import open_dock
from napari_morphlearn.widgets.state.session import session_of

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
SCREEN = 1366, 768
SHAKE = 1.0  # image pixels by which the hand strays
LEFT = Qt.MouseButton.LeftButton


class Window:
    def __init__(self):
        self.viewer = napari.Viewer()
        self.viewer.window.resize(*SCREEN)
        self.session = session_of(self.viewer)
        self.hand = np.random.default_rng(0)
        self.dock = self.frames = None

    def start_afresh(self, dock):
        self.viewer.dims.ndisplay = 2
        self.session.open(None)
        self.viewer.layers.clear()
        for unsaved in Path().glob("*.morphlearn"):
            unsaved.unlink()
        for other in list(self.viewer.window.dock_widgets.values()):
            self.viewer.window.remove_dock_widget(other.native)
        self.hand = np.random.default_rng(0)
        return self.go_to(dock)

    def go_to(self, name):
        self.dock = open_dock(self.viewer, name)
        self.settle()
        return self.dock

    def open(self, path):
        self.viewer.open(path, plugin="napari-morphlearn")
        self.settle()
        self.viewer.reset_view()

    def settle(self, seconds=0.6):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            QApplication.processEvents()
            time.sleep(0.01)
            filling = getattr(self.dock, "filling", None)
            if self.dock.job.busy or self.dock.aside.busy or (filling and filling.job.busy):
                end = time.monotonic() + seconds

    def press(self, button):
        assert button.enabled, f"{button.text}: {button.tooltip}"
        button.native.click()
        self.settle(0.4)

    def _on_screen(self, places):
        """From (row, column) in the active layer."""
        layer, camera = self.viewer.layers.selection.active, self.viewer.scene.camera
        canvas = self.viewer.window._qt_viewer.canvas.native
        world = np.asarray(places) * layer.scale[-2:] + layer.translate[-2:]
        middle = np.array([canvas.height(), canvas.width()]) / 2
        points = (world - camera.center[-2:]) * camera.zoom + middle
        return canvas, [QPoint(round(x), round(y)) for y, x in points]

    def click(self, place):
        canvas, (point,) = self._on_screen([place])
        QTest.mouseClick(canvas, LEFT, pos=point)
        self.settle(0.3)

    def stroke(self, start, end):
        path = np.linspace(start, end, 4) + self.hand.normal(0, SHAKE, (4, 2))
        canvas, points = self._on_screen(path)
        QTest.mousePress(canvas, LEFT, pos=points[0])
        for point in points[1:]:
            QTest.mouseMove(canvas, point)
            QTest.qWait(15)
        QTest.mouseRelease(canvas, LEFT, pos=points[-1])
        if self.frames is not None:
            self.film(0.25)

    def strokes_across(self, mask, count, longest=30, apart=50):
        """Through the widest places of a mask, from one edge to the other."""
        depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
        free, grid = np.minimum(depth, longest), np.indices(mask.shape)
        for _ in range(count):
            centre = np.array(np.unravel_index(free.argmax(), mask.shape))
            turn = self.hand.uniform(0, np.pi)
            reach = max(free.max() - 3, 1) * np.array([np.sin(turn), np.cos(turn)])
            self.stroke(centre - reach, centre + reach)
            free[np.hypot(*(grid - centre[:, None, None])) < apart] = 0
        self.settle(0.4)

    def picture(self):
        return Image.fromarray(self.viewer.window.screenshot(flash=False)).convert("RGB")

    def shoot(self, name, angles=None):
        self.settle()
        self.viewer.reset_view()
        if angles:
            self.viewer.scene.camera.angles = angles
        self.settle(0.3)
        self.picture().save(IMAGES / f"{name}.webp", quality=80, method=4)
        print(f"{name}: {self.dock.status.value}")

    def film(self, seconds):
        QTest.qWait(60)
        self.frames.append((self.picture().resize((1024, 576), Image.Resampling.LANCZOS), seconds))

    def save_the_film(self, name):
        pictures, seconds = zip(*self.frames)
        pictures[0].save(
            IMAGES / f"{name}.webp",
            save_all=True,
            append_images=pictures[1:],
            duration=[round(1000 * each) for each in seconds],
            loop=0,
        )
        self.frames = None
