"""A results folder's tables, made from its records."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, compress, repeat
from typing import Any

import numpy as np
import pandas as pd

from ...io.tables import stacked, write_table
from ..names import CORRECTIONS, FRAMES, PARTS
from ..storage.records import ImageRecord, Setup
from ..storage.rows import size_percentiles
from ..storage.workspace import Workspace
from .charts import in_3d
from .report import Contents, write_report

_IMAGES_FIRST = ["file", "status", "objects", "message", "planes", "unusual"]
_OBJECTS_FIRST = ["file", "plane", "object", "class"]


def _origin(record: ImageRecord, setups: Mapping[str, Setup]) -> dict[str, Any]:
    review = record.review
    model = review.model if review.holds_the_objects else setups[record.run].model
    corrected = bool(review.edited or review.verdict)
    return {"series": record.series, "corrected": corrected, "model": model, "run": record.run}


def images_table(records: Sequence[ImageRecord], setups: Mapping[str, Setup]) -> pd.DataFrame:
    options = {run: setup.options for run, setup in setups.items()}
    rows = [
        {
            **{"file": each.file, "status": "failed" if each.failure else "ok"},
            **{"message": each.failure, **each.row},
        }
        for each in records
    ]
    own = pd.DataFrame(rows)
    own = own.reindex(columns=list(dict.fromkeys([*_IMAGES_FIRST, *own])))
    whole = [
        name
        for name in own
        if name in ("objects", "planes", "parts", "frames", "model_objects")
        or name.startswith("count_")
    ]
    origins = pd.DataFrame([_origin(r, setups) | {"options": options[r.run]} for r in records])
    return pd.concat([own.astype(dict.fromkeys(whole, "Int64")), origins], axis=1)


def _counted(record: ImageRecord, setup: Setup) -> dict[str, list[Any]]:
    if not setup.rule.exclude_border:
        return record.table
    inside = [not touches for touches in record.table["touches_border"]]
    return {name: list(compress(values, inside)) for name, values in record.table.items()}


def objects_table(records: Sequence[ImageRecord], setups: Mapping[str, Setup]) -> pd.DataFrame:
    records = [record for record in records if not record.failure]
    tables = [_counted(record, setups[record.run]) for record in records]
    counts = [len(table["object"]) for table in tables]
    shared = [{"file": record.file, **_origin(record, setups)} for record in records]
    names = dict.fromkeys(chain(_OBJECTS_FIRST, *tables, *shared[:1]))
    columns = {
        name: list(
            chain.from_iterable(
                table[name] if name in table else repeat(same.get(name), count)
                for table, same, count in zip(tables, shared, counts)
            )
        )
        for name in names
    }
    objects = pd.DataFrame(columns)
    return objects.astype({name: "Int64" for name in ("frame", "parent") if name in objects})


def parts_table(records: Sequence[ImageRecord], setups: Mapping[str, Setup]) -> pd.DataFrame:
    rows = [
        {"file": record.file, **row, **_origin(record, setups)}
        for record in records
        if not record.failure
        for row in record.part_rows
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["file", "plane", "part"])


def frames_table(records: Sequence[ImageRecord], setups: Mapping[str, Setup]) -> pd.DataFrame:
    """A row for each frame of each time series, even if it is empty."""
    tables = [pd.DataFrame(columns=["file", "frame"])]
    for record in (each for each in records if "frames" in each.facts and not each.failure):
        own, frames = (
            pd.DataFrame(_counted(record, setups[record.run])),
            np.arange(record.facts["frames"]),
        )
        total = partial(np.bincount, own["frame"].to_numpy(int), minlength=len(frames))
        columns = {"file": record.file, "frame": frames}
        columns["seconds"] = frames * (record.facts["frame_interval"] or np.nan)
        columns["objects"] = total()
        for name in (name for name in record.row if name.startswith("count_")):
            columns[name] = total("count_" + own["class"].astype(str) == name).astype(int)
        for size in [name for name in ("area", "volume") if name in own][-1:]:
            columns[size] = total(own[size].to_numpy(float))
            columns[f"mean_{size}"] = columns[size] / np.where(total(), total(), np.nan)
        tables.append(
            pd.DataFrame(columns | {"unit": record.facts["unit"], **_origin(record, setups)})
        )
    return stacked(tables)


def summary_table(objects: pd.DataFrame) -> pd.DataFrame:
    """A row for each class. Different setups, different units, and 2-D and 3-D are never pooled."""
    keys, rows = ["run", "model", "unit", "class"], []
    for values, own in objects.groupby([*keys, in_3d(objects)], sort=False) if len(objects) else ():
        row: dict[str, Any] = dict(zip(keys, values)) | {"objects": len(own)}
        if "area" in own and own["area"].notna().all():
            size = "volume" if values[-1] else "area"
            row |= {size: own[size].sum(min_count=1), **size_percentiles(own["diameter"].tolist())}
        rows.append(row)
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*keys, "objects"])


def runs_table(runs: Sequence[dict[str, Any]]) -> pd.DataFrame:
    names = "run", "date", "release", "model"
    rows = [{n: run[n] for n in names} | {"options": Setup.from_json(run).options} for run in runs]
    return pd.DataFrame(rows)


def corrections_table(records: Sequence[ImageRecord]) -> pd.DataFrame:
    columns = ["file", "series", "time", "action", "plane", "objects", "before"]
    rows = [
        {"file": r.file, "series": r.series, **entry} for r in records for entry in r.review.log
    ]
    return pd.DataFrame(rows, columns=columns)


def write_tables(workspace: Workspace) -> pd.DataFrame:
    """For all the images that the folder knows. Returns their rows."""
    # A lock of its own, since writing may take seconds, in which corrections must not wait.
    with workspace.lock("tables"):
        runs, setups, folder = workspace.runs(), workspace.setups(), workspace.folder
        places = [p for p in workspace.places().values() if workspace.record(p).run in setups]
        records = [workspace.record(place) for place in places]
        images, objects = images_table(records, setups), objects_table(records, setups)
        tables = {
            "images.csv": images,
            "objects.csv": objects,
            "summary.csv": summary_table(objects),
        }
        tables["runs.csv"] = runs_table(runs)
        if len(log := corrections_table(records)) or (folder / CORRECTIONS).exists():
            tables[CORRECTIONS] = log
        if any(setup.within for setup in setups.values()):
            tables[PARTS] = parts_table(records, setups)
        if len(frames := frames_table(records, setups)) or (folder / FRAMES).exists():
            tables[FRAMES] = frames
        for name, table in tables.items():
            write_table(folder / name, table)
        used = {run: setup for run, setup in setups.items() if run in set(images.get("run", ()))}
        write_report(
            folder,
            Contents(
                images, objects, tables["summary.csv"], frames, [p.overlay for p in places], used
            ),
        )
    return images
