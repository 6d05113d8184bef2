import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import glyph, noisy
from scipy.spatial.distance import pdist

import napari_morphlearn as ml

PATCHES = [noisy(glyph(number), number) for number in range(5)]
NAMES = list("abcde")


@pytest.fixture(scope="module")
def bank():
    return ml.train_gse(PATCHES, NAMES, method="paper")


def test_entries_are_sparse_and_hold_the_examples_values(bank):
    for number, entries in bank.entries.groupby("example"):
        assert len(entries) == 2 * 5 - 1
        assert pdist(entries[["y", "x"]], "chebyshev").min() >= 10
        assert (PATCHES[number][entries.y, entries.x] == entries.value).all()
        assert (entries.value[entries.foreground] < 130).all()
    assert set(bank.entries.foreground) == {True, False}


def test_the_first_entry_follows_the_delta_rule(bank):
    stack = np.array(PATCHES, float)
    delta = np.abs((stack[0] - stack[1:]).sum(axis=0))
    assert delta[bank.gses[0].entries[0][:2]] == delta.max()


@given(st.integers(0, 10**6), st.sampled_from([3, 15, 60]), st.sampled_from([np.uint8, float]))
def test_distances_equal_the_definition(bank, seed, sigma, kind):
    query = noisy(PATCHES[seed % 5], seed, sigma)
    expected = []
    for gse in bank.gses:
        differences = query[tuple(gse.places.T)] - gse.values
        trimmed = np.sort(np.abs(differences))[:7].mean()
        expected.append(min(trimmed, np.ptp(differences)) if np.ptp(differences) < 20 else trimmed)
    match = bank.recognize(query.astype(kind))
    assert match.distances.distance.tolist() == pytest.approx(expected)
    assert match.distance == pytest.approx(min(expected))
    assert match.label == (NAMES[np.argmin(expected)] if min(expected) <= 20 else None)


def test_the_brightness_rule(bank):
    assert bank.recognize(PATCHES[2] + np.uint8(60)).label == "c"
    assert bank.recognize(255 - PATCHES[2]).label is None
    assert bank.recognize(np.full((61, 61), 240, np.uint8)).label is None


def test_cyclic_shifts(bank):
    query = np.roll(PATCHES[1], (17, -22), (0, 1))
    assert bank.recognize(query).distance > 0
    match = bank.recognize(query, shifts=True)
    assert (match.label, match.distance, match.y, match.x) == ("b", 0, 47, 8)


def test_all_responding_gses_are_reported():
    bank = ml.train_gse([*PATCHES, noisy(glyph(0), 77)], [*NAMES, "a"], method="paper")
    assert bank.recognize(PATCHES[0]).responding.example.tolist() == [0, 5]


@pytest.mark.parametrize(
    "convert", [lambda p: p * np.uint16(257), lambda p: p / 255, lambda p: p < 110]
)
def test_other_types_scale_the_threshold(convert):
    bank = ml.train_gse([convert(p) for p in PATCHES], NAMES, method="paper")
    assert [bank.recognize(convert(noisy(glyph(n), 9))).label for n in range(5)] == NAMES


def test_a_binary_query_may_use_other_values_than_the_examples():
    bank = ml.train_gse([p < 110 for p in PATCHES], NAMES, method="paper")
    assert bank.recognize((PATCHES[3] < 110) * np.uint8(255)).label == "d"


def test_several_examples_may_share_a_class():
    bank = ml.train_gse([*PATCHES, PATCHES[0]], [1, 1, 2, 2, 3, 1], method="paper")
    assert [bank.recognize(patch).label for patch in PATCHES] == [1, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("patches", "classes", "message"),
    [
        ([PATCHES[0], PATCHES[0]], ["a", "b"], "0 .'a'. and example 1 .'b'. are identical"),
        ([PATCHES[0], PATCHES[0] + 1], ["a", "b"], "cannot be told apart"),
        ([PATCHES[0], PATCHES[1][:50]], ["a", "b"], "one shape"),
        (PATCHES, ["a"], "5 patches but 1 classes"),
        ([], [], "Give 1 to"),
        ([np.ones((9, 9))], ["a"], "flat"),
        (PATCHES[:1], [None], "short name"),
        ([np.eye(1025)], ["a"], "limit"),
    ],
)
def test_bad_examples(patches, classes, message):
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.train_gse(patches, classes, method="paper")


def test_a_query_of_another_shape(bank):
    with pytest.raises(ml.MorphLearnError, match="shape"):
        bank.recognize(PATCHES[0][:30])
