import dask.array as da
import numpy as np
import pytest
from procedures import PIECES

import napari_morphlearn as ml
from napari_morphlearn.morphology import novelty
from napari_morphlearn.samples import pellet


def good(seed):
    return pellet(seed, 0, 0)[0][:200, :240]


@pytest.fixture(scope="module")
def normal():
    return ml.train_normal([good(seed) for seed in range(10)])


def stained(image, change, side=14):
    image = image.astype(float)
    image[90 : 90 + side, 100 : 100 + side] *= change
    return image.clip(0, 255).astype(np.uint8)


def test_good_images_pass(normal):
    assert not any(normal.apply(good(seed)).any() for seed in range(10))
    assert sum(normal.response(good(seed)) >= 1 for seed in range(10, 20)) <= 1


@pytest.mark.parametrize(("change", "side"), [(0.5, 5), (0.7, 14), (1.35, 14), (0.75, 45)])
def test_a_flaw_of_any_shade_and_size_is_found_where_it_is(normal, change, side):
    found = normal.apply(stained(good(11), change, side))
    assert found[90 : 90 + side, 100 : 100 + side].mean() > 0.7
    assert np.abs(np.argwhere(found) - (90 + side / 2, 100 + side / 2)).max() < 2 * side


def test_a_pattern_that_is_turned_is_a_flaw_though_it_is_no_stronger():
    def weave(seed):
        rng = np.random.default_rng(seed)
        return (
            120
            + 40 * np.sin(np.arange(160) / 1.7 + rng.uniform(0, 6))
            + rng.normal(0, 4, (160, 160))
        )

    model, image = ml.train_normal([weave(seed) for seed in range(6)]), weave(9)
    assert model.response(image) < 1
    image[60:90, 60:90] = image[60:90, 60:90].T.copy()
    assert model.apply(image)[60:90, 60:90].mean() > 0.3 and not model.apply(image)[110:].any()


def test_a_mark_of_another_colour_and_the_same_brightness():
    images = [np.dstack([good(seed)] * 3) for seed in range(7)]
    model = ml.train_normal(images[:6], channel_axis=-1)
    images[6][90:110, 90:110] += np.array([20, 236, 0], np.uint8)
    assert model.apply(images[6], channel_axis=-1)[100, 100]


def test_the_unit_laziness_and_saving_change_nothing(normal, tmp_path):
    image = stained(good(12), 0.6)
    found, loaded = normal.apply(image), ml.load(normal.save(tmp_path / "m"))
    assert loaded == normal and loaded.learnt_from(ml.Image(good(3)))
    assert np.array_equal(loaded.apply(da.from_array(image, 64)).compute(), found)
    assert ml.score(normal.apply(image / 255), found).dice > 0.98


def test_the_optimizer_can_be_started_from_it(normal):
    image, gold = pellet(cracks=0)
    assert ml.evolve(image, gold, start=normal, patience=1) == ml.evolve(image, gold, patience=1)


@pytest.mark.parametrize(
    ("images", "message"),
    [([], "1 to 200"), ([good(0), 0 * good(0)], "Image 2 is flat"), ([good(0)[:9]], "32 pixels")],
)
def test_bad_input(images, message):
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.train_normal(images)


def test_unexplained_against_a_loop():
    levels = np.random.default_rng(1).integers(-300, 300, (20, 23)).astype(np.int16)
    disc = [(y, x) for y in range(-3, 4) for x in range(-3, 4) if y * y + x * x <= 10]
    expected = np.zeros(levels.shape)
    for y, x in np.ndindex(8, 11):
        piece = np.array([levels[y + 6 + 2 * a, x + 6 + 2 * b] for a, b in disc], float)
        piece -= np.rint(piece.mean())
        piece = np.rint(255 * piece / np.sqrt(piece @ piece + PIECES.faint**2))
        distances = np.linalg.norm(piece - PIECES.gses, axis=1)
        expected[y + 6, x + 6] = 1024 * distances.min() / PIECES.usual[distances.argmin()]
    assert np.abs(novelty.unexplained(levels, **PIECES.arguments()) - expected).max() <= 2
