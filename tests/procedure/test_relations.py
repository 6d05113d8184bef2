import numpy as np
import pytest
from skimage.measure import label

import napari_morphlearn as ml
from napari_morphlearn.gse.patches import cut
from napari_morphlearn.measurement.scores import object_score


def test_each_nucleus_grows_into_its_cell(cell_models, stained):
    (cells, nuclei, _), (image, truth, *_) = cell_models, stained(1)
    grown, seeds = cells.apply(image, seeds=nuclei), nuclei.apply(image)
    assert object_score(grown, truth) == 1 and np.array_equal(grown[seeds > 0], seeds[seeds > 0])
    assert np.array_equal(cells.apply(image, seeds=seeds), grown)
    table = ml.measure(grown, image, seeds=seeds)
    assert np.allclose(table.seed_area + table.rest_area, table.area)
    assert np.allclose(table.seed_sum_DNA + table.rest_sum_DNA, table.sum_DNA)
    assert (table.seed_mean_DNA > 3 * table.rest_mean_DNA).all()


def test_a_seed_without_a_cell_stays_one_object_and_a_cell_without_a_seed_is_none(
    cell_models, stained
):
    seeds = np.zeros((300, 400), int)
    seeds[:3, :3] = 7
    grown = cell_models[0].apply(stained(1)[0], seeds=seeds)
    assert np.array_equal(grown, seeds)


def test_a_banks_hits_get_outlines(cell_models, stained):
    image, _, truth, _ = stained(1)
    centre = np.argwhere(truth == 1).mean(axis=0)
    patch = ml.Image(cut(image.channel("DNA").data, centre, (45, 45)), channels=["DNA"])
    bank = ml.train_gse([patch], ["nucleus"])
    outlines = cell_models[1].apply(image, seeds=bank)
    assert outlines.max() == len(bank.find(image)) == 18 and object_score(outlines, truth) == 1


def test_spots_near_a_small_nucleus_s_rim_keep_their_size(cell_models, stained):
    (_, nuclei, spots), (image, *_, truth) = cell_models, stained(2)
    found = spots.apply(image, within=nuclei)
    assert label(found).max() == label(truth).max() and ml.score(found, truth).dice > 0.9


def test_seeds_grow_through_a_z_stack(sphere_procedure):
    image, truth = ml.samples.spheres(5, 12, (30, 110, 130))
    dots, mask = np.zeros(truth.shape, int), sphere_procedure.changed(splitting=None)
    for number in range(1, 13):
        dots[tuple(np.argwhere(truth == number).mean(axis=0).round().astype(int))] = number
    grown = mask.apply(image, seeds=dots, axes="zyx", pixel_size=(2, 1, 1))
    assert (grown == truth)[truth > 0].mean() > 0.93


def test_seeds_of_another_shape_are_refused(cell_models, stained):
    with pytest.raises(ml.MorphLearnError, match="seeds"):
        cell_models[0].apply(stained(1)[0], seeds=np.ones((5, 5), int))
