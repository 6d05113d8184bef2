"""A results folder only gains."""

import importlib
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import blobs
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.batch import executors
from napari_morphlearn.batch.options.settings import InputSettings, Rule
from napari_morphlearn.batch.run import batch


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study/in").mkdir(parents=True)
    for count in 3, 4, 5:
        tifffile.imwrite(tmp_path / f"study/in/{count}.tif", blobs(count, count=count)[0])
    return tmp_path / "study"


@pytest.fixture
def run(study, blob_procedure):
    def run(inputs="in", out="out", model=blob_procedure, **options):
        return ml.apply_to_files(model, study / inputs, study / out, **options)

    return run


def table(study, name="images"):
    return pd.read_csv(study / f"out/{name}.csv")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def erase_an_object(path, count=3):
    labels = tifffile.imread(path)
    objects = blobs(count, count=count)[1]
    labels[ndimage.binary_dilation(objects == 1, iterations=2)] = 0
    tifffile.imwrite(path, labels)
    return path.read_bytes()


@pytest.mark.parametrize("splitting", [None, ml.Splitting()])
def test_an_edited_label_image_is_kept_and_counted(study, run, blob_procedure, splitting):
    model = blob_procedure.changed(splitting=splitting)
    first = run(model=model).model[0]
    edited = erase_an_object(study / "out/3.labels.tif")
    for again in (
        {"model": model},
        {"model": model, "pixel_size": 2},
        {"model": model.changed(pixel_size=(1, 1))},
    ):
        images = run(**again)
        assert (images.objects.tolist(), images.corrected.tolist()) == (
            [2, 4, 5],
            [True, False, False],
        )
        assert (study / "out/3.labels.tif").read_bytes() == edited and images.model[0] == first
    assert table(study, "objects").corrected.sum() == 2
    tifffile.imwrite(study / "in/3.tif", blobs(9)[0])
    assert "holds corrections" in run(model=model).message[0]
    assert (study / "out/3.labels.tif").read_bytes() == edited
    (study / "out/3.labels.tif").unlink()
    assert run(model=model).objects[0] == 12


def test_edited_objects_keep_their_classes_and_a_new_piece_counts(tmp_path):
    image, gold = samples.pellet()
    model = ml.evolve(image, gold, instances=True, patience=8)
    np.save(tmp_path / "a.npy", image)
    before = ml.apply_to_files(model, tmp_path / "a.npy", tmp_path / "out")
    labels = tifffile.imread(tmp_path / "out/a.labels.tif")
    labels[:3, :3] = 1
    tifffile.imwrite(tmp_path / "out/a.labels.tif", labels)
    after = ml.apply_to_files(model, tmp_path / "a.npy", tmp_path / "out")
    assert (after.count_1[0], after.count_2[0]) == (before.count_1[0] + 1, before.count_2[0])


@pytest.mark.parametrize("upright", [True, False])
def test_an_edit_that_lost_its_orientation_tag(study, run, upright):
    image = blobs(3, count=3)[0]
    tifffile.imwrite(study / "in/3.tif", image[::-1, ::-1], extratags=[(274, "H", 1, 3)])
    run()
    labels = tifffile.imread(study / "out/3.labels.tif")
    tifffile.imwrite(study / "out/3.labels.tif", labels[::-1, ::-1] if upright else labels)
    assert run().corrected[0] and (table(study, "objects").mean_0 > 100).all()


def test_a_mistake_in_the_command_changes_nothing(study, run):
    run()
    tifffile.imwrite(study / "small.tif", np.ones((9, 9), "u1"))
    before = contents(study / "out")
    for mistake in {"inputs": "typo"}, {"where": study / "small.tif"}, {"fail_classes": ["typo"]}:
        with pytest.raises(ml.MorphLearnError):
            run(**mistake)
    assert contents(study / "out") == before


def test_options_that_fail_on_one_image_leave_its_earlier_result(study, run):
    tifffile.imwrite(study / "in/wide.tif", blobs(1, shape=(160, 300))[0])
    tifffile.imwrite(study / "all.tif", np.ones((160, 200), "u1"))
    run()
    assert run(where=study / "all.tif").status.tolist() == ["ok"] * 3 + ["failed"]
    assert (
        table(study).objects.tolist() == [3, 4, 5, 12] and (study / "out/wide.labels.tif").exists()
    )


def test_new_files_add_rows_and_each_row_names_its_model_and_run(study, run, blob_procedure):
    other = blob_procedure.changed(splitting=ml.Splitting())
    run("in/3.tif"), run("in/4.tif", model=other), run("in/5.tif", pixel_size=2)
    images, runs = table(study), table(study, "runs")
    assert images.objects.tolist() == [3, 4, 5] and len(table(study, "objects")) == 12
    assert [ml.load(study / "out" / name) for name in images.model[:2]] == [blob_procedure, other]
    assert images.run.tolist() == runs.run.tolist() and images.run.nunique() == 3
    assert runs.options[2] == "pixel_size=2.0" and {*runs.release} == {ml.__version__}
    assert pd.to_datetime(runs.date).is_monotonic_increasing
    assert table(study, "summary").objects.tolist() == [3, 4, 5]


def test_runs_at_once_share_a_folder(study, run):
    for number in range(24):
        (study / f"more{number % 3}").mkdir(exist_ok=True)
        shutil.copy(
            study / f"in/{3 + number % 3}.tif", study / f"more{number % 3}/{number // 3}.tif"
        )
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, ["more0", "more1", "more2", "more0"]))
    images = table(study)
    assert (len(images), images.labels.nunique(), images.objects.sum()) == (24, 24, 96)
    assert not images.corrected.any()


def test_results_are_never_inputs(study, run):
    run(out="in/results")
    shutil.copy(study / "in/results/3.labels.tif", study / "in/copied.tif")
    erase_an_object(study / "in/results/3.labels.tif")
    images = run(out="in/results2")
    assert len(images) == 3 and images.attrs["others"] == []


def test_a_folder_that_moved_with_its_images(study, run, blob_procedure):
    run()
    erase_an_object(study / "out/3.labels.tif")
    moved = study.rename(study.with_name("moved"))
    ml.apply_to_files(blob_procedure, moved / "in/3.tif", moved / "out")
    assert (
        table(moved).objects.tolist() == [2, 4, 5] and table(moved).file.str.contains("moved").all()
    )


def test_sizes_fractions_the_border_and_names_for_excel(study, run):
    tifffile.imwrite(
        study / "in/Größe 細胞.tif",
        np.roll(blobs(3, count=3)[0], -int(np.nonzero(blobs(3, count=3)[1])[0].min()) - 4, 0)[:-9],
    )
    row = run("in/Größe 細胞.tif", exclude_border=True, pixel_size=0.5).iloc[0]
    objects = table(study, "objects")
    assert row.objects == len(objects) < 3 and not objects.touches_border.any()
    assert row.d10 <= row.d50 == pytest.approx(9, rel=0.05) and row.d50 <= row.d90
    assert row.fraction_1 == pytest.approx((tifffile.imread(study / "out" / row.labels) > 0).mean())
    assert (study / "out/images.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")


@pytest.fixture
def cluster(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(executors, "_RESTART", 1)
    with LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local


def test_a_cluster_without_workers_or_the_package(study, run, cluster, monkeypatch):
    monkeypatch.setattr(executors, "_PATIENCE", 2)
    with pytest.raises(ml.MorphLearnError, match="has no worker"):
        run(scheduler=cluster.scheduler_address)
    cluster.scale(1)
    monkeypatch.setattr(executors, "_release", partial(importlib.import_module, "not_installed"))
    with pytest.raises(ml.MorphLearnError, match=r"on the cluster's scheduler.*No module"):
        run(scheduler=cluster.scheduler_address)
    assert not (study / "out").exists()


@pytest.mark.parametrize("loss", ["scheduler", "workers"])
def test_a_cluster_that_goes_away(study, blob_procedure, cluster, loss):
    cluster.scale(1)
    steps = batch(
        blob_procedure,
        study / "in",
        study / "out",
        InputSettings(),
        Rule(),
        scheduler=cluster.scheduler_address,
    )
    next(steps)
    cluster.close() if loss == "scheduler" else cluster.sync(cluster.workers[0].close)
    with pytest.raises(ml.MorphLearnError, match="run again to resume"):
        list(steps)
