import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import blobs
from scipy import ndimage
from typer.testing import CliRunner

import napari_morphlearn as ml
from napari_morphlearn.cli.commands import app
from napari_morphlearn.gse.patches import cut

IMAGE, TRUTH = ml.samples.spheres(5, 12, (30, 110, 130))


def save(path, data, axes, **more):
    facts = {"axes": axes, "unit": "um", **more}
    tifffile.imwrite(path, data, imagej=True, resolution=(2, 2), metadata=facts)
    return path


@pytest.fixture
def stack(tmp_path):
    return save(tmp_path / "stack.tif", IMAGE, "ZYX", spacing=1)


@pytest.fixture
def cells_file(tmp_path, stained):
    image = stained(1)[0]
    return save(
        tmp_path / "cells.tif", np.moveaxis(image.data, -1, 0), "CYX", Labels=list(image.channels)
    )


def test_a_z_stacks_objects_have_one_row_each(sphere_procedure, stack, tmp_path):
    (row,) = ml.apply_to_files(sphere_procedure, stack, tmp_path / "out").itertuples()
    labels, objects = (
        ml.read(tmp_path / "out/stack.labels.tif"),
        pd.read_csv(tmp_path / "out/objects.csv"),
    )
    assert (row.objects, row.planes, row.axes, row.unusual) == (12, 30, "zyx", "")
    assert row.area_fraction == pytest.approx((labels.data > 0).mean())
    assert np.array_equal(labels.data, sphere_procedure.apply(ml.read(stack)))
    assert np.allclose(objects.volume, ml.measure(labels).volume)
    assert objects.volume.sum() == pytest.approx(0.25 * (TRUTH > 0).sum(), rel=0.05)
    assert pd.read_csv(tmp_path / "out/summary.csv").volume[0] == pytest.approx(
        objects.volume.sum()
    )


def test_the_command_says_how_a_stack_is_read(sphere_procedure, tmp_path):
    np.save(tmp_path / "a", IMAGE)
    counts = []
    for options in [], ["--stack", "z", "--pixel-size", "1", "--z-step", "2"]:
        model = sphere_procedure.save(tmp_path / "m")
        CliRunner().invoke(
            app,
            ["apply", str(model), str(tmp_path / "a.npy"), "-o", str(tmp_path / "out"), *options],
        )
        counts.append(pd.read_csv(tmp_path / "out/images.csv").objects[0])
    assert counts[0] > 100 and counts[1] == 12


def test_a_missing_z_step_is_named_and_nothing_passes(sphere_procedure, tmp_path):
    path = save(tmp_path / "a.tif", IMAGE, "ZYX")
    (row,) = ml.apply_to_files(
        sphere_procedure, path, tmp_path / "out", max_length="1um"
    ).itertuples()
    assert row.unusual.startswith("no z step") and row.verdict == "check"


def test_corrections_reach_through_the_planes_and_outlast_a_run(sphere_procedure, stack, tmp_path):
    ml.apply_to_files(sphere_procedure, stack, tmp_path / "out")
    review = ml.Results.open(tmp_path / "out").review(0)
    review.delete([1])
    review.merge([2, 3])
    chosen = review.table.iloc[-1]
    line = np.zeros(IMAGE.shape[1:], bool)
    line[round(chosen.row), round(chosen.column) - 14 : round(chosen.column) + 15] = True
    review.split(line, plane := review.plane_of(chosen))
    painted = review.labels(plane)
    painted[:3, :3] = 99
    review.repaint(painted, plane)
    assert len(review.table) == 12 and review.table.voxels.iloc[-1] == 9
    assert not (review.labels() == 1).any()
    again = ml.apply_to_files(sphere_procedure, stack, tmp_path / "out", z_step=2)
    assert again.objects[0] == 12 and again.corrected[0]
    assert (
        "--stack"
        in ml.apply_to_files(sphere_procedure, stack, tmp_path / "out", stack="planes").message[0]
    )


def test_a_banks_hit_in_a_z_stack_is_one_row(stack, tmp_path):
    z, *centre = np.argwhere(TRUTH == 3).mean(axis=0)
    bank = ml.train_gse([cut(IMAGE[round(z)], centre, (35, 35))], ["ball"])
    ml.apply_to_files(bank, stack, tmp_path / "out")
    review = ml.Results.open(tmp_path / "out").review(0)
    at = review.table[["slice", "row", "column"]].to_numpy().round().astype(int)
    found = TRUTH[tuple(at.T)]
    assert found.all() and len(set(found)) == len(found) > 5
    review.add_hit((5, 6), "ball", (2,))
    assert review.table.z.iloc[-1] == 2


def test_a_time_series_has_a_row_for_every_frame_and_a_plot(blob_procedure, tmp_path):
    frames = np.array([blobs(n, count=count)[0] for n, count in enumerate([3, 0, 7])])
    ml.apply_to_files(
        blob_procedure, save(tmp_path / "t.tif", frames, "TYX", finterval=30), tmp_path / "out"
    )
    table = pd.read_csv(tmp_path / "out/frames.csv")
    assert table.objects.tolist() == table.count_1.tolist() == [3, 0, 7]
    assert table.seconds.tolist() == [0, 30, 60]
    assert table.area.sum() == pytest.approx(pd.read_csv(tmp_path / "out/objects.csv").area.sum())
    assert (tmp_path / "out/report.html").read_text("utf-8").count("<polyline") == 2


def test_spots_are_counted_in_each_nucleus(cell_models, stained, cells_file, tmp_path):
    _, nuclei, spots = cell_models
    ml.apply_to_files(spots, cells_file, tmp_path / "out", within=nuclei)
    parents, objects = (
        pd.read_csv(tmp_path / "out" / name) for name in ("parts.csv", "objects.csv")
    )
    wanted = ml.measure(stained(1)[3], parents=nuclei.apply(stained(1)[0])).parent
    assert parents.objects.tolist() == np.bincount(wanted, minlength=19)[1:].tolist()
    assert parents.area_1.sum() == pytest.approx(objects.area.sum())


def test_spots_are_counted_in_each_nucleus_of_a_z_stack(sphere_procedure, tmp_path, rng):
    spots = np.zeros(TRUTH.shape, bool)
    spots[15, 3, 3] = True  # in no nucleus
    for number in range(1, 13, 2):
        spots[tuple(np.argwhere(number == TRUTH).mean(axis=0).round().astype(int))] = True
    spots = ndimage.binary_dilation(spots, np.ones((3, 5, 5)))
    foci = (20 + 120 * spots + rng.normal(0, 4, spots.shape)).astype(np.uint8)
    path = save(
        tmp_path / "a.tif",
        np.stack([IMAGE, foci], 1),
        "ZCYX",
        spacing=1,
        Labels=["DNA", "foci"] * 30,
    )
    z = spots.sum(axis=(1, 2)).argmax()
    finder = ml.evolve(ml.read(path).channel("foci").plane((z,)), spots[z], patience=8)
    nuclei = sphere_procedure.changed(channel_names=["DNA"])
    ml.apply_to_files(finder, path, tmp_path / "out", within=nuclei)
    parents = pd.read_csv(tmp_path / "out/parts.csv")
    assert sorted(parents.objects) == [0] * 6 + [1] * 6 and (parents.volume > 300).all()
    assert parents.volume_1.sum() == pytest.approx(6 * 75 / 4, rel=0.1)


def test_cells_from_nuclei_are_reported_by_compartment_and_can_be_reviewed(
    cell_models, cells_file, tmp_path
):
    cells, nuclei, _ = cell_models
    ml.apply_to_files(cells, cells_file, tmp_path / "out", seeds=nuclei)
    labels = tifffile.imread(tmp_path / "out/cells.labels.tif")
    assert np.array_equal(labels, cells.apply(ml.read(cells_file), seeds=nuclei))
    results = ml.Results.open(tmp_path / "out")
    before = results.objects
    assert results.model == cells and (before.seed_mean_DNA > 3 * before.rest_mean_DNA).all()
    results.review(0).merge([1, 2])
    assert results.objects.seed_area[0] == pytest.approx(before.seed_area[:2].sum())
    assert ml.apply_to_files(cells, cells_file, tmp_path / "out").objects[0] == 17


def test_a_bank_grows_nothing(cell_models, cells_file, tmp_path):
    with pytest.raises(ml.MorphLearnError, match="no outlines"):
        ml.apply_to_files(
            ml.train_gse([np.eye(9)], ["a"]), cells_file, tmp_path / "o", seeds=cell_models[1]
        )


def test_volumes_run_on_a_cluster(sphere_procedure, stack, tmp_path):
    import dask.array as da
    from distributed import Client, LocalCluster

    wanted = sphere_procedure.apply(ml.read(stack))
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        ml.apply_to_files(
            sphere_procedure, stack, tmp_path / "out", scheduler=cluster.scheduler_address
        )
        with Client(cluster):
            lazy = sphere_procedure.apply(
                da.from_array(IMAGE), axes="zyx", pixel_size=(1, 0.5, 0.5)
            )
            assert np.array_equal(lazy.compute(), wanted)
    assert np.array_equal(tifffile.imread(tmp_path / "out/stack.labels.tif"), wanted)
