"""Recognising patches that are files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import MorphLearnError
from ..gse.bank import Bank
from .inputs import find_images, read_grey
from .settings import InputSettings


def recognise_files(
    bank: Bank, inputs: Sequence[Path], settings: InputSettings, **options: Any
) -> pd.DataFrame:
    """A row for each patch, or each plane of a stack."""
    rows: list[tuple[Any, ...]] = []
    for path in find_images(inputs):
        try:
            stack, size = read_grey(path, settings)
            for number, index in enumerate(np.ndindex(stack.shape[:-2])):
                match = bank.recognize(stack[index], pixel_size=size, **options)
                name = "unknown" if match.label is None else match.label
                facts = name, match.distance, match.threshold, match.angle
                rows.append((str(path), number if index else "", "ok", *facts, ""))
        except MorphLearnError as error:
            rows.append((str(path), "", "failed", "", None, None, None, str(error)))
    if not rows:
        raise MorphLearnError("There are no images among the inputs.")
    columns = ["file", "plane", "status", "label", "distance", "threshold", "angle", "message"]
    return pd.DataFrame(rows, columns=columns)
