"""What a table of images comes to, in a few words."""

import pandas as pd

from ...core.arrays import Array
from ...core.words import counted


def _is_unusual(images: pd.DataFrame) -> pd.Series:
    return images.get("unusual", pd.Series("", images.index)).astype("string").fillna("") != ""


def summary(images: pd.DataFrame) -> str:
    failed = int((images["status"] == "failed").sum())
    parts = [
        counted(len(images) - failed, "image"),
        counted(int(images["objects"].sum()), "object"),
    ]
    if "parts" in images:
        parts.insert(1, counted(int(images["parts"].sum()), "part"))
    if "verdict" in images:
        parts += [f"{(images['verdict'] == word).sum()} {word}" for word in ("pass", "fail")]
        if unsure := int((images["verdict"] == "check").sum()):
            parts.append(f"{unsure} to check")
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
    """Which images could not be run, did not pass the rule, or are unusual."""
    verdicts = images.get("verdict", pd.Series("", images.index))
    failed = (images["status"] == "failed") | verdicts.isin(["fail", "check"])
    return (failed | _is_unusual(images)).to_numpy(bool)
