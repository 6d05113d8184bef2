"""A model finds its channels and its scale in a file, or says why it cannot."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import blobs, glyph, noisy, scan

import napari_morphlearn as ml

PLANES = {"DAPI": blobs(1)[0], "GFP": blobs(2, count=5, radius=14)[0], "RFP": blobs(3, count=2)[0]}


def write(path, names, planes=PLANES, size=None):
    facts = {"axes": "CYX", "Channel": {"Name": names}} | ({"PhysicalSizeX": size} if size else {})
    stack = np.stack([planes[name] for name in names])
    tifffile.imwrite(path, stack, ome=True, photometric="minisblack", metadata=facts)
    return path


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    image = ml.read(write(tmp_path_factory.mktemp("gold") / "gold.tif", ["DAPI", "GFP"], size=0.65))
    return ml.evolve(image, blobs(1)[1] > 0, patience=8)


def by_script(procedure, path):
    script, out = procedure.export(path.parent / "script.py"), path.parent / "by script.tiff"
    run = subprocess.run([sys.executable, script, path, out], capture_output=True, text=True)
    return run.stderr if run.returncode else ml.read(out).data


@pytest.mark.parametrize("names", [["GFP", "DAPI"], ["RFP", "DAPI", "GFP"], ["GFP", "RFP", "DAPI"]])
def test_channels_are_found_by_name(both, names, tmp_path):
    path = write(tmp_path / "a.tif", names)
    wanted = both.apply(np.dstack([PLANES["DAPI"], PLANES["GFP"]]), channel_axis=-1)
    assert ml.apply_to_files(both, path, tmp_path / "out").objects.tolist() == [12]
    assert np.array_equal(both.apply(ml.read(path)), wanted)
    assert np.array_equal(by_script(both, path), wanted)
    assert (pd.read_csv(tmp_path / "out/objects.csv").mean_DAPI > 100).all()


@pytest.mark.parametrize("names", [["DAPI", "RFP"], ["DAPI"]])
def test_a_file_that_lacks_a_channel_is_refused(both, names, tmp_path):
    path = write(tmp_path / "a.tif", names)
    assert "'GFP'" in ml.apply_to_files(both, path, tmp_path / "out").message[0]
    assert "'GFP'" in by_script(both, path)


def test_a_model_of_one_channel_remembers_which(tmp_path):
    first, second = (
        write(tmp_path / "a.tif", ["DAPI", "GFP"]),
        write(tmp_path / "b.tif", ["GFP", "DAPI"]),
    )
    gfp = ml.read(first).channel("GFP")
    procedure = ml.load(
        ml.evolve(gfp, blobs(2, count=5, radius=14)[1] > 0, patience=8).save(tmp_path / "m")
    )
    assert ml.apply_to_files(procedure, [first, second], tmp_path / "out").objects.tolist() == [
        5,
        5,
    ]
    assert ml.apply_to_files(procedure, second, tmp_path / "out", channel="dapi").objects[0] == 12
    (image,) = procedure.provenance.images
    assert (image.name, procedure.provenance.release) == ("a.tif", ml.__version__)
    assert procedure.learnt_from(ml.read(first)) and not procedure.learnt_from(ml.read(second))


def test_a_bank_remembers_its_channel(tmp_path):
    bank = ml.train_gse([ml.Image(noisy(glyph(0)), channels=["GFP"])], ["a"])
    planes = {"DAPI": scan((150, 220), []), "GFP": scan((150, 220), [(0, 60, 50, 0)])}
    path = write(tmp_path / "a.tif", ["DAPI", "GFP"], planes)
    assert len(ml.load(bank.save(tmp_path / "b")).find(ml.read(path))) == 1
    assert ml.apply_to_files(bank, path, tmp_path / "out").objects[0] == 1


def test_samples_may_hold_their_channels_in_different_orders(tmp_path):
    paths = write(tmp_path / "a.tif", ["DAPI", "GFP"]), write(tmp_path / "b.tif", ["GFP", "DAPI"])
    mixed, same = (
        ml.evolve([ml.read(paths[0]), ml.read(other)], [blobs(1)[1] > 0] * 2, patience=4)
        for other in paths[::-1]
    )
    assert mixed == same


def test_a_rescale_is_recorded_and_a_doubtful_one_refused(both, tmp_path):
    fine = {name: plane.repeat(2, 0).repeat(2, 1) for name, plane in PLANES.items()}
    paths = (
        write(tmp_path / "a.tif", ["DAPI", "GFP"], fine, 0.325),
        write(tmp_path / "b.tif", ["DAPI", "GFP"], size=6.45),
    )
    good, doubtful = ml.apply_to_files(both, paths, tmp_path / "out").itertuples()
    assert (good.objects, good.rescale) == (12, 0.5)
    assert all(part in doubtful.message for part in ("6.45", "0.65", "--pixel-size"))
    assert ml.apply_to_files(both, paths[1], tmp_path / "out", pixel_size=0.65).objects[0] == 12
    assert "does not rescale" in by_script(both, paths[0])


def test_the_script_reads_appended_and_turned_pages_as_a_batch_does(blob_procedure, tmp_path):
    for plane in [*PLANES.values()] * 2:
        options = {"photometric": "miniswhite", "extratags": [(274, "H", 1, 6)], "append": True}
        tifffile.imwrite(tmp_path / "a.tif", 255 - plane, **options)
    assert ml.apply_to_files(blob_procedure, tmp_path / "a.tif", tmp_path / "out").objects[0] == 38
    wanted = ml.read(tmp_path / "out/a.labels.tif").data
    assert np.array_equal(by_script(blob_procedure, tmp_path / "a.tif"), wanted)
    np.save(tmp_path / "b.npy", PLANES["DAPI"])
    assert "reads only" in by_script(blob_procedure, tmp_path / "b.npy")


@pytest.fixture
def judge(blob_procedure, tmp_path):
    """On one picture, as a TIFF of 40 µm pixels and as a bare array."""
    paths = [write(tmp_path / "a.tif", ["DAPI"], size=40), tmp_path / "b.npy"]
    np.save(paths[1], PLANES["DAPI"])
    return lambda files=2, **rule: ml.apply_to_files(
        blob_procedure, paths[:files], tmp_path / "out", **rule
    ).verdict.tolist()


def test_limits_have_units(judge):
    assert judge(max_length="30px") == judge(max_area="300 px") == ["pass"] * 2
    assert judge(max_length="10px") == judge(max_area="200px²") == ["fail"] * 2
    assert (
        judge(1, max_length="1mm")
        == judge(1, max_length=900)
        == judge(1, max_area="0.5mm2")
        == ["pass"]
    )
    assert judge(1, max_length="500 µm") == judge(1, max_area="0.3mm^2") == ["fail"]
    assert judge(max_length="1mm", pixel_size=100) == judge(fail_classes=[1]) == ["fail"] * 2


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        (2000, "needs a unit"),
        ("2mm", "no pixel size"),
        ("2,5mm", "no limit"),
        ("2mm2", "no limit"),
        (-1, "no limit"),
    ],
)
def test_a_limit_that_is_not_clear_is_refused(judge, limit, message, tmp_path):
    with pytest.raises(ml.MorphLearnError, match=message):
        judge(max_length=limit)
    assert not (tmp_path / "out").exists()
