import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from typer.testing import CliRunner

import napari_morphlearn as ml
from napari_morphlearn.batch.validation import interval
from napari_morphlearn.cli.commands import app
from napari_morphlearn.samples import pellet


@pytest.mark.parametrize("count", [0, 3, 20])
def test_the_interval(count):
    assert interval(count, 20) == pytest.approx(tuple(binomtest(count, 20).proportion_ci()))


def test_every_point_of_the_curve_is_what_the_model_then_does(pit_procedure, good_and_bad):
    result = ml.validate(pit_procedure, *good_and_bad)
    assert "Escapes: 1 of 4" in str(result) and "same images" not in str(result)
    assert len(result.curve) > 4
    for point in result.curve.itertuples():
        model = result.picked(point.tolerance).model
        good, bad = (sum(model.apply(np.load(p)).any() for p in f.iterdir()) for f in good_and_bad)
        assert (4 - bad, good) == (point.escapes, point.false_rejects)


def test_the_command_picks_a_point_and_the_model_remembers_where(
    pit_procedure, good_and_bad, tmp_path
):
    np.save(good_and_bad[1] / "taught", pellet(cracks=0)[0])
    arguments = [
        "validate",
        pit_procedure.save(tmp_path / "m"),
        *good_and_bad,
        "-o",
        tmp_path / "v",
    ]
    done = CliRunner().invoke(app, [*map(str, arguments), "--pick", "best"])
    assert done.exit_code == 0 and "Escapes: 0 of 4" in done.output
    page = (tmp_path / "v" / "validation.html").read_text("utf-8")
    assert "1 training image" in page and "chosen on the same images" in page
    assert page.count("data:image/jpeg") == 8 and "&amp;lt;4.npy" in page
    assert pd.read_csv(tmp_path / "v" / "validation.csv").rejected.sum() == 4
    tuned = ml.load(next((tmp_path / "v").glob("*.morph.json")))
    assert tuned.tolerance > 1 and "same images" in str(ml.validate(tuned, *good_and_bad))
    assert ml.load(tmp_path / "m") == pit_procedure


def test_a_broken_file_is_named_and_an_image_cannot_be_both(pit_procedure, good_and_bad, tmp_path):
    good, bad = good_and_bad
    (bad / "torn.png").write_bytes(b"no picture")
    assert "1 image that could not be run" in str(ml.validate(pit_procedure, good, bad))
    np.save(bad / "copy", np.load(good / "1.npy"))
    with pytest.raises(ml.MorphLearnError, match="both the good and the bad"):
        ml.validate(pit_procedure, good, bad)
    (tmp_path / "none").mkdir()
    with pytest.raises(ml.MorphLearnError, match="no bad images"):
        ml.validate(pit_procedure, good, tmp_path / "none")


def test_the_command_learns_from_good_parts_and_a_folder_run_uses_that(good_and_bad, tmp_path):
    good, bad = good_and_bad
    assert CliRunner().invoke(app, ["normal", str(good), "-o", str(tmp_path / "n")]).exit_code == 0
    rows = ml.apply_to_files(ml.load(tmp_path / "n"), [good, bad], tmp_path / "out", max_objects=0)
    assert rows.verdict.tolist()[:7] == ["pass"] * 4 + ["fail"] * 3
    assert ((rows.response >= 1) == (rows.count_defect > 0)).all()
