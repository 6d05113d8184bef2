"""The docks work on the picture that the user sees."""

import numpy as np
import pytest
from scenes import blobs

IMAGE, OBJECTS = blobs(0)
OTHER = blobs(1, count=5)[0]
GOLD = (OBJECTS > 0).astype(np.uint8)


def names(viewer):
    return [layer.name for layer in viewer.layers]


@pytest.fixture
def applier(viewer, open_dock, blob_procedure):
    viewer.add_image(IMAGE, name="first")
    dock = open_dock("Apply Procedure")
    dock.session.add_run("blobs", blob_procedure)
    return dock


def test_a_newly_opened_image_is_the_one_that_is_used(viewer, applier, press):
    applier.gold.value = viewer.add_labels(GOLD)
    viewer.add_image(OTHER, name="second")
    assert press(applier).startswith("5 objects") and "Dice" not in applier.status.value


def test_a_mask_or_a_channel_does_not_take_the_images_place(viewer, applier):
    viewer.add_image(255 * GOLD)
    viewer.add_image(OTHER, blending="additive")
    assert applier.image.value.name == "first"


def test_a_covered_or_hidden_image_is_brought_into_view(viewer, applier, press):
    viewer.add_image(OTHER, name="second")
    press(applier)
    applier.image.value, viewer.layers["first"].visible = viewer.layers["first"], False
    applier.gold.value = viewer.add_labels(GOLD, name="gold")
    press(applier)
    assert names(viewer)[:5] == ["second", "second result", "second objects", "first", "gold"]
    assert viewer.layers["first"].visible


def test_a_result_stays_under_an_image_that_was_opened_during_the_run(viewer, applier, qtbot):
    applier.main.native.click()
    viewer.add_image(OTHER, name="second")
    qtbot.waitUntil(lambda: not applier.job.busy, timeout=120_000)
    assert names(viewer) == ["first", "first result", "first objects", "second"]


@pytest.mark.parametrize("dock_first", [True, False])
def test_a_mask_that_opened_as_an_image_becomes_the_gold(viewer, open_dock, dock_first):
    dock = dock_first and open_dock("Gold Sample Optimizer")
    image, mask = viewer.add_image(IMAGE), viewer.add_image(255 * GOLD)
    dock = dock or open_dock("Gold Sample Optimizer")
    assert (dock.image.value, dock.panel.gold.value, dock.main.enabled) == (image, mask, True)


def test_the_optimizer_moves_on_and_ends_on_the_painted_image(viewer, open_dock, press):
    first, dock = viewer.add_image(IMAGE, name="first"), open_dock("Gold Sample Optimizer")
    viewer.add_labels(GOLD)
    clean = viewer.add_image(blobs(2, count=0)[0][:90])
    assert dock.image.value is clean and not first.visible
    dock.panel.clean.native.click()
    assert press(dock).startswith("Done, from 2 images. 12 objects")
    assert dock.image.value is first and first.visible and not clean.visible
    assert viewer.layers["first result"].visible and viewer.layers["first result"].data.any()


def test_choosing_no_gold_is_noticed(viewer, open_dock):
    viewer.add_image(IMAGE)
    viewer.add_labels(GOLD)
    dock = open_dock("Gold Sample Optimizer")
    dock.panel.gold.native.setCurrentIndex(0)
    assert not dock.main.enabled and "New gold layer" in dock.hint.value


def test_an_image_comes_back_as_it_was_left(viewer, open_dock):
    first, dock = viewer.add_image(IMAGE), open_dock("Gold Sample Optimizer")
    dock.panel.clean.native.click()
    viewer.add_labels(GOLD)
    dock.panel.mode.value = "One region"
    region = dock.panel.region.value
    viewer.add_image(OTHER)
    dock.panel.clean.native.click()
    dock.session.catch_up()
    painted, clean = dock.session.project.images
    assert (painted.painting.coverage, painted.clean, clean.clean) == ("One region", False, True)
    dock.image.value = first
    assert (dock.panel.mode.value, dock.panel.region.value) == ("One region", region)
