"""Structuring elements, by name or as a learnt pattern."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.arrays import Array
from ...core.records import Record

MAX_DISC = 32


class Element(Record):
    """A `learnt` element has `rows` of 0 and 1. The others have a `radius`."""

    shape: Literal["disc", "square", "diamond", "row", "column", "learnt"]
    radius: int = Field(0, ge=0, le=128)
    rows: tuple[Annotated[str, Field(pattern=r"^[01]{1,15}$")], ...] = Field((), max_length=15)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.shape == "learnt") != bool(self.rows) or bool(self.rows) == bool(self.radius):
            raise ValueError("a learnt element has rows, and any other has a radius")
        if self.rows and (len(self.rows) % 2 == 0 or {*map(len, self.rows)} != {len(self.rows)}):
            raise ValueError("the rows must form a square with an odd side")
        if self.rows and "1" not in "".join(self.rows):
            raise ValueError("an element needs at least one pixel")
        if self.shape == "disc" and self.radius > MAX_DISC:
            raise ValueError(f"the radius of a disc is at most {MAX_DISC}")
        return self

    @classmethod
    def learnt(cls, footprint: Array) -> Self:
        return cls(shape="learnt", rows=tuple("".join(str(int(v)) for v in r) for r in footprint))

    def footprint(self) -> Array:
        if self.rows:
            return np.array([[digit == "1" for digit in row] for row in self.rows])
        r = self.radius
        y, x = np.abs(np.mgrid[-r : r + 1, -r : r + 1])
        shapes = {
            "disc": y * y + x * x <= r * (r + 0.7),
            "square": y <= r,
            "diamond": y + x <= r,
            "row": y == 0,
            "column": x == 0,
        }
        return shapes[self.shape]

    def factors(self) -> tuple[Array, int]:
        """A footprint, and how many times it must be repeated to make this element."""
        if self.shape in ("disc", "learnt"):
            return self.footprint(), 1
        return Element(shape=self.shape, radius=1).footprint(), self.radius

    def __str__(self) -> str:
        if self.rows:
            return f"the element {'/'.join(self.rows)}"
        if self.shape in ("disc", "diamond"):
            return f"a {self.shape} of radius {self.radius}"
        return f"a {self.shape} of {2 * self.radius + 1} px"
