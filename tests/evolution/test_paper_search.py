import numpy as np
import pytest
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.evolution.data.views import View
from napari_morphlearn.evolution.paper import scoring as paper_scoring
from napari_morphlearn.evolution.paper import search as paper
from napari_morphlearn.evolution.settings import SearchSettings
from napari_morphlearn.procedure.run import run_steps
from napari_morphlearn.procedure.steps.element import Element
from napari_morphlearn.procedure.steps.mask import Close, Dilate, Erode, Open


@pytest.mark.parametrize("centre", [(128, 128), (47, 60), (10, 240)])
def test_the_fast_fitness_counts_the_pixels_that_the_procedure_gets_wrong(centre, rng):
    image, gold = samples.subjective("circle", centre)
    coding = paper.Coding(SearchSettings(max_filters=2))
    elements, counts = coding.decode(rng.random((30, coding.length)) < 0.3)
    sample = paper_scoring._Sample(View(image == 0, gold))
    for i in range(30):
        wrong = run_steps(paper.steps_of(elements[i], counts[i]), image == 0) != gold
        assert sample.mismatches(elements[i : i + 1], counts[i : i + 1])[0] == wrong.sum()


def test_the_coding_reaches_every_count_and_order(rng):
    coding = paper.Coding(SearchSettings())
    counts = coding.decode(rng.random((2000, coding.length)) < 0.5)[1]
    assert [set(column) for column in counts.T] == [set(range(n)) for n in (21, 21, 2, 6)]


def test_the_published_circle_procedure_is_the_dual_of_ours():
    published = [
        "01010/11001/01001/01101/10000", "11010/00001/01100/01100/01000",
        "01110/10011/10001/01010/10000", "01010/11001/01100/11010/10000",
    ]  # fmt: skip
    se = [Element(shape="learnt", rows=rows.split("/")).footprint() for rows in published]
    image, gold = samples.subjective("circle")
    white = np.pad(image > 0, 120, constant_values=True)
    white = ndimage.binary_dilation(ndimage.binary_erosion(white, se[2], 12), se[3], 12)
    white = ndimage.binary_closing(ndimage.binary_opening(white, se[0]), se[1])

    first, second, third, fourth = (Element.learnt(e[::-1, ::-1]) for e in se)
    ours = [Dilate(element=third, repeats=12), Erode(element=fourth, repeats=12)]
    found = run_steps([*ours, Close(element=first), Open(element=second)], image == 0)
    assert np.array_equal(found, ~white[120:-120, 120:-120])
    assert ml.score(found, gold).dice > ml.score(image == 0, gold).dice


def test_the_search_improves_and_reports_eta():
    image, gold = samples.subjective("rectangle")
    snapshots = list(ml.search(image, gold, method="paper", generations=300, seed=1))
    fitness = [snapshot.fitness for snapshot in snapshots]
    assert len(fitness) == 300 and fitness == sorted(fitness) and fitness[-1] > fitness[0]
    assert snapshots[-1].score.eta == pytest.approx(100 * fitness[-1])


def test_settings_bound_the_procedure():
    options = {"element_size": 3, "max_erosions": 0, "max_filters": 0, "max_dilations": 2}
    found = ml.evolve(*samples.subjective("circle"), method="paper", generations=30, **options)
    (dilate,) = found.chains[0].steps[1:]
    assert dilate.step == "dilate" and dilate.repeats <= 2 and len(dilate.element.rows) == 3


@pytest.mark.parametrize("sign", [1, -1])
def test_a_grey_image_gets_a_threshold_of_either_polarity(sign):
    from scenes import blobs

    image, objects = blobs(0)
    found = ml.evolve(sign * image.astype(int), objects > 0, method="paper", generations=100)
    assert found.chains[0].steps[-1].step == "threshold"
    assert ml.score(found.apply(sign * image.astype(int)), objects).dice > 0.9
