"""What the recognition dock's worker does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...batch.per_image.related import Others, Related
from ...core.annotation import Mark
from ...core.arrays import Array, Lazy
from ...core.resampling import shape_for
from ...gse.bank import Bank
from ...gse.hits import COLUMNS
from ...gse.match import Match
from ...gse.patches import corner_of, cut
from ...gse.stacks import once_each
from ...io.tables import stacked
from ...project.banks import WRONG_MARGIN
from ..common.job import Doing, Run
from ..viewer.layers import Source

_LOOSE = 1.3  # the tolerance of a scan, unless the bank's own is higher


@dataclass(frozen=True)
class Findings:
    """A row of `table` for each query or hit, with the class of its nearest GSE.

    `explain` gives a row's match, and the source's pixel at that match's origin. `bank` has the
    tolerance 1, the user's is `tolerance`, and the table has all that `loosest` would report.
    """

    bank: Bank
    source: Source
    table: pd.DataFrame
    planes: list[tuple[int, ...]]
    explain: Callable[[int], tuple[Match, Array]]
    tolerance: float
    loosest: float = np.inf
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
    if bank.kinds:  # its examples differ in size, which is a sign of their class
        usual = np.median([gse.example.shape for gse in bank.gses], axis=0).astype(int).tolist()
        shape = mark.shape or _shape_on(source, bank, tuple(usual))
    patch = cut(source.seen_by(bank).pixels[mark.plane], mark.centre, shape)
    match = bank.match(patch, pixel_size=source.image.pixel_size, **options)
    return match, corner_of(mark.centre, shape)


def recognise(
    bank: Bank, source: Source, marks: list[Mark], options: dict[str, Any], run: Run
) -> Iterator[str | Findings]:
    """Recognise each mark or, without marks, each whole plane."""
    planes = [mark.plane for mark in marks] if marks else list(np.ndindex(source.shape[:-2]))
    answers, rows, tolerance, bank = [], [], bank.tolerance, bank.with_tolerance(1)
    for number, plane in enumerate(run.until_stopped(planes)):
        if marks:
            match, corner = _query(bank, source, marks[number], options)
        else:
            match, corner = (
                bank.match(source.seen_by(bank).plane(plane), **options),
                np.zeros(2),
            )
        answers.append((match, corner))
        place, label = corner + np.array([match.y, match.x]), bank.gses[match.example].label
        facts = match.angle, match.distance, match.threshold, match.example, match.scale
        rows.append((*place, label, *facts))
        yield Doing(f"Query {number + 1} of {len(planes)}…")
    yield Findings(
        bank, source, pd.DataFrame(rows, columns=COLUMNS), planes, answers.__getitem__, tolerance
    )


def scan(
    bank: Bank, source: Source, region: Lazy | None, others: Others, angles: Any, run: Run,
) -> Iterator[str | Findings]:  # fmt: skip
    """Scan loosely, so that the threshold can then be moved either way without scanning again."""
    by_plane, response = {}, None
    image = source.seen_by(bank).within(Related(source.image.within(region), others).image.valid)
    tolerance, loosest, bank = bank.tolerance, max(bank.tolerance, _LOOSE), bank.with_tolerance(1)
    total = int(np.prod(source.shape[:-2]))
    for number, plane in enumerate(np.ndindex(source.shape[:-2]), 1):
        found = bank.scan(image.plane(plane), angles, loosest, stopped=run.stopping.is_set)
        if run.stopping.is_set():
            break
        by_plane[plane] = replace(found, response=None)
        response = found.response if plane == source.plane else response
        yield Doing(f"Plane {number} of {total}…")
    if not by_plane:
        return
    by_plane = once_each(by_plane, image, bank.gses)
    scans, planes = [*by_plane.values()], [at for at, own in by_plane.items() for _ in own.fits]
    tables, fits = [each.table for each in scans], [fit for each in scans for fit in each.fits]
    table = stacked(tables)

    def explain(row: int) -> tuple[Match, Array]:
        """The hit's own fit, beside every other GSE's distance at that place."""
        fit, hit = fits[row], table.iloc[row]
        place = Mark(None, planes[row], (fit.y, fit.x), None)
        nearby = _query(bank, source, place, {"angles": angles})[0]
        distances = nearby.distances["distance"].to_numpy(copy=True)
        distances[hit.example] = fit.distance
        match = Match.of_fit(bank.gses, int(hit.example), fit, distances)
        return match.within(source.shape[-2:]), np.zeros(2)

    extent = f" in the first {len(scans)} of {total} planes" if len(scans) < total else ""
    unusual = (
        "no part was found" if others.within and not np.any(image.valid) else bank.unusual(image)
    )
    yield Findings(
        bank, source, table, planes, explain, tolerance, loosest, True, response, extent, unusual
    )


def as_wrong(found: Findings, row: int) -> Mark:
    """A result that is no object, as a window of background."""
    hit = found.table.iloc[row]
    side = int(max(found.bank.gses[hit.example].example.shape) * max(1, hit.scale) * WRONG_MARGIN)
    height, width = _shape_on(found.source, found.bank, (side, side))
    return Mark(None, found.planes[row], (float(hit.y), float(hit.x)), (height, width))
