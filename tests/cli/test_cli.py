import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scenes import blobs, glyph, noisy, turned

import napari_morphlearn as ml
from napari_morphlearn.cli import commands as cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command line in a scratch folder. Returns its exit status and all that it said."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["morphlearn", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        status = stop.value.code
        return int(bool(status)), "".join(capsys.readouterr()) + (
            status if isinstance(status, str) else ""
        )

    return run


def test_evolve_apply_score_show_export(run, tmp_path):
    for folder in "images", "golds":
        (tmp_path / folder).mkdir()
    for number in range(3):
        image, objects = blobs(number)
        tifffile.imwrite(f"images/{number}.tif", image)
        Image.fromarray(objects.astype(np.uint16)).save(f"golds/{number}.png")
    status, said = run(
        "evolve images/0.tif golds/0.png -o cells --patience 8 --instances --pixel-size 0.5"
    )
    assert status == 0 and "Saved cells.morph.json" in said
    assert ml.load("cells.morph.json").classes == [1]
    assert "0.5 µm" in run("show cells.morph.json")[1]
    assert "Overall, 3 images: Dice 0.9" in run("score cells.morph.json images golds")[1]
    status, said = run("apply cells.morph.json images -o out")
    assert status == 0 and "3 images, 36 objects" in said
    status, said = run("apply cells.morph.json images missing.tif -o out")
    assert status == 1 and "No such file" in said and "Traceback" not in said
    assert run("export cells.morph.json -o script.py")[0] == 0
    assert "def apply" in (tmp_path / "script.py").read_text("utf-8")
    assert "one of the inputs" in run("export cells.morph.json -o cells.morph.json")[1]
    assert "needs a GSE bank" in run("recognize cells.morph.json images -o a.csv")[1]


def test_train_and_recognize(run, tmp_path):
    for number, name in enumerate(["fork", "hook"]):
        (tmp_path / "examples" / name).mkdir(parents=True)
        Image.fromarray(noisy(glyph(number))).save(f"examples/{name}/1.png")
    for number in 1, 5:
        Image.fromarray(noisy(turned(glyph(number), 90), 3)).save(f"q{number}.png")
    assert run("train examples -o bank.gse.json")[0] == 0
    assert run("recognize bank.gse.json q1.png q5.png -o a.csv --angles -180 180")[0] == 0
    assert pd.read_csv("a.csv").label.tolist() == ["hook", "unknown"]
    assert "sub-folders" in run("train examples/fork -o b")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evolve a.tif -o m", "in pairs"),
        ("evolve a b -o no/m", "no folder"),
        ("show m", "Cannot read m"),
    ],
)
def test_errors_name_their_cause(run, line, message):
    status, said = run(line)
    assert status == 1 and message in said


def test_the_demo_without_a_screen(run):
    status, said = run("demo --headless")
    assert status == 0 and float(said.split("Overall: Dice ")[1][:5]) > 0.85
    assert np.array(Image.open("morphlearn-demo.png")).shape == (720, 960, 3)


def test_help_loads_no_heavy_library():
    code = "import sys, napari_morphlearn.cli; print({'numpy', 'numba', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_practice_writes_the_tutorials_images_and_replaces_nothing(run):
    assert run("practice p")[0] == 0
    cells, stack = ml.read("p/cells/well 1.tif"), ml.read("p/stacks/stack 1.tif")
    assert cells.channels == ("nuclei", "cytoplasm", "spots")
    assert stack.axes == "zyx" and stack.spacing == {"z": 1, "y": 0.5, "x": 0.5}
    status, said = run("practice p")
    assert status == 1 and "there already" in said
