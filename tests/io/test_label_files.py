"""Label images lie on their source and can be seen, in programs that read them plainly too."""

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.core import orientation

IMAGE = blobs(1)[0]


@given(st.integers(1, 8), st.integers(0, 159), st.integers(0, 199))
def test_orientations_equal_pillows(turn, y, x):
    picture = Image.fromarray(IMAGE)
    picture.getexif()[274] = turn
    shown = orientation.upright(IMAGE, turn)
    assert np.array_equal(shown, ImageOps.exif_transpose(picture))
    assert np.array_equal(orientation.as_stored(shown, turn), IMAGE)
    place = orientation.upright_places([y, x], turn, IMAGE.shape).astype(int)
    assert shown[tuple(place)] == IMAGE[y, x]


@pytest.mark.parametrize("turn", range(1, 9))
def test_labels_lie_on_a_turned_file_with_and_without_its_tag(turn, tmp_path, blob_procedure):
    stored, wanted = orientation.as_stored(IMAGE, turn), blob_procedure.apply(IMAGE)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(274, "H", 1, turn)])
    ml.apply_to_files(blob_procedure, tmp_path / "a.tif", tmp_path)
    assert np.array_equal(ml.read(tmp_path / "a.labels.tif"), wanted)
    assert ml.score(tifffile.imread(tmp_path / "a.labels.tif"), stored > 85).dice > 0.95


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
def test_labels_keep_axes_spacing_and_interval(axes, tmp_path, blob_procedure):
    facts = {"axes": axes, "PhysicalSizeX": 0.5, "PhysicalSizeZ": 2, "TimeIncrement": 30}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.tile(IMAGE, (2, 5, 1, 1)), metadata=facts)
    (row,) = ml.apply_to_files(blob_procedure, tmp_path / "a.ome.tif", tmp_path).itertuples()
    source, labels = ml.read(tmp_path / "a.ome.tif"), ml.read(tmp_path / row.labels)
    assert (labels.axes, labels.shape, labels.spacing) == (
        source.axes,
        source.shape,
        source.spacing,
    )


@pytest.mark.parametrize("splitting", [None, ml.Splitting()])
def test_no_label_is_black_in_fiji(splitting, tmp_path, blob_procedure):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    ml.apply_to_files(blob_procedure.changed(splitting=splitting), tmp_path / "a.tif", tmp_path)
    with tifffile.TiffFile(tmp_path / "a.labels.tif") as file:
        values, highest = np.unique(file.asarray()), file.imagej_metadata["max"]
        colours = file.pages.first.colormap.T[(values * 256 / (highest + 1) + 0.5).astype(int)]
    assert values.dtype == np.uint16 and highest == values.max()
    assert not colours[0].any() and (colours[1:].max(axis=1) > 40_000).all()
    assert len(np.unique(colours, axis=0)) == len(values)
