"""What goes wrong in real viewers: layers and docks that change under a run."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qtpy.QtWidgets import QWidget
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.widgets.common import job

IMAGE, OBJECTS = blobs(0)
GOLD = (OBJECTS > 0).astype(np.int32)
DOCKS = [
    "Gold Sample Optimizer",
    "Apply Procedure",
    "GSE Training",
    "GSE Recognition",
    "Review Results",
]


@pytest.fixture
def running(viewer, open_dock, qtbot):
    viewer.add_image(IMAGE, name="cells")
    viewer.add_labels(GOLD.copy(), name="gold")
    dock = open_dock(DOCKS[0])
    dock.settings.patience.value = 100_000
    dock.main.native.click()
    qtbot.waitUntil(lambda: "cells result" in viewer.layers, timeout=120_000)
    return dock


@pytest.mark.parametrize(
    "meddle",
    [
        lambda layers: setattr(layers["cells"], "name", "renamed"),
        lambda layers: layers.remove("gold"),
        lambda layers: layers.remove("cells result"),
        lambda layers: layers["gold"].fill((0, 0), 1),
        lambda layers: layers.clear(),
    ],
    ids=["rename", "delete gold", "delete result", "repaint", "delete all"],
)
def test_layers_change_during_a_run(viewer, running, press, meddle):
    meddle(viewer.layers)
    assert press(running, running.stop).startswith("Stopped")
    assert ml.score(running.model.apply(IMAGE), GOLD).dice > 0.9
    assert running.image.current_choice in [layer.name for layer in viewer.layers] + [""]


def test_the_dock_is_closed_during_a_run_and_opened_again(viewer, running, open_dock, qtbot, press):
    viewer.window.remove_dock_widget(running.native)
    qtbot.waitUntil(lambda: not job._running, timeout=60_000)
    viewer.add_labels(GOLD.copy())
    dock = open_dock(DOCKS[0])
    assert dock is not running and dock.model is not None
    dock.settings.patience.value = 8
    assert press(dock).startswith("Done")


def test_the_viewer_is_closed_during_a_run(viewer, running, qtbot):
    viewer.close()
    qtbot.waitUntil(lambda: not job._running, timeout=30_000)
    qtbot.wait(100)
    assert not job._running


def test_two_docks_run_while_labels_are_painted(viewer, running, open_dock, qtbot, blob_procedure):
    other = open_dock(DOCKS[1])
    other.session.add_run("other", blob_procedure)
    other.image.value = viewer.add_image(np.stack([IMAGE] * 20), name="stack")
    other.main.native.click()
    for x in range(0, 200, 4):
        viewer.layers["gold"].paint((5, x), x + 1)
    qtbot.waitUntil(lambda: not other.job.busy, timeout=120_000)
    assert other.status.value.startswith("240 objects") and running.job.busy


def test_the_same_on_numbas_workqueue_layer():
    name = f"{Path(__file__)}::test_two_docks_run_while_labels_are_painted"
    environment = {**os.environ, "NUMBA_THREADING_LAYER": "workqueue"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", name], env=environment, capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode()[-2000:]


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_docks_fit_a_small_screen_with_long_names_and_a_5d_layer(viewer, open_dock, qtbot, theme):
    viewer.theme = theme
    viewer.add_image(np.zeros((2, 2, 2, 30, 30)), name="five")
    viewer.add_image(IMAGE, name="a very long name " * 20)
    viewer.add_labels(GOLD, name="another very long name " * 20)
    for name in DOCKS:
        dock = open_dock(name)
        qtbot.wait(50)
        size = dock.native.minimumSizeHint()
        assert size.width() <= 360 and size.height() <= 400
        assert dock.body.native.minimumSizeHint().width() <= 330
        assert dock.main.enabled or dock.hint.value


def test_a_2d_image_beside_a_5d_layer_in_3d_view(viewer, open_dock, press):
    viewer.add_image(np.zeros((2, 2, 2, 30, 30)), scale=(1, 1, 3, 2, 2))
    viewer.add_image(IMAGE, name="cells")
    viewer.add_labels(GOLD)
    dock = open_dock(DOCKS[0])
    dock.settings.patience.value, viewer.dims.ndisplay = 8, 3
    press(dock)
    assert ml.score(viewer.layers["cells result"].data, GOLD).dice > 0.9


def test_a_painted_plane_of_a_4d_stack_and_rolled_axes(viewer, open_dock, press):
    stack, gold = np.broadcast_to(IMAGE, (2, 3, 160, 200)), np.zeros((2, 3, 160, 200), np.uint8)
    gold[1, 2] = GOLD
    image = viewer.add_image(stack, name="cells", scale=(5, 2, 0.5, 0.5))
    viewer.add_labels(gold, scale=image.scale)
    viewer.dims.current_step = (1, 2, 0, 0)
    dock = open_dock(DOCKS[0])
    dock.settings.patience.value = 8
    assert "Dice 0.9" in press(dock)
    assert viewer.layers["cells result"].data_to_world((0, 0, 8, 8)) == image.data_to_world(
        (1, 2, 8, 8)
    )
    viewer.dims.roll()
    assert not dock.main.enabled and "Roll the axes back" in dock.hint.value


def test_a_gold_that_does_not_lie_on_the_image(viewer, open_dock, press):
    viewer.add_image(np.dstack([IMAGE] * 3), name="cells", scale=(0.5, 0.5), rgb=True)
    dock = open_dock(DOCKS[0])
    dock.settings.patience.value = 8
    dock.panel.gold.value = viewer.add_labels(GOLD[:100])
    assert not dock.main.enabled and "shape (100, 200)" in dock.hint.value
    dock.panel.gold.value = viewer.add_image(np.uint8(255 * GOLD), name="mask opened as an image")
    assert "does not lie on the image" in dock.hint.value
    dock.attempt(dock.panel.line_up.native.click)
    assert "Dice 0.9" in press(dock)


def test_every_sample_opens_and_the_docks_are_in_the_layers_menus(viewer):
    from npe2 import PluginManifest

    contributions = PluginManifest.from_distribution("napari-morphlearn").contributions
    for sample in contributions.sample_data:
        layers = viewer.open_sample("napari-morphlearn", sample.key)
        assert all("synthetic" in layer.name for layer in layers) == (sample.key != "coins")
    in_menus = {item.command for items in contributions.menus.values() for item in items}
    assert in_menus == {widget.command for widget in contributions.widgets}


def test_two_jobs_do_not_undo_each_others_change_to_the_garbage_collector(qtbot):
    parent, usual = QWidget(), gc.get_threshold()
    first, second = jobs = [job.Job(parent, lambda *_: None) for _ in range(2)]
    for each in jobs:
        each.start(lambda run: iter(()), print)
    first.abandon()
    assert gc.get_threshold()[2] > usual[2]
    second.abandon()
    assert gc.get_threshold() == usual
