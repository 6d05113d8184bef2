"""A file is the same image in the viewer as in a folder, whichever reader opened it."""

import numpy as np
import pytest
import tifffile
from napari.layers import Labels
from PIL import Image
from scenes import blobs, glyph, noisy, scan

import napari_morphlearn as ml
from napari_morphlearn.io.readers import stored
from napari_morphlearn.widgets.viewer import opening

IMAGE, OBJECTS = blobs(1)
OTHER = blobs(2, count=5, radius=14)[0]
GOLD = (OBJECTS > 0).astype(np.uint8)
READERS = ["napari", "napari-morphlearn"]


def exif_png(path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(IMAGE)).save(path, exif=exif)


def two_channels(path, names=("DAPI", "GFP"), size=0.5):
    planes = np.stack([IMAGE if name == "DAPI" else OTHER for name in names])
    facts = {"axes": "CYX", "Labels": list(names), "unit": "um"}
    tifffile.imwrite(path, planes, imagej=True, resolution=(1 / size,) * 2, metadata=facts)
    return path


FILES = {
    "white.tif": lambda path: tifffile.imwrite(path, 255 - IMAGE, photometric="miniswhite"),
    "palette.tif": lambda path: tifffile.imwrite(
        path, 255 - IMAGE, colormap=np.outer([257] * 3, range(255, -1, -1)).astype("u2")
    ),
    "turned.tif": lambda path: tifffile.imwrite(
        path, np.rot90(IMAGE), extratags=[(274, "H", 1, 6)]
    ),
    "turned.png": exif_png,
    "channels.tif": two_channels,
}


@pytest.fixture
def applier(open_dock, blob_procedure):
    dock = open_dock("Apply Procedure")
    dock.session.add_run("blobs", blob_procedure)
    return dock


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("name", FILES)
def test_painted_in_napari_then_run_as_a_folder(viewer, open_dock, press, tmp_path, name, reader):
    FILES[name](tmp_path / name)
    viewer.open(tmp_path / name, plugin=reader)
    dock = open_dock("Gold Sample Optimizer")
    dock.settings.patience.value = 8
    press(dock, dock.panel.new)
    gold = dock.panel.gold.value.data
    shown = np.rot90(GOLD) if reader == "napari" and "turned" in name else GOLD
    gold[(0,) * (gold.ndim - 2)] = shown
    press(dock)
    result = next(layer for layer in viewer.layers if layer.name.endswith("result"))
    assert ml.score(result.data[(-1,) * (gold.ndim - 2)], shown).dice > 0.95
    assert not np.any(result.translate)
    (row,) = ml.apply_to_files(dock.model, tmp_path / name, tmp_path / "out").itertuples()
    (labels,) = viewer.open(tmp_path / "out" / row.labels, plugin=reader)
    assert row.objects == 12 and ml.score(labels.data, shown).dice > 0.95
    assert isinstance(labels, Labels) == (reader != "napari")
    assert labels not in dock.image.choices and dock.model.provenance.images[0].name == name
    if name == "channels.tif":
        assert (dock.model.channel_names, dock.model.pixel_size) == (("DAPI", "GFP"), (0.5, 0.5))


@pytest.mark.parametrize("how", [{"plugin": name} for name in READERS] + [{"channel_axis": 0}])
def test_channels_are_offered_by_name_and_all_measured(viewer, applier, press, tmp_path, how):
    viewer.open(two_channels(tmp_path / "a.tif", ["GFP", "DAPI"]), **how)
    channel = applier.image_panel.channel
    assert len(applier.image.choices) == 1 and channel.choices == ("", "GFP", "DAPI")
    assert "2 channels" in press(applier)
    channel.value = "DAPI"
    assert press(applier).startswith("12 objects")
    table = viewer.layers[-1].features
    assert {*table.unit} == {"um"} and (table.mean_DAPI > table.mean_GFP).mean() > 0.7


def test_channel_layers_without_a_file_are_learnt_from_together(viewer, open_dock, press, tmp_path):
    viewer.add_image(np.stack([OTHER, IMAGE]), channel_axis=0, name=["GFP", "DAPI"])
    viewer.add_labels(GOLD)
    dock = open_dock("Gold Sample Optimizer")
    dock.settings.patience.value = 8
    press(dock)
    assert dock.model.channel_names == ("GFP", "DAPI")
    assert (
        ml.apply_to_files(dock.model, two_channels(tmp_path / "a.tif"), tmp_path).objects[0] == 12
    )


def test_a_layer_that_was_changed_is_not_its_file(viewer, applier, press, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE)
    (layer,) = viewer.open(tmp_path / "a.tif")
    layer.data = blobs(3, count=4)[0]
    assert press(applier).startswith("4 objects")


def test_the_open_button_and_a_wrong_pixel_size(
    viewer, open_dock, press, blob_procedure, tmp_path, monkeypatch
):
    dock = open_dock("Apply Procedure")
    dock.session.add_run(
        "m", blob_procedure.changed(pixel_size=(0.65, 0.65), channel_names=["DAPI"])
    )
    answer = [str(two_channels(tmp_path / "a.tif", size=6.45))], ""
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getOpenFileNames", lambda *_: answer)
    press(dock, dock.image_panel.open)
    assert [layer.name for layer in viewer.layers] == ["a DAPI", "a GFP"]
    assert viewer.layers[0].scale == pytest.approx([6.45] * 2)
    assert "6.45" in press(dock)
    dock.image_panel.pixel_size.value = 0.65
    assert press(dock).startswith("12 objects")


def test_a_large_file_opens_lazily_as_a_pyramid(viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "EAGER_BYTES", 10)
    monkeypatch.setattr(opening, "TEXTURE", 100)
    monkeypatch.setattr(opening, "_COARSEST", 30)
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, compression="zlib", tile=(64, 64))
    (layer,) = viewer.open(tmp_path / "a.tif", plugin="napari-morphlearn")
    assert len(layer.data) == 3 and not isinstance(layer.data[0], np.ndarray)
    assert np.array_equal(layer.data[0], IMAGE)


def test_hits_lie_on_a_file_that_napari_shows_turned(viewer, open_dock, press, tmp_path):
    picture = np.rot90(scan((150, 220), [(0, 60, 50, 0)]))
    tifffile.imwrite(tmp_path / "a.tif", picture, extratags=[(274, "H", 1, 6)])
    viewer.open(tmp_path / "a.tif")
    dock = open_dock("GSE Recognition")
    dock.session.add_run("bank", ml.train_gse([noisy(glyph(0))], ["a"]))
    press(dock)
    (box,) = viewer.layers["a hits"].data
    assert box.mean(axis=0) == pytest.approx((219 - 50, 60), abs=1.5)


def test_the_plane_in_view_in_mixed_units(viewer, applier):
    viewer.add_image(np.zeros((10, 50, 60)), scale=(2, 500, 500), units=("um", "nm", "nm"))
    viewer.dims.set_current_step(0, 3)
    assert applier.source().plane == (3,)


def test_a_region_in_other_units_and_a_size_by_affine(viewer, applier, press, blob_procedure):
    viewer.add_image(IMAGE, name="a", affine=np.diag([0.5, 0.5, 1]), units="um")
    box = np.array([(-1, -1), (-1, 99.5), (200, 99.5), (200, -1)]) * 500
    applier.region.value = viewer.add_shapes([box], units="nm")
    press(applier)
    wanted = blob_procedure.apply(IMAGE, where=np.indices(IMAGE.shape)[1] < 100)
    assert np.array_equal(viewer.layers["a result"].data, wanted)
    assert viewer.layers["a objects"].features.area.sum() == wanted.sum() / 4


@pytest.mark.parametrize("reader", READERS)
def test_a_mask_file_means_what_it_means_to_the_command(viewer, open_dock, tmp_path, reader):
    viewer.open(two_channels(tmp_path / "a.tif"), plugin="napari-morphlearn")
    mask = Image.fromarray(GOLD * 255)
    mask.putpalette(np.arange(256, dtype="u1")[::-1].repeat(3).tobytes())
    mask.save(tmp_path / "gold.png")
    dock = open_dock("Gold Sample Optimizer")
    viewer.open(tmp_path / "gold.png", plugin=reader)
    assert np.array_equal(dock.panel.sample().painting.labels, GOLD * 255)


def test_a_folders_channels_are_offered_and_the_choice_does_not_outlast_it(
    applier, press, tmp_path
):
    for name in "channels", "colours":
        (tmp_path / name).mkdir()
    two_channels(tmp_path / "channels/a.tif", ["GFP", "DAPI"])
    Image.fromarray(np.dstack([IMAGE] * 3)).save(tmp_path / "colours/a.png")
    applier.target.value, applier.folder.inputs.value = "A folder", tmp_path / "channels"
    assert applier.folder.channel_row.visible
    applier.folder.channel.value = "DAPI"
    assert press(applier).startswith("1 image, 12 objects")
    applier.folder.inputs.value = tmp_path / "colours"
    assert press(applier).startswith("1 image, 12 objects")
