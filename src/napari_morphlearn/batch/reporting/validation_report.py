"""A validation as a page and two tables."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...io.tables import write_table
from ...models import Model
from ..per_image.pictures import as_jpeg
from .pages import write_page

PAGE, _IMAGES, _CURVE = "validation.html", "validation.csv", "curve.csv"


@dataclass(frozen=True)
class Case:
    name: str
    response: float
    wrong: bool
    picture: Array

    @property
    def data(self) -> str:
        return base64.b64encode(as_jpeg(self.picture)).decode()


def prepare(folder: Path) -> None:
    """An earlier validation may be replaced, but no file of anyone else's."""
    for name in () if (folder / PAGE).exists() else (_IMAGES, _CURVE):
        if (folder / name).exists():
            raise MorphLearnError(f"{folder} has a {name} of its own. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise MorphLearnError(f"Cannot write to {folder}: {error.strerror}.") from None


def write_validation(
    folder: Path, model: Model, sentences: Sequence[str], images: pd.DataFrame, curve: pd.DataFrame,
    now: Mapping[str, Any], weakest_bad: Sequence[Case], strongest_good: Sequence[Case],
) -> Path:  # fmt: skip
    prepare(folder)
    # Of the points with as many escapes, or as many false rejects, only the best is worth picking.
    corners = curve.drop_duplicates("escapes").drop_duplicates("false_rejects", keep="last")
    write_page(
        folder / PAGE, "validation", sentences=sentences, now=now, words=str(model),
        curve=curve.to_dict("records"), corners=corners.to_dict("records"),
        galleries={
            "The bad images with the weakest response": weakest_bad,
            "The good images with the strongest response": strongest_good,
        },
    )  # fmt: skip
    write_table(folder / _IMAGES, images)
    write_table(folder / _CURVE, curve)
    return folder / PAGE
