import cv2
import dask.array as da
import numpy as np
import pytest
from scenes import blobs
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.evolution.advice import unpainted_lookalikes
from napari_morphlearn.measurement.scores import object_score

IMAGE, OBJECTS = blobs(0)
GOLD = OBJECTS > 0
NEW, NEW_OBJECTS = blobs(1)
QUICK = {"patience": 16}


def dice_on_new(procedure, convert=lambda image: image, **options):
    return ml.score(procedure.apply(convert(NEW), **options), NEW_OBJECTS).dice


@pytest.mark.parametrize("task", samples.TASKS)
def test_subjective_objects_carry_over(task):
    procedure = ml.evolve(*samples.subjective(task), patience=8)
    for variation in ((70, 60), 0.7, 1), ((140, 120), 1.3, 2):
        image, whole = samples.subjective(task, *variation)
        assert ml.score(procedure.apply(image), whole).iou > 0.97
    assert not procedure.apply(np.full((50, 50), 255)).any()
    with pytest.raises(ml.MorphLearnError, match="black-and-white"):
        procedure.apply(np.add.outer(range(50), range(50)))


@pytest.mark.parametrize("method", ["robust", "paper"])
def test_a_seed_gives_one_model_on_any_number_of_threads(method, monkeypatch):
    learnt = []
    for threads in "1", "3":
        monkeypatch.setenv("MORPHLEARN_THREADS", threads)
        learnt.append(ml.evolve(IMAGE, GOLD, method=method, seed=4, generations=12))
    assert learnt[0] == learnt[1]


UNITS = [
    lambda image: (image * np.uint16(257)).astype(">u2"),
    lambda image: (image / 255).astype(np.float32),
    lambda image: image * 1e-12,
]


@pytest.mark.parametrize("convert", UNITS)
def test_the_unit_of_intensity_does_not_matter(convert, blob_procedure):
    assert np.array_equal(blob_procedure.apply(convert(NEW)), blob_procedure.apply(NEW))
    converted = ml.evolve(convert(IMAGE), GOLD, generations=3)
    assert converted.chains == ml.evolve(IMAGE, GOLD, generations=3).chains


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image * np.uint16(16) + np.uint16(32768),
        lambda image: (image.astype(int) - 128).astype(np.int8),
        lambda image: image // 3,
        lambda image: ndimage.shift(image * 431.7, 0.3, order=1, mode="nearest") + 900,
    ],
)
def test_other_exposures_and_black_levels(convert, blob_procedure):
    assert ml.score(blob_procedure.apply(convert(NEW)), blob_procedure.apply(NEW)).dice > 0.96


@pytest.mark.parametrize(
    "scene",
    [{"count": 1}, {"count": 60, "gap": 2}, {"radius": 6}, {"radius": 13}, {"contrast": 45}],
)
def test_other_numbers_sizes_and_contrasts(blob_procedure, scene):
    image, objects = blobs(2, **scene)
    assert ml.score(blob_procedure.apply(image), objects).dice > 0.9


def test_an_image_with_nothing_in_it_gives_nothing(blob_procedure, rng):
    shape = (600, 600)
    speckle = rng.random(shape) < 0.02
    shaded = rng.normal(size=shape) + np.linspace(0, 12, 600)
    for empty in (
        blobs(3, count=0)[0],
        rng.normal(size=shape),
        np.zeros(shape),
        speckle,
        [[7]],
    ):
        assert not blob_procedure.apply(empty).any()
    assert blob_procedure.unusual(shaded)  # its bright side is what a field full of objects shows


def test_missing_pixels_do_not_spread(blob_procedure, rng):
    missing = rng.random(NEW.shape) < 0.02
    missing[:12] = True
    found = blob_procedure.apply(np.where(missing, np.nan, NEW))
    assert not found[missing].any()
    assert ml.score(found, blob_procedure.apply(NEW), ~missing).dice > 0.98
    assert dice_on_new(ml.evolve(np.where(missing, np.nan, IMAGE), GOLD, **QUICK)) > 0.9


@pytest.mark.parametrize("value", [1e9, -3e38])
def test_an_absurd_pixel_changes_little(blob_procedure, value):
    image = NEW.astype(np.float32)
    image[7, 7] = value
    assert ml.score(blob_procedure.apply(image), NEW_OBJECTS).dice > 0.93


def test_a_black_surround_does_not_make_the_field_an_object(blob_procedure):
    found = blob_procedure.apply(np.pad(NEW, 40))[40:-40, 40:-40]
    assert ml.score(found[:, 40:-40], NEW_OBJECTS[:, 40:-40]).dice > 0.9


def test_the_background_may_be_painted_as_a_class():
    where = np.zeros_like(GOLD)
    where[60:63] = where[100:103] = True
    found = ml.evolve(IMAGE, (GOLD + 1) * where, where=where, **QUICK).apply(NEW)
    assert (
        ml.score(found == 2, NEW_OBJECTS).dice > 0.9
        and ml.score(found == 1, NEW_OBJECTS == 0).dice > 0.9
    )


def test_dark_objects():
    assert dice_on_new(ml.evolve(255 - IMAGE, GOLD, **QUICK), lambda image: 255 - image) > 0.93


def test_a_region_and_strokes():
    half = np.indices(GOLD.shape)[1] < 100
    assert dice_on_new(ml.evolve(IMAGE, GOLD & half, where=half, **QUICK)) > 0.93
    strokes = ndimage.binary_erosion(np.isin(OBJECTS, [1, 2]), iterations=6)
    where = strokes.copy()
    where[80:83] |= ndimage.distance_transform_edt(~GOLD)[80:83] > 5
    assert dice_on_new(ml.evolve(IMAGE, strokes, where=where, **QUICK)) > 0.93


def test_classes_keep_their_values():
    (image, gold), (other, truth) = samples.pellet(0), samples.pellet(1)
    values = np.array([0, 300, 7])
    found = ml.evolve(image, values[gold], patience=48).apply(other)
    assert set(np.unique(found)) == {0, 7, 300}
    assert ml.score(found, values[truth], by_class=True).dice > 0.85


def test_the_useful_channel_is_picked():
    def channels(image):
        return np.stack([blobs(7)[0], image, blobs(8)[0]])

    procedure = ml.evolve(channels(IMAGE), GOLD, channel_axis=0, **QUICK)
    assert "channel 1" in str(procedure)
    assert dice_on_new(procedure, channels, channel_axis=0) > 0.93
    with pytest.raises(ml.MorphLearnError, match="3 channel"):
        procedure.apply(NEW)


def test_instances_are_split_even_if_none_touch_in_the_gold():
    image, objects = blobs(5, count=40, gap=-3)
    found = ml.evolve(IMAGE, OBJECTS, instances=True, patience=48).apply(image)
    assert object_score(found, objects) > 0.9 > object_score(ndimage.label(objects)[0], objects)


def letters(seed):
    """An L, its mirror image and a T: all of one area. The gold is the L."""
    rng, shape = np.random.default_rng(seed), np.zeros((21, 21), bool)
    shape[:, :5] = shape[-5:] = True
    tee = np.zeros_like(shape)
    tee[:5] = tee[:, 8:13] = True
    image, gold = np.zeros((2, 160, 200), bool)
    for number, cell in enumerate(rng.permutation(20)[:15]):
        y, x = np.multiply(divmod(cell, 5), 40) + rng.integers(3, 14, 2)
        image[y : y + 21, x : x + 21] = [shape, shape[:, ::-1], tee][number % 3]
        gold[y : y + 21, x : x + 21] = shape & (number % 3 == 0)
    return image, gold


def test_one_shape_is_picked_out_from_among_others():
    last = list(ml.search(*letters(0), **QUICK))[-1]
    image, gold = letters(1)
    assert "hit-or-miss" in str(last.procedure) and unpainted_lookalikes(last) == 0
    assert np.array_equal(last.procedure.apply(image), gold)


def test_several_samples_with_an_object_free_one():
    def scratched(image):
        return cv2.line(image.copy(), (0, 5), (199, 60), 150, 3)

    clean, small = scratched(blobs(3, count=0)[0]), blobs(4, count=3, shape=(70, 90))
    images, golds = [IMAGE, clean, small[0]], [GOLD, 0 * clean, small[1] > 0]
    procedure = ml.evolve(images, golds, patience=48)
    assert not procedure.apply(scratched(blobs(6, count=0)[0])[::-1]).any()
    assert dice_on_new(procedure) > 0.9
    assert 0.85 < ml.held_out_score(images, golds, **QUICK).dice < 1


def test_a_clean_sample_never_makes_the_search_give_up():
    clean = blobs(3, count=1, contrast=75)[0]
    procedure = ml.evolve([IMAGE, clean, clean.T], [GOLD, 0 * clean, 0 * clean.T], **QUICK)
    assert ml.score(procedure.apply(IMAGE), GOLD).dice > 0.8


def test_going_on_starts_from_the_earlier_result():
    image, gold = samples.pellet(0, pits=0)
    first = list(ml.search(image, gold, patience=48))[-1]
    again = list(ml.search(image, gold, start=first.procedure, generations=1))[-1]
    assert again.fitness >= first.fitness - 0.005


def test_a_time_limit_ends_the_search():
    assert len(list(ml.search(IMAGE, GOLD, time_limit=1e-6))) == 1


def test_only_the_painted_planes_of_a_stack_count():
    stack, gold = np.stack([NEW, IMAGE]), np.stack([0 * GOLD, GOLD])
    assert ml.evolve(stack, gold, generations=2) == ml.evolve(IMAGE, GOLD, generations=2)


def test_only_the_painted_part_of_a_lazy_image_is_read():
    read = set()

    def block(block_id=None):
        read.add(block_id)
        return IMAGE

    image = da.map_blocks(block, chunks=((160,) * 20, (200,) * 20), meta=IMAGE[:0, :0])
    gold, where = np.zeros((2, *image.shape), bool)
    gold[800:960, 1000:1200], where[800:960, 1000:1200] = GOLD, True
    assert dice_on_new(ml.evolve(image, gold, where=where, **QUICK)) > 0.93
    assert len(read) <= 9


@pytest.mark.parametrize(
    ("image", "gold", "options", "message"),
    [
        (IMAGE, 0 * GOLD, {}, "gold is empty"),
        (IMAGE, GOLD[1:], {}, r"shape \(159, 200\), but the image has the shape \(160, 200\)"),
        (IMAGE, GOLD | True, {}, "no background"),
        (IMAGE, GOLD / 2, {}, "whole numbers"),
        (IMAGE, -OBJECTS, {}, "outside 0"),
        (IMAGE, blobs(0, count=30)[1], {"gold_values": "classes"}, "limit for classes"),
        (0 * IMAGE, GOLD, {}, "flat"),
        (np.dstack([IMAGE] * 3), GOLD, {}, "channel_axis"),
        (IMAGE + 1j, GOLD, {}, "real numbers"),
        ("cells.tif", GOLD, {}, "real numbers"),
        ([IMAGE, IMAGE], [GOLD], {}, "one gold for each"),
        (IMAGE, GOLD, {"method": "magic"}, "method"),
        (IMAGE, GOLD, {"seed": -1}, "seed"),
        (np.broadcast_to(np.uint8(0), (2, 300_000)), GOLD, {}, "limit"),
    ],
)
def test_bad_input(image, gold, options, message):
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.evolve(image, gold, **options)


def test_scores():
    gold = np.array([[1, 1, 0, 0, 0]])
    assert ml.score([[1, 0, 1, 0, 0]], gold) == ml.score([[9, 0, 9, 0, 0]], gold)
    both = ml.overall([ml.score([[1, 0, 1, 0, 0]], gold), ml.score(gold, gold)])
    assert (both.dice, both.iou, both.eta, both.sigma) == pytest.approx((0.75, 2 / 3, 80, 20))
    assert object_score(np.array([[1, 1, 1, 0, 2]]), np.array([[5, 5, 0, 6, 0]])) == pytest.approx(
        1 / 3
    )
