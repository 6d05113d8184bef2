import numpy as np
import pandas as pd
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QDesktopServices

import napari_morphlearn as ml
from napari_morphlearn.samples import pellet, tray


def test_a_click_on_the_curve_sets_the_models_sensitivity(
    open_dock, press, qtbot, pit_procedure, good_and_bad, tmp_path, monkeypatch
):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: None)
    dock = open_dock("Apply Procedure")
    dock.load(pit_procedure.save(tmp_path / "m"))
    dock.target.value, panel = "Validate", dock.validation
    panel.good.value, panel.bad.value = good_and_bad
    press(dock)
    assert "Escapes: 1 of 4" in panel.counts.value
    qtbot.wait(100)
    corner = panel.plot.mapFromScene(panel.plot.getViewBox().mapViewToScene(QPointF(1, 1)))
    qtbot.mouseClick(panel.plot.viewport(), Qt.MouseButton.LeftButton, pos=corner)
    assert "Escapes: 0 of 4" in panel.counts.value and "same images" in panel.counts.value
    assert dock.sensitivity.number.value > 1 and dock.model.tolerance > 1
    press(dock, panel.report)
    assert (tmp_path / "good validation" / "validation.html").exists()


def test_the_slider_changes_the_result_and_is_kept_in_the_project(
    viewer, open_dock, press, qtbot, pit_procedure, tmp_path
):
    dock = open_dock("Apply Procedure")
    dock.load(pit_procedure.save(tmp_path / "m"))
    viewer.add_image(pellet(1, cracks=0)[0], name="p")
    assert press(dock).startswith("7 objects")
    dock.sensitivity.number.value = 0.02
    qtbot.waitUntil(lambda: dock.status.value.startswith("0 objects"))
    assert ml.Project.load(dock.session.save_as(tmp_path / "s")).learn().tolerance == 0.02


def test_good_parts_give_a_heat_map_and_objects(viewer, open_dock, press, qtbot, good_and_bad):
    viewer.add_image(np.load(good_and_bad[1] / "&lt;1.npy"), name="p")
    dock = open_dock("GSE Training")
    dock.good_parts.folder.value = good_and_bad[0]
    press(dock, dock.good_parts.learn)
    qtbot.waitUntil(lambda: "p response" in viewer.layers, timeout=60_000)
    qtbot.waitUntil(lambda: viewer.layers["p result"].data.any())
    heat = viewer.layers["p response"].data
    assert viewer.layers["p result"].data[100, 200] and heat[100, 200] > 1 > heat[250, 60]


def test_parts_on_a_layer_and_in_a_folder(viewer, open_dock, press, tray_models, tmp_path):
    dock, image = open_dock("Apply Procedure"), tray(2, ["pit", "chip", ""])[0]
    for name, model in zip("ab", tray_models):
        dock.load(model.save(tmp_path / name))
    dock.related.within.value = dock.session.project.runs[0]
    viewer.add_image(image)
    assert press(dock).startswith("1 object")
    dock.related.margin.value = 50
    assert press(dock).startswith("0 objects")
    (tmp_path / "in").mkdir()
    np.save(tmp_path / "in" / "a", image)
    dock.target.value, dock.folder.inputs.value, dock.related.margin.value = (
        "A folder",
        tmp_path / "in",
        3,
    )
    assert "3 parts" in press(dock)
    assert pd.read_csv(tmp_path / "in results" / "parts.csv").chips.sum() == 1
