"""The optimizer shows what the strokes mean while the user paints."""

import numpy as np
import pytest
from mouse import drag
from scenes import across, blobs

import napari_morphlearn as ml
from napari_morphlearn.core.annotation import Coverage, background_label

IMAGE, OBJECTS = blobs(0)


@pytest.fixture
def dock(viewer, open_dock):
    dock = open_dock("Gold Sample Optimizer")
    dock.settings.patience.value = 16
    viewer.add_image(IMAGE, name="cells")
    dock.panel.new.native.click()
    return dock


@pytest.fixture
def paint(viewer, dock, qtbot):
    """Paint a mask, and return what is then filled in."""

    def paint(mask, label=1):
        dock.filling.last = None
        dock.panel.gold.value.data_setitem(np.nonzero(mask), label)
        qtbot.waitUntil(
            lambda: bool(dock.filling.last and dock.filling.last.is_whole), timeout=120_000
        )
        return viewer.layers["cells filled in"].data

    return paint


def test_object_strokes_are_filled_in_and_learnt_with_no_mode_to_choose(viewer, dock, paint, press):
    strokes = across(OBJECTS, [1, 2, 3, 4])
    filled = paint(strokes).copy()
    assert dock.panel.mode.value == Coverage.STROKES
    assert np.array_equal(filled, ml.complete(IMAGE, strokes, where=strokes))
    assert viewer.layers.selection.active.name == "cells gold"
    assert press(dock).startswith("Done. 12 objects.")
    found = viewer.layers["cells result"].data
    assert ml.score(found, OBJECTS).dice > 0.9
    assert np.array_equal(viewer.layers["cells errors"].data > 0, found != filled)
    assert not viewer.layers["cells filled in"].visible
    paint(across(OBJECTS, [5]))
    assert viewer.layers["cells filled in"].visible
    assert not viewer.layers["cells result"].visible


def test_a_slow_drag_is_a_stroke_too(viewer, dock, qtbot):
    qtbot.wait(300)
    viewer.reset_view()
    drag(qtbot, viewer, np.array([80, 60]), np.array([80, 120]), pause=200)
    qtbot.waitUntil(lambda: dock.filling.last is not None, timeout=120_000)
    assert dock.panel.mode.value == Coverage.STROKES


def test_with_split_a_background_line_shows_two_objects_at_once(dock, paint):
    dock.instances.native.click()
    assert "Background line" in dock.panel.meaning.value
    assert paint(across(OBJECTS, [1, 2, 3])).max() == 12
    y, x = np.argwhere(OBJECTS == 4).mean(axis=0).round().astype(int)
    line = np.zeros(IMAGE.shape, bool)
    line[y - 11 : y + 12, x : x + 2] = True
    assert paint(line, background_label(dock.panel.gold.value.data)).max() == 13


def test_a_painting_that_is_called_complete_is_not_filled_in(viewer, dock, paint):
    paint(OBJECTS > 0)
    dock.panel.mode.value = Coverage.WHOLE
    assert not viewer.layers["cells filled in"].visible
    dock.panel.catch_up()
    assert dock.session.project.samples(dock.session.project.procedure_recipe())[0].where is None


def test_a_second_image_is_filled_in_too(viewer, dock, paint, press, qtbot):
    paint(across(OBJECTS, [1, 2, 3]))
    press(dock)
    other, objects = blobs(1)
    viewer.add_image(other, name="more")
    dock.panel.new.native.click()
    dock.filling.last = None
    dock.panel.gold.value.data_setitem(np.nonzero(across(objects, [1])), 1)
    qtbot.waitUntil(lambda: bool(dock.filling.last and dock.filling.last.is_whole), timeout=120_000)
    layer = viewer.layers["more filled in"]
    picture = viewer.screenshot(flash=False)[..., :3].astype(int)
    assert np.mean(np.ptp(picture, axis=-1) > 20) > 0.03  # it is drawn over the grey image
    assert ml.score(layer.data, objects).dice > 0.9
