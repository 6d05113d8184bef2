"""What a bank keeps to know its classes by their pieces."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ...core.arrays import Array
from ...core.records import Record
from ..patches import Picture
from .marks import FILTERS
from .pieces import COUNT, ENTRIES

MAX_MEMBERS = 200
SAME_OBJECT = 0.3  # a whole GSE that is this near has met its example, or its twin
_STEPS = 1000  # for a value of 1, as it is stored
Number = Annotated[float, Field(ge=-1e6, le=1e6)]


def packed(pieces: Array) -> Picture:
    return Picture.of(np.rint(_STEPS * pieces).astype(np.int16))


def unpacked(picture: Picture) -> Array:
    return picture.array().astype(np.float32) / _STEPS


class Clean(Record):
    """What the background has taught.

    A patch is no background if its evidence is over 0. That is `bias`, plus `weights` times how
    much better a class explains it than these `pieces` do, and times its `log_peaks`. `limits` has
    the number of each of the `FILTERS` by which a scan seeks objects, and its level for one.
    """

    pieces: Picture
    weights: tuple[Number, ...] = Field(min_length=1 + len(FILTERS), max_length=1 + len(FILTERS))
    bias: Number
    limits: tuple[
        tuple[Annotated[int, Field(ge=0, lt=len(FILTERS))], Annotated[float, Field(ge=1, le=1e6)]],
        ...,
    ] = Field(max_length=len(FILTERS))

    @field_validator("pieces")
    @classmethod
    def _whole_pieces(cls, pieces: Picture) -> Picture:
        if pieces.width != ENTRIES:
            raise ValueError(f"a piece has {ENTRIES} entries")
        return pieces


class Kinds(Record):
    """`members` are the numbers of the bank's GSEs that have `pieces`. A query is unknown if its
    misfit to the nearest class is over `limit`."""

    members: tuple[Annotated[int, Field(ge=0)], ...] = Field(min_length=2, max_length=MAX_MEMBERS)
    pieces: tuple[Picture, ...] = Field(max_length=MAX_MEMBERS)
    limit: float = Field(ge=1e-6, le=100)
    clean: Clean | None = None

    @model_validator(mode="after")
    def _pieces_for_each(self) -> Self:
        if [each.shape for each in self.pieces] != [(COUNT, ENTRIES)] * len(self.members):
            raise ValueError(f"each member needs {COUNT} pieces of {ENTRIES} entries")
        return self
