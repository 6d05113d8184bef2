"""Paint, be killed, go on, run a folder, correct it and learn again: by mouse, in a real window."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from mouse import click, drag, key
from scenes import blobs, glyph, noisy, scan
from scipy import ndimage

import napari_morphlearn as ml

PAINT_AND_WAIT = """
import sys
from pathlib import Path
import napari, numpy as np
from mouse import drag
from pytestqt.qtbot import QtBot
from pytestqt.qt_compat import qt_api
from scenes import blobs
from scipy import ndimage

viewer = napari.Viewer()
qt_api.set_qt_api(None)
bot, objects = QtBot(None), blobs(0)[1]
viewer.open(sys.argv[1], plugin="napari-morphlearn")
dock = viewer.window.add_plugin_dock_widget("napari-morphlearn", "Gold Sample Optimizer")[1]
dock.panel.new.native.click()
bot.wait(300)
viewer.reset_view()
for centre in np.array(ndimage.center_of_mass(objects, objects, [1, 2, 3, 4])):
    drag(bot, viewer, centre - [1, 7], centre + [2, 6])
dock.panel.brushes[1].native.click()
clear = ndimage.distance_transform_edt(objects == 0)
for place in np.argwhere((clear > 6) & (clear < 8))[40::400]:
    drag(bot, viewer, place, place + 1)
np.save(sys.argv[2], dock.panel.gold.value.data)
bot.wait(3000)
print("painted", flush=True)
bot.wait(60_000)
"""


def centres(review):
    return review.table[["row", "column"]].to_numpy()


def settle(qtbot, dock):
    qtbot.wait(50)
    qtbot.waitUntil(lambda: not dock._writer.busy and not dock.job.busy, timeout=60_000)
    return pd.read_csv(dock.results.folder / "images.csv").iloc[dock.row]


def test_the_whole_loop(viewer, open_dock, press, qtbot, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(4):
        tifffile.imwrite(tmp_path / f"in/{number}.tif", blobs(number)[0])
    command = [
        sys.executable,
        "-c",
        PAINT_AND_WAIT,
        tmp_path / "in/0.tif",
        tmp_path / "strokes.npy",
    ]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as first:
        said = first.stdout.readline()
        first.kill()
    assert said == "painted\n"

    optimizer = open_dock("Gold Sample Optimizer")
    press(optimizer, optimizer.project_panel.recover)
    strokes = np.load(tmp_path / "strokes.npy")
    assert len(np.unique(strokes)) == 3 and np.array_equal(optimizer.panel.gold.value.data, strokes)
    optimizer.settings.patience.value = 16
    assert press(optimizer).startswith("Done. 12 objects.")
    press(optimizer, optimizer.onward)
    applier = open_dock("Apply Procedure")
    applier.target.value, applier.folder.inputs.value = "A folder", tmp_path / "in"
    assert press(applier).startswith("4 images, 48 objects")
    press(applier, applier.folder.review)
    dock = open_dock("Review Results")
    qtbot.waitUntil(lambda: dock.canvas is not None)
    qtbot.waitUntil(lambda: dock.in_front and not applier.in_front)
    assert dock.row == dock.results.images.doubt.idxmax()

    viewer.reset_view()
    panel, places = dock.objects, centres(dock.canvas.review)
    click(qtbot, viewer, places[0])
    panel.delete.native.click()
    assert settle(qtbot, dock).objects == 11
    click(qtbot, viewer, places[1]), click(qtbot, viewer, places[2], shift=True)
    panel.merge.native.click()
    assert settle(qtbot, dock).objects == 10
    panel.tools["split"].native.click()
    drag(qtbot, viewer, places[5] - [11, 1], places[5] + [11, 1])
    assert settle(qtbot, dock).objects == 11
    for _ in range(3):
        panel.undo.native.click()
    panel.tools["paint"].native.click()
    clear = np.unravel_index(
        ndimage.distance_transform_edt(np.pad(dock.canvas.review.labels() == 0, 1)).argmax(),
        (162, 202),
    )
    drag(qtbot, viewer, np.array(clear) - 2, np.array(clear))
    row = settle(qtbot, dock)
    assert (row.objects, row.model_objects, row.corrected) == (13, 12, True)
    dock.verdict.value = "fail"
    assert settle(qtbot, dock).verdict == "fail"

    corrected = dock.row
    key(qtbot, viewer, "PageDown")
    for _ in range(3):
        press(dock)
    dock.table.view.selectRow(0)
    assert dock.row == corrected and len(dock.canvas.review.table) == 13
    old = optimizer.model
    press(dock, dock.learn)
    unseen = 3 if corrected == 0 else 2
    assert f"On {unseen} accepted images that neither" in dock.relearning.scores.value
    assert optimizer.model is old
    press(dock, dock.relearning.use)
    assert optimizer.model == dock.results.model != old
    assert dock.results.images.objects[corrected] == 13


def test_a_banks_folder_is_dropped_sorted_and_zoomed(viewer, qtbot, tmp_path):
    bank = ml.train_gse([noisy(glyph(n)) for n in range(2)], ["fork", "hook"])
    for count in 1, 2:
        np.save(
            tmp_path / f"{count}.npy", scan((400, 500), [(0, 60, 50, 0), (1, 300, 400, 0)][:count])
        )
    (tmp_path / "bad.tif").write_text("no image")
    ml.apply_to_files(bank, tmp_path, tmp_path / "out")
    viewer.open(tmp_path / "out", plugin="napari-morphlearn")
    (dock,) = viewer.window.dock_widgets.values()
    qtbot.waitUntil(lambda: dock.canvas is not None, timeout=120_000)
    dock.table.view.horizontalHeader().sectionClicked.emit(1)
    assert dock.table.keys.tolist() == [2, 0, 1]
    dock.table.view.selectRow(0)
    assert dock.canvas is None and "Cannot read bad.tif" in dock.status.value
    dock.table.view.selectRow(2)
    hook = int(np.argmax(dock.canvas.review.table["class"] == "hook"))
    dock.objects.table.view.selectRow(hook)
    assert viewer.scene.camera.center[-2:] == pytest.approx((300, 400), abs=2)
    dock.objects.reclass.native.click()
    assert settle(qtbot, dock).count_fork == 2
    dock.objects.tools["paint"].native.click()
    click(qtbot, viewer, (330, 440))
    assert settle(qtbot, dock).objects == 3 == len(dock.canvas.objects.data)
