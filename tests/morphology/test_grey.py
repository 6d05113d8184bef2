from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import reconstruction

from napari_morphlearn.evolution.stages import counting
from napari_morphlearn.morphology import exposure, grey, objects, reference, watershed
from napari_morphlearn.morphology._kernels import matching, pixelwise, sweeps
from napari_morphlearn.morphology._kernels.pixelwise import LIMIT
from napari_morphlearn.morphology._kernels.sweeps import MAX, MIN

seeds = st.integers(0, 2**32 - 1)


def levels(seed, shape=(37, 45)):
    return np.random.default_rng(seed).integers(-LIMIT, LIMIT + 1, shape).astype(np.int16)


def footprint_of(moves):
    """Every sum of some of the moves."""
    points = {(0, 0)}
    for _, dy, dx in moves:
        points |= {(y + dy, x + dx) for y, x in points}
    at = np.array(list(points))
    at -= at.min(axis=0)
    footprint = np.zeros(at.max(axis=0) + 1, bool)
    footprint[tuple(at.T)] = True
    return footprint


def slow_opening(image, footprint, mode):
    margin = 2 * max(footprint.shape)
    opened = ndimage.grey_opening(np.pad(image, margin, mode), footprint=footprint)
    return opened[margin:-margin, margin:-margin]


shapes = st.sampled_from([(1, 1), (1, 40), (3, 2), (37, 45), (700, 130)])


@given(seeds, shapes, st.booleans(), st.sampled_from([MIN, MAX]), st.booleans())
def test_the_compiled_sweep_equals_numpy(seed, shape, mirror, pick, ridged):
    rng = np.random.default_rng(seed)
    halves = rng.integers((0, -4, 1), (3, 5, 5), size=(3, 3, 3)).tolist()
    fans = tuple(tuple(map(tuple, 2 * moves)) for moves in halves)  # twice, so that it has a centre
    sides = tuple(map(tuple, rng.integers(1, 4, (3, 2)) * [[1, -1]])) * ridged
    arguments = levels(seed, shape), fans, mirror, pick, sides
    assert np.array_equal(sweeps.sweep(*arguments), reference.sweep(*arguments))


def test_a_sweep_is_the_same_on_any_number_of_threads(monkeypatch):
    image, results = levels(0, (601, 500)), []
    for threads in "13":
        monkeypatch.setenv("MORPHLEARN_THREADS", threads)
        results.append(grey.ridges(image, 25, 4))
    assert np.array_equal(*results)


@given(seeds, shapes)
def test_compiled_arithmetic_equals_numpy(seed, shape):
    a, b = levels(seed, shape), levels(seed + 1, shape)[::-1]
    labels = ((b > 0) * (b % 5)).astype(np.int32)
    cases = {
        "minus": (a, b),
        "minus_share": (a, b, seed % 1025),
        "scaled": (a, int(b[0, 0]), 1.37),
        "divided": (a, np.abs(b) >> seed % 12, 64, 16),
        "look_up": (levels(seed, 2**16), a),
        "level_range": (a,),
        "running_counts": (a,),
        "areas_and_seeds": ((a % 3).astype(np.uint8), labels, 6),
    }
    tested_apart = {"sweep", "run_padded", "flood", "total_misfits", "moments", "filter_objects"}
    assert {*cases, *tested_apart} == {twin.__name__ for twin in reference.TWINS}
    for name, arguments in cases.items():
        fast, slow = (getattr(module, name)(*arguments) for module in (pixelwise, reference))
        np.testing.assert_equal(fast, slow)
        assert getattr(fast, "dtype", None) == getattr(slow, "dtype", None)


@given(seeds, st.integers(1, 12))
def test_disc_filters_equal_scipy(seed, radius):
    image, disc = levels(seed), footprint_of(grey.disc(MIN, radius))
    assert disc.shape == (2 * radius + 1,) * 2 and disc[radius].all()
    assert np.array_equal(grey.open_disc(image, radius), slow_opening(image, disc, "edge"))
    assert np.array_equal(grey.close_disc(image, radius), -slow_opening(-image, disc, "edge"))
    expected = ndimage.morphological_gradient(image, footprint=disc, mode="nearest")
    assert np.array_equal(grey.gradient(image, radius), expected.clip(0, LIMIT))


@given(seeds, st.integers(3, 17))
def test_opening_by_lines_equals_scipy(seed, length):
    image = levels(seed)
    lines = [footprint_of(moves[: len(moves) // 2]) for moves in grey.lines(length, MIN, MAX)]
    expected = np.max([slow_opening(image, line, "symmetric") for line in lines], axis=0)
    assert np.array_equal(grey.open_lines(image, length), expected)


@given(seeds)
def test_opening_by_any_element_equals_scipy(seed):
    image, footprint = levels(seed), levels(seed + 1, (5, 5)) > 0
    footprint[0, 1] = True
    assert np.array_equal(
        grey.by_element(image, footprint, False), slow_opening(image, footprint, "edge")
    )
    assert (grey.by_element(image, footprint, True) >= image).all()


@given(seeds)
def test_smoothing_is_binomial(seed):
    expected = levels(seed).astype(float)
    for axis in 0, 1:
        expected = ndimage.correlate1d(expected, np.array([1, 4, 6, 4, 1]) / 16, axis)
    assert np.abs(grey.smooth(levels(seed), 2) - expected).max() <= 4  # eight halvings round down


def test_ridges_and_spots_tell_lines_from_pits_and_edges():
    image = np.zeros((60, 120), np.int16)
    image[:, 20:22] = image[28:32, 50:54] = image[:, 90:] = 1000
    ridges, spots = grey.ridges(image, 25, 4), grey.spots(image, 13)
    assert ridges[30, 20] == 1000 and ridges[30, 51] < 500 and ridges[:, 70:].max() <= 0
    assert spots[30, 51] == 1000 and spots[:, :40].max() == spots[:, 70:].max() == 0


@given(seeds)
def test_object_counts_equal_scipy(seed):
    image, truth = grey.smooth(levels(seed), 1), (levels(seed + 1) % 3).astype(np.uint8)
    labels, count = ndimage.label(image >= 900, np.ones((3, 3)))
    expected = np.zeros((2, len(counting.LEVELS), len(counting.AREAS)), int)
    for own in (labels == number for number in range(1, count + 1)):
        peak = np.flatnonzero(image[own].max() >= counting.EDGES)[-1]
        expected[:, peak, np.flatnonzero(own.sum() >= counting.AREAS)[-1]] += np.bincount(
            truth[own], minlength=3
        )[:2]
    found = counting.pixels_kept(image, np.int16([-1, 1, 0])[truth], 900)
    reaching = expected[:, ::-1, ::-1].cumsum(axis=1).cumsum(axis=2)[:, ::-1, ::-1]
    assert np.array_equal(found, reaching)


@given(seeds)
def test_dice_by_level_equals_the_definition(seed):
    image, truth = levels(seed).ravel(), levels(seed + 1).ravel() > 9000
    outside, inside = (np.flatnonzero(mask).astype(np.uint32) for mask in (~truth, truth))
    found = image >= counting.EDGES[1:, None]
    expected = 2 * (found & truth).sum(axis=1) / (found.sum(axis=1) + truth.sum())
    dice = counting.dice_by_level(image, outside, 1.0, inside, 1.0, len(inside))
    assert dice[1:] == pytest.approx(expected)


@given(seeds)
def test_object_rules_equal_scipy(seed):
    mask = levels(seed) > 0
    filled = objects.filter_objects(mask, objects.open_or_large, True, False, max_area=10**6)
    assert np.array_equal(filled, ndimage.binary_fill_holes(mask))
    seeds = mask & (levels(seed + 1) > 16000)
    kept = objects.filter_objects(
        mask.view(np.uint8) + seeds, objects.seeded, False, False, min_area=0
    )
    assert np.array_equal(kept, ndimage.binary_propagation(seeds, np.ones((3, 3)), mask))


@given(seeds, shapes, st.integers(0, 9))
def test_objects_kept_by_their_runs_equal_those_kept_by_labels(seed, shape, area):
    mask = (levels(seed, shape) // 6000).clip(0, 2).astype(np.uint8)
    fast, slow = (
        keep(mask, objects.seeded, False, False, min_area=area)
        for keep in (objects.filter_objects, objects.filter_labelled)
    )
    assert np.array_equal(fast, slow)


@given(seeds, st.integers(3, 16))
def test_the_moments_of_blocks_equal_numpy(seed, side):
    blocks = levels(seed, (5, side * side)).astype(float)
    assert matching.moments(blocks, side) == pytest.approx(exposure.plain_moments(blocks, side))


def test_shape_measures_of_a_bar():
    mask = np.pad(np.ones((4, 20), bool), 3)
    table = objects.tabulate(mask, objects.label(mask)[1], 2, moments=True)
    assert objects.shape_measure(table, "elongation")[1] == pytest.approx(5)
    assert objects.shape_measure(table, "area")[1] == 80


def test_the_watershed_parts_two_discs_at_their_neck():
    y, x = np.indices((40, 70))
    mask = (np.hypot(y - 20, x - 22) < 13) | (np.hypot(y - 20, x - 44) < 13)
    labels = watershed.split_objects(mask, depth=30, blur_radius=2, spacing=7, dip=1)
    assert np.array_equal(labels > 0, mask)
    assert [len(set(side[side > 0])) for side in (labels[:, :32], labels[:, 35:], labels)] == [
        1,
        1,
        2,
    ]


@given(seeds, st.integers(1, 9))
def test_the_compiled_flood_equals_numpy(seed, depth):
    inside = grey.smooth(levels(seed), 3) > -500
    relief, markers = watershed.relief_of(inside, depth, 1), inside & (levels(seed + 1) > 15_000)
    fast = watershed.flooded(inside, relief, markers, depth)
    with mock.patch.object(watershed, "flood", reference.flood):
        assert np.array_equal(fast, watershed.flooded(inside, relief, markers, depth))
    assert np.array_equal(fast > 0, inside)


@given(seeds)
def test_reconstruction_equals_scikit_image_given_enough_rounds(seed):
    ceiling = grey.smooth(levels(seed), 2)
    found = watershed.reconstruct(ceiling - np.int16(2000), ceiling, 200)
    assert np.array_equal(found, reconstruction(ceiling - 2000, ceiling))


@given(seeds)
def test_the_compiled_misfits_equal_numpy(seed):
    rng = np.random.default_rng(seed)
    table, textures = rng.integers(256, size=(9, 20), dtype=np.uint8), rng.integers(9, size=(4, 30))
    arguments = table, rng.normal(10, 9, (4, 30)), textures, rng.normal(0, 5, (4, 7))
    assert np.array_equal(matching.total_misfits(*arguments), reference.total_misfits(*arguments))
