"""Strokes become a gold, which obeys them and depends on the painting alone."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import across, between, blobs, noisy
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.core.tiles import Grid
from napari_morphlearn.evolution.data import windows
from napari_morphlearn.evolution.strokes import features, trees
from napari_morphlearn.evolution.strokes.examples import Examples
from napari_morphlearn.measurement.scores import object_score

IMAGE, OBJECTS = blobs(0)
STROKES = across(OBJECTS, [1, 2, 3])
WHERE = STROKES | between(OBJECTS, [80])
QUICK = {"patience": 16}


def test_strokes_are_filled_in_to_the_outlines():
    assert ml.score(ml.complete(IMAGE, STROKES, where=WHERE), OBJECTS).dice > 0.95


def test_strokes_that_run_over_the_edges_do_not_widen_the_objects():
    hasty = across(OBJECTS, [1, 2, 3, 4], reach=1.1)
    assert ml.score(ml.complete(IMAGE, hasty, where=WHERE | hasty), OBJECTS).dice > 0.93


def test_object_strokes_alone_are_enough():
    assert ml.score(ml.complete(IMAGE, STROKES, where=STROKES), OBJECTS).dice > 0.93
    other, truth = blobs(1)
    assert (
        ml.score(ml.evolve(IMAGE, STROKES, where=STROKES, **QUICK).apply(other), truth).dice > 0.9
    )


def test_a_first_background_dab_on_a_false_object_leaves_the_rest_as_it_was():
    false = np.isin(OBJECTS, [11, 12])
    image = np.where(false, noisy(IMAGE - 25.0, 3, 18), IMAGE)
    dab = across(OBJECTS, [12])
    gold = ml.complete(image, STROKES, where=STROKES | dab)
    assert not gold[dab].any()
    assert ml.score(gold, OBJECTS, ~false).dice > 0.9


def test_the_gold_depends_on_the_painting_alone(monkeypatch):
    first = ml.complete(IMAGE, STROKES, where=WHERE)
    ml.complete(255 - IMAGE, WHERE & ~STROKES, where=WHERE)
    monkeypatch.setenv("MORPHLEARN_THREADS", "1")
    assert np.array_equal(ml.complete(IMAGE, STROKES, where=WHERE), first)


def test_tiles_give_the_whole_planes_gold(monkeypatch):
    whole = ml.complete(IMAGE, STROKES, where=WHERE)
    monkeypatch.setattr(features, "_TILE", 70)
    assert np.array_equal(ml.complete(IMAGE, STROKES, where=WHERE), whole)


def test_a_complete_painting_stays_as_it_is_and_so_does_a_finished_region():
    gold = np.where(OBJECTS == 1, 0, 7 * (OBJECTS > 0))
    assert np.array_equal(ml.complete(IMAGE, gold), gold)
    left = np.indices(gold.shape)[1] < 100
    filled = ml.complete(IMAGE, gold * left, where=left)
    assert np.array_equal(filled[left], gold[left])
    assert ml.score(filled, gold, ~left, by_class=True).dice > 0.8


def test_one_small_correction_is_obeyed_and_the_rest_stays():
    image, objects = blobs(0, 14)
    faint = objects == 14
    image = np.where(faint, noisy(np.full(image.shape, 56.0), 1, 5), image)
    strokes = across(objects, [1, 2, 3])
    where = strokes | between(objects, [40, 80, 120])
    before = ml.complete(image, strokes, where=where)
    more = across(objects, [14], reach=0.3)
    after = ml.complete(image, strokes | more, where=where | more)
    assert before[more].mean() < 0.5
    assert after[more].all()
    assert ml.score(after, objects, ~faint).dice > 0.9


@pytest.mark.parametrize("with_background", [True, False])
def test_classes_keep_their_values(with_background):
    image, truth = ml.samples.alloy(0)
    gold = np.array([0, 300, 7])[truth]
    where = np.zeros(truth.shape, bool)
    where[40::70] = where[41::70] = True
    where &= with_background | (gold > 0)
    assert ml.score(ml.complete(image, gold * where, where=where), gold, by_class=True).dice > 0.9


def test_the_painted_planes_of_a_stack_are_filled_in():
    scenes = [blobs(seed) for seed in range(3)]
    image, truth = map(np.array, zip(*scenes))
    strokes, where = np.zeros((2, *image.shape), bool)
    strokes[0], where[0] = STROKES, WHERE
    strokes[2] = where[2] = across(truth[2], [1])
    gold = ml.complete(image, strokes, where=where, axes="zyx")
    assert ml.score(gold[::2], truth[::2]).dice > 0.93
    assert not gold[1].any()


def test_several_images_get_a_gold_each():
    other, truth = blobs(1)
    ground = between(truth, [80])
    golds = ml.complete([IMAGE, other], [STROKES, 0 * other], where=[STROKES, ground])
    assert ml.score(golds[0], OBJECTS).dice > 0.93
    assert ml.score(golds[1], truth).dice > 0.93


def pair_among_singles(apart):
    """The first object is two discs of radius 20."""
    objects = np.zeros((200, 300), np.uint8)
    centres = [(60, 50), (60 + apart, 50), (200, 50), (50, 145), (140, 140), (240, 135)]
    for number, centre in zip([1, 1, 2, 3, 4, 5], centres):
        cv2.circle(objects, centre, 20, number, -1)
    return noisy(40 + 90 * ndimage.gaussian_filter((objects > 0) * 1.0, 1), 0, 5), objects


def test_one_stroke_along_two_discs_makes_them_one_object():
    image, objects = pair_among_singles(35)
    strokes = across(objects, [2, 3])
    where = strokes | between(objects, [95])
    assert ml.complete(image, strokes, where=where, instances=True).max() == 6
    strokes[48:53, 52:104] = True
    options = {"where": where | strokes, "instances": True}
    assert object_score(ml.complete(image, strokes, **options), objects) == 1
    assert object_score(ml.evolve(image, strokes, **options).apply(image), objects) == 1


@pytest.mark.parametrize("other_background", [[95], []])
def test_a_background_line_through_an_object_makes_it_two(other_background):
    image, objects = pair_among_singles(8)
    strokes = across(objects, [2, 3])
    where = strokes | between(objects, other_background)
    assert ml.complete(image, strokes, where=where, instances=True).max() == 5
    where[26:75, 63:66] = True
    gold = ml.complete(image, strokes, where=where, instances=True)
    assert gold.max() == 6
    assert 0 != gold[50, 50] != gold[50, 78] != 0
    assert ml.score(gold, objects).dice > 0.95


def test_numbered_strokes_are_objects_of_their_own():
    image, objects = pair_among_singles(8)
    strokes = 3 * across(objects, [2]).astype(int)
    strokes[45:55, 52:58], strokes[45:55, 70:76] = 1, 2
    where = (strokes > 0) | between(objects, [95])
    assert ml.complete(image, strokes, where=where, gold_values="objects").max() == 6


def test_strokes_count_wherever_they_lie_on_a_large_image(monkeypatch):
    """Bright objects are painted in one corner, and dark ones in the other."""
    monkeypatch.setattr(windows, "_BUDGET", 300_000)
    image = noisy(np.full((1500, 2000), 120.0), 0, 5)
    truth, strokes, where = np.zeros((3, *image.shape), bool)
    for corner, sign in (np.s_[:160, :200], 1), (np.s_[-160:, -200:], -1):
        image[corner] = 120 + sign * (IMAGE.astype(int) - 40)
        truth[corner], strokes[corner], where[corner] = OBJECTS > 0, STROKES, WHERE
    found = ml.evolve(image, strokes, where=where, **QUICK).apply(image)
    assert found[strokes].mean() > 0.95
    assert ml.score(found, truth).dice > 0.85


def test_of_a_huge_whole_gold_the_rare_kinds_count_too(monkeypatch):
    monkeypatch.setattr(windows, "_BUDGET", 120_000)
    monkeypatch.setattr(windows, "_SAMPLE_SIDE", 200)
    image, gold = np.tile(IMAGE, (5, 5)), np.tile(OBJECTS > 0, (5, 5)).astype(np.uint8)
    odd = np.pad(OBJECTS > 0, ((640, 0), (800, 0)))
    image[odd], gold[odd] = image[odd] + 100, 2
    assert ml.evolve(image, gold, **QUICK).classes == [1, 2]


@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 7999)), min_size=1, max_size=30))
def test_the_windows_hold_all_the_paint_and_little_else(places):
    cells = np.zeros((313, 250), bool)
    for y, x in places:
        cells[y // 32, x // 32] = True
    everywhere = Grid(cells.shape).windows[0]
    cover = windows._cover(cells, everywhere, 128, (10_000, 8000))
    assert all(
        any(r.start <= y < r.stop and c.start <= x < c.stop for r, c in cover) for y, x in places
    )
    assert windows._area(cover) <= len(places) * 512**2


def test_the_kernel_votes_as_the_trees_do(rng):
    levels = rng.integers(-500, 500, (40, 50, 1)).astype(np.int16)
    y, x = np.indices((40, 50)).reshape(2, -1)
    rows = features.features_at(levels, y, x)
    labels = rng.integers(3, size=len(rows))
    forest = trees.Trees(Examples(rows, labels, np.ones(len(rows)), rows), 6, 4)
    assert np.allclose(forest.chances_in(levels).reshape(3, -1), forest.chances_of(rows), atol=1e-5)


def test_a_tiny_region_gives_a_model():
    image, gold = ml.samples.pellet(0)
    where = np.zeros(gold.shape, bool)
    where[131:141, 242:252] = True
    assert ml.score(ml.evolve(image, gold, where=where).apply(image), gold, where).dice > 0.8
