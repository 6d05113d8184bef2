"""The law of every model: it reports an object if its response times the tolerance reaches 1."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.samples import pellet, subjective


def faint(seed, strength):
    labels = pellet(seed, 1, 2)[1]
    shade = ndimage.gaussian_filter(np.where(labels > 0, 1 - strength, 1), 0.8)
    return (pellet(seed, 0, 0)[0] * shade).astype(np.uint8)[:240]


@pytest.fixture(scope="module")
def models():
    image, labels = pellet()
    pits, _ = ndimage.label(labels == 2)
    centres = np.rint(ndimage.center_of_mass(labels, pits, [1, 2])).astype(int)
    patches = [image[y - 15 : y + 16, x - 15 : x + 16] for y, x in centres]
    return {
        "classes": ml.evolve(image, labels, patience=8),
        "normal": ml.train_normal([pellet(seed, 0, 0)[0][:240] for seed in range(20, 24)]),
        "bank": ml.train_gse(patches, ["pit"] * 2),
    }


def reports(model, image, **options):
    if isinstance(model, ml.Bank):
        return len(model.find(image, **options)) > 0
    return model.apply(image, **options).any()


@pytest.mark.parametrize("kind", ["classes", "normal", "bank"])
@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.sampled_from([0, 0.1, 0.25, 0.6]))
def test_the_response_says_from_which_tolerance_an_object_is_reported(models, kind, seed, strength):
    model, image = models[kind], faint(seed, strength)
    response = model.response(image)
    assert reports(model, image) == (response >= 1)
    if 0.11 < response < 90:
        slack = 1.1 if kind == "bank" else 1.01
        assert reports(model, image, tolerance=slack / response)
        assert not reports(model, image, tolerance=1 / (slack * response))


@pytest.mark.parametrize("kind", ["classes", "normal", "bank"])
def test_a_saved_tolerance_counts(models, kind, tmp_path):
    image = faint(2, 0.6)
    response = models[kind].response(image)
    strict = ml.load(models[kind].with_tolerance(0.8 / response).save(tmp_path / "m"))
    assert response > 1 and not reports(strict, image)
    assert strict.response(image) == pytest.approx(0.8, abs=0.02) and "Tolerance" in str(strict)


def test_a_stricter_procedure_keeps_the_outlines_of_what_it_still_reports(models):
    model, image = models["classes"], pellet(3)[0]
    usual, strict = model.apply(image), model.apply(image, tolerance=1.01 / model.response(image))
    pieces = ndimage.label(usual, np.ones((3, 3)))[0]
    assert 0 < strict.sum() < usual.sum()
    assert np.array_equal(strict, np.where(np.isin(pieces, pieces[strict > 0]), usual, 0))


@pytest.mark.parametrize("strength", [0.1, 0.6])
def test_a_large_lazy_plane_gives_its_strongest_place(models, strength):
    model, small = models["classes"], faint(2, strength)
    large = np.hstack([pellet(2, 0, 0)[0][:240, ::step] for step in (-1, 1, -1)] + [small])
    strongest = max(model.response(small), model.response(large[:, : -small.shape[1]]))
    assert model.response(da.from_array(large, 700)) == pytest.approx(strongest, 0.15)


def test_a_drawing_leaves_no_doubt():
    image, gold = subjective("rectangle")
    model = ml.evolve(image, gold, method="paper", generations=30)
    assert (model.response(image), model.response(0 * image)) == (100, 0)


@pytest.mark.parametrize("tolerance", [0, -1, 11, float("nan")])
def test_a_tolerance_out_of_range(models, tolerance):
    with pytest.raises(ml.MorphLearnError, match="tolerance"):
        models["classes"].apply(pellet()[0], tolerance=tolerance)
