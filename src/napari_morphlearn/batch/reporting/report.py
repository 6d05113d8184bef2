"""The report: the model in words, the methods, the totals, and every image's overlay."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from ...core.words import counted
from ...gse.bank import Bank
from ...models import Model, load
from ..names import REPORT_FILES
from ..storage.records import Setup
from .charts import histograms, time_courses
from .pages import write_page
from .summary import needs_a_look, summary

PAGE = 100  # images
_SELF_CONTAINED = 15 * 2**20  # bytes of overlays. With more, the page would not go by e-mail.
_PAPERS = {
    False: "S. Rahnamayan, H. R. Tizhoosh and M. M. A. Salama, Recognition of Subjective Objects "
    "Based on One Gold Sample",
    True: "S. Kar and S. Chandran, Unstructured Object Recognition using Morphological Learning",
}


@dataclass(frozen=True)
class Contents:
    """`overlays` has a path for each row of `images`."""

    images: pd.DataFrame
    objects: pd.DataFrame
    totals: pd.DataFrame
    frames: pd.DataFrame
    overlays: Sequence[Path]
    setups: Mapping[str, Setup]


def methods(model: Model, setup: Setup, images: pd.DataFrame) -> str:
    is_bank = isinstance(model, Bank)
    only_good = not isinstance(model, Bank) and model.knows_only_good
    what = "a bank of grey structuring elements" if is_bank else "a morphological procedure"
    learnt_from = model.provenance.images if model.provenance else ()
    names = ", ".join(each.name for each in learnt_from[:5] if each.name)
    origin = f" learnt from {counted(len(learnt_from), 'example image')}" if learnt_from else ""
    origin += f" ({names}{', …' if len(learnt_from) > 5 else ''})" if names else ""
    sentences = [
        f"Objects were found in {counted(int((images['status'] == 'ok').sum()), 'image')} with "
        f"napari-morphlearn {setup.release}, by {what}{origin}. The method is based on "
        f"{_PAPERS[is_bank or only_good]}."
    ]
    if only_good:
        sentences.append("The example images were all good, and what they do not show is a defect.")
    if setup.within:
        sentences.append(f"Only the objects that {setup.within} found were searched.")
    if setup.seeds:
        sentences.append(f"Each object was grown from one that {setup.seeds} found.")
    if model.pixel_size:
        sentences.append(f"The model works at {model.pixel_size[1]:.4g} µm a pixel.")
    if not isinstance(model, Bank) and not setup.seeds:
        sentences.append(
            "Touching objects were split."
            if model.instances
            else "Touching objects of a class count as one."
        )
    counts = "left out of the counts" if setup.rule.exclude_border else "counted"
    sentences.append(f"Objects that the frame cuts were {counts}.")
    stacks = images.get("axes", pd.Series()).dropna()
    if any("z" in axes for axes in stacks):
        sentences.append("Objects in z-stacks were joined across planes, and counted once.")
    if any("z" not in axes for axes in stacks):
        sentences.append("Stacks without a z axis were treated plane by plane.")
    if setup.options:
        sentences.append(f"The options were: {setup.options}.")
    corrected, accepted = (
        int(images.get(n, pd.Series()).eq(True).sum()) for n in ("corrected", "accepted")
    )
    sentences.append(f"Results corrected in review: {corrected}; accepted: {accepted}.")
    return " ".join(sentences)


def _figure(row: dict[Any, Any], bad: bool) -> dict[str, Any]:
    def said(name: str) -> str:
        return row[name] if isinstance(row.get(name), str) else ""

    failed = row["status"] == "failed"
    facts = (
        [row["message"]]
        if failed
        else [counted(row["objects"], "object"), *map(said, ("verdict", "reason", "unusual"))]
    )
    marks = [name for name in ("corrected", "accepted") if row.get(name) is True]
    name = f"{Path(row['file']).name} {row['series']}".strip()
    return {
        "name": name,
        "facts": ": ".join(filter(None, facts)),
        "marks": ", ".join(marks),
        "bad": bad,
        "failed": failed,
    }


def write_report(folder: Path, contents: Contents) -> None:
    """One page that holds its pictures; or, for many, pages that link to them."""
    images, bad = contents.images, needs_a_look(contents.images)
    doubt = images.get("doubt", pd.Series(0, images.index)).fillna(0).to_numpy(float)
    order, rows = np.lexsort((-doubt, ~bad)), images.to_dict("records")
    figures = [_figure(rows[n], bool(bad[n])) | {"path": contents.overlays[n]} for n in order]
    pictured = [each for each in figures if not each["failed"]]
    small = (
        len(figures) <= PAGE
        and sum(each["path"].stat().st_size for each in pictured if each["path"].exists())
        <= _SELF_CONTAINED
    )
    for each in pictured:
        if not small:
            each["link"] = quote(each["path"].name, errors="surrogateescape")
        elif each["path"].exists():
            each["data"] = base64.b64encode(each["path"].read_bytes()).decode()
    models = {
        setup.model: load(folder / Path(setup.model).name) for setup in contents.setups.values()
    }
    runs = [
        {
            "model": setup.model,
            "words": str(models[setup.model]),
            "methods": methods(models[setup.model], setup, images[images["run"] == run]),
        }
        for run, setup in contents.setups.items()
    ]
    totals = contents.totals.drop(columns=["run", "model"] if len(runs) < 2 else [])
    pages = [figures[at : at + PAGE] for at in range(0, len(figures), PAGE)] or [[]]
    shared = {"summary": summary(images), "pages": len(pages)}
    (folder / REPORT_FILES).mkdir(exist_ok=True)
    for number, page in enumerate(pages[1:], 2):
        write_page(
            folder / REPORT_FILES / f"page-{number}.html",
            "report",
            pages=len(pages),
            page=number,
            figures=page,
            files="",
        )
    overview: dict[str, Any] = {
        "runs": runs,
        "charts": histograms(contents.objects),
        "courses": time_courses(contents.frames),
        "columns": list(totals),
    }
    overview |= {"totals": totals.to_numpy(object).tolist(), "files": f"{REPORT_FILES}/"}
    write_page(folder / "report.html", "report", **shared, **overview, page=1, figures=pages[0])
