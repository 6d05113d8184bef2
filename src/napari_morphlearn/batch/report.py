"""A contact sheet: every image's overlay and verdict on one page."""

from collections.abc import Sequence
from html import escape

import pandas as pd

from ..core.arrays import Array
from ..core.words import counted

_PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>napari-morphlearn results</title>
<style>
body {{ font: 14px sans-serif; margin: 1.5em; background: #262930; color: #f0f1f2 }}
main {{ display: flex; flex-wrap: wrap; gap: 10px }}
figure {{ width: 256px; margin: 0; padding: 6px; border: 2px solid #414851; overflow-wrap: anywhere }}
figure.bad {{ border-color: #e0622d }}
img {{ display: block; margin: 0 auto 4px }}
</style>
<h1>{summary}</h1>
<details><summary>The model</summary><pre>{model}</pre></details>
<p>Images that need a look come first. A stack shows its plane with most objects.</p>
<main>
{figures}
</main>
</html>
"""  # noqa: E501


def _is_unusual(images: pd.DataFrame) -> pd.Series:
    return images.get("unusual", pd.Series("", images.index)).astype("string").fillna("") != ""


def summary(images: pd.DataFrame) -> str:
    failed = int((images["status"] == "failed").sum())
    parts = [
        counted(len(images) - failed, "image"),
        counted(int(images["objects"].sum()), "object"),
    ]
    if "verdict" in images:
        parts += [f"{(images['verdict'] == word).sum()} {word}" for word in ("pass", "fail")]
    if unusual := int(_is_unusual(images).sum()):
        parts.append(f"{unusual} unusual")
    if corrected := int(images.get("corrected", pd.Series()).sum()):
        parts.append(f"{corrected} corrected")
    if rescaled := int((images.get("rescale", pd.Series(dtype=float)).fillna(1) != 1).sum()):
        parts.append(f"{rescaled} rescaled")
    if failed:
        parts.append(f"{failed} could not be run")
    if (setups := images.get("run", pd.Series()).nunique()) > 1:
        parts.append(f"from {setups} different models or sets of options")
    return ", ".join(parts)


def needs_a_look(images: pd.DataFrame) -> Array:
    """Which images could not be run, failed the rule, or are unusual."""
    failed = (images["status"] == "failed") | (images.get("verdict", "") == "fail")
    return (failed | _is_unusual(images)).to_numpy(bool)


def contact_sheet(images: pd.DataFrame, thumbnails: Sequence[str], model: str) -> str:
    figures = []
    for row, thumbnail, bad in zip(images.to_dict("records"), thumbnails, needs_a_look(images)):
        failed = row["status"] == "failed"
        facts = (
            [row["message"]]
            if failed
            else [
                counted(row["objects"], "object"),
                row.get("verdict"),
                row.get("reason"),
                row["unusual"],
            ]
        )
        picture = "" if failed else f'<img alt="" src="data:image/jpeg;base64,{escape(thumbnail)}">'
        caption = f"<b>{escape(row['file'])}</b><br>{escape(': '.join(filter(None, facts)))}"
        style = ' class="bad"' if bad else ""
        figures.append(
            (not bad, f"<figure{style}>{picture}<figcaption>{caption}</figcaption></figure>")
        )
    ordered = "\n".join(figure for _, figure in sorted(figures, key=lambda item: item[0]))
    return _PAGE.format(summary=escape(summary(images)), model=escape(model), figures=ordered)
