"""A mask means the same in Python and in the command. What is not clear is not guessed."""

from functools import partial

import numpy as np
import pytest
import tifffile
from scenes import blobs, noisy
from scipy import ndimage

import napari_morphlearn as ml
from napari_morphlearn.cli import commands


@pytest.fixture(params=["python", "command"])
def learn(request, tmp_path):
    def by_command(image, gold, **options):
        paths = [tmp_path / name for name in ("image.tif", "gold.tif")]
        for path, data in zip(paths, (image, gold)):
            tifffile.imwrite(path, data)
        given = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        line = ["evolve", *map(str, paths), "-o", str(tmp_path / "m"), "--patience=8", *given]
        commands.app(line, standalone_mode=False)
        return ml.load(tmp_path / "m")

    return by_command if request.param == "command" else partial(ml.evolve, patience=8)


def test_many_numbers_are_objects_and_are_split(learn):
    procedure = learn(*blobs(0, count=30, gap=-2))
    assert procedure.classes == [1] and procedure.apply(blobs(1, count=30, gap=-2)[0]).max() in (
        29,
        30,
        31,
    )


def test_four_classes_with_one_piece_each_are_four_classes(learn):
    gold = blobs(0, count=4, radius=16)[1]
    assert learn(noisy(20 + 50.0 * gold), gold).classes == [1, 2, 3, 4]


def test_a_few_numbers_could_be_either(learn):
    image, gold = blobs(0, count=6)
    with pytest.raises(ml.MorphLearnError, match="--gold-values"):
        learn(image, gold)
    assert learn(image, gold, gold_values="objects").apply(image).max() == 6


def test_a_mask_without_0_needs_its_background_named(learn):
    image, objects = blobs(0)
    gold = np.where(objects > 0, 1, 2).astype(np.uint8)
    with pytest.raises(ml.MorphLearnError, match=r"no 0.*1, 2.*--background"):
        learn(image, gold)
    assert ml.score(learn(image, gold, background=2).apply(image), objects).dice > 0.95
    assert learn(image, gold, background=0).classes == [1, 2]


def test_soft_edges_and_two_whites_are_one_class():
    (first, one), (second, other) = blobs(0), blobs(1)
    soft = (255 * ndimage.gaussian_filter((other > 0) * 1.0, 0.7)).astype(np.uint8)
    procedure = ml.evolve([first, second], [(one > 0).astype(np.uint8), soft], patience=8)
    assert (procedure.classes, procedure.instances) == ([1], False)
