"""Procedures and banks of format 2, and projects and results of format 1, as they were released."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import napari_morphlearn as ml

FILES = Path(__file__).parent / "version2"
IMAGES = {
    "pits": FILES.parent / "version1" / "pellet.png",
    "classes": FILES.parent / "version1" / "pellet.png",
    "objects": FILES / "blobs.png",
}


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(FILES / "study", tmp_path / "study")


@pytest.mark.parametrize("name", IMAGES)
def test_a_procedure_gives_its_stored_labels(name, tmp_path):
    procedure = ml.load(FILES / f"{name}.morph.json")
    found = procedure.apply(ml.read(IMAGES[name]))
    assert found.any()
    assert np.array_equal(found, ml.read(FILES / f"{name}.labels.png").data)
    assert ml.load(procedure.save(tmp_path / "again")) == procedure


def test_a_bank_gives_its_stored_hits():
    found = ml.load(FILES / "glyphs.gse.json").find(ml.read(FILES / "glyphs.png"))
    stored = pd.read_csv(FILES / "glyphs.hits.csv")
    assert found.label.tolist() == ["fork", "hook", 3]
    assert np.allclose(found[["y", "x", "distance"]], stored[["y", "x", "distance"]], atol=0.01)


def test_a_project_opens_whole(study):
    project = ml.Project.load(study / "study.morphlearn")
    assert [each.name for each in project.images] == ["3.png", "4.png", "5.png", "no file"]
    assert [each.name for each in project.images if each.painting] == ["3.png", "no file"]
    assert project.problems() == {}
    assert project.model.class_names == {1: "cell"}
    assert project.model == ml.Results.open(study / "results").model
    assert (
        ml.score(
            project.learn().apply(image := project.read("4.png")), project.model.apply(image)
        ).dice
        > 0.9
    )


def test_a_corrected_results_folder_keeps_its_decisions(study):
    def decisions(table):
        return table[["objects", "verdict", "accepted", "corrected"]].values.tolist()

    stored = decisions(pd.read_csv(study / "results" / "images.csv"))
    assert stored == [[3, "pass", True, False], [4, "fail", False, False], [3, "pass", False, True]]
    results = ml.Results.open(study / "results")
    assert decisions(results.images) == stored
    assert len(results.review(2).table) == 3
    again = ml.apply_to_files(results.model, study / "images", study / "results", max_objects=3)
    assert decisions(again) == stored
