"""Recognising patches that are files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..batch.options.inputs import find_inputs
from ..batch.options.settings import InputSettings
from ..core.errors import MorphLearnError
from ..gse.bank import Bank
from ..gse.match import Angles


def recognise_files(
    bank: Bank, inputs: Sequence[Path], settings: InputSettings, shifts: bool, angles: Angles | None
) -> pd.DataFrame:
    """A row for each patch, or each plane of a stack."""
    rows: list[tuple[Any, ...]] = []
    for each in find_inputs(inputs).inputs:
        path = each.path
        try:
            stack = bank.channels_of(each.read(settings), settings.channel)
            for number, index in enumerate(stack.indices()):
                match = bank.match(stack.plane(index), shifts=shifts, angles=angles)
                name = "unknown" if match.label is None else match.label
                facts = name, match.distance, match.threshold, match.angle
                rows.append((str(path), number if index else "", "ok", *facts, "", each.series))
        except MorphLearnError as error:
            rows.append((str(path), "", "failed", "", None, None, None, str(error), each.series))
    if not rows:
        raise MorphLearnError("There are no images among the inputs.")
    columns = ["file", "plane", "status", "label", "distance", "threshold", "angle", "message"]
    return pd.DataFrame(rows, columns=[*columns, "series"])
