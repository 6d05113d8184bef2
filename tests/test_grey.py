import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_morphlearn.evolution import cuts
from napari_morphlearn.morphology import grey, objects, sweeps, watershed
from napari_morphlearn.morphology.intensity import LIMIT
from napari_morphlearn.morphology.sweeps import MAX, MIN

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


@given(seeds, st.sampled_from([MIN, MAX]), st.sampled_from([1, 500, 70_000]))
def test_the_compiled_sweep_equals_numpy(seed, pick, size):
    rng = np.random.default_rng(seed)
    table, sides = rng.integers((3, 5), size=(3, 7, 2)) * [1, 2], rng.integers(3, size=3)
    arguments = levels(seed, size + 100), table, sides, 50, size, pick
    assert np.array_equal(sweeps.compiled_best_of(*arguments), sweeps.best_of(*arguments))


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
    expected = np.zeros((2, len(cuts.LEVELS), len(cuts.AREAS)), int)
    for own in (labels == number for number in range(1, count + 1)):
        peak = np.flatnonzero(image[own].max() >= cuts._EDGES)[-1]
        expected[:, peak, np.flatnonzero(own.sum() >= cuts.AREAS)[-1]] += np.bincount(
            truth[own], minlength=3
        )[:2]
    found = cuts._count_objects(image.copy(), truth, 900, cuts._BIN, len(cuts.LEVELS), cuts.AREAS)
    reaching = expected[:, ::-1, ::-1].cumsum(axis=1).cumsum(axis=2)[:, ::-1, ::-1]
    assert np.array_equal(found, reaching)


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
