"""The docks display one project, and nothing that the user has said is lost."""

import numpy as np
import pytest
import tifffile
from mouse import key
from scenes import blobs, glyph, noisy, scan

import napari_morphlearn as ml
from napari_morphlearn.core.annotation import Coverage
from napari_morphlearn.widgets.state.autosave import unsaved_projects

IMAGE, OBJECTS = blobs(0)
GOLD = (OBJECTS > 0).astype(np.uint8)


@pytest.fixture
def dock(open_dock):
    dock = open_dock("Gold Sample Optimizer")
    dock.settings.patience.value = 8
    return dock


@pytest.fixture
def folder(dock, qtbot, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(30):
        tifffile.imwrite(tmp_path / f"in/{number:02}.tif", blobs(number, count=3 + number % 9)[0])
    dock.project_panel.add([tmp_path / "in"])
    qtbot.waitUntil(lambda: dock.project_panel.strip.count() == 30)
    return tmp_path / "in"


def paint(dock, labels):
    dock.panel.new.native.click()
    dock.panel.gold.value.data_setitem(np.nonzero(labels), 1)
    dock.panel.mode.value = Coverage.WHOLE


def visible(viewer):
    return [layer.name for layer in viewer.layers if layer.visible]


def test_thirty_images_take_three_layers(viewer, dock, folder, press, qtbot):
    removed, first = [], blobs(0, count=3)[1] > 0
    viewer.layers.events.removed.connect(removed.append)
    paint(dock, first)
    press(dock)
    for number in range(1, 12):
        key(qtbot, viewer, "PageDown")
        qtbot.waitUntil(lambda: not dock.aside.busy)
        assert dock.status.value == f"{number:02}.tif: {3 + number % 9} objects."
        assert sorted(visible(viewer)) == [f"{number:02}.tif", f"{number:02}.tif result"]
    paint(dock, blobs(11, count=5)[1] > 0)
    dock.project_panel.strip.setCurrentRow(0)
    dock.panel.gold.value.undo()
    assert np.array_equal(dock.panel.gold.value.data, first)
    assert press(dock).startswith("Done, from 2 images") and len(viewer.layers) == 3 and not removed


def test_closing_layers_and_docks_loses_nothing(viewer, dock, open_dock, press):
    viewer.add_image(IMAGE, name="cells", scale=(0.5, 0.5), units="um")
    paint(dock, GOLD)
    dock.panel.mode.value = "One region"
    gold = dock.panel.gold.value
    viewer.window.remove_dock_widget(dock.native)
    gold.paint((0, 0), 1)
    wanted = gold.data.copy()
    viewer.layers.clear()
    (kept,) = ml.Project.load(unsaved_projects()[0]).images
    assert kept.painting.outlines and kept.scale.size == (0.5, 0.5)
    dock = open_dock("Gold Sample Optimizer")
    assert dock.settings.patience.value == 8 and press(dock).startswith("Done")
    assert np.array_equal(dock.panel.gold.value.data, wanted) and dock.model.pixel_size == (
        0.5,
        0.5,
    )
    assert dock.panel.mode.value == "One region" and len(dock.panel.region.value.data) == 1
    viewer.layers.remove(dock.panel.gold.value)
    viewer.add_labels(0 * GOLD)
    assert dock.panel.new.text == "Show painting"
    dock.panel.new.native.click()
    assert np.array_equal(dock.panel.gold.value.data, wanted)


def test_a_dropped_project_goes_on_and_repeats_even_a_stopped_run(
    viewer, dock, folder, press, qtbot, tmp_path
):
    paint(dock, blobs(0, count=3)[1] > 0)
    dock.panel.classes.class_name.value = "nucleus"
    press(dock)
    dock.panel.gold.value.paint((0, 0), 1)
    dock.settings.patience.value = 100_000
    dock.main.native.click()
    qtbot.waitUntil(lambda: dock.status.value.startswith("Generation"), timeout=60_000)
    press(dock, dock.stop)
    model, path = dock.model, dock.session.save_as(tmp_path / "study")
    assert not unsaved_projects() and model.class_names == {1: "nucleus"}
    assert ml.Project.load(path).learn().model_dump() == model.model_dump()
    dock.session.open(None)
    assert dock.model is None and dock.panel.gold.value is None
    (folder / "05.tif").unlink()
    viewer.open(path, plugin="napari-morphlearn")
    qtbot.waitUntil(lambda: "'05.tif' is missing" in dock.project_panel.note.value)
    assert dock.model == model and dock.panel.gold.value.data[0, 0] == 1
    assert dock.panel.classes.class_name.value == "nucleus"
    dock.panel.gold.value.paint((0, 199), 1)
    before = path.read_bytes()
    qtbot.waitUntil(lambda: path.read_bytes() != before)


def test_a_project_file_that_another_program_changed_is_left_alone(viewer, dock, tmp_path):
    viewer.add_image(IMAGE)
    path = dock.session.save_as(tmp_path / "study")
    path.write_bytes(b"theirs")
    paint(dock, GOLD)
    dock.session.save()
    assert path.read_bytes() == b"theirs" and "Another program" in dock.status.value
    assert ml.Project.load(unsaved_projects()[0]).images[0].painting


def test_a_restored_run_is_the_one_that_is_applied(viewer, dock, press):
    viewer.add_image(IMAGE)
    paint(dock, GOLD)
    press(dock), press(dock)
    for title in "Run 1", "Run 2", "Run 1":
        dock.models.value = next(run for run in dock.models.choices if run.title == title)
        press(dock, dock.onward)
        assert list(viewer.window.dock_widgets.values())[-1].models.current_choice == title


def test_a_loaded_model_keeps_split_ticked(viewer, dock, press, blob_procedure, tmp_path):
    dock.load(blob_procedure.changed(splitting=ml.Splitting()).save(tmp_path / "m"))
    viewer.add_image(IMAGE)
    paint(dock, GOLD)
    press(dock)
    assert dock.instances.value and dock.model.instances


def test_classes_keep_their_painted_colours(viewer, dock, press):
    viewer.add_image(noisy(40 + 60.0 * np.where(OBJECTS, 1 + OBJECTS % 2, 0)), name="a")
    gold = viewer.add_labels(np.where(OBJECTS, 3 + 4 * (OBJECTS % 2), 0))
    press(dock)
    for label in 3, 7:
        assert viewer.layers["a result"].get_color(label) == pytest.approx(
            gold.get_color(label), abs=0.01
        )


@pytest.mark.parametrize("splitting", [None, ml.Splitting()])
def test_erased_objects_leave_the_measurements(viewer, open_dock, press, blob_procedure, splitting):
    viewer.add_image(IMAGE, name="a")
    dock = open_dock("Apply Procedure")
    dock.session.add_run("m", blob_procedure.changed(splitting=splitting))
    press(dock)
    for number in 1, 2:
        viewer.layers["a result"].fill(tuple(np.argwhere(number == OBJECTS).mean(axis=0)), 0)
    assert "10 objects" in press(dock, dock.table)
    assert len(viewer.layers.selection.active.features) == 10


def test_where_to_paint_goes_there_with_a_brush(viewer, dock, folder, press, qtbot):
    paint(dock, blobs(0, count=3)[1] > 0)
    press(dock)
    faint = blobs(4, count=0)[0]
    fading = np.linspace(0.1, 0.6, 80)  # so that some objects lie near any threshold
    faint[40:120, 110:190] += (90 * fading * (blobs(5, 9, 9, (80, 80), 2)[1] > 0)).astype(np.uint8)
    dock.session.project.add(faint, "faint")
    assert "in 'faint'" in press(dock, dock.where)
    assert viewer.scene.camera.center[-2:] == pytest.approx((80, 150), abs=40)
    gold = viewer.layers.selection.active
    assert (gold.name, gold.mode, dock.panel.mode.value) == ("faint gold", "paint", "Strokes")


def test_examples_on_many_images_leave_one_in_view(viewer, open_dock, press, tmp_path):
    dock = open_dock("GSE Training")
    for number in range(6):
        viewer.add_image(noisy(glyph(number, 71)), name=f"image {number}")
        dock.panel.class_name.value = f"kind {number}"
        dock.panel.new[0].native.click()
        dock.panel.marks.value.add_rectangles([[(5, 5), (65, 65)]])
    assert "Trained 6" in press(dock) and len(viewer.layers) == 8
    assert sorted(visible(viewer)) == ["image 5", "image 5 entries", "image 5 examples"]
    viewer.layers.clear()
    dock.project_panel.refresh()
    dock.project_panel.strip.setCurrentRow(2)
    assert (
        dock.panel.marks.value.features["class"].tolist() == ["kind 2"] and len(viewer.layers) == 3
    )
    bank = dock.model
    press(dock)
    assert ml.Project.load(dock.session.save_as(tmp_path / "a")).learn() == dock.model == bank
    press(dock, dock.onward)
    assert list(viewer.window.dock_widgets.values())[-1].mode.value == "Scan"


def test_corrections_on_two_images_are_both_learnt(viewer, open_dock, press):
    dock = open_dock("GSE Recognition")
    dock.session.add_run("bank", ml.train_gse([noisy(glyph(n)) for n in range(2)], ["a", "b"]))
    first = scan((120, 220), [(0, 60, 50, 0), (7, 60, 160, 0)])
    viewer.add_image(first, name="A")
    press(dock), press(dock, dock.add)
    viewer.layers["A missed"].add((60, 160))
    viewer.add_image(second := scan((120, 220), [(0, 60, 50, 0), (1, 60, 160, 0)], 1), name="B")
    press(dock)
    hits = dock.findings.boxes
    hits.selected_data = {int(hits.features.x.idxmax())}
    press(dock, dock.wrong), press(dock, dock.retrain)
    assert dock.model.find(first).label.tolist() == ["a", "a"]
    assert dock.model.find(second).label.tolist() == ["a"]
