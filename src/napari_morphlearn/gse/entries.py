"""A GSE, as it is stored."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, StrictInt, StrictStr, model_validator

from ..core.arrays import Array
from ..core.records import Record
from .patches import Picture
from .settings import MAX_ENTRIES

Value = Annotated[float, Field(ge=-1e38, le=1e38)]


class Gse(Record):
    """One example's grey structuring element. An entry is (y, x, value, is foreground)."""

    label: Annotated[StrictStr, Field(min_length=1, max_length=1000)] | StrictInt
    threshold: float = Field(gt=0, le=1e38)
    varied: bool = False
    entries: tuple[tuple[int, int, Value, bool], ...] = Field(min_length=1, max_length=MAX_ENTRIES)
    example: Picture

    @model_validator(mode="after")
    def _entries_inside(self) -> Self:
        height, width = self.example.shape
        if not all(0 <= y < height and 0 <= x < width for y, x, _, _ in self.entries):
            raise ValueError("an entry lies outside its example")
        return self

    @property
    def places(self) -> Array:
        return np.array([entry[:2] for entry in self.entries])

    @property
    def values(self) -> Array:
        return np.array([entry[2] for entry in self.entries])
