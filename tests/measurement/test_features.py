import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from procedures import texture
from pytest import approx
from scenes import blobs
from skimage.measure import label, regionprops

import napari_morphlearn as ml
from napari_morphlearn.core import tiles


def measured(labels, pixels=None, size=(1, 1)):
    pixels = np.ones((*labels.shape, 1)) if pixels is None else pixels
    return ml.measure(labels, pixels, channel_axis=-1, pixel_size=size)


def test_measurements_equal_scikit_image():
    labels, pixels = texture(0) // 90, np.dstack([texture(1), texture(2)])
    table = measured(labels, pixels, (0.5, 2))
    regions = regionprops(label(labels), pixels, spacing=(0.5, 2))
    assert len(table) == len(regions)
    for row, region in zip(table.to_dict("records"), regions):
        found = [row[name] for name in ("area", "y", "x", "mean_0", "mean_1")]
        assert found == pytest.approx([region.area, *region.centroid, *region.intensity_mean])
        assert row["class"] == labels[tuple(region.coords[0])]
        assert row["touches_border"] == bool(
            {0, 110} & {*region.bbox[::2]} or {0, 131} & {*region.bbox[1::2]}
        )


def test_tiles_give_the_same_table(monkeypatch):
    labels, pixels = texture(0) // 90, texture(1)[..., None]
    whole = measured(labels, pixels)
    monkeypatch.setattr(tiles, "SIDE", 32)
    pd.testing.assert_frame_equal(measured(labels, pixels), whole)


@pytest.mark.parametrize("end", [(190, 10), (166, 100), (137, 137)])
def test_a_lines_length_at_any_angle(end):
    (row,) = measured(cv2.line(np.zeros((150, 200), np.uint8), (10, 10), end, 1, 3)).itertuples()
    assert row.length == pytest.approx(183, rel=0.04) and 3 < row.width < 5.5


def test_a_curved_crack_is_measured_along_itself_and_a_disc_across():
    labels = cv2.ellipse(np.zeros((150, 200), np.uint8), (100, 100), (80, 80), 0, 180, 360, 1, 2)
    crack, disc = measured(cv2.circle(labels, (100, 110), 20, 2, -1), size=(2, 2)).itertuples()
    assert crack.length == pytest.approx(2 * np.pi * 80, rel=0.08)
    assert (disc.length, disc.width) == pytest.approx((80, 80), rel=0.03)


def test_no_objects_is_an_empty_table_with_its_columns():
    assert list(measured(np.zeros((5, 5), np.uint8))) == list(measured(np.ones((5, 5), np.uint8)))


def bar(length, width, angle, shift=0.3):
    y, x = np.indices((240, 240)) - 120 - shift
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return (np.abs(x * cos + y * sin) < length / 2) & (np.abs(y * cos - x * sin) < width / 2)


@given(
    st.sampled_from([(40, 6), (60, 8), (100, 6), (200, 9)]),
    st.integers(0, 179),
    st.floats(0.1, 0.4),
)
def test_length_and_width_do_not_depend_on_the_angle(size, angle, shift):
    (row,) = ml.measure(bar(*size, angle, shift)).itertuples()
    assert row.length == pytest.approx(size[0], rel=0.04)
    assert row.width == pytest.approx(size[1], rel=0.08)


@pytest.mark.parametrize("angle", range(0, 90, 15))
@pytest.mark.parametrize("width", [3, 6, 9])
def test_bent_and_branched_lines_at_any_angle(angle, width):
    y, x = np.indices((240, 240)) - 120.3
    turn = (np.degrees(np.arctan2(y, x)) - angle) % 360
    arc = (np.abs(np.hypot(y, x) - 80) < width / 2) & (turn < 120)
    cross = bar(150, width, angle) | bar(100, width, angle + 90)
    for mask, length in (arc, 160 * np.pi / 3), (cross, 250):
        (row,) = ml.measure(mask).itertuples()
        assert (row.length, row.width) == (approx(length, rel=0.04), approx(width, rel=0.12))


def test_no_measure_depends_on_the_neighbours():
    objects = blobs(3, count=60, gap=-5)[1]
    cv2.ellipse(objects, (100, 100), (70, 70), 0, 180, 360, 99, 3)
    columns = ["area", "length", "width", "feret", "perimeter"]
    together = ml.measure(objects).set_index("object")
    for number in together.index:
        alone = ml.measure(objects == number, instances=True)
        assert alone[columns].to_numpy()[0] == approx(together.loc[number, columns].to_numpy(float))
    touching = ml.measure(blobs(3, count=60, gap=-5)[1])
    assert (touching.length <= touching.feret).all()


@pytest.mark.parametrize(("radii", "angle"), [((12, 12), 0), ((25, 14), 30), ((30, 12), 75)])
def test_round_objects_equal_scikit_image(radii, angle):
    labels, pixels = (
        cv2.ellipse(np.zeros((110, 131), "u1"), (60, 55), radii, angle, 0, 360, 1, -1),
        texture(1),
    )
    (row,), (region,) = ml.measure(labels, pixels).itertuples(), regionprops(labels, pixels)
    assert (row.length, row.width) == approx(
        (region.axis_major_length, region.axis_minor_length), rel=0.005
    )
    assert row.feret == approx(region.feret_diameter_max, abs=0.7)
    assert row.perimeter == approx(region.perimeter_crofton)
    assert row.diameter == approx(region.equivalent_diameter_area)
    assert row.circularity == approx(min(1, 4 * np.pi * region.area / region.perimeter_crofton**2))
    assert (row.sum_0, row.std_0) == approx((pixels[labels > 0].sum(), pixels[labels > 0].std()))


def test_pixels_that_are_not_square():
    y, x = np.indices((60, 220)) - np.array([30, 110])[:, None, None]
    (row,) = ml.measure(np.hypot(2 * y, x / 2) < 50, pixel_size=(2, 0.5)).itertuples()
    found = row.length, row.width, row.feret, row.perimeter / np.pi
    assert found == approx([100] * 4, rel=0.04)


@given(arrays(bool, (9, 11)))
def test_the_feret_diameter_equals_that_of_all_pairs(mask):
    for row in ml.measure(mask).itertuples():
        places = np.argwhere(label(mask) == row.object)
        sides = np.concatenate(
            [places + side for side in [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]]
        )
        assert row.feret == approx(np.linalg.norm(sides[:, None] - sides, axis=-1).max())


def test_numbers_classes_frames_names_and_the_border():
    image, objects = blobs(0)
    objects[:5, :5] = 40
    stack = ml.Image(np.stack([[image, image // 2]] * 2), "tcyx", channels=["DAPI", "GFP"])
    table = ml.measure(np.stack([objects] * 2), stack)
    assert table.object.tolist() == [*range(1, 13), 40] * 2 and {*table["class"]} == {1}
    assert table.frame.tolist() == [0] * 13 + [1] * 13 and table.mean_GFP.equals(table.mean_1)
    kept = ml.measure(objects, classes=objects % 2 + 1, exclude_border=True)
    assert kept["class"].tolist() == [2, 1] * 6 and "mean_0" not in kept
    with pytest.raises(ml.MorphLearnError, match="shape"):
        ml.measure(objects[1:], image)
