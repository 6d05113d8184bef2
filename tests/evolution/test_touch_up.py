import numpy as np
import pytest
from scenes import blobs
from scipy import ndimage

import napari_morphlearn as ml

IMAGE, OBJECTS = blobs(0)
GOLD = (OBJECTS > 0).astype(np.uint8)


def strokes(count):
    """Through so many objects, and along a frame of background."""
    where = np.zeros(GOLD.shape, bool)
    for y, x in np.int32(ndimage.center_of_mass(GOLD, OBJECTS, range(1, count + 1))):
        where[y - 1 : y + 2, x - 5 : x + 6] = True
    where[:3] = where[-3:] = True
    return where


@pytest.fixture(scope="module")
def first():
    return list(ml.search(IMAGE, GOLD, where=strokes(3)))


def again(first, count, image=IMAGE):
    return list(ml.search(image, GOLD, where=strokes(count), start=first[-1].procedure))


def test_one_more_stroke_only_refits_the_last_result(first):
    snapshots = again(first, 4)
    assert 2 * len(snapshots) < len(first)
    other, truth = blobs(1)
    assert ml.score(snapshots[-1].procedure.apply(other), truth).dice > 0.85


def test_several_strokes_or_another_image_get_a_thorough_search(first):
    refit = len(again(first, 4))
    assert len(again(first, 7)) > 2 * refit
    assert len(again(first, 4, IMAGE // 2)) > 2 * refit
