"""Remake the manual's screenshots from the bundled samples."""

import time
from pathlib import Path

import napari
import numpy as np
from qtpy.QtWidgets import QApplication
from scipy import ndimage

from napari_morphlearn import samples

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def settle(dock):
    end = time.monotonic() + 0.8
    while dock.job.busy or time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.01)


def open_alone(viewer, name):
    for other in list(viewer.window.dock_widgets.values()):
        viewer.window.remove_dock_widget(other.native)
    return viewer.window.add_plugin_dock_widget("napari-morphlearn", name)[1]


def run_and_shoot(viewer, dock, name):
    dock.main.native.click()
    settle(dock)
    viewer.reset_view()
    settle(dock)
    viewer.window.screenshot(IMAGES / f"{name}.png", flash=False)


def main():
    IMAGES.mkdir(exist_ok=True)
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    viewer.open_sample("napari-morphlearn", "pellet")
    run_and_shoot(viewer, open_alone(viewer, "Gold Sample Optimizer"), "optimizer")

    viewer.layers.clear()
    image, labels = samples.pellet(0)
    viewer.add_image(image, name="pellet (synthetic)")
    dock = open_alone(viewer, "GSE Training")
    dock.panel.side.value, dock.panel.class_name.value = 31, "pit"
    dock.panel.new[1].native.click()
    pits = ndimage.label(labels == 2)[0]
    dock.panel.marks.value.add(np.rint(ndimage.center_of_mass(labels, pits, [1, 2, 3])))
    run_and_shoot(viewer, dock, "training")

    viewer.layers.clear()
    viewer.add_image(samples.pellet(1)[0], name="new pellet (synthetic)")
    run_and_shoot(viewer, open_alone(viewer, "GSE Recognition"), "recognition")
    viewer.close()


if __name__ == "__main__":
    main()
