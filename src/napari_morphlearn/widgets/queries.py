"""What the recognition dock's worker does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..gse.bank import Bank
from ..gse.match import Match
from ..gse.patches import cut
from .layers import Source
from .marks import Mark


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
    response: tuple[Array, int] | None = None  # for the plane in view, and its pixels' size


def recognise(
    bank: Bank, source: Source, marks: list[Mark] | None, options: dict[str, Any]
) -> Iterator[str | Findings]:
    """Recognise each mark or, without marks, each whole plane."""
    height, width = source.shape[-2:]
    whole = Mark(None, (), ((height - 1) / 2, (width - 1) / 2), None)
    places = marks or [replace(whole, plane=plane) for plane in np.ndindex(source.shape[:-2])]
    shape = bank.query_shape
    answers, rows = [], []
    for number, mark in enumerate(places, 1):
        plane, corner = source.pixels[mark.plane], np.zeros(2)
        if marks:
            corner = np.floor(np.array(mark.centre) - (np.array(shape) - 1) / 2 + 0.5)
            plane = cut(plane, mark.centre, shape)[..., None]
        match = bank.recognize(plane, channel_axis=-1, **options)
        answers.append((match, corner))
        y, x = corner + np.array([match.y, match.x])
        rows.append(
            (y, x, bank.gses[match.example].label, match.angle, match.distance, match.threshold,
             match.example, match.scale)
        )  # fmt: skip
        yield f"Query {number} of {len(places)}…"
    columns = ["y", "x", "label", "angle", "distance", "threshold", "example", "scale"]
    table = pd.DataFrame(rows, columns=columns)
    yield Findings(bank, source, table, [mark.plane for mark in places], answers.__getitem__)
