"""Several branches, competing classes, objects with classes, and corrections."""

import cv2
import numpy as np
import pytest
import tifffile
from scenes import blobs, noisy
from scipy import ndimage, optimize

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.evolution.stages import logistic
from napari_morphlearn.measurement.scores import object_score
from napari_morphlearn.procedure.steps.grey import TrimFlanks
from napari_morphlearn.procedure.steps.rule import Branch

QUICK = {"patience": 16}


def phases(seed):
    """Three grey levels in patches, numbered from the darkest."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(200, 240)), 9)
    other = ndimage.gaussian_filter(np.random.default_rng(seed + 50).normal(size=(200, 240)), 9)
    labels = np.where(field > 0.01, 2, np.where(other > 0, 3, 1))
    return noisy(ndimage.gaussian_filter(50.0 * labels + 20, 0.7), seed, 9), labels


def green_and_smooth(seed):
    """Discs that are green or red, and smooth or rough. Only the green smooth ones are objects."""
    rng, numbers = np.random.default_rng(seed), blobs(seed, 36, 13, (240, 280), gap=3)[1]
    green, rough = (numbers > 0) & (numbers % 2 == 0), (numbers > 0) & (numbers % 4 < 2)
    grey = 110 + rng.normal(size=numbers.shape) * np.where(rough, 22, 4)
    image = np.dstack([grey + 40 * ((numbers > 0) & ~green), grey + 40 * green, grey])
    return noisy(image, seed, 2), green & ~rough


def branches_of(procedure):
    return [step for step in procedure.chains[0].steps if isinstance(step, Branch)]


def test_colour_and_texture_together(tmp_path):
    procedure = ml.evolve(*green_and_smooth(0), channel_axis=-1)
    image, truth = green_and_smooth(1)
    found = procedure.apply(image, channel_axis=-1)
    assert ml.score(found, truth).dice > 0.9 and "A clue, worth" in str(procedure)
    assert ml.load(procedure.save(tmp_path / "m")) == procedure
    exec(procedure.export(tmp_path / "m.py").read_text("utf-8"), script := {"__name__": "m"})
    assert np.array_equal(script["apply"](image), found)


def test_a_single_chain_is_the_answer_where_it_does_as_well():
    assert not branches_of(ml.evolve(*samples.pellet(0, pits=0)))


def test_a_middle_grey_is_neither_darker_nor_brighter():
    (image, gold), (other, truth) = phases(0), phases(1)
    assert ml.score(ml.evolve(image, gold == 2, **QUICK).apply(other), truth == 2).dice > 0.93


def test_without_a_background_every_pixel_gets_a_class():
    (image, gold), (other, truth) = phases(0), phases(1)
    found = ml.evolve(image, gold, background=0, **QUICK).apply(other)
    assert found.all() and (found == truth).mean() > 0.95


def positive_and_negative(seed, gap):
    image, numbers = blobs(seed, 30, gap=gap)
    classes = np.where(numbers > 0, 1 + numbers % 2, 0)
    marker = noisy(30 + 80 * ndimage.gaussian_filter((classes == 2) * 1.0, 2), seed, 10)
    return np.dstack([image, marker]), numbers, classes


def test_each_object_has_a_class(tmp_path):
    image, _, classes = positive_and_negative(0, 3)
    procedure = ml.evolve(image, classes, channel_axis=-1, instances=True, patience=48)
    image, numbers, classes = positive_and_negative(1, -2)
    found, kinds = (run(image, channel_axis=-1) for run in (procedure.apply, procedure.classify))
    assert object_score(found, numbers) > 0.85
    assert all(len(np.unique(kinds[found == n])) == 1 for n in range(1, found.max() + 1))
    assert ml.score(kinds, classes, by_class=True).dice > 0.9
    tifffile.imwrite(
        tmp_path / "a.tif", np.moveaxis(image, -1, 0), imagej=True, metadata={"axes": "CYX"}
    )
    (row,) = ml.apply_to_files(procedure, tmp_path / "a.tif", tmp_path / "out").itertuples()
    assert [row.count_1, row.count_2] == [len(np.unique(found[kinds == k])) for k in (1, 2)]
    assert np.array_equal(tifffile.imread(tmp_path / "out/a.labels.tif"), found)


def test_a_class_may_depend_on_size_alone():
    def scene(seed):
        parts = [blobs(seed + r, 7, r, (150, 130), gap=8) for r in (8, 12)]
        return np.hstack([p[0] for p in parts]), np.hstack(
            [n * (p[1] > 0) for n, p in enumerate(parts, 1)]
        )

    procedure = ml.evolve(*scene(0), instances=True, **QUICK)
    image, truth = scene(20)
    assert ml.score(procedure.classify(image[:, ::-1]), truth[:, ::-1], by_class=True).dice > 0.9


def test_two_classes_and_no_background_still_give_objects():
    image, numbers = blobs(0)
    where = np.zeros(image.shape, bool)
    where[60:64] = where[100:104] = True
    procedure = ml.evolve(
        image, np.where(numbers > 0, 2, 1) * where, where=where, instances=True, **QUICK
    )
    found = np.where(procedure.classify(image) == 2, procedure.apply(image), 0)
    assert object_score(found, numbers) > 0.9


def cobbles(seed):
    """Cells that fill a band, so that only their faint dark seams part them."""
    rng = np.random.default_rng(seed)
    centres = (np.argwhere(np.ones((6, 9))) + rng.uniform(0.2, 0.8, (54, 2))) * 25 + [25, 0]
    numbers = 1 + np.hypot(*(np.indices((200, 225))[..., None] - centres.T[:, None, None])).argmin(
        -1
    )
    seams = ndimage.morphological_gradient(numbers, 2) > 0
    numbers[:25] = numbers[175:] = 0
    return noisy(
        ndimage.gaussian_filter(np.where(numbers > 0, 170.0 - 40 * seams, 30), 0.8), seed, 5
    ), numbers


def test_objects_are_split_along_seams_that_their_outline_does_not_show():
    procedure = ml.evolve(*cobbles(0), instances=True, patience=48)
    image, numbers = cobbles(1)
    assert object_score(procedure.apply(image), numbers) > 0.8


def test_with_split_ticked_there_is_always_a_watershed():
    image, numbers = blobs(0)
    for snapshot in ml.search(image, numbers > 0, instances=True, patience=4):
        assert "watershed" in str(snapshot.procedure)


def strokes_on(numbers, some):
    gold = ndimage.binary_erosion(np.isin(numbers, some), iterations=5)
    where = gold.copy()
    where[80:83] |= ndimage.distance_transform_edt(numbers == 0)[80:83] > 4
    return gold, where


def test_a_background_line_through_an_object_splits_it():
    image, numbers = blobs(0, 10, shape=(160, 200))
    pairs = np.zeros((60, 200), np.uint8)
    for x in 30, 95, 160:
        cv2.circle(cv2.circle(pairs, (x - 3, 30), 9, 1, -1), (x + 3, 30), 9, 1, -1)
    image = np.vstack([image, noisy(40 + 90 * ndimage.gaussian_filter(pairs * 1.0, 1), 1, 5)])
    gold, where = strokes_on(np.vstack([numbers, 99 * pairs]), [1, 2, 3])
    first = ml.evolve(image, gold, where=where, instances=True)
    where[178:203, [29, 30, 94, 95, 159, 160]] = True
    second = ml.evolve(image, gold, where=where, instances=True, start=first)
    assert (first.apply(image).max(), second.apply(image).max()) == (13, 16)
    assert ml.score(second.apply(image), first.apply(image)).dice > 0.95


def test_a_stroke_on_an_error_is_obeyed_and_the_rest_stays():
    image, numbers = blobs(0, 14)
    rough = np.isin(numbers, [11, 12, 13, 14])
    image = np.where(rough, noisy(image, 3, 18), image)
    gold, where = strokes_on(numbers, [1, 2, 3, 11])
    first = ml.evolve(image, gold, where=where, **QUICK)
    assert first.apply(image)[rough].mean() > 0.8
    where |= ndimage.binary_erosion(rough, iterations=4)
    found = ml.evolve(image, gold & ~rough, where=where, start=first, **QUICK).apply(image)
    shares = ndimage.mean(found, numbers, range(1, 15))
    assert shares[:10].min() > 0.6 and shares[10:].max() < 0.25


def test_spilling_over_an_edge_does_little_harm():
    (image, numbers), (other, truth) = blobs(0), blobs(1)
    gold, where = strokes_on(numbers, [])
    for y, x in np.int_(ndimage.center_of_mass(numbers, numbers, [1, 2, 3, 4])):
        gold[y - 2 : y + 3, x - 11 : x + 12] = True
    assert (
        ml.score(ml.evolve(image, gold, where=where | gold, **QUICK).apply(other), truth).dice > 0.9
    )


def page(seed):
    """Letters that each differ a little, as on a scan, and the mask of the letters "s"."""
    rng, ink, wanted = np.random.default_rng(seed), *np.zeros((2, 900, 1200), np.uint8)
    for y, x in np.ndindex(10, 16):
        letter = rng.choice(list("sssaeczonx"))
        place = (15 + 73 * x + int(rng.integers(4)), 65 + 88 * y + int(rng.integers(4)))
        style = cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(2.3, 2.45), 255, int(rng.integers(6, 9))
        for canvas in (ink, wanted) if letter == "s" else (ink,):
            cv2.putText(canvas, letter, place, *style)
    ink, wanted = (cv2.resize(a, (400, 300), interpolation=cv2.INTER_AREA) for a in (ink, wanted))
    black = ndimage.gaussian_filter(ink + rng.normal(0, 45, ink.shape), 0.6) > 110
    return np.where(black, 0, 255).astype(np.uint8), black & ndimage.binary_dilation(wanted > 0)


def test_one_letter_is_picked_from_a_scanned_page():
    procedure = ml.evolve(*page(0), **QUICK)
    image, truth = page(1)
    assert ml.score(procedure.apply(image), truth).dice > 0.9


def test_every_edit_of_a_share_counts():
    levels = np.arange(2000, dtype=np.int16).reshape(40, 50)
    for share in 0.2, 0.21, 0.3:
        taken = levels - TrimFlanks(radius=1, share=share).run(levels)
        assert taken[-1, -1] == pytest.approx(share * 1999, abs=3)


def test_the_regression_finds_the_optimum_that_a_general_solver_finds(rng):
    levels = rng.integers(-300, 300, (2, 3000)).astype(np.int16)
    labels, weights = (
        np.digitize(levels.sum(0) + rng.normal(0, 90, 3000), [-90, 90]),
        rng.random(3000),
    )
    fitted = logistic.Regression(labels, weights, 3, ridge=1e-3)
    for own in levels:
        knots = logistic.knots_for(own, 4)
        ramps = logistic.ramps_of(own, knots)
        assert np.allclose(ramps.sum(0) + 1.5, np.interp(own, knots, range(4)), atol=1e-5)
        fitted.add(ramps)
    assert np.allclose(
        logistic.products(ramps, fitted.weights, ramps), ramps * fitted.weights @ ramps.T, atol=1e-5
    )
    fitted.fit(30)

    def loss(flat):
        coefficients = flat.reshape(2, -1)
        sums = np.vstack([np.zeros(3000), coefficients @ fitted.design])
        each = np.log(np.exp(sums).sum(0)) - sums[labels, np.arange(3000)]
        return (
            np.average(each, weights=weights) + fitted.ridge * (coefficients[:, 1:] ** 2).sum() / 2
        )

    assert fitted.loss == pytest.approx(optimize.minimize(loss, np.zeros(14)).fun, rel=0.005)


def test_a_few_dabs_in_each_phase_give_the_phase_fractions():
    image, truth = ml.samples.alloy(0)
    where = np.zeros(truth.shape, bool)
    for value in range(3):  # in the widest places, as people paint
        depth = ndimage.distance_transform_edt(np.pad(truth == value, 1))[1:-1, 1:-1]
        for _ in range(5):
            y, x = np.unravel_index(depth.argmax(), depth.shape)
            where[y - 3 : y + 4, x - 3 : x + 4] = True
            depth[max(0, y - 50) : y + 50, max(0, x - 50) : x + 50] = 0
    other, wanted = ml.samples.alloy(1)
    found = ml.evolve(image, truth, where=where).apply(other)
    for value in 1, 2:
        assert np.mean(found == value) == pytest.approx(np.mean(wanted == value), abs=0.02)
