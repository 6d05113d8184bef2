import subprocess
import sys

import numpy as np
import pytest
import tifffile
from procedures import EVERY_STEP, texture
from scenes import blobs

import napari_morphlearn as ml
from napari_morphlearn.morphology import grey
from napari_morphlearn.procedure.bundling import Bundle


@pytest.mark.parametrize("name", EVERY_STEP)
def test_the_script_gives_identical_pixels(name, tmp_path):
    procedure, script = EVERY_STEP[name], {"__name__": "script"}
    source = procedure.export(tmp_path / "script.py").read_text("utf-8")
    assert "morphlearn" not in source.lower() and "numba" not in source
    exec(source, script)
    for image in texture(0, name), np.where(texture(1) > 190, np.nan, texture(2, name)):
        assert np.array_equal(script["apply"](image), procedure.apply(image))


def test_the_script_runs_on_files(tmp_path):
    def coloured(seed):
        return np.dstack([blobs(7)[0], blobs(seed)[0], blobs(8)[0]])

    procedure = ml.evolve(coloured(0), blobs(0)[1] > 0, channel_axis=-1, generations=2)
    stack = np.stack([coloured(1), coloured(2)])
    tifffile.imwrite(tmp_path / "in.tif", stack, photometric="rgb", compression="lzw")
    command = [sys.executable, procedure.export(tmp_path / "script.py"), tmp_path / "in.tif"]
    subprocess.run([*command, tmp_path / "out.tif"], check=True)
    assert np.array_equal(
        tifffile.imread(tmp_path / "out.tif"), procedure.apply(stack, channel_axis=-1)
    )
    assert subprocess.run([*command, tmp_path / "in.tif"]).returncode


NOISE = 5


def invert(image):
    return NOISE - image


def test_functions_and_constants_of_one_name_stay_apart():
    bundle, script = Bundle(set()), {}
    names = [bundle.use(function) for function in (invert, grey.invert, grey.against_texture)]
    exec("\n".join([*bundle.imports, *bundle.constants, *bundle.sources]), script)
    assert [script[name](1) for name in names[:2]] == [4, -1]
    levels = texture(0).astype(np.int16)
    assert np.array_equal(script[names[2]](levels, 3), grey.against_texture(levels, 3))
