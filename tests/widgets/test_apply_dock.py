import dask.array as da
import numpy as np
import pytest
import tifffile
from scenes import blobs

IMAGE, OBJECTS = blobs(1)


@pytest.fixture
def dock(open_dock, blob_procedure, tmp_path):
    dock = open_dock("Apply Procedure")
    assert not dock.main.enabled and "Load a procedure" in dock.hint.value
    dock.load(blob_procedure.save(tmp_path / "m"))
    return dock


def test_apply_and_score(viewer, dock, press, blob_procedure):
    viewer.add_image(IMAGE, name="cells", scale=(0.5, 0.5))
    dock.gold.value = viewer.add_labels(OBJECTS, scale=(0.5, 0.5))
    assert "Dice 0.9" in press(dock)
    assert np.array_equal(viewer.layers["cells result"].data, blob_procedure.apply(IMAGE))
    assert tuple(viewer.layers["cells errors"].scale) == (0.5, 0.5)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (np.dstack([IMAGE] * 3), {"rgb": True}),
        (np.dstack([IMAGE] * 3 + [0 * IMAGE + 255]), {"rgb": True}),
        ([IMAGE, IMAGE[::2, ::2]], {"multiscale": True}),
        (da.from_array(IMAGE, 50), {}),
        (np.broadcast_to(IMAGE, (2, 3, *IMAGE.shape)), {"scale": (5, 2, 0.5, 0.5)}),
    ],
    ids=["rgb", "rgba", "multiscale", "dask", "4-D"],
)
def test_every_kind_of_image_layer(viewer, dock, press, blob_procedure, data, options):
    viewer.add_image(data, name="cells", **options)
    press(dock)
    result = viewer.layers["cells result"].data
    assert (np.asarray(result) == blob_procedure.apply(IMAGE)).all()
    assert isinstance(result, da.Array) == isinstance(data, da.Array)


def test_a_region_of_shapes_in_world_coordinates(viewer, dock, press, blob_procedure):
    viewer.add_image(IMAGE, name="cells", scale=(2, 2))
    dock.region.value = viewer.add_shapes([[(-1, -1), (-1, 199), (330, 199), (330, -1)]])
    press(dock)
    expected = blob_procedure.apply(IMAGE, where=np.indices(IMAGE.shape)[1] < 100)
    assert np.array_equal(viewer.layers["cells result"].data, expected)


def test_measurements_are_features_in_physical_units(viewer, dock, press):
    viewer.add_image(
        np.stack([IMAGE, IMAGE]), name="cells", scale=(1, 500, 500), units=("s", "nm", "nm")
    )
    assert press(dock).startswith("24 objects")
    layer = viewer.layers["cells objects"]
    areas = np.bincount(layer.data.ravel())[layer.features["index"]] * 0.25
    assert layer.features.area.to_numpy() == pytest.approx(areas) and {*layer.features.plane} == {
        "0",
        "1",
    }
    press(dock, dock.table)
    assert viewer.layers.selection.active is layer and len(viewer.window.dock_widgets) == 2


def test_a_folder_and_export(dock, press, tmp_path, monkeypatch):
    (tmp_path / "cells").mkdir()
    for count in 2, 6:
        tifffile.imwrite(tmp_path / f"cells/{count}.tif", blobs(0, count=count)[0])
    (tmp_path / "cells/9.tif").write_text("broken")
    dock.target.value = "A folder"
    assert "Choose the folder" in dock.hint.value
    assert dock.folder.rule.max_objects.native.text() == "no limit"
    dock.folder.inputs.value, dock.folder.rule.max_objects.value = tmp_path / "cells", 4
    assert press(dock).startswith("2 images, 8 objects, 1 pass, 1 fail")
    rows = [[dock.folder.table.item(y, x).text() for x in range(3)] for y in range(3)]
    assert rows == [["6.tif", "6", "fail"], ["9.tif", "error", "error"], ["2.tif", "2", "pass"]]
    assert (tmp_path / "cells results/report.html").exists()
    answer = str(tmp_path / "script"), ""
    monkeypatch.setattr("qtpy.QtWidgets.QFileDialog.getSaveFileName", lambda *_: answer)
    assert press(dock, dock.export) == "Wrote script.py."


def test_a_dropped_model_opens_its_dock(viewer, blob_procedure, tmp_path):
    viewer.open(blob_procedure.save(tmp_path / "m"), plugin="napari-morphlearn")
    (dock,) = viewer.window.dock_widgets.values()
    assert dock.main.text == "Apply" and dock.model == blob_procedure


def test_an_unusual_image_is_named_with_its_reason(viewer, dock, press):
    viewer.add_image(IMAGE, name="cells")
    assert "unusual" not in press(dock)
    viewer.add_image(np.minimum(IMAGE, 40) * np.uint8(6), name="glare")
    assert "unusual (saturated" in press(dock)
