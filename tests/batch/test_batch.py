import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import blobs, glyph, noisy, scan

import napari_morphlearn as ml
from napari_morphlearn.batch.options.settings import InputSettings, Rule
from napari_morphlearn.batch.run import batch


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    for name, count in ("a.tif", 3), ("sub/a.tif", 5), ("empty.tif", 0):
        tifffile.imwrite(tmp_path / "in" / name, blobs(count, count=count)[0])
    (tmp_path / "in/broken.tif").write_bytes((tmp_path / "in/a.tif").read_bytes()[:500])
    (tmp_path / "in/notes.txt").write_text("not an image")
    (tmp_path / "in/._a.tif").write_text("left by macOS")
    return tmp_path / "in"


def reused(*args, **options):
    return list(batch(*args, InputSettings(**options), Rule()))[-1].reused


def test_a_bad_file_fails_alone_and_names_never_clash(folder, blob_procedure):
    out = folder / "out"
    ml.apply_to_files(blob_procedure, folder, out, pixel_size=0.5, max_objects=4)
    images, objects = (pd.read_csv(out / name) for name in ("images.csv", "objects.csv"))
    assert images.status.tolist() == ["ok", "failed", "ok", "ok"]
    assert images.objects.fillna(-1).tolist() == [3, -1, 0, 5]
    assert images.verdict.fillna("").tolist() == ["pass", "", "check", "fail"]  # the third is blank
    assert "Cannot read broken.tif" in images.message[1]
    assert images.labels.dropna().tolist() == ["a.labels.tif", "empty.labels.tif", "a-2.labels.tif"]
    assert objects.area.to_numpy() == pytest.approx(np.pi * 4.5**2, rel=0.1) and {
        *objects.unit
    } == {"um"}
    assert images.area_fraction[0] == pytest.approx(
        (tifffile.imread(out / "a.labels.tif") > 0).mean()
    )
    assert (out / "report.html").read_text("utf-8").count("<img") == 3


def test_only_a_matching_result_is_reused(folder, blob_procedure, tmp_path):
    out = tmp_path / "out"
    assert [reused(blob_procedure, folder, out) for _ in range(2)] == [0, 3]
    before = (folder / "a.tif").stat()
    tifffile.imwrite(folder / "a.tif", blobs(9, count=7)[0])
    os.utime(folder / "a.tif", ns=(before.st_atime_ns, before.st_mtime_ns))
    (out / "empty.labels.tif").unlink()
    assert reused(blob_procedure, folder, out) == 1
    assert pd.read_csv(out / "images.csv").objects[0] == 7
    assert reused(blob_procedure, folder, out, pixel_size=2) == 0
    assert reused(blob_procedure.changed(splitting=ml.Splitting()), folder, out, pixel_size=2) == 0


def test_writing_beside_the_inputs_harms_none(folder, blob_procedure):
    tifffile.imwrite(folder / "a.labels.tif", blobs(1)[0])
    before = {path: path.read_bytes() for path in folder.glob("*.tif")}
    first = ml.apply_to_files(blob_procedure, folder, folder)
    pd.testing.assert_frame_equal(ml.apply_to_files(blob_procedure, folder, folder), first)
    assert {path: path.read_bytes() for path in before} == before


def test_a_users_own_table_is_not_replaced(folder, blob_procedure):
    (folder / "objects.csv").write_text("mine")
    with pytest.raises(ml.MorphLearnError, match="of its own"):
        ml.apply_to_files(blob_procedure, folder, folder)


def test_a_region(folder, blob_procedure, tmp_path):
    left = np.indices((160, 200))[1] < 100
    tifffile.imwrite(tmp_path / "left.tif", left * np.uint8(255))
    ml.apply_to_files(blob_procedure, folder / "sub", tmp_path / "out", where=tmp_path / "left.tif")
    expected = blob_procedure.apply(blobs(5, count=5)[0], where=left)
    assert expected[left].any() and not expected[~left].any()
    assert np.array_equal(tifffile.imread(tmp_path / "out/a.labels.tif"), expected)
    assert pd.read_csv(tmp_path / "out/images.csv").area_fraction[0] == pytest.approx(
        expected[left].mean()
    )


def test_a_bank_and_names_that_stay_text(tmp_path, monkeypatch):
    names = ["=cmd()", "<script>x</script>"]
    bank = ml.train_gse([noisy(glyph(n)) for n in range(2)], names)
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("@a&b.tif", scan((150, 220), [(0, 60, 50, 10), (1, 90, 160, -15)]))
    ml.apply_to_files(bank, "@a&b.tif", "out", fail_classes=names[1])
    objects = pd.read_csv("out/objects.csv").sort_values("x")
    assert objects["class"].tolist() == ["'=cmd()", names[1]] and {*objects.file} == {"'@a&b.tif"}
    assert objects[["y", "x"]].to_numpy() == pytest.approx(np.array([(60, 50), (90, 160)]), abs=1.5)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "<script>" not in page and "class &lt;script&gt;x&lt;/script&gt; is present" in page
    with pytest.raises(ml.MorphLearnError, match="no class 'typo'"):
        ml.apply_to_files(bank, "@a&b.tif", "out", fail_classes="typo")


@pytest.fixture
def many(tmp_path, blob_procedure):
    (tmp_path / "many").mkdir()
    for number in range(120):
        tifffile.imwrite(tmp_path / f"many/{number}.tif", blobs(number, count=number % 5)[0])
    (tmp_path / "many/7.tif").write_bytes(b"II*\0")
    ml.apply_to_files(blob_procedure, tmp_path / "many", tmp_path / "unbroken")
    return tmp_path / "many"


def same_tables(folder):
    tables = "images.csv", "objects.csv"
    return all(
        (folder / n).read_bytes() == (folder.parent / "unbroken" / n).read_bytes() for n in tables
    )


def test_a_killed_run_resumes(many, blob_procedure, tmp_path):
    model, out = blob_procedure.save(tmp_path / "m"), tmp_path / "out"
    code = "from napari_morphlearn.cli.commands import main; main()"
    run = subprocess.Popen([sys.executable, "-c", code, "apply", model, many, "-o", out])
    while run.poll() is None and len(list(out.glob(".morphlearn/*.json"))) < 12:
        time.sleep(0.005)
    run.kill()
    run.wait()
    assert 0 < reused(ml.load(model), many, out) < 119
    assert same_tables(out) and not list(out.rglob("*.partial"))


def test_a_cluster_that_loses_a_worker(many, blob_procedure, tmp_path):
    import psutil
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victim = psutil.Process(next(iter(client.run(os.getpid).values())))
        for state in batch(
            blob_procedure,
            many,
            tmp_path / "out",
            InputSettings(),
            Rule(),
            scheduler=cluster.scheduler_address,
        ):
            if state.done == 20:
                victim.kill()
        assert not victim.is_running()
    assert same_tables(tmp_path / "out")
