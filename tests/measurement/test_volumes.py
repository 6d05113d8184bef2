import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label, regionprops

import napari_morphlearn as ml
from napari_morphlearn.core import tiles
from napari_morphlearn.core.volumes import compressed
from napari_morphlearn.measurement import watersheds
from napari_morphlearn.measurement.numbering import numbered_pieces
from napari_morphlearn.measurement.runs import commonest, peaks
from napari_morphlearn.morphology.basins import basins_in, distances
from napari_morphlearn.morphology.watershed import PIXEL

seeds = st.integers(0, 10**6)


def clouds(seed, shape=(12, 30, 34), sigma=1.5):
    return ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), sigma)


def in_small_blocks(work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "SIDE", 11)
        patch.setattr(watersheds, "_SLAB", 5)
        patch.setattr(watersheds, "_WAY_UP", 2)
        return work()


@given(seeds)
def test_pieces_are_numbered_as_scikit_image_numbers_them(seed):
    values = np.digitize(clouds(seed, (6, 20, 25), 0.7), [0.25, 0.4])
    assert np.array_equal(numbered_pieces(compressed(values)).whole(), label(values))
    assert np.array_equal(
        in_small_blocks(lambda: numbered_pieces(compressed(values))).whole(), label(values)
    )


@given(seeds)
def test_distances_in_cubic_voxels_are_scipys(seed):
    inside = clouds(seed, sigma=3) > -0.01
    wanted = ndimage.distance_transform_edt(inside).clip(0, 6) if not inside.all() else 6
    assert np.abs(distances(inside, 6, 1)[1] - PIXEL * wanted).max() <= 0.5


@given(seeds)
def test_basins_and_passes_against_a_plain_walk(seed):
    heights = np.random.default_rng(seed).integers(0, 6, (3, 5, 6)).astype(np.int16)
    found = basins_in(heights, None, np.s_[0:3, 0:5, 0:6], np.zeros((3, 2), bool), 1)
    places = [tuple(place) for place in np.argwhere(heights).tolist()]

    def around(at):
        return [other for other in places if np.abs(np.subtract(other, at)).max() == 1]

    def summit(at):
        slopes = [
            ((heights[o] - heights[at]) / np.linalg.norm(np.subtract(o, at)), o) for o in around(at)
        ]
        best = max([(0, at), *slopes])[1]
        return at if best == at else summit(best)

    passes = {}
    for at in places:
        assert tuple(found.ends[found.labels[at] - 1]) == summit(at)
        for other in around(at):
            if (pair := (found.labels[at], found.labels[other]))[0] < pair[1]:
                passes[pair] = max(passes.get(pair, 0), min(heights[at], heights[other]))
    assert {(a, b): height for a, b, height in found.passes.tolist()} == passes


@given(seeds, st.sampled_from([0.5, 1, 3]))
def test_blocks_change_no_split_and_no_number(seed, aspect):
    def split():
        sizes = {"depth": 4, "blur_radius": 1, "neck": 0.3, "least_radius": 1}
        return watersheds.split_in_space(
            compressed(clouds(seed) > 0), None, aspect, **sizes
        ).whole()

    whole = split()
    assert np.array_equal(whole, in_small_blocks(split))
    firsts = np.unique(whole, return_index=True)[1][1:]
    assert len(firsts) == whole.max() and (np.diff(firsts) > 0).all()


@given(seeds, st.booleans(), st.booleans())
def test_each_seed_grows_into_one_object_in_any_blocks(seed, flat, splits):
    attraction, dots = (9000 * clouds(seed)).clip(0).astype(np.int16), np.zeros((12, 30, 34), int)
    dots[6].flat[np.random.default_rng(seed).choice(1020, 5, replace=False)] = 3, 1, 70, 9, 4
    attraction, dots = (attraction[6], dots[6]) if flat else (attraction, dots)

    def grow():
        return watersheds.grown_from(compressed(dots), compressed(attraction), 2, splits).whole()

    grown = grow()
    assert np.array_equal(grown[dots > 0], dots[dots > 0]) and label(grown).max() == 5
    assert np.array_equal(grown, in_small_blocks(grow))


@given(seeds)
def test_peaks_and_votes_against_scipy(seed):
    objects, levels = label(clouds(seed) > 0.05), (99 * clouds(seed + 1)).clip(0).astype(int)
    numbers = np.arange(1, objects.max() + 1)
    found = peaks(compressed(objects), compressed(levels), objects.max())
    assert np.array_equal(found, ndimage.maximum(levels, objects, numbers))
    for number, value in commonest(compressed(objects), compressed(levels)).items():
        counts = np.bincount(levels[objects == number])
        assert counts[value] == counts[1:].max() if len(counts) > 1 else value == 0


def test_solids_are_measured_as_scikit_image_measures_them(rng):
    labels, image = label(clouds(1) > 0.05), rng.random((12, 30, 34))
    table = ml.measure(labels, image, axes="zyx", pixel_size=(2, 0.5, 0.4), instances=True)
    for row, region in zip(
        table.itertuples(), regionprops(labels, image, spacing=(2, 0.5, 0.4)), strict=True
    ):
        assert (row.volume, row.mean_0) == pytest.approx((region.area, region.intensity_mean))
        assert (row.z, row.y, row.x) == pytest.approx(region.centroid)
        assert row.area == pytest.approx(0.2 * region.image.sum(axis=(1, 2)).max())


@pytest.mark.parametrize("step", [1, 2, 4])
def test_a_ball_and_a_rod_have_their_sizes_at_any_z_step(step):
    z, y, x = np.ogrid[-30.3:30:step, -30:30, -50:50]
    ball, rod = z * z + y * y + x * x < 20**2, (z * z + y * y < 7**2) & (abs(x - 0.5) < 40)
    ball, rod = (
        ml.measure(each, axes="zyx", pixel_size=(step, 1, 1)).iloc[0] for each in (ball, rod)
    )
    assert ball.surface_area == pytest.approx(4 * np.pi * 400, rel=0.03)
    assert (ball.diameter, ball.length, ball.width) == pytest.approx((40, 40, 40), rel=0.03)
    assert rod.length == pytest.approx(80, rel=0.03)
    assert rod.width == pytest.approx(14, abs=step)  # the planes tell its thickness no better


def test_without_a_z_step_no_volume_is_made_up():
    row = ml.measure(np.ones((3, 8, 8), int), axes="zyx", pixel_size=0.5).iloc[0]
    assert row.voxels == 192 and np.isnan([row.volume, row.z, row.surface_area]).all()
    with pytest.raises(ml.MorphLearnError, match="axes='zyx'"):
        ml.measure(np.ones((3, 8, 8), int), pixel_size=(2, 1, 1))
