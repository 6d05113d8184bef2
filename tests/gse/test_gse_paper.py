import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import glyph, noisy
from scipy.spatial.distance import pdist

import napari_morphlearn as ml
from napari_morphlearn.gse import selection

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


def defined_distances(bank, query):
    for gse in bank.gses:
        differences = query[tuple(gse.places.T)] - gse.values
        trimmed = np.sort(np.abs(differences))[: math.ceil(0.75 * len(differences))].mean()
        by_brightness = np.ptp(differences) < 20 <= np.ptp(gse.values)
        yield min(trimmed, np.ptp(differences)) if by_brightness else trimmed


@pytest.fixture(scope="module")
def crowded_bank():
    """GSEs of unequal sizes, many of them alike, so that the bounds have work to do."""
    patches = [noisy(glyph(number % 9), number, 2 + number) for number in range(45)]
    return ml.train_gse(patches, [number % 9 for number in range(45)], method="paper", sparsity=7)


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 3, 15, 60]),
    st.sampled_from([0, 35]),
    st.sampled_from([np.uint8, np.uint16, float]),
)
def test_distances_equal_the_definition(bank, crowded_bank, seed, sigma, brighter, kind):
    assert len({len(gse.entries) for gse in crowded_bank.gses}) > 1
    for model in bank, crowded_bank:
        example = model.gses[seed % len(model.gses)].example.array()
        query = noisy(example + float(brighter), seed, sigma)
        expected = list(defined_distances(model, query))
        match = model.recognize(query.astype(kind))
        assert match.distances.distance.tolist() == pytest.approx(expected)
        assert match.distance == expected[match.example] == min(expected)
        assert match.label == (model.gses[match.example].label if min(expected) <= 20 else None)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.data())
def test_selection_equals_sorting(numbers, data):
    kept = data.draw(st.integers(1, len(numbers)))
    assert selection.trimmed_mean(np.array(numbers, float), kept) == np.mean(sorted(numbers)[:kept])
    assert selection.median(np.array(numbers, float)) == np.median(numbers)


@pytest.mark.parametrize("shifts", [False, True])
def test_a_match_keeps_its_details_when_the_query_is_overwritten(bank, shifts):
    frame = PATCHES[1].copy()
    match = bank.recognize(frame, shifts=shifts)
    frame[:] = PATCHES[3]
    assert match.distances.distance[1] == 0 and not match.entries.mismatch.any()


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


@pytest.mark.parametrize("method", ["paper", "robust"])
def test_a_stack_of_queries_gives_what_each_gives_alone(method):
    bank = ml.train_gse(PATCHES, NAMES, method=method)
    queries = np.array([noisy(glyph(number), 9) for number in range(8)])
    for together, query in zip(bank.recognize(queries), queries, strict=True):
        alone = bank.recognize(query)
        assert together.label == alone.label
        assert together.distance == pytest.approx(alone.distance)


def test_a_colour_patch_is_not_taken_for_a_stack(bank):
    with pytest.raises(ml.MorphLearnError, match="channel_axis"):
        bank.recognize(np.dstack([PATCHES[0]] * 3))
