"""The optimizer's settings. The function, the command and the form all follow these fields."""

from typing import Literal

from pydantic import Field, field_validator

from ..core.records import Record, optional


class SearchSettings(Record):
    method: Literal["robust", "paper"] = Field(
        "robust", description="robust works on real images; paper is the published search."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="The same seed gives the same procedure.")
    instances: bool = Field(False, description="Number each object, and split touching ones.")
    gold_values: Literal["auto", "classes", "objects"] = Field(
        "auto", description="Whether the gold's values are classes or numbered objects."
    )
    background: int = optional(
        -1, "automatic", "The value of the background, in a gold that has no 0.", le=2**31 - 1
    )
    time_limit: float = optional(0, "no limit", "Stop after this many seconds.", le=86_400)
    patience: int = Field(
        120, ge=1, le=100_000, description="Robust: stop after this many tries without a gain."
    )
    population: int = Field(20, ge=2, le=1000, description="Candidates in a generation.")
    generations: int = Field(
        1800, ge=1, le=1_000_000, description="The search ends after this many generations."
    )
    mutation: float = Field(0.01, ge=0, le=1, description="Paper: the chance that a bit flips.")
    crossover: float = Field(
        0.9, ge=0, le=1, description="Paper: the chance that two parents swap their tails."
    )
    element_size: int = Field(5, ge=3, le=15, description="Paper: the side of an element, odd.")
    max_erosions: int = Field(20, ge=0, le=100, description="Paper: the largest K1.")
    max_dilations: int = Field(20, ge=0, le=100, description="Paper: the largest K2.")
    max_filters: int = Field(
        1, ge=0, le=5, description="Paper: the largest K3, the number of opening-closings."
    )

    @field_validator("element_size")
    @classmethod
    def _odd(cls, size: int) -> int:
        if size % 2 == 0:
            raise ValueError("the side must be odd")
        return size
