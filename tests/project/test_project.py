import shutil
import zipfile

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scenes import blobs, scan

import napari_morphlearn as ml
from napari_morphlearn.cli import commands
from napari_morphlearn.core.annotation import Mark
from napari_morphlearn.project import packing
from napari_morphlearn.project.guidance import where_to_paint

IMAGE, OBJECTS = blobs(0)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "study/images").mkdir(parents=True)
    for number in range(3):
        tifffile.imwrite(tmp_path / f"study/images/{number}.tif", blobs(number)[0])
    project = ml.Project()
    project.settings = project.settings.changed(patience=8)
    project.add_folder(tmp_path / "study/images")
    project.paint("0.tif", OBJECTS > 0)
    project.save(tmp_path / "study/study")
    return project


@given(
    arrays(st.sampled_from(["?", "u1", ">u2", "i4", "f4"]), array_shapes(min_dims=2, max_side=7))
)
def test_packing_loses_nothing(array):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "TILE", 3)
        blobs = {}
        assert np.array_equal(
            packing.Packed.of(array, blobs).unpacked(blobs), array, equal_nan=True
        )


def test_it_moves_with_its_images_and_the_command_repeats_its_model(project, tmp_path):
    project.name_class(1, "=cell")
    first = project.learn()
    other, objects = blobs(7)
    project.paint(project.add(ml.Image(other)), objects > 0, where=np.indices(other.shape)[1] < 99)
    second = project.learn()
    assert second != first and project.runs[-1].recipe.start and "=cell (label 1):" in str(second)
    assert str(tmp_path).encode() not in zipfile.ZipFile(project.save()).read("project.json")
    moved = (tmp_path / "study").rename(tmp_path / "moved") / "study.morphlearn"
    commands.app(["evolve", str(moved), "-o", str(tmp_path / "m")], standalone_mode=False)
    assert ml.load(tmp_path / "m").model_dump() == second.model_dump()
    again = ml.Project.load(moved)
    again.chosen = again.runs[0]
    assert again.learn() == first and len(again.runs) == 2 and again.problems() == {}


def test_a_missing_or_changed_image_is_named_and_relinked(project, tmp_path):
    model = project.learn()
    shutil.move(tmp_path / "study/images", tmp_path / "elsewhere")
    again = ml.Project.load(project.save())
    assert again.problems() == dict.fromkeys(["0.tif", "1.tif", "2.tif"], "missing")
    with pytest.raises(ml.MorphLearnError, match=r"'0\.tif' is missing"):
        again.learn()
    again = ml.Project.load(again.save())
    tifffile.imwrite(tmp_path / "small.tif", IMAGE[:50])
    with pytest.raises(ml.MorphLearnError, match="shape"):
        again.relink("0.tif", tmp_path / "small.tif")
    again.relink("1.tif", tmp_path / "elsewhere/1.tif")
    assert again.problems() == {} and again.learn() == model
    tifffile.imwrite(tmp_path / "elsewhere/0.tif", IMAGE // 2)
    assert again.problems() == {"0.tif": "changed"} and again.find("0.tif").painting


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda name, content: content.replace(b'"version": 1', b'"version": 2'), "newer"),
        (lambda name, content: content.replace(b'"shape": [160', b'"shape": [-160'), "damaged"),
        (lambda name, content: content if name == "project.json" else None, "damaged"),
        (lambda name, content: content if name == "project.json" else b"?", "damaged"),
    ],
)
def test_a_bad_file_names_its_fault(project, change, message):
    with zipfile.ZipFile(project.path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(project.path, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.Project.load(project.path).learn()
    project.path.write_bytes(b"no archive")
    with pytest.raises(ml.MorphLearnError, match="not a project file"):
        ml.Project.load(project.path)


def test_marks_give_a_bank(tmp_path):
    project = ml.Project()
    entry = project.add(scan((150, 220), [(0, 60, 50, 0), (1, 90, 160, 0)]))
    project.update(
        entry, marks=[Mark("fork", (), (60, 50), None), Mark(3, (), (90, 160), (61, 61))]
    )
    bank = project.learn()
    assert bank.classes == ["fork", "class 3"]
    assert ml.Project.load(project.save(tmp_path / "a")).learn() == bank


def test_the_place_to_paint_is_where_the_painting_says_nothing(project):
    faint = blobs(4, count=0)[0].astype(float)
    faint[40:120, 110:190] = blobs(5, shape=(80, 80), count=5, contrast=42)[0]
    project.add(faint.astype(np.uint8), "faint")
    *_, (entry, place) = where_to_paint(project, project.procedure_recipe(), project.learn())
    assert entry.name == "faint" and 40 < place.centre[0] < 120 and 110 < place.centre[1] < 190
