import cv2
import numpy as np
import pytest
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.gse.kinds import pieces
from napari_morphlearn.gse.training import training
from napari_morphlearn.samples import pellet


def clean(seed):
    return pellet(seed, 0, 0)[0][60:300, :300]


def flawed(kind, seed):
    """An image with one flaw of a shape of its own, and the flaw's box."""
    rng, mask = np.random.default_rng(seed), np.zeros((240, 300), np.uint8)
    if kind == "crack":
        heading = rng.uniform(0, 6) + np.cumsum(rng.normal(0, 0.7, 9))
        path = np.cumsum(9 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
        cv2.polylines(mask, [(path + 120).astype(np.int32)], False, 1, 2)
    else:
        for centre in rng.integers(104, 136, (4, 2)).tolist():
            cv2.line(mask, (120, 120), centre, 1, int(rng.integers(8, 13)))
    box = tuple(slice(s.start - 12, s.stop + 12) for s in ndimage.find_objects(mask)[0])
    return (clean(seed) * ndimage.gaussian_filter(1 - 0.5 * mask, 0.8)).astype(np.uint8), box


def patch(kind, seed):
    image, box = flawed(kind, seed)
    return image[box]


KINDS = ["crack"] * 4 + ["stain"] * 4
EXAMPLES = [patch(kind, seed) for seed, kind in enumerate(KINDS)]


@pytest.fixture(scope="module")
def bank():
    return ml.train_gse(EXAMPLES, KINDS, background=[clean(seed) for seed in range(20, 25)])


@pytest.mark.parametrize("kind", ["crack", "stain"])
def test_new_shapes_are_named_and_found_once(bank, kind):
    for seed in range(30, 34):
        image, box = flawed(kind, seed)
        match, hits = bank.recognize(image[box]), bank.find(image)
        assert match.label == kind and set(match.responding.label) == {kind}
        assert hits.label.tolist() == [kind] and bank.response(image) >= 1
        assert image[round(hits.y[0]), round(hits.x[0])] < 0.8 * np.median(image)
        places = match.entries[["y", "x"]].to_numpy()
        assert np.abs(places.mean(axis=0) / image[box].shape - 0.5).max() < 0.25


def test_clean_surface_is_unknown(bank):
    assert (
        sum(bank.recognize(clean(seed)[50:110, 70:120]).label is None for seed in range(40, 50))
        >= 9
    )
    assert not any(len(bank.find(clean(seed))) for seed in range(40, 43))
    assert (
        bank.recognize(np.zeros((40, 40))).label is None and bank.response(np.zeros((99, 99))) < 1
    )


def test_without_background_it_names_and_says_that_it_does_not_seek():
    bank = ml.train_gse(EXAMPLES, KINDS)
    assert bank.recognize(patch("crack", 30)).label == "crack" and "not sought" in str(bank)
    assert bank.recognize(clean(40)[50:110, 70:120]).label is None


def test_one_example_a_class_stays_strict():
    bank = ml.train_gse(EXAMPLES[3:5], KINDS[3:5])
    assert bank.kinds is None


def test_saving_the_unit_and_tiles_change_nothing(bank, tmp_path):
    image = np.hstack([flawed("crack", 30)[0], flawed("crack", 30)[0][:, ::-1]])
    hits = bank.find(image).sort_values("x")[["y", "x", "distance"]].to_numpy()
    assert len(hits) == 2
    loaded = ml.load(bank.save(tmp_path / "b"))
    for other in loaded.find(image / 255), bank.scan(ml.Image(image), side=128).table:
        assert other.sort_values("x")[["y", "x", "distance"]].to_numpy() == pytest.approx(
            hits, 0.01
        )


def test_a_saved_bank_that_is_trained_again_still_seeks(bank):
    windows = [each.array() for each in bank.background]
    *_, again = training(EXAMPLES, KINDS, bank.settings, background=windows, earlier=bank)
    assert again.find(flawed("crack", 30)[0]).label.tolist() == ["crack"]


def test_pieces_match_in_any_quarter_turn_or_mirroring():
    light = pieces.relative_light(EXAMPLES[0])
    own = pieces.pieces_of(light)[1]
    for turned in light.T, light[::-1], np.rot90(light):
        other = pieces.pieces_of(np.ascontiguousarray(turned))[1]
        assert np.median(pieces.misfits(other, own).min(axis=1)) < 1e-3
