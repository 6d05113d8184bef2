"""Corrections reach the tables and the report, last through later runs, and can be learnt."""

import re

import numpy as np
import pandas as pd
import pytest
import tifffile
from scenes import blobs, glyph, noisy, scan

import napari_morphlearn as ml
from napari_morphlearn import samples
from napari_morphlearn.batch.reporting import report
from napari_morphlearn.core.overlays import colours_apart
from napari_morphlearn.project.feedback import compare, take_in


@pytest.fixture
def run(tmp_path, blob_procedure):
    (tmp_path / "in").mkdir()
    for count in 3, 4, 5:
        tifffile.imwrite(tmp_path / f"in/{count}.tif", blobs(count, count=count)[0])

    def run(model=blob_procedure, **options):
        ml.apply_to_files(model, tmp_path / "in", tmp_path / "out", **{"max_objects": 3} | options)
        return ml.Results.open(tmp_path / "out")

    return run


def table(results, name="images"):
    return pd.read_csv(results.folder / f"{name}.csv")


@pytest.mark.parametrize("splitting", [None, ml.Splitting()])
def test_each_edit_follows_and_lasts(run, blob_procedure, splitting):
    model = blob_procedure.changed(splitting=splitting)
    results = run(model)
    review, said = results.review(2), tifffile.imread(results.folder / "5.labels.tif")
    areas = review.table.area.tolist()
    review.delete([5])
    review.merge([1, 2])
    assert table(results).verdict[2] == "pass" and "3 objects: pass" in (
        results.folder / "report.html"
    ).read_text("utf-8")
    line = np.zeros(said.shape, bool)
    row, column = review.table.set_index("object").loc[3, ["row", "column"]].astype(int)
    line[row - 12 : row + 13, column] = True
    review.split(line & (review.labels() == 3))
    painted = review.labels()
    painted[:2, :4] = 99
    review.repaint(painted)
    review.delete([1])
    review.undo()
    wanted = review.table.area.tolist()
    assert len(wanted) == 5 and sum(wanted) == sum(areas[:4]) + 8 and wanted[0] == sum(areas[:2])
    for again in results, run(model.changed(pixel_size=(1, 1))), run(model, max_objects=9):
        objects = table(again, "objects")
        assert (
            objects[objects.corrected].area.tolist()
            == wanted
            == again.review(2).table.area.tolist()
        )
    assert np.array_equal(tifffile.imread(results.folder / "before_corrections/5.labels.tif"), said)
    log, row = table(results, "corrections"), table(results).iloc[2]
    assert log.action.tolist() == ["delete", "merge", "split", "repaint", "delete", "undo"]
    assert (row.model_objects, row.model_verdict, row.corrected_at) == (
        5,
        "fail",
        log.time.iloc[-1],
    )
    again.revert(2)
    assert not table(again).corrected.any() and np.array_equal(
        tifffile.imread(again.folder / "5.labels.tif"), said
    )


def test_accepted_images_and_verdicts_outlast_a_new_model(run, blob_procedure):
    results = run()
    results.review(0).accept()
    results.review(1).overrule("pass")
    nothing = blob_procedure.chains[0].changed(
        steps=[
            *blob_procedure.chains[0].steps,
            {"step": "keep_objects", "measure": "area", "low": 9999, "high": None},
        ]
    )
    images = run(blob_procedure.changed(chains=[nothing]), max_objects=-1, fail_classes="1").images
    assert images.objects.tolist() == [3, 0, 0] and images.accepted.tolist() == [True, False, False]
    assert images.model[0] == results.images.model[0] != images.model[1]
    assert (images.reason[1], images.corrected.tolist()) == ("overruled", [False, True, False])


def test_an_edit_in_another_program_is_neither_missed_nor_overwritten(run):
    results = run()
    review = results.review(0)
    tifffile.imwrite(results.folder / "3.labels.tif", (review.labels() > 1).astype("u1"))
    with pytest.raises(ml.MorphLearnError, match="changed meanwhile"):
        review.delete([2])
    results.review(0).delete([1])
    assert table(results).loc[0, ["objects", "model_objects"]].tolist() == [1, 3]
    assert ml.measure(ml.read(results.folder / "before_corrections/3.labels.tif")).shape[0] == 3


def test_named_classes_in_a_stack(tmp_path):
    image, gold = samples.pellet()
    model = ml.evolve(image, gold, patience=8).named({1: "<b>crack</b>", 2: "=pit"})
    np.save(tmp_path / "a.npy", np.stack([image] * 2))
    before = ml.apply_to_files(model, tmp_path / "a.npy", tmp_path / "out", fail_classes=["=pit"])
    assert before.reason[0] == "class =pit is present"
    results = ml.Results.open(tmp_path / "out")
    review = results.review(0)
    pits = review.rows((1,)).query("`class` == '=pit'").object.tolist()
    review.reclass(pits, "<b>crack</b>", plane=(1,))
    assert results.images["count_=pit"][0] == before["count_=pit"][0] - len(pits) == len(pits) > 0
    assert [plane.max() for plane in tifffile.imread(tmp_path / "out/a.labels.tif")] == [2, 1]
    assert {*table(results, "objects")["class"]} == {"<b>crack</b>", "'=pit"}
    assert "<b>crack" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_banks_hits_are_corrected_and_learnt(tmp_path):
    bank = ml.train_gse([noisy(glyph(n)) for n in range(2)], ["fork", "hook"])
    placed = [(0, 60, 50, 0), (1, 60, 160, 0), (1, 160, 100, 90)]
    for seed in range(2):
        np.save(tmp_path / f"{seed}.npy", scan((220, 220), placed, seed))
    ml.apply_to_files(bank, tmp_path, tmp_path / "out")
    results = ml.Results.open(tmp_path / "out")
    for row in range(2):
        review = results.review(row)
        review.add_hit((160, 100), "hook")
        review.accept()
    assert ml.apply_to_files(
        bank, tmp_path, tmp_path / "out", pixel_size=2
    ).count_hook.tolist() == [2, 2]
    results, project = ml.Results.open(tmp_path / "out"), ml.Project()
    take_in(project, results.review(0), bank)
    *_, comparison = compare(results, bank, project.learn())
    assert (comparison.count, comparison.old, comparison.new) == (1, {"F1": 0.8}, {"F1": 1})


def test_the_most_doubtful_result_is_that_of_the_faint_image(run, tmp_path):
    tifffile.imwrite(tmp_path / "in/faint.tif", noisy(blobs(1, contrast=25)[0], sigma=12))
    images = run().images
    assert images.file[images.doubt.idxmax()].endswith("faint.tif")


def test_the_report_is_one_page_or_several(run, monkeypatch):
    results = run(pixel_size=0.5)
    page = (results.folder / "report.html").read_text("utf-8")
    assert page.count("data:image/jpeg") == 3 and "href" not in page and "diameter, um" in page
    assert "3 images with napari-morphlearn" in page and "Match the exposure" in page
    assert "Mark what is at least" in page
    assert ml.read(results.folder / "report_files/3.jpg").label_shape == (160, 200)
    monkeypatch.setattr(report, "PAGE", 2)
    results.write_tables()
    pictures = set()
    for path in results.folder / "report.html", results.folder / "report_files/page-2.html":
        links = [path.parent / link for link in re.findall('href="(.*?)"', path.read_text("utf-8"))]
        assert all(link.exists() for link in links)
        pictures |= {link.name for link in links if link.suffix == ".jpg"}
    assert pictures == {"3.jpg", "4.jpg", "5.jpg"}


def test_objects_that_touch_differ_in_colour(rng):
    objects = rng.permutation(900).reshape(30, 30).repeat(2, 0).repeat(2, 1) + 1
    picture = colours_apart(objects)[objects - 1].astype(float)[::2, ::2]
    assert min(np.linalg.norm(np.diff(picture, axis=a), axis=-1).min() for a in (0, 1)) > 100
