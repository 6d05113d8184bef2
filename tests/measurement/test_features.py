import cv2
import numpy as np
import pandas as pd
import pytest
from procedures import texture
from skimage.measure import label, regionprops

import napari_morphlearn as ml
from napari_morphlearn.core import tiles
from napari_morphlearn.measurement.features import measure, numbered


def measured(labels, pixels=None, size=(1, 1)):
    stored = tiles.CompressedPlane.of(lambda window: labels[window], tiles.Grid(labels.shape))
    pixels = np.ones((*labels.shape, 1)) if pixels is None else pixels
    return measure(numbered(stored), stored, ml.Image(pixels, "yxc").sized(size))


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
