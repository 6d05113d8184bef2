"""The numbers for the report's charts. Its template draws them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_BINS = 24
_MOST_SERIES = 12  # time series that are plotted. frames.csv has them all.


def in_3d(objects: pd.DataFrame) -> pd.Series:
    return objects.get("slice", pd.Series(np.nan, objects.index)).notna()


def histograms(objects: pd.DataFrame) -> list[dict[str, Any]]:
    """One for each class, run and unit. A bank's hits have the size of their examples, scaled."""
    charts = []
    for (_, unit, name, _), own in (
        objects.groupby(["run", "unit", "class", in_3d(objects)], sort=False)
        if len(objects)
        else ()
    ):
        has_outlines = "area" in own and own["area"].notna().all()
        sizes = own["diameter" if has_outlines else "scale"].to_numpy(float)
        if not np.isfinite(sizes).all():
            continue
        counts, edges = np.histogram(sizes, _BINS, (0, 1.02 * sizes.max()))
        bars = [
            {"share": count / counts.max(), "words": f"{low:.3g} to {high:.3g}: {count}"}
            for count, low, high in zip(counts, edges, edges[1:])
        ]
        axis = f"diameter, {unit}" if has_outlines else "size, against the example"
        ticks = [f"{edge:.3g}" for edge in edges[:: _BINS // 4]]
        charts.append(
            {"name": name, "axis": axis, "bars": bars, "ticks": ticks, "most": counts.max()}
        )
    return charts


def time_courses(frames: pd.DataFrame) -> list[dict[str, Any]]:
    """For each time series, its count and its total size. Points are shares of the axes."""
    charts = []
    series = list(frames.groupby(["file", "series"], sort=False)) if len(frames) else []
    for (file, name), own in series[:_MOST_SERIES]:
        clock, unit = "seconds" if own["seconds"].notna().all() else "frame", own["unit"].iloc[0]
        times = own[clock].to_numpy(float)
        titles = {
            "objects": "objects",
            "area": f"total area, {unit}²",
            "volume": f"total volume, {unit}³",
        }
        for column, title in titles.items():
            if column in own and own[column].notna().all():
                values, last = own[column].to_numpy(float), times[-1] or 1
                charts.append(
                    {
                        "name": f"{Path(str(file)).name} {name}".strip(),
                        "title": title,
                        "axis": clock,
                        "points": list(zip(times / last, values / (values.max() or 1))),
                        "ticks": [f"{at:.3g}" for at in np.linspace(0, last, 5)],
                        "most": f"{values.max():.3g}",
                    }
                )
    return charts
