import dask.array as da
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from procedures import EVERY_STEP, texture
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.core.tiles import grown
from napari_morphlearn.procedure import planes
from napari_morphlearn.procedure.steps.base import ObjectRule, StatisticsStep
from napari_morphlearn.procedure.steps.calibration import Calibrate
from napari_morphlearn.procedure.steps.scaling import ToCoarse, ToFine


@pytest.mark.parametrize("name", EVERY_STEP)
@settings(max_examples=3)
@given(st.integers(0, 99), st.sampled_from([23, 40, 64]))
def test_tiles_give_the_whole_images_pixels(name, seed, side):
    procedure, image = EVERY_STEP[name], texture(seed, name)
    region = texture(seed + 1) > 90 if seed % 2 else None
    if seed % 3 == 1:
        image = np.where(texture(seed + 2) > 190, np.nan, image)
    elif procedure.calibration:
        image = np.pad(image, ((0, 0), (9, 0)))  # a black surround
        region = None if region is None else np.pad(region, ((0, 0), (9, 0)))
    whole = procedure.segment(ml.Image(image, valid=region))
    assert 0 < np.count_nonzero(whole) < whole.size
    tiled = planes.run_lazily(procedure._plan, ml.Image(image, valid=region), procedure.dtype, side)
    assert np.array_equal(tiled.compute(), whole)


@pytest.mark.parametrize("name", EVERY_STEP)
def test_no_local_step_looks_past_its_reach(name):
    plan = EVERY_STEP[name]._plan
    values = {"pixels": texture(0, name)[..., None], "region": texture(1) > 90}
    for node in plan.nodes.values():
        step, inputs = node.step, [values[source] for source in node.inputs]
        window = np.s_[15:20, 15:20] if node.output in plan.coarse else np.s_[50:60, 50:60]
        whole = values[node.output] = step.run(*inputs)
        if not isinstance(
            step, StatisticsStep | ObjectRule | Calibrate | ToCoarse | ToFine
        ) and "objects" not in (
            step.takes,
            step.gives,
        ):
            outer, inner = grown(window, step.reach, whole.shape[:2])
            part = step.run(*(value[outer] for value in inputs))
            assert np.array_equal(part[inner], whole[window]), step


def test_a_large_array_in_memory_goes_in_tiles(monkeypatch, blob_procedure):
    image = blobs(2)[0]
    whole = blob_procedure.apply(image)
    monkeypatch.setattr(planes, "WHOLE_LIMIT", 100)
    monkeypatch.setattr(planes, "_CACHED_SIDE", 90)
    tiled = blob_procedure.apply(image)
    assert type(tiled) is np.ndarray and np.array_equal(tiled, whole)


def test_the_cases_cover_every_step():
    from typing import get_args

    from napari_morphlearn.procedure.chain import AnyStep

    used = {type(step) for p in EVERY_STEP.values() for part in p.parts for step in part.steps}
    assert used == set(get_args(get_args(AnyStep)[0]))


def test_lazy_input_gives_lazy_output_and_reads_only_the_planes_asked_for(blob_procedure):
    read = []

    def plane(block_id=None):
        read.append(block_id[0])
        return blobs(block_id[0])[0][None]

    stack = da.map_blocks(plane, chunks=((1,) * 5, (160,), (200,)), meta=np.empty((0, 0, 0), "u1"))
    labels = blob_procedure.apply(stack)
    assert isinstance(labels, da.Array) and not read
    assert np.array_equal(labels[3].compute(), blob_procedure.apply(blobs(3)[0])) and read == [3]


def test_zarr_input(blob_procedure):
    image = blobs(1)[0]
    labels = blob_procedure.apply(zarr.array(image, chunks=(50, 50)))
    assert np.array_equal(labels.compute(), blob_procedure.apply(image))


@pytest.mark.parametrize("zoom", [0.5, 3])
def test_another_pixel_size_is_rescaled(zoom):
    from napari_morphlearn.procedure.chain import Chain
    from napari_morphlearn.procedure.steps import mask as mask_steps

    learnt = ml.evolve(blobs(0)[0], blobs(0)[1] > 0, generations=1, pixel_size=2)
    sized = mask_steps.KeepObjects(measure="area", low=150, high=400)
    procedure = learnt.changed(chains=[Chain(label=1, steps=(*learnt.chains[0].steps, sized))])
    image, objects = blobs(1, radius=9 * zoom, shape=(int(160 * zoom), int(200 * zoom)))
    assert not procedure.apply(image).any()
    found = procedure.apply(image, pixel_size=2 / zoom)
    assert ml.score(found, objects).dice > 0.85
    assert np.array_equal(procedure.apply(da.from_array(image, 64), pixel_size=2 / zoom), found)
    with pytest.raises(ml.MorphLearnError, match="Check the unit"):
        procedure.apply(image, pixel_size=2000)
