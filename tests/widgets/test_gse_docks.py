import numpy as np
import pytest
from scenes import glyph, noisy, scan

PLACED = [(0, 50, 60, 0), (1, 60, 170, 0), (2, 140, 110, 0)]
IMAGE = scan((200, 240), PLACED)
CENTRES = np.array([(y, x) for _, y, x, _ in PLACED])
NAMES = ["fork", "<b>hook</b>", "{star}"]


@pytest.fixture
def trained(viewer, open_dock, press):
    viewer.add_image(IMAGE, name="tile", scale=(0.5, 0.5), translate=(10, 20))
    dock = open_dock("GSE Training")
    dock.panel.new[1].native.click()
    for name, centre in zip(NAMES, CENTRES):
        dock.panel.class_name.value = name
        dock.panel.marks.value.add(centre)
    assert "Trained 3" in press(dock)
    return dock


def test_entries_lie_over_their_examples(viewer, trained):
    layer, entries = viewer.layers["tile entries"], trained.model.entries
    assert [gse.label for gse in trained.model.gses] == NAMES
    assert np.array_equal(layer.data, entries[["y", "x"]] + CENTRES[entries.example] - 30)
    assert {"class", "order", "grey value", "kind"} <= set(layer.features)
    assert tuple(layer.translate) == (10, 20) and len(trained.stems.listDataItems())


@pytest.mark.parametrize("method", ["paper", "robust"])
def test_boxes_and_paint_on_two_images(viewer, open_dock, press, method):
    dock = open_dock("GSE Training")
    dock.settings.method.value = method
    viewer.add_image(IMAGE)
    dock.panel.new[0].native.click()
    dock.panel.class_name.value = "fork"
    dock.panel.marks.value.add_rectangles([[(20, 30), (80, 90)]])
    press(dock)
    dock.image.value = viewer.add_image(noisy(glyph(4, 81)))
    assert dock.panel.marks.value is None
    dock.panel.marks.value = viewer.add_labels(3 * (glyph(4, 81) < 110).astype(np.uint8))
    assert dock.panel.names() == ["fork", "class 3"]
    dock.panel.thumbnails.list.item(1).setText("twig")
    press(dock)
    assert [gse.label for gse in dock.model.gses] == ["fork", "twig"]


def test_examples_are_added_to_and_removed_from_a_saved_bank(viewer, trained, press, tmp_path):
    trained.load(trained.model.save(tmp_path / "b"))
    trained.panel.thumbnails.list.setCurrentRow(0)
    trained.panel.remove.native.click()
    trained.image.value = viewer.add_image(noisy(glyph(5)))
    trained.panel.marks.value = viewer.add_points([(30, 30)], features={"class": ["new"]})
    press(trained)
    assert [gse.label for gse in trained.model.gses] == [*NAMES[1:], "new"]


def test_each_plane_of_a_stack(viewer, trained, open_dock, press, qtbot):
    dock = open_dock("GSE Recognition")
    stack = [noisy(glyph(2), 7), np.full((61, 61), 230, np.uint8), noisy(glyph(0), 8)]
    dock.image.value = viewer.add_image(np.array(stack), name="queries")
    dock.mode.value = "Whole image"
    press(dock)
    assert viewer.layers["queries matches"].features["class"].tolist() == [
        NAMES[2],
        "unknown",
        "fork",
    ]
    qtbot.waitUntil(lambda: "queries matched entries" in viewer.layers)
    assert dock.findings.distances.rowCount() == 3


def test_marked_places(viewer, trained, open_dock, press):
    dock = open_dock("GSE Recognition")
    dock.mode.value = "Marked places"
    dock.places.value = viewer.add_points(CENTRES[::-1] / 2 + [10, 20])
    press(dock)
    boxes = viewer.layers["tile matches"]
    assert boxes.features["class"].tolist() == NAMES[::-1]
    assert np.mean(boxes.data, axis=1) == pytest.approx(CENTRES[::-1], abs=0.5)


@pytest.fixture
def scanned(viewer, trained, open_dock, press):
    dock = open_dock("GSE Recognition")
    placed = [(0, 60, 50, 20), (2, 70, 150, -15), (0, 160, 90, 0), (7, 160, 190, 0)]
    dock.image.value = viewer.add_image(scan((220, 240), placed, 3), name="new", scale=(2, 2))
    assert dock.mode.value == "Scan"
    press(dock)
    return dock


def classes_found(viewer):
    return viewer.layers["new hits"].features.sort_values("y")["class"].tolist()


def test_a_scan_its_slider_and_why_a_hit_matched(viewer, scanned, qtbot):
    assert classes_found(viewer) == ["fork", NAMES[2], "fork"]
    response, hits = viewer.layers["new response"], viewer.layers["new hits"]
    peak = response.data_to_world(np.unravel_index(response.data.argmax(), response.data.shape))
    assert np.abs(2 * hits.features[["y", "x"]].to_numpy() - peak).max(axis=1).min() < 8
    turned = int(hits.features.angle.idxmax())
    top_edge = hits.data[turned][1] - hits.data[turned][0]
    assert np.degrees(np.arctan2(-top_edge[0], top_edge[1])) == pytest.approx(20, abs=3)
    hits.selected_data = {turned}
    qtbot.waitUntil(lambda: f"Result {turned + 1} is 'fork'" in scanned.findings.why.value)
    assert viewer.layers["new matched entries"].data.mean(axis=0) == pytest.approx((60, 50), abs=10)
    scanned.sensitivity.number.value = 0.1
    qtbot.waitUntil(lambda: classes_found(viewer) == [])
    scanned.sensitivity.number.value = 1
    qtbot.waitUntil(lambda: classes_found(viewer) == ["fork", NAMES[2], "fork"])
    assert not scanned.job.busy and viewer.layers["new hits"] is hits
    assert sorted(hits.text.values) == ["fork", "fork", NAMES[2]]
    assert len(np.unique(hits.edge_color, axis=0)) == 2 and not hits.face_color[:, 3].any()


def test_corrections_are_learnt_in_one_click(viewer, scanned, press):
    hits = viewer.layers["new hits"]
    hits.selected_data = {int(hits.features.x.idxmax())}
    press(scanned, scanned.wrong)
    scanned.missed_class.value = NAMES[1]
    press(scanned, scanned.add)
    viewer.layers["new missed"].add((160, 190))
    press(scanned, scanned.retrain)
    assert sorted(classes_found(viewer)) == [NAMES[1], "fork", "fork"]


def test_clean_surroundings_serve_as_background(trained, press, qtbot):
    trained.clean.value = True
    press(trained)
    assert len(trained.model.find(IMAGE)) == 3
    qtbot.waitUntil(lambda: "No class responds" in trained.notes.value)


def test_a_stopped_scan_says_how_much_of_a_stack_it_covers(
    viewer, trained, open_dock, press, qtbot
):
    dock = open_dock("GSE Recognition")
    viewer.add_image(np.broadcast_to(IMAGE, (2000, *IMAGE.shape)), name="stack")
    dock.main.native.click()
    qtbot.waitUntil(lambda: dock.status.value.startswith("Plane"), timeout=120_000)
    status = press(dock, dock.stop)
    planes = len(viewer.layers["stack hits"].data) // 3
    assert status.startswith("Stopped. Found") and f"first {planes} of 2000 planes" in status


@pytest.mark.parametrize("tool", [0, 1], ids=["boxes", "points"])
def test_the_same_tool_marks_one_image_after_another(viewer, open_dock, press, qtbot, tool):
    dock = open_dock("GSE Training")
    for number in range(3):
        viewer.add_image(noisy(glyph(number, 81)), name=f"tile {number}")
        dock.panel.new[tool].native.click()
        dock.panel.class_name.value = f"kind {number}"
        if tool:
            dock.panel.marks.value.add((40, 40))
        else:
            dock.panel.marks.value.add_rectangles([[(10, 10), (70, 70)]])
        qtbot.wait(50)
        assert "Unexpected" not in dock.status.value
    assert "Trained 3" in press(dock)
