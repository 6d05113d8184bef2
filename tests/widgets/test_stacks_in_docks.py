import dask.array as da
import numpy as np
import pytest
import tifffile

import napari_morphlearn as ml

IMAGE, TRUTH = ml.samples.spheres(5, 12, (30, 110, 130))


@pytest.fixture
def applying(open_dock, sphere_procedure, tmp_path):
    dock = open_dock("Apply Procedure")
    dock.load(sphere_procedure.save(tmp_path / "m"))
    return dock


@pytest.mark.parametrize("lazy", [False, True])
def test_the_dock_shows_and_sets_how_a_stack_is_read(viewer, applying, press, qtbot, lazy):
    data = da.from_array(IMAGE) if lazy else IMAGE
    viewer.add_image(data, name="s", scale=(1, 0.5, 0.5), units=["um"] * 3)
    reading = applying.image_panel.stack.reading
    assert reading.current_choice == "Separate planes" and int(press(applying).split()[0]) > 100
    reading.value = "z"
    assert applying.image_panel.stack.z_step.value == 1
    assert press(applying).startswith("12 objects in 3-D")
    result = viewer.layers["s result"]
    assert result.features.volume.sum() == pytest.approx(0.25 * (TRUTH > 0).sum(), rel=0.05)
    viewer.dims.ndisplay = 3
    qtbot.wait(100)
    assert press(applying).startswith("12 objects") and np.asarray(result.data).max() == 12


def test_the_preview_follows_the_plane_and_the_project_keeps_the_reading(
    viewer, open_dock, press, qtbot, tmp_path
):
    viewer.add_image(IMAGE, name="s", scale=(2, 1, 1))
    dock = open_dock("Gold Sample Optimizer")
    dock.image_panel.stack.reading.value, dock.settings.patience.value = "z", 8
    viewer.add_labels(TRUTH * (np.arange(30) == 14)[:, None, None] > 0, scale=(2, 1, 1))
    viewer.dims.set_current_step(0, 14)
    press(dock)
    viewer.dims.set_current_step(0, 9)
    result = viewer.layers["s result"]
    qtbot.waitUntil(lambda: result.translate[0] == 18)
    assert ml.score(result.data[0], TRUTH[9]).dice > 0.9
    project = ml.Project.load(dock.session.save_as(tmp_path / "p"))
    assert project.read(project.images[0]).aspect == 2 and project.learn() == dock.model


def test_seeds_and_parents_are_choices_that_the_project_keeps(
    viewer, open_dock, press, cell_models, stained, tmp_path
):
    dock, image = open_dock("Apply Procedure"), stained(1)[0]
    viewer.add_image(image.data, channel_axis=-1, name=list(image.channels))
    for name, model in zip(("cells", "nuclei", "spots"), cell_models):
        dock.load(model.save(tmp_path / name))
    cells, nuclei, spots = dock.session.project.runs
    dock.related.within.value = nuclei
    assert "within 18 parents" in press(dock)
    parents, objects = viewer.layers["DNA parents"].features, viewer.layers["DNA objects"].features
    assert parents.objects.tolist() == np.bincount(objects.parent, minlength=19)[1:].tolist()
    dock.models.value = cells
    dock.related.seeds.value = nuclei
    assert (
        press(dock).startswith("18 objects")
        and "rest_mean_foci" in viewer.layers["DNA result"].features
    )
    dock.session.open(dock.session.save_as(tmp_path / "p"))
    assert dock.related.others.seeds == nuclei.model and dock.related.others.within is None
    dock.models.value = dock.session.project.runs[2]
    assert dock.related.others.within == nuclei.model and dock.model == spots.model


def test_a_z_stack_is_reviewed_object_by_object(
    viewer, open_dock, qtbot, sphere_procedure, tmp_path
):
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, imagej=True, metadata={"axes": "ZYX"})
    ml.apply_to_files(sphere_procedure, tmp_path / "a.tif", tmp_path / "out")
    dock = open_dock("Review Results")
    dock.open(tmp_path / "out")
    qtbot.waitUntil(lambda: dock.canvas is not None, timeout=30_000)
    dock.objects.table.view.selectRow(0)
    row = dock.canvas.review.table.iloc[0]
    assert (
        dock.canvas.plane == (round(row["slice"]),)
        and dock.canvas.row_at((row.row, row.column)) == 0
    )
    dock.objects.delete.native.click()
    assert len(dock.canvas.review.table) == 11 and not (dock.canvas.objects.data == 1).any()
