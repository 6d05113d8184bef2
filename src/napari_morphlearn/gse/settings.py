"""Settings for training GSEs. The function, the command and the form all follow these fields."""

from typing import Literal

from pydantic import Field

from ..core.records import Record, optional

MAX_ENTRIES = 4096


class GseSettings(Record):
    method: Literal["robust", "paper"] = Field(
        "robust", description="robust works on real surfaces; paper is the published algorithm."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same bank.")
    entries: int = optional(0, "automatic", "The entries in a GSE.", le=MAX_ENTRIES)
    sparsity: int = Field(
        10, ge=1, le=1024, description="Paper: R, the least distance between entries, in pixels."
    )
    threshold: float = Field(
        20, gt=0, le=255, description="Paper: C, the largest mean grey difference, out of 255."
    )
    trim: float = Field(
        0.75, ge=0.1, le=1, description="Paper: the share of best-matching entries that count."
    )
