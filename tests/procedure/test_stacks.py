import runpy
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import tifffile

import napari_morphlearn as ml
from napari_morphlearn.core import tiles
from napari_morphlearn.measurement.scores import object_score
from napari_morphlearn.procedure import finding
from napari_morphlearn.procedure.across import AcrossPlanes
from napari_morphlearn.procedure.steps.grey import Smooth, Threshold

IMAGE, TRUTH = ml.samples.spheres(5, 12, (30, 110, 130))
VOXEL = {"axes": "zyx", "pixel_size": (2, 1, 1)}


def test_touching_spheres_are_each_counted_once_with_their_volume(sphere_procedure):
    found = sphere_procedure.apply(IMAGE, **VOXEL)
    assert found.max() == 12 and object_score(found, TRUTH) == 1
    assert (found > 0).sum() == pytest.approx((TRUTH > 0).sum(), rel=0.05)
    assert np.array_equal(sphere_procedure.classify(IMAGE, **VOXEL), found > 0)


def test_an_unnamed_stack_stays_independent_planes(sphere_procedure):
    assert np.array_equal(
        sphere_procedure.apply(IMAGE[8:11]), [*map(sphere_procedure.apply, IMAGE[8:11])]
    )


def test_each_frame_is_a_volume_of_its_own_in_any_order_of_axes(sphere_procedure):
    frames = np.array([IMAGE, IMAGE[::-1]])
    wanted = np.array([sphere_procedure.apply(each, **VOXEL) for each in frames])
    found = sphere_procedure.apply(frames.swapaxes(0, 1), axes="ztyx", pixel_size=(2, 1, 1))
    assert np.array_equal(found.swapaxes(0, 1), wanted)
    assert ml.measure(wanted, axes="tzyx").frame.tolist() == [0] * 12 + [1] * 12


@pytest.mark.parametrize("across", [None, AcrossPlanes(kind="closing", reach=2)])
def test_a_lazy_volume_in_tiles_gives_the_same(sphere_procedure, monkeypatch, across):
    procedure = sphere_procedure.changed(across=across)
    whole = procedure.apply(IMAGE, **VOXEL)
    monkeypatch.setattr(tiles, "SIDE", 70)
    monkeypatch.setattr(finding, "WHOLE_LIMIT", 70**2)
    lazy = procedure.apply(da.from_array(IMAGE, (7, 50, 50)), **VOXEL)
    assert isinstance(lazy, da.Array) and np.array_equal(lazy, whole)


@pytest.mark.parametrize("released", [False, True])
def test_planes_are_measured_against_the_whole_stack(sphere_procedure, released):
    """By itself, a faint copy of a plane passes for an underexposed one."""
    procedure = ml.load(Path(__file__).parents[1] / "released/version1/v1-cells.morph.json")
    if not released:
        steps = Smooth(radius=3), Threshold(low=0.15, high=0.15)
        procedure = sphere_procedure.changed(chains=[{"label": 1, "steps": steps}], splitting=None)
    stack = IMAGE.copy()
    stack[0] = IMAGE[15] // 4
    assert procedure.apply(stack)[0].any() and not procedure.apply(stack, axes="zyx")[0].any()


def test_a_finer_volume_gives_the_same_objects(sphere_procedure):
    fine = IMAGE.repeat(2, 1).repeat(2, 2)
    found = sphere_procedure.changed(pixel_size=(1, 1)).apply(
        fine, axes="zyx", pixel_size=(2, 0.5, 0.5)
    )
    assert object_score(found, TRUTH.repeat(2, 1).repeat(2, 2)) == 1


def test_a_saved_filter_across_planes_still_runs(sphere_procedure, tmp_path):
    plain = sphere_procedure.changed(splitting=None)
    procedure = plain.changed(across=AcrossPlanes(kind="mean", reach=2))
    image, truth = ml.samples.spheres(2, 12, (30, 110, 130))
    found = procedure.apply(image, **VOXEL)
    assert ml.score(found, truth).dice > 0.8
    assert not np.array_equal(found, plain.apply(image, **VOXEL))
    assert ml.load(procedure.save(tmp_path / "m")) == procedure
    assert procedure.unusual(image[15]).startswith("no z-stack")


def test_the_script_treats_a_z_stack_alike_or_refuses_it(sphere_procedure, tmp_path, monkeypatch):
    stack, mask = IMAGE[10:16].copy(), sphere_procedure.changed(splitting=None)
    stack[0] //= 4
    tifffile.imwrite(tmp_path / "in.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "in.tif"), str(tmp_path / "out.tif")])
    runpy.run_path(mask.export(tmp_path / "a.py"), run_name="__main__")
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), mask.apply(stack, axes="zyx"))
    with pytest.raises(SystemExit, match="z-stack"):
        runpy.run_path(sphere_procedure.export(tmp_path / "b.py"), run_name="__main__")
