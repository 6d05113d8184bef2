"""The learner finds its own working scale, and knows what is no specimen."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scenes import blobs, noisy, pores
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.measurement.scores import object_score
from napari_morphlearn.morphology import scaling

QUICK = {"patience": 16}
LEVELS = arrays(
    np.int16, array_shapes(min_dims=2, max_dims=2, max_side=14), elements=st.integers(-16000, 16000)
)


@given(LEVELS, st.integers(2, 5))
def test_shrinking_takes_the_mean_of_each_square(levels, factor):
    padded = np.pad(levels, [(0, -side % factor) for side in levels.shape], "edge")
    squares = padded.reshape(len(padded) // factor, factor, -1, factor)
    assert np.abs(scaling.shrink(levels, factor) - squares.mean(axis=(1, 3))).max() <= 0.5


@given(LEVELS, st.integers(2, 5))
def test_enlarging_interpolates_between_the_squares_centres(levels, factor):
    like = np.empty(np.multiply(levels.shape, factor) - 1)
    places = (np.indices(like.shape) + 0.5) / factor - 0.5
    wanted = ndimage.map_coordinates(levels * 1.0, places, order=1, mode="nearest")
    assert np.abs(scaling.enlarge(levels, like, factor) - wanted).max() <= 1


def boulders(seed):
    """Four discs of 600 px, of which two touch."""
    objects = np.zeros((1400, 1500), np.uint8)
    centres = np.array([(330, 340), (890, 350), (340, 1040), (1100, 1030)])
    for number, centre in enumerate(centres + 9 * seed, 1):
        cv2.circle(objects, centre.tolist(), 300, number, -1)
    return noisy(90 + 40 * cv2.blur((objects > 0) * 1.0, (9, 9)), seed, 25), objects


def test_huge_objects_are_counted_and_keep_smooth_outlines():
    procedure = ml.evolve(*boulders(0), instances=True, **QUICK)
    image, truth = boulders(1)
    found = procedure.apply(image)
    assert procedure.shrink > 2
    assert f"1/{procedure.shrink} of the size" in str(procedure)
    assert object_score(found, truth) == 1
    assert ml.score(found, truth).dice > 0.99
    left_edge = (found[800:1300] > 0).argmax(axis=1)
    assert len(set(left_edge % procedure.shrink)) == procedure.shrink


def test_objects_of_three_pixels_are_seen_at_full_size():
    procedure = ml.evolve(*blobs(0, 60, radius=1.6, contrast=160), gold_values="objects", **QUICK)
    image, truth = blobs(1, 60, radius=1.6, contrast=160)
    assert procedure.shrink == 1
    assert procedure.apply(image).max() == 60
    assert ml.score(procedure.apply(image), truth).dice > 0.8


@pytest.mark.parametrize(("radius", "reason"), [(3, "size"), (7, ""), (13, ""), (28, "size")])
def test_objects_of_another_size_are_unusual(blob_procedure, radius, reason):
    image = blobs(2, 12, radius, (16 * radius + 60, 20 * radius + 60))[0]
    assert blob_procedure.unusual(image).split(":")[0] == reason


def test_no_training_image_is_unusual_whatever_its_bit_depth(rng):
    (first, gold), (second, other) = ml.samples.pellet(0), ml.samples.pellet(1)
    second = second * np.uint16(16) + rng.integers(16, size=second.shape, dtype=np.uint16)
    procedure = ml.evolve([first, second], [gold, other], **QUICK)
    assert (procedure.unusual(first), procedure.unusual(second)) == ("", "")


@pytest.mark.parametrize("scene", [ml.samples.alloy, lambda seed: pores(seed, 0.3)])
def test_flat_phases_need_at_most_three_clues(scene):
    procedure = ml.evolve(*scene(0))
    image, truth = scene(1)
    assert all(sum(step.step == "branch" for step in c.steps) <= 3 for c in procedure.chains)
    assert ml.score(procedure.apply(image), truth, by_class=True).dice > 0.93


def test_the_seams_of_a_mosaic_do_not_count(rng):
    corners = 1 - 0.25 * np.hypot(*np.mgrid[-1:1:240j, -1:1:240j]) ** 2
    tiles = [
        blobs(seed, 30, shape=(240, 240))[0] * corners * rng.uniform(0.75, 1.25)
        for seed in range(1, 10)
    ]
    procedure = ml.evolve(*blobs(0, 30, shape=(240, 240)), instances=True)
    assert procedure.apply(np.block([tiles[:3], tiles[3:6], tiles[6:]])).max() == 270


@pytest.mark.parametrize("ink", [255, 0])
def test_a_scale_bar_and_its_caption_do_not_count(ink, tmp_path):
    def scene(seed):
        image, objects = (
            np.pad(each, ((0, 50), (0, 0)), "linear_ramp", end_values=0) for each in blobs(seed)
        )
        image[160:], objects[160:] = blobs(seed, 0)[0][:50], 0
        return image if ink else 255 - image, objects

    procedure = ml.evolve(*scene(0), instances=True, **QUICK)
    image = scene(1)[0]
    image[198:204, 80:190] = ink
    cv2.putText(image, "50 um", (90, 190), cv2.FONT_HERSHEY_SIMPLEX, 0.8, ink, 3)
    found = procedure.apply(image)
    assert found.max() == 12
    exec(procedure.export(tmp_path / "m.py").read_text("utf-8"), script := {"__name__": "m"})
    assert np.array_equal(script["apply"](image), found)


def test_a_flat_straight_mark_is_still_a_defect():
    procedure = ml.evolve(*ml.samples.pellet(0, pits=0), **QUICK)
    image = ml.samples.pellet(1, 0, 0)[0]
    image[150:153, 180:280] = 0
    assert procedure.apply(image)[150:153, 180:280].mean() > 0.5


@pytest.mark.parametrize("bleached", [1, 0.5])
@pytest.mark.parametrize("padding", [40, ((7, 0), (0, 12))])
def test_the_edge_of_black_padding_is_no_object(blob_procedure, bleached, padding):
    for count in 0, 12:
        image = np.pad(np.rint(bleached * blobs(2, count)[0]).astype(np.uint8), padding)
        assert ndimage.label(blob_procedure.apply(image))[1] == count
