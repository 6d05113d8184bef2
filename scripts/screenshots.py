"""Remake the manual's screenshots from the bundled samples."""

import os
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from qtpy.QtWidgets import QApplication, QLineEdit
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.widgets.state.session import session_of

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
    shoot(viewer, dock, name)


def shoot(viewer, dock, name):
    settle(dock)
    viewer.reset_view()
    settle(dock)
    viewer.window.screenshot(IMAGES / f"{name}.png", flash=False)


def shoot_a_validation(viewer, folder):
    """Of a model from ten good pellets, on others whose pits range from faint to plain."""
    sound = [samples.pellet(seed, 0, 0)[0] for seed in range(34)]
    for name in "good", "bad":
        (folder / name).mkdir()
    for number in range(12):
        pits = ndimage.gaussian_filter(samples.pellet(number, 0, 2)[1] / 2, 1)
        flawed = (sound[22 + number] * (1 - 0.025 * (number + 1) * pits)).astype(np.uint8)
        np.save(folder / "good" / f"{number}", sound[10 + number])
        np.save(folder / "bad" / f"{number}", flawed)
    viewer.add_image(flawed, name="pellet (synthetic)")
    dock = open_alone(viewer, "Apply Procedure")
    dock.load(ml.train_normal(sound[:10]).save(folder / "good parts"))
    dock.main.native.click()
    settle(dock)
    dock.target.value = "Validate"
    dock.validation.good.value, dock.validation.bad.value = folder / "good", folder / "bad"
    for box in dock.validation.good, dock.validation.bad:
        box.line_edit.native.setEchoMode(QLineEdit.EchoMode.NoEcho)  # it is a temporary folder
    run_and_shoot(viewer, dock, "validation")


def main():
    IMAGES.mkdir(exist_ok=True)
    viewer = napari.Viewer()
    session = session_of(viewer)
    viewer.window.resize(1366, 768)
    viewer.open_sample("napari-morphlearn", "pellet")
    run_and_shoot(viewer, open_alone(viewer, "Gold Sample Optimizer"), "optimizer")

    procedure = session.project.model.named({1: "crack", 2: "pit"})
    folder = Path(os.environ["MORPHLEARN_UNSAVED"])
    for seed in range(1, 9):
        np.save(folder / f"pellet {seed}.npy", samples.pellet(seed, cracks=seed % 3)[0])
    ml.apply_to_files(procedure, folder.glob("*.npy"), folder / "results", fail_classes="crack")
    viewer.layers.clear()
    dock = open_alone(viewer, "Review Results")
    dock.open(folder / "results")
    settle(dock)
    dock.objects.table.view.selectRow(0)
    shoot(viewer, dock, "review")

    viewer.layers.clear()
    shoot_a_validation(viewer, folder)

    viewer.layers.clear()
    session.open(None)
    for unsaved in folder.glob("*.morphlearn"):
        unsaved.unlink()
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
    with tempfile.TemporaryDirectory() as os.environ["MORPHLEARN_UNSAVED"]:
        main()
