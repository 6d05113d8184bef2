"""An image's row of images.csv, from its objects and a rule."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotation import Label
from .records import ImageRecord, Review
from .settings import Rule
from .verdicts import breaches

_PERCENTILES = 10, 50, 90


def size_percentiles(diameters: Sequence[float]) -> dict[str, float | None]:
    """D10, D50 and D90, by number."""
    found = np.percentile(diameters, _PERCENTILES).tolist() if len(diameters) else [None] * 3
    return {f"d{share}": value for share, value in zip(_PERCENTILES, found)}


def image_row(record: ImageRecord, classes: Iterable[Label], rule: Rule) -> dict[str, Any]:
    """Objects that the frame cuts always count in the area fractions, which would else be low."""
    every = pd.DataFrame(record.table)
    counted = every[~every["touches_border"].astype(bool)] if rule.exclude_border else every
    names = list(dict.fromkeys([*classes, *record.table["class"]]))
    counts = counted["class"].value_counts()
    row: dict[str, Any] = {"objects": len(counted), **record.facts}
    row |= {f"count_{name}": int(counts.get(name, 0)) for name in names}
    if "area" in every:
        shares = every.groupby("class")["area"].sum() / (record.looked_at or 1)
        row["area_fraction"] = float(shares.sum())
        row |= {f"fraction_{name}": float(shares.get(name, 0)) for name in names}
        row |= size_percentiles(counted["diameter"].tolist())
    if rule.gives_verdicts:
        reasons = breaches(rule, counted, record.pixel_side, record.facts["unit"])
        row |= {"verdict": "fail" if reasons else "pass", "reason": "; ".join(reasons)}
    return row | _review_columns(record.review, row)


def _review_columns(review: Review, row: dict[str, Any]) -> dict[str, Any]:
    columns: dict[str, Any] = {"accepted": bool(review.accepted)}
    if review.verdict:
        columns |= {"verdict": review.verdict, "reason": "overruled"}
    if review.edited or review.verdict:
        said = review.said or row
        columns |= {f"model_{name}": said[name] for name in ("objects", "verdict") if name in said}
        columns["corrected_at"] = review.log[-1]["time"]
    return columns
