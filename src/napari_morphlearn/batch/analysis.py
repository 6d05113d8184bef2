"""One model on one image: labels or hits, and a table. Files and layers share this."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Lazy, as_overlay
from ..gse.bank import Bank
from ..models import Model
from ..procedure.procedure import Procedure
from ..records import PixelSize
from ..tiles import Grid, Stored, read_window
from .measure import measure, numbered, positions


@dataclass(frozen=True)
class Subject:
    """An image or stack, channels last: all of them in `pixels`, the model's own in `chosen`."""

    pixels: Lazy
    chosen: Lazy
    region: Lazy | None = None
    pixel_size: PixelSize | None = None
    scale: PixelSize | None = None  # of unknown unit: it is measured in, but never rescaled by
    angles: tuple[float, float] | None = None

    @property
    def measure_in(self) -> tuple[PixelSize, str]:
        if self.pixel_size:
            return self.pixel_size, "um"
        return (self.scale, "layer units") if self.scale else ((1, 1), "px")


@dataclass(frozen=True)
class PlaneResult:
    index: tuple[int, ...]
    table: pd.DataFrame
    area: int  # the pixels that were looked at
    labels: Stored | None = None
    objects: Stored | None = None


def plane_name(index: tuple[int, ...], axes: str = "") -> str:
    """Empty for a single plane; else such as '3', or 't=1 z=4'."""
    if len(index) < 2:
        return "".join(map(str, index))
    return " ".join(f"{a.lower()}={i}" for a, i in zip(axes or "i" * len(index), index))


def _segment(procedure: Procedure, subject: Subject, index: tuple[int, ...], region: Any) -> Stored:
    labels = procedure.apply(
        subject.chosen[index], channel_axis=-1, where=region, pixel_size=subject.pixel_size
    )
    grid = Grid(labels.shape)
    read_window(labels, grid.windows[0])  # a large plane makes its passes now, on all cores
    return Stored.of(lambda window: read_window(labels, window), grid)


def _hits(
    bank: Bank, subject: Subject, index: tuple[int, ...], region: Any, stopped: Callable[[], bool]
) -> pd.DataFrame:
    plane = subject.chosen[index][..., 0]
    hits = bank.scan(
        plane, subject.angles, region, pixel_size=subject.pixel_size, stopped=stopped
    ).table
    size, unit = subject.measure_in
    places = positions(hits.pop("y").to_numpy(), hits.pop("x").to_numpy(), size)
    first = {"object": hits.index + 1, "class": hits.pop("label"), **places, "unit": unit}
    return pd.concat([pd.DataFrame(first), hits], axis=1)


def analyse(
    model: Model, subject: Subject, stopped: Callable[[], bool] = lambda: False
) -> Iterator[PlaneResult]:
    """Plane by plane."""
    shape = subject.pixels.shape[:-1]
    regions = None if subject.region is None else as_overlay(subject.region, shape, "region")
    area, shared = shape[-2] * shape[-1], getattr(subject.region, "ndim", 0) == 2
    for index in np.ndindex(shape[:-2]):
        region = None if regions is None else regions[index]
        if region is not None and not (shared and any(index)):
            area = sum(np.count_nonzero(read_window(region, w)) for w in Grid(shape[-2:]).windows)
        if isinstance(model, Bank):
            yield PlaneResult(index, _hits(model, subject, index, region, stopped), area)
            continue
        labels = _segment(model, subject, index, region)
        objects = numbered(labels, model.instances)
        table = measure(objects, labels, subject.pixels[index], *subject.measure_in)
        yield PlaneResult(index, table, area, labels, objects)
