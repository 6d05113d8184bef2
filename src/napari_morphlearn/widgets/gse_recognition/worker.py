"""What the recognition dock's worker does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.annotation import Mark
from ...core.arrays import Array, Lazy
from ...core.resampling import shape_for
from ...gse.bank import Bank
from ...gse.hits import COLUMNS
from ...gse.match import Match
from ...gse.patches import corner_of, cut
from ...io.tables import stacked
from ...project.banks import WRONG_MARGIN
from ..common.job import Doing, Run
from ..viewer.layers import Source

LOOSEST = 1.3  # the threshold slider's upper end, as a multiple of the bank's thresholds


@dataclass(frozen=True)
class Findings:
    """A row of `table` for each query or hit, with the class of its nearest GSE.

    `explain` gives a row's match, and the source's pixel at that match's origin.
    """

    bank: Bank
    source: Source
    table: pd.DataFrame
    planes: list[tuple[int, ...]]
    explain: Callable[[int], tuple[Match, Array]]
    scanned: bool = False
    response: tuple[Array, float] | None = None  # for the plane in view, and its pixels' size
    extent: str = ""  # words for how much was scanned, if not all
    unusual: str = ""


def _shape_on(source: Source, bank: Bank, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A patch of the bank's, measured in the source's pixels."""
    source.image.shape_at(bank.pixel_size)  # which refuses a size that is too far off
    return shape_for(shape, bank.pixel_size, source.image.pixel_size) or shape


def _query(bank: Bank, source: Source, mark: Mark, options: dict[str, Any]) -> tuple[Match, Array]:
    shape = _shape_on(source, bank, bank.query_shape)
    patch = cut(source.seen_by(bank).pixels[mark.plane], mark.centre, shape)
    match = bank.recognize(patch, pixel_size=source.image.pixel_size, **options)
    return match, corner_of(mark.centre, shape)


def recognise(
    bank: Bank, source: Source, marks: list[Mark], options: dict[str, Any], run: Run
) -> Iterator[str | Findings]:
    """Recognise each mark or, without marks, each whole plane."""
    planes = [mark.plane for mark in marks] if marks else list(np.ndindex(source.shape[:-2]))
    answers, rows = [], []
    for number, plane in enumerate(run.until_stopped(planes)):
        if marks:
            match, corner = _query(bank, source, marks[number], options)
        else:
            match, corner = (
                bank.recognize(source.seen_by(bank).plane(plane), **options),
                np.zeros(2),
            )
        answers.append((match, corner))
        place, label = corner + np.array([match.y, match.x]), bank.gses[match.example].label
        facts = match.angle, match.distance, match.threshold, match.example, match.scale
        rows.append((*place, label, *facts))
        yield Doing(f"Query {number + 1} of {len(planes)}…")
    yield Findings(bank, source, pd.DataFrame(rows, columns=COLUMNS), planes, answers.__getitem__)


def scan(
    bank: Bank, source: Source, region: Lazy | None, angles: Any, run: Run
) -> Iterator[str | Findings]:
    """Scan loosely, so that the threshold can then be moved either way without scanning again."""
    scans, planes, response = [], list[tuple[int, ...]](), None
    image = source.seen_by(bank).within(region)
    total = int(np.prod(source.shape[:-2]))
    for number, plane in enumerate(np.ndindex(source.shape[:-2]), 1):
        found = bank.scan(image.plane(plane), angles, LOOSEST, stopped=run.stopping.is_set)
        if run.stopping.is_set():
            break
        scans.append(replace(found, response=None))
        planes += [plane] * len(found.table)
        response = found.response if plane == source.plane else response
        yield Doing(f"Plane {number} of {total}…")
    if not scans:
        return
    tables, fits = [each.table for each in scans], [fit for each in scans for fit in each.fits]
    table = stacked(tables)

    def explain(row: int) -> tuple[Match, Array]:
        """The hit's own fit, beside every other GSE's distance at that place."""
        fit, hit = fits[row], table.iloc[row]
        place = Mark(None, planes[row], (fit.y, fit.x), None)
        others = _query(bank, source, place, {"angles": angles})[0]
        distances = others.distances["distance"].to_numpy(copy=True)
        distances[hit.example] = fit.distance
        return Match.of_fit(bank.gses, int(hit.example), fit, distances), np.zeros(2)

    extent = f" in the first {len(scans)} of {total} planes" if len(scans) < total else ""
    yield Findings(
        bank, source, table, planes, explain, True, response, extent, bank.unusual(image)
    )


def as_wrong(found: Findings, row: int) -> Mark:
    """A result that is no object, as a window of background."""
    hit = found.table.iloc[row]
    side = int(max(found.bank.gses[hit.example].example.shape) * max(1, hit.scale) * WRONG_MARGIN)
    height, width = _shape_on(found.source, found.bank, (side, side))
    return Mark(None, found.planes[row], (float(hit.y), float(hit.x)), (height, width))
