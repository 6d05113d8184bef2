import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from procedures import EVERY_STEP
from scenes import blobs, glyph, noisy

import napari_morphlearn as ml
from napari_morphlearn.io.documents import Format, read_document, write_document

MODELS = Path(__file__).parents[1] / "released" / "version1"
NAME = 'Riß "<b>=1+1\n'


@pytest.fixture(scope="module")
def bank():
    return ml.train_gse([noisy(glyph(n, 41)) for n in range(2)], [NAME, 7])


def test_a_procedure_comes_back_whole(blob_procedure, tmp_path):
    (tmp_path / "cells").mkdir()
    path = blob_procedure.save(tmp_path / "cells")
    assert path.name == "cells.morph.json" and ml.load(tmp_path / "cells") == blob_procedure
    assert np.array_equal(ml.load(path).apply(blobs(1)[0]), blob_procedure.apply(blobs(1)[0]))


def test_a_bank_comes_back_whole(bank, tmp_path):
    loaded, query = ml.load(bank.save(tmp_path / "b.gse.json")), noisy(glyph(0, 41), 5)
    assert loaded.model_dump() == bank.model_dump()
    assert loaded.recognize(query) == bank.recognize(query)
    assert loaded.recognize(query).label == NAME


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: '{"name": "x"}', "not a napari-morphlearn model"),
        (lambda text: text.replace('"version": 3', '"version": 4'), "newer"),
        (lambda text: text.replace('"threshold"', '"eval"'), "damaged"),
        (lambda text: text.replace('"channels": 1', '"channels": 1, "channels": 2'), "twice"),
        (
            lambda text: re.sub(r'{"step": "threshold".*?}', '{"step": "invert"}', text),
            "levels|threshold",
        ),
    ],
)
def test_bad_files_name_their_fault(blob_procedure, tmp_path, change, message):
    path = blob_procedure.save(tmp_path / "m")
    path.write_text(change(path.read_text()))
    with pytest.raises(ml.MorphLearnError, match=message):
        ml.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(bank, tmp_path, encoding):
    path = bank.save(tmp_path / "b")
    path.write_text(path.read_text("utf-8"), encoding, newline="\r\n")
    assert ml.load(path).model_dump() == bank.model_dump()


def test_a_failed_save_leaves_the_old_file(blob_procedure, tmp_path, monkeypatch):
    path = tmp_path / "m.morph.json"
    path.write_text("old")

    def full(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(ml.MorphLearnError, match="No space"):
        blob_procedure.save(path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [(path.name, "old")]


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else range(min(len(value), 8)):
            yield from leaves(value[key], (*path, key))
    if path:
        yield path


ABSURD = [
    None,
    True,
    -1,
    0,
    128,
    10**9,
    10**30,
    1e308,
    -1e308,
    1e-300,
    float("nan"),
    "",
    "x",
    [],
    {},
]


@settings(max_examples=300)
@given(st.data(), st.booleans(), st.sampled_from(ABSURD))
def test_any_altered_file_works_or_is_refused(
    blob_procedure, bank, tmp_path_factory, data, is_bank, value
):
    path = (bank if is_bank else blob_procedure).save(tmp_path_factory.getbasetemp() / "fuzz")
    body = node = json.loads(path.read_text("utf-8"))
    *parents, last = data.draw(st.sampled_from(list(leaves(body))))
    for key in parents:
        node = node[key]
    node[last] = value
    path.write_text(json.dumps(body))
    image = noisy(glyph(0, 41))
    try:
        model = ml.load(path)
        assert model.recognize(image).distance >= 0 if is_bank else model.apply(image).ndim == 2
    except ml.MorphLearnError as error:
        assert str(error)


def test_the_core_imports_neither_qt_nor_napari():
    code = (
        "import sys, napari_morphlearn as ml; [getattr(ml, name) for name in ml.__all__];"
        "print({m.split('.')[0] for m in sys.modules} & {'napari', 'qtpy', 'PyQt6', 'PySide6'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_files_of_format_version_1_open_whole_and_still_work(tmp_path):
    saved = {path.name: path for path in (MODELS).glob("v1-*.json")}
    for path in saved.values():
        old, new = (
            json.loads(p.read_bytes()) for p in (path, ml.load(path).save(tmp_path / path.name))
        )
        if "chains" in new:
            splitting = new.pop("splitting")
            new["chains"][0]["steps"] += splitting["steps"] if splitting else []
            new |= {"version": 1, "instances": splitting is not None}
            later = [new.pop(name) for name in ("shrink", "ignores", "radii", "gains")]
            assert later == [1, [], None, [1, 1]]
            assert new.pop("calibration") is None and new.pop("across") is None
        assert (new.pop("channel_names"), new.pop("provenance")) == ([], None)
        assert (new.pop("tolerance"), new.pop("tuned_on"), new.pop("kinds", None)) == (1, [], None)
        assert new | {"version": 1} == old
    assert ml.load(saved["v1-cells.morph.json"]).apply(blobs(1)[0]).max() == 12
    for bank in ml.load(saved["v1-robust.gse.json"]), ml.load(saved["v1-paper.gse.json"]):
        labels = [bank.recognize(noisy(glyph(n, 41), 9)).label for n in range(3)]
        assert labels == ["fork", "hook", 3]


def test_a_share_of_version_1_keeps_the_eighths_that_it_meant(tmp_path):
    text = (MODELS / "v1-pits.morph.json").read_text()
    (tmp_path / "m.json").write_text(text.replace('"share": 0.25', '"share": 0.3'))
    assert '"share": 0.25' in text and ml.load(tmp_path / "m.json") == ml.load(
        MODELS / "v1-pits.morph.json"
    )


@pytest.mark.parametrize("name", ["classes", "pits"])
def test_released_procedures_give_their_stored_labels(name):
    found = ml.load(MODELS / f"v1-{name}.morph.json").apply(ml.read(MODELS / "pellet.png"))
    assert found.any() and np.array_equal(found, ml.read(MODELS / f"v1-{name}.labels.png").data)


def test_each_format_has_its_own_version_and_migrations(tmp_path):
    steps = lambda body: {"b": body["a"]}, lambda body: {"c": body["b"] + 1}
    first, second, third = (Format("notes", ".notes.json", steps[:n]) for n in range(3))
    other = Format("lists", ".lists.json")
    for kind, body in (first, {"a": 1}), (second, {"b": 1}), (third, {"c": 2}):
        path = write_document(tmp_path / "n", kind, body)
        assert read_document(path, [other, third]) == (third, {"c": 2})
    with pytest.raises(ml.MorphLearnError, match="version 3; this release reads up to 2"):
        read_document(path, [second])
    with pytest.raises(ml.MorphLearnError, match="damaged"):
        read_document(write_document(tmp_path / "n", first, {}), [third])


@pytest.mark.parametrize("name", ["seams", "objects with classes", "no background"])
def test_rules_and_objects_come_back_whole(name, tmp_path):
    assert ml.load(EVERY_STEP[name].save(tmp_path / "m")) == EVERY_STEP[name]
