"""An image's rows of images.csv and parts.csv, from its objects and a rule."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from ...core.annotation import Label
from ..options.settings import Rule
from ..options.verdicts import breaches, verdict_of
from .records import ImageRecord, Review

_PERCENTILES = 10, 50, 90


def size_percentiles(diameters: Sequence[float]) -> dict[str, float | None]:
    """D10, D50 and D90, by number."""
    found = np.percentile(diameters, _PERCENTILES).tolist() if len(diameters) else [None] * 3
    return {f"d{share}": value for share, value in zip(_PERCENTILES, found)}


def _doubts(record: ImageRecord) -> list[str]:
    """None are left once someone has looked at the image and accepted its result."""
    return (
        ["the image is unusual"] if record.facts["unusual"] and not record.review.accepted else []
    )


def part_rows(record: ImageRecord, classes: Collection[Label], rule: Rule) -> list[dict[str, Any]]:
    """With `exclude_border`, the parts that the frame cuts have no row."""
    if not record.parts:
        return []
    every, rows = pd.DataFrame(record.table), []
    members = dict(iter(every.groupby(["plane", "parent"])))
    sizes = [name for name in ("area", "volume") if name in every][-1:]
    for part in cast(list[dict[str, Any]], pd.DataFrame(record.parts).to_dict("records")):
        if rule.exclude_border and part["touches_border"]:
            continue
        own = members.get((part["plane"], part["part"]), every[:0])
        row, kinds = part | {"objects": len(own)}, own["class"].to_numpy(object)
        row |= {f"count_{name}": int((kinds == name).sum()) for name in classes}
        for size in sizes:
            values = own[size].to_numpy(float)
            row[f"object_{size}"] = float(values.sum())
            row |= {f"{size}_{name}": float(values[kinds == name].sum()) for name in classes}
        if rule.gives_verdicts:
            faults = breaches(rule, own, record.pixel_side, record.facts["unit"], part)
            unseen = "the frame cuts it" if part["touches_border"] else ""
            unseen = unseen if part["searched"] else "the margin covers it"
            row |= verdict_of(_doubts(record) + ([unseen] if unseen and not faults else []), faults)
        rows.append(row)
    return rows


def _verdict_by_parts(record: ImageRecord, parts: Sequence[dict[str, Any]]) -> dict[str, str]:
    """One failed part fails the image, whatever is unknown of the others."""

    def reasons(verdict: str) -> list[str]:
        return [f"part {p['part']}: {p['reason']}" for p in parts if p["verdict"] == verdict]

    if doubts := _doubts(record) + ([] if parts else ["no part was found"]):
        return verdict_of(doubts, [])
    return verdict_of([] if reasons("fail") else reasons("check"), reasons("fail"))


def image_row(
    record: ImageRecord, classes: Iterable[Label], rule: Rule, parts: Sequence[dict[str, Any]]
) -> dict[str, Any]:
    """Objects that the frame cuts always count in the area fractions, which would else be low."""
    every = pd.DataFrame(record.table)
    counted = every[~every["touches_border"].astype(bool)] if rule.exclude_border else every
    names = list(dict.fromkeys([*classes, *record.table["class"]]))
    counts = counted["class"].value_counts()
    row: dict[str, Any] = {"objects": len(counted), **record.facts}
    row |= {f"count_{name}": int(counts.get(name, 0)) for name in names}
    if "area" in every:
        covered = every["voxels"] * record.pixel_side**2 if "voxels" in every else every["area"]
        shares = covered.groupby(every["class"]).sum() / (record.looked_at or 1)
        row["area_fraction"] = float(shares.sum())
        row |= {f"fraction_{name}": float(shares.get(name, 0)) for name in names}
        row |= size_percentiles(counted["diameter"].tolist())
    row |= {"parts": len(parts)} if record.parts else {}
    if rule.gives_verdicts and record.parts:
        row |= _verdict_by_parts(record, parts)
    elif rule.gives_verdicts:
        faults = breaches(rule, counted, record.pixel_side, record.facts["unit"])
        row |= verdict_of(_doubts(record), faults)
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
