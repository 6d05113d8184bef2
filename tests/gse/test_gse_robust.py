import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import blobs, glyph, noisy, scan, turned
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.gse.patches import cut
from napari_morphlearn.gse.robust import probing, shortlist

PATCHES = [noisy(glyph(number), number) for number in range(3)]
PLACED = [(0, 45, 50, 20), (1, 50, 92, -10), (2, 150, 200, 0), (0, 160, 12, 0), (1, 120, 120, 15)]


@pytest.fixture(scope="module")
def bank():
    return ml.train_gse(PATCHES, list("abc"))


def without_a_piece(image):
    image[18:30, 18:30] = 150
    return image


CHANGES = {
    "turned": lambda image: turned(image, 24),
    "shifted": lambda image: ndimage.shift(image, (4, -3), mode="nearest"),
    "larger": lambda image: cut(ndimage.zoom(image, 1.12), (33.5, 33.5), (61, 61)),
    "fainter": lambda image: 200 + 0.4 * (image - 150),
    "unevenly lit": lambda image: image * np.linspace(0.7, 1.3, 61),
    "noisier": lambda image: image + np.random.default_rng(0).normal(0, 10, image.shape),
    "broken": without_a_piece,
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_examples_are_recognised(bank, change):
    assert [bank.recognize(noisy(CHANGES[change](glyph(n)), 9)).label for n in range(3)] == list(
        "abc"
    )


def test_what_was_not_taught_is_unknown(bank):
    others = [noisy(glyph(n)) for n in range(3, 13)]
    for query in *others, noisy(np.full((61, 61), 150)), np.zeros((61, 61)), 255 - PATCHES[0]:
        assert bank.recognize(query).label is None


@settings(max_examples=15)
@given(st.floats(-179, 179))
def test_any_angle_is_measured(bank, angle):
    match = bank.recognize(noisy(turned(glyph(1), angle), 5), angles=(-180, 180))
    assert match.label == "b" and abs((match.angle - angle + 180) % 360 - 180) < 3


def test_angles_outside_the_range_are_unknown(bank):
    assert bank.recognize(noisy(turned(glyph(1), 60))).label is None
    assert bank.recognize(noisy(turned(glyph(1), 60)), angles=(40, 80)).label == "b"


def test_cyclic_shifts(bank):
    match = bank.recognize(np.roll(PATCHES[2], (25, -20), (0, 1)), shifts=True)
    assert match.label == "c" and (match.y, match.x) == pytest.approx((55, 10), abs=1)


@pytest.mark.parametrize(
    "convert", [lambda p: p * np.uint16(257), lambda p: (p / 255).astype("f4")]
)
def test_the_unit_of_intensity_does_not_matter(bank, convert):
    image, other = scan((200, 260), PLACED), ml.train_gse([*map(convert, PATCHES)], list("abc"))
    pd.testing.assert_frame_equal(other.find(image), bank.find(convert(image)))


def test_find_gives_one_hit_an_object_close_together_and_at_the_border(bank):
    hits = bank.find(scan((200, 260), PLACED)).sort_values("x")
    wanted = sorted(PLACED, key=lambda item: item[2])
    assert hits.label.tolist() == ["abc"[number] for number, *_ in wanted]
    assert hits[["y", "x"]].to_numpy() == pytest.approx(np.array(wanted)[:, 1:3], abs=2)
    assert hits.angle.to_numpy() == pytest.approx(np.array(wanted)[:, 3], abs=4)


@pytest.mark.parametrize("method", ["robust", "paper"])
def test_tiles_and_lazy_input_give_the_same_hits(method):
    bank, image = ml.train_gse(PATCHES, list("abc"), method=method), scan((400, 460), PLACED)
    whole = bank.find(image)
    assert len(whole)
    pd.testing.assert_frame_equal(
        bank.scan(ml.Image(image), side=96).table, whole, check_exact=True
    )
    pd.testing.assert_frame_equal(bank.find(da.from_array(image, 70)), whole)


def test_nothing_gives_an_empty_table_with_its_columns(bank, rng):
    for image in (
        np.zeros((90, 90)),
        rng.normal(size=(700, 700)),
        np.ones((1, 1)),
        np.full((70, 70), np.nan),
    ):
        hits = bank.find(image)
        assert hits.empty and list(hits)[:5] == ["y", "x", "label", "angle", "distance"]


def test_stacks_regions_and_pixel_sizes(bank):
    image = scan((200, 260), PLACED)
    assert bank.find(np.stack([0 * image, image])).plane.tolist() == [1] * 5
    assert bank.find(image, where=np.indices(image.shape)[1] > 150).label.tolist() == ["c"]
    sized, larger = bank.changed(pixel_size=(1, 1)), ndimage.zoom(image, 2, order=1)
    hits = sized.find(larger, pixel_size=0.5)
    assert len(hits) == 5 and hits[hits.label == "c"].x.item() == pytest.approx(400, abs=3)
    assert sized.recognize(ndimage.zoom(PATCHES[0], 2), pixel_size=0.5).label == "a"


def test_examples_of_one_class_find_its_other_members():
    image, objects = blobs(0)
    centres = ndimage.center_of_mass(objects > 0, objects, [1, 2, 3])
    bank = ml.train_gse([cut(image, centre, (27, 27)) for centre in centres], ["cell"] * 3)
    other, truth = blobs(1, count=20, radius=11, gap=2)
    hits = bank.find(other)
    assert sorted(truth[hits.y.round().astype(int), hits.x.round().astype(int)]) == list(
        range(1, 21)
    )
    assert bank.confusions().empty


def test_background_silences_what_responds():
    lookalike = glyph(0)
    lookalike[:, 42:] = 150
    image = noisy(np.pad(lookalike, 40, "edge"), 4)
    assert len(ml.train_gse(PATCHES[:1], ["a"]).find(image)) == 1
    bank = ml.train_gse(PATCHES[:1], ["a"], background=[image])
    assert bank.find(image).empty and bank.background
    assert bank.recognize(noisy(glyph(0), 8)).label == "a"


def test_classes_that_look_alike_are_reported():
    bank = ml.train_gse([PATCHES[0], noisy(turned(glyph(0), 9)), PATCHES[1]], list("abc"))
    assert {*map(tuple, bank.confusions()[["label", "other"]].to_numpy())} == {
        ("a", "b"),
        ("b", "a"),
    }


def test_a_seed_gives_one_bank_on_any_number_of_threads(bank, monkeypatch):
    monkeypatch.setenv("MORPHLEARN_THREADS", "1")
    assert ml.train_gse(PATCHES, list("abc")).model_dump() == bank.model_dump()


@given(st.integers(0, 10**6))
def test_the_scan_kernel_equals_correlation(seed):
    rng = np.random.default_rng(seed)
    image, offsets = rng.normal(size=(19, 29)).astype("f4"), rng.integers(-4, 5, (3, 12, 2))
    values = rng.normal(size=(3, 12))
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    best, which = np.zeros((11, 21), "f4"), np.zeros((11, 21), np.int32)
    probing.correlate(image, 4, offsets @ [29, 1], values.astype("f4"), 0.0, best, which)
    for y, x in rng.integers((11, 21), size=(10, 2)):
        scores = [
            np.corrcoef(image[tuple(np.add(o, (y + 4, x + 4)).T)], v)[0, 1]
            for o, v in zip(offsets, values)
        ]
        assert best[y, x] == pytest.approx(max(0, *scores), abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bank: bank.recognize(np.ones((2000, 20))), "limit"),
        (lambda bank: bank.find(PATCHES[0], angles=(30, -30)), "low, high"),
        (lambda bank: bank.find(PATCHES[0], angles=7), "low, high"),
        (lambda bank: bank.find(PATCHES[0], where=np.ones((5, 5))), "shape"),
    ],
)
def test_bad_input(bank, call, message):
    with pytest.raises(ml.MorphLearnError, match=message):
        call(bank)


@pytest.mark.parametrize("spoil", ["speck", "bar", "bar left out", "black", "nan"])
def test_specks_bars_and_surrounds_change_nothing_elsewhere(spoil):
    bank = ml.train_gse([noisy(glyph(0)) * np.uint16(4)], ["a"])
    image = scan((220, 260), [(0, 60, 70, 0), (0, 130, 190, 10), (1, 60, 190, 0)]) * np.uint16(4)
    clean, where, margin = bank.find(image).sort_values("x"), None, 0
    if spoil == "speck":
        image[180:200, 20:40] = 65535
    elif spoil.startswith("bar"):
        image[200:208, 10:130] = 65535
        where = None if spoil == "bar" else image < 65535
    else:
        margin = 150
        image = (
            np.pad(image, margin)
            if spoil == "black"
            else np.pad(image * 1.0, margin, constant_values=np.nan)
        )
    hits = bank.find(image, where=where).sort_values("x")
    assert len(hits) == len(clean) == 2
    assert np.allclose(hits[["y", "x"]] - margin, clean[["y", "x"]], atol=0.3)
    assert np.allclose(hits.distance, clean.distance, atol=0.02)


@pytest.mark.parametrize("shape", [(130, 260), (50, 48)])
def test_a_query_of_any_size_is_taken_in_whole(bank, shape):
    centre = (40, 210) if shape[1] > 100 else (24, 24)
    match = bank.recognize(scan(shape, [(1, *centre, 0)]))
    assert match.label == "b" and np.allclose((match.y, match.x), centre, atol=2)
    places = match.entries[["y", "x"]].to_numpy()
    assert len(places) > 100 and (places >= 0).all() and (places <= np.subtract(shape, 1)).all()


def test_object_entries_lie_on_the_object_and_not_on_a_mark_beside_it():
    patch = glyph(0)
    body = ndimage.binary_dilation(patch < 140, iterations=2)
    patch[2:5, 2:9] = 100
    entries = ml.train_gse([noisy(patch)], ["a"]).entries.query("foreground")
    assert len(entries) > 20 and body[entries.y, entries.x].all()


def test_an_object_in_a_z_stack_is_one_hit(bank):
    stack = np.array(
        [scan((90, 160), [(0, 45, 45, 0)] * (z < 3) + [(1, 45, 115, 0)], z) for z in range(5)]
    )
    assert len(bank.find(stack)) == 8
    assert sorted(bank.find(stack, axes="zyx").label) == ["a", "b"]


def test_a_shortlist_finds_what_trying_every_gse_finds(monkeypatch):
    bank, image = (
        ml.train_gse([noisy(glyph(n), n) for n in range(12)], range(12)),
        scan((200, 260), PLACED),
    )
    every = bank.find(image).sort_values(["label", "y"])
    monkeypatch.setattr(shortlist, "FROM", 2)
    few = bank.find(image).sort_values(["label", "y"])
    assert len(every) >= 4 and few.label.tolist() == every.label.tolist()
    assert few[["y", "x"]].to_numpy() == pytest.approx(every[["y", "x"]].to_numpy(), abs=1.5)
