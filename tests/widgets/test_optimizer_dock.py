import numpy as np
import pytest
from mouse import drag
from procedures import EVERY_STEP
from qtpy.QtCore import Qt
from scenes import blobs
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import warmup
from napari_morphlearn.core.annotation import Coverage
from napari_morphlearn.procedure.steps.grey import Smooth, Threshold
from napari_morphlearn.procedure.steps.mask import KeepSeeded
from napari_morphlearn.widgets.common import dock as dock_module
from napari_morphlearn.widgets.optimizer import painting

IMAGE, OBJECTS = blobs(0)
GOLD = (OBJECTS > 0).astype(np.uint8)


@pytest.fixture
def dock(viewer, open_dock):
    dock = open_dock("Gold Sample Optimizer")
    dock.settings.patience.value = 16
    return dock


@pytest.fixture
def painted(viewer, dock):
    viewer.add_image(IMAGE, name="cells")
    viewer.add_labels(GOLD.copy(), name="gold")
    return dock


def test_painting_with_the_mouse_then_run(viewer, dock, qtbot, press):
    viewer.add_image(IMAGE, name="cells")
    assert not dock.main.enabled and "New gold layer" in dock.hint.value
    dock.panel.new.native.click()
    qtbot.wait(300)
    viewer.reset_view()
    for centre in np.array(ndimage.center_of_mass(GOLD, OBJECTS, [1, 2, 3, 4])):
        drag(qtbot, viewer, centre - [0, 6], centre + np.array([0, 6]))
    qtbot.waitUntil(lambda: "cells filled in" in viewer.layers, timeout=120_000)
    assert dock.panel.mode.value == Coverage.STROKES
    dock.panel.brushes[1].native.click()
    clear = ndimage.distance_transform_edt(OBJECTS == 0)
    for place in np.argwhere((clear > 6) & (clear < 8))[40::400]:
        drag(qtbot, viewer, place, place + 1)
    strokes = viewer.layers["cells gold"].data.copy()
    assert (strokes == 1).sum() > 100 and GOLD[strokes == 1].mean() > 0.95

    assert press(dock).startswith("Done")
    assert dock.panel.mode.value == Coverage.STROKES
    assert "Dice" not in dock.status.value + dock.models.current_choice
    assert ml.score(viewer.layers["cells result"].data, GOLD).dice > 0.9
    assert np.array_equal(viewer.layers["cells gold"].data, strokes)
    assert viewer.layers.selection.active.name == "cells gold"


def test_results_take_the_geometry_of_their_source(viewer, dock, press):
    geometry = {"scale": (0.5, 0.25), "translate": (7, -3), "rotate": 30, "shear": [0.2]}
    image = viewer.add_image(IMAGE, name="cells", affine=np.diag([2, 3, 1]), units="um", **geometry)
    dock.panel.new.native.click()
    viewer.layers["cells gold"].data = GOLD.copy()
    dock.errors.value = True
    press(dock)
    for name in "cells gold", "cells result", "cells errors":
        assert viewer.layers[name].data_to_world((9, 20)) == pytest.approx(
            image.data_to_world((9, 20))
        )
    found, errors = viewer.layers["cells result"].data, viewer.layers["cells errors"].data
    assert np.array_equal(errors == 1, found < GOLD) and np.array_equal(errors == 2, found > GOLD)
    assert np.prod(dock.model.pixel_size) == pytest.approx(0.5 * 0.25 * 2 * 3)


def test_stop_keeps_the_best(viewer, painted, qtbot):
    painted.settings.patience.value = 100_000
    painted.main.native.click()
    qtbot.waitUntil(lambda: "cells result" in viewer.layers, timeout=120_000)
    painted.stop.native.click()
    qtbot.waitUntil(lambda: not painted.job.busy, timeout=60_000)
    assert painted.status.value.startswith("Stopped") and len(painted.curve.getData()[0])
    assert np.array_equal(viewer.layers["cells result"].data, painted.model.apply(IMAGE))


def test_save_and_load(painted, press, tmp_path, monkeypatch):
    press(painted)
    model = painted.model
    for typed, message in [("no/folder/m", "Cannot write"), ("m", "Saved m.morph.json")]:
        answer = (str(tmp_path / typed), "")
        monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getSaveFileName", lambda *_, a=answer: a)
        assert message in press(painted, painted.save_button)
    assert "Saved m (2).morph.json" in press(painted, painted.save_button)
    monkeypatch.setattr(dock_module, "ask_to_open", lambda *_: tmp_path / "m.morph.json")
    press(painted, painted.load_button)
    assert painted.model == model and painted.model is not model
    assert painted.steps.list.count() == len(model.chains[0].steps)


def test_a_failed_run_keeps_the_model_and_run_works_again(viewer, painted, press, monkeypatch):
    press(painted)
    good = painted.model

    def broken(*_):
        raise RuntimeError("<b>boom</b>")

    with monkeypatch.context() as patch:
        patch.setattr(ml.Project, "search", broken)
        assert "<b>boom</b>" in press(painted)
    assert painted.status.native.textFormat() == Qt.TextFormat.PlainText
    viewer.layers["gold"].data = 0 * GOLD
    assert "gold is empty" in press(painted) and painted.model is good
    viewer.layers["gold"].data = GOLD.copy()
    assert press(painted).startswith("Done")
    assert [layer.name for layer in viewer.layers] == ["cells", "gold", "cells result"]
    assert len(painted.models.choices) == 2


def test_a_few_painted_objects_bring_an_offer_and_a_region_works(viewer, painted, press):
    viewer.layers["gold"].data = (OBJECTS == 1).astype(np.uint8)
    press(painted)
    assert "11 unpainted objects" in painted.advice.value and painted.offers.visible
    painted.offers[0].native.click()
    assert painted.panel.mode.value == Coverage.REGION and "cells region" in viewer.layers
    press(painted)
    assert ml.score(viewer.layers["cells result"].data, GOLD).dice > 0.9
    assert not painted.offers.visible


def test_several_samples_give_a_held_out_score(viewer, painted, press):
    other, objects = blobs(1, shape=(120, 150), count=6)
    painted.image.value = viewer.add_image(other)
    assert painted.panel.gold.value is None and not painted.held_out.enabled
    viewer.add_labels((objects > 0).astype(np.uint8))
    assert painted.panel.mode.value == Coverage.WHOLE and "from 2 images" in press(painted)
    assert "Held out, over 2 samples: Dice 0.9" in press(painted, painted.held_out)


def test_a_step_can_be_shown_adjusted_and_restored(viewer, painted, press, qtbot):
    press(painted)
    steps = [Smooth(radius=1), Threshold(low=0.1, high=0.1), KeepSeeded(min_area=9)]
    painted.session.add_run("plain", painted.model.changed(chains=[ml.Chain(label=1, steps=steps)]))
    qtbot.waitUntil(lambda: not painted.aside.busy)
    first, learnt = painted.models.value, viewer.layers["cells result"].data.copy()
    kinds = [step.step for step in painted.model.chains[0].steps]
    painted.steps.list.setCurrentRow(kinds.index("smooth"))
    press(painted, painted.show_step)
    assert np.corrcoef(viewer.layers["cells step"].data.ravel(), IMAGE.ravel())[0, 1] > 0.98

    painted.steps.list.setCurrentRow(kinds.index("threshold"))
    painted.steps.form[0].low.value = 15
    qtbot.waitUntil(lambda: "Dice 0.000" in painted.status.value)
    assert not viewer.layers["cells result"].data.any()
    painted.steps.list.item(kinds.index("keep_seeded")).setCheckState(Qt.CheckState.Unchecked)
    assert "keep_seeded" not in [step.step for step in painted.model.chains[0].steps]
    painted.models.value = first
    qtbot.waitUntil(lambda: np.array_equal(viewer.layers["cells result"].data, learnt))


def test_a_branch_can_be_adjusted_and_switched_off(painted):
    painted.session.add_run("rule", EVERY_STEP["rule"])
    assert painted.steps.list.item(0).text().startswith("1. A clue, worth 3 points")
    painted.steps.list.setCurrentRow(0)
    painted.steps.form[0].weight.value = 5
    painted.steps.form[2].radius.value = 4
    branch = painted.model.chains[0].steps[0]
    assert (branch.weight, branch.filters) == (5, (Smooth(radius=4),))
    painted.steps.list.item(1).setCheckState(Qt.CheckState.Unchecked)
    assert [step.step for step in painted.model.chains[0].steps[:2]] == ["branch", "add_up"]
    painted.steps.list.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert "cannot come first" in painted.status.value and branch in painted.model.chains[0].steps


def test_the_users_painting_is_never_overwritten(viewer, painted, press):
    press(painted)
    result = viewer.layers["cells result"]
    result.paint((3, 3), 5)
    press(painted)
    assert result.data[3, 3] == 5 and len(viewer.layers) == 4
    press(painted, painted.copy)
    assert np.array_equal(viewer.layers["gold"].data, GOLD)
    assert painted.panel.gold.value.name == "cells gold"
    assert np.array_equal(painted.panel.gold.value.data, GOLD | painted.model.apply(IMAGE))


def test_live_mode_follows_strokes_and_undo(viewer, painted, qtbot):
    painted.live.value = True
    gold = viewer.layers["gold"]
    gold.fill(tuple(np.argwhere(OBJECTS == 1)[0]), 2)

    def classes():
        return len(painted.model.chains) if painted.model and not painted.job.busy else 0

    qtbot.waitUntil(lambda: classes() == 2, timeout=120_000)
    gold.undo()
    qtbot.waitUntil(lambda: classes() == 1, timeout=120_000)
    assert len(painted.models.choices) == 1


def test_live_mode_follows_strokes_on_a_layer_too_large_to_compare(
    viewer, painted, qtbot, monkeypatch
):
    monkeypatch.setattr(painting, "_COMPARED", 100)
    painted.live.value = True
    viewer.layers["gold"].paint((3, 3), 1)
    qtbot.waitUntil(lambda: painted.model is not None, timeout=120_000)
    assert painted.models.current_choice == "Live"


def test_a_result_never_takes_the_selection_and_can_be_painted(viewer, painted, press, qtbot):
    chosen = []
    viewer.layers.selection.events.active.connect(chosen.append)
    press(painted)
    assert not chosen
    result = viewer.layers.selection.active = viewer.layers["cells result"]
    result.mode, result.selected_label = "paint", 9
    viewer.reset_view()
    drag(qtbot, viewer, np.array([80, 90]), np.array([80, 110]))
    assert result.data[80, 100] == 9 and result._overlays["polygon"].visible


def test_objects_are_counted_and_the_next_dock_is_a_click_away(viewer, painted, press):
    painted.instances.value = True
    assert press(painted).startswith("Done. 12 objects.")
    press(painted, painted.onward)
    other = list(viewer.window.dock_widgets.values())[-1]
    assert other.main.text == "Apply" and other.model is painted.model


def test_a_first_run_shows_a_rough_try_while_it_waits_and_can_be_stopped(
    viewer, painted, press, qtbot, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(warmup, "is_pending", lambda part: part == "procedures")
        painted.main.native.click()
        qtbot.waitUntil(lambda: painted.status.value.startswith("This is a rough first try"))
        assert ml.score(viewer.layers["cells result"].data, GOLD).dice > 0.8
        assert press(painted, painted.stop) == "Stopped." and painted.model is None
        painted.main.native.click()
    qtbot.waitUntil(lambda: painted.status.value.startswith("Done"), timeout=120_000)


def test_results_are_reused_and_one_that_no_longer_holds_is_emptied(viewer, painted, press):
    removed = []
    viewer.layers.events.removed.connect(removed.append)
    viewer.layers["gold"].data[:3] = 1
    painted.errors.value = True
    press(painted)
    errors = viewer.layers["cells errors"]
    assert errors.data.any() and not viewer.layers["cells result"].visible
    for row in 0, painted.steps.list.count() - 1:
        painted.steps.list.setCurrentRow(row)
        press(painted, painted.show_step)
    assert viewer.layers["cells step"].contrast_limits[1] <= 2
    painted.errors.value = False
    assert not errors.visible and not errors.data.any() and viewer.layers["cells result"].visible
    assert not removed
