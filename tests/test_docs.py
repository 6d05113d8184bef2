import re
from pathlib import Path

import numpy as np
import pytest

import napari_morphlearn as ml

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    found = [(page, code) for page in PAGES for code in pattern.findall(page.read_text("utf-8"))]
    return [pytest.param(code, id=page.name) for page, code in found]


@pytest.mark.parametrize("code", blocks("python"))
def test_the_examples_run_and_check_themselves(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("text", blocks("json"))
def test_the_example_model_closes_a_gap(text, tmp_path):
    (tmp_path / "m.json").write_text(text)
    image = np.pad(np.uint8([[0, 255, 0]]).repeat(20, 0).repeat(4, 1), 9, constant_values=255)
    assert ml.load(tmp_path / "m.json").apply(image)[19, 9:21].all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
