import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_morphlearn.morphology import binary, reference
from napari_morphlearn.morphology._kernels import packed
from napari_morphlearn.procedure.run import run_steps
from napari_morphlearn.procedure.steps.element import Element
from napari_morphlearn.procedure.steps.mask import Close, Dilate, Erode, Open

seeds = st.integers(0, 2**32 - 1)
sides = st.sampled_from([1, 2, 3, 7, 63, 64, 65, 127, 129, 200])


def test_the_docstring_examples_run():
    result = doctest.testmod(binary)
    assert result.attempted and not result.failed


@given(seeds, sides, sides, st.integers(1, 9), st.integers(1, 9), st.sampled_from([0, 0.2, 0.6, 1]))
def test_kernels_equal_scipy(seed, height, width, rows, columns, density):
    rng = np.random.default_rng(seed)
    footprint, mask = rng.random((rows, columns)) < density, rng.random((height, width)) < 0.05
    assert np.array_equal(binary.dilate(mask, footprint), ndimage.binary_dilation(mask, footprint))
    assert np.array_equal(binary.erode(~mask, footprint), ndimage.binary_erosion(~mask, footprint))


def test_an_element_may_be_taller_than_all_the_bands(rng):
    mask, footprint = rng.random((40, 9)) < 0.05, np.zeros((151, 3), bool)
    footprint[[0, 60, 75, 150], [0, 1, 2, 1]] = True
    assert np.array_equal(binary.dilate(mask, footprint), ndimage.binary_dilation(mask, footprint))


def test_no_repeats_change_nothing(rng):
    mask = rng.random((20, 20)) < 0.5
    assert np.array_equal(binary.erode(mask, np.ones((3, 3)), 0), mask)


@given(seeds, sides, sides)
def test_counting_packed_differences(seed, height, width):
    a, b, counted = np.random.default_rng(seed).random((3, height, width)) < 0.5
    words = map(packed.pack, (a, b, counted))
    assert packed.count_differences(*words) == ((a != b) & counted).sum()


def random_element(rng):
    footprint = rng.random((5, 5)) < 0.4
    footprint[tuple(rng.integers(5, size=2))] = True
    return Element.learnt(footprint)


@given(seeds, st.sampled_from(["constant", "edge"]))
def test_chains_equal_scipy(seed, border):
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.normal(size=(70, 50)), 3) > 0
    stages = [(rng.random() < 0.5, random_element(rng).footprint(), rng.integers(3)) for _ in "abc"]
    expected = reference.run_padded(mask, stages, border)
    assert np.array_equal(binary.run_padded(mask, stages, border), expected)


@given(seeds)
def test_closing_is_extensive_and_idempotent_and_opening_shrinks(seed):
    rng = np.random.default_rng(seed)
    mask, element = rng.random((40, 50)) < 0.4, random_element(rng)
    closed = run_steps([Close(element=element)], mask)
    assert (closed >= mask).all()
    assert np.array_equal(run_steps([Close(element=element)], closed), closed)
    assert (run_steps([Open(element=element)], mask) <= mask).all()


@given(seeds)
def test_moving_an_object_to_the_border_moves_its_result(seed):
    rng = np.random.default_rng(seed)
    steps = [kind(element=random_element(rng), repeats=3) for kind in (Dilate, Open, Erode)]
    far = np.pad(rng.random((20, 20)) < 0.5, 30)
    assert np.array_equal(run_steps(steps, far[29:, 29:]), run_steps(steps, far)[29:, 29:])


@pytest.mark.parametrize("kind", [Open, Close, Erode])
def test_an_object_cut_by_the_frame_is_kept(kind):
    mask = np.zeros((40, 40), bool)
    mask[:5, 5:35] = True
    assert run_steps([kind(element=Element(shape="square", radius=3))], mask)[0, 10:30].all()
