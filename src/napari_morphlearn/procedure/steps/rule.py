"""A rule: a few branches, whose points add up to a class's score."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.arrays import Array
from ...morphology import points
from .base import Step
from .grey import Filter, Mix

MAX_BRANCHES = 16
Knot = Annotated[int, Field(ge=-16383, le=16383)]
Share = Annotated[float, Field(ge=-1, le=1)]


class Branch(Step):
    """A few filters, and the points that a pixel gets for their result.

    The points are `weight` times `curve`, which has a value at each of the levels in `knots`.
    """

    step: Literal["branch"] = "branch"
    weight: float = Field(ge=0, le=points.MOST_POINTS, description="The most points, either way.")
    filters: tuple[Annotated[Filter, Field(discriminator="step")], ...] = Field(max_length=12)
    knots: tuple[Knot, ...] = Field(min_length=2, max_length=16)
    curve: tuple[Share, ...]
    function = points.points
    gives = "points"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.curve) != len(self.knots) or any(a >= b for a, b in pairwise(self.knots)):
            raise ValueError("the knots must rise, and the curve needs a value for each")
        if any(isinstance(step, Mix) for step in self.filters[1:]):
            raise ValueError("only a branch's first filter can choose a channel")
        return self

    def arguments(self) -> dict[str, Any]:
        return {"knots": self.knots, "curve": self.curve, "weight": self.weight}

    def picture(self) -> Array:
        """The curve, as a filled graph of points against level."""
        side = 15
        heights = np.interp(
            np.linspace(0, len(self.curve) - 1, side), range(len(self.curve)), self.curve
        )
        return np.linspace(1, -1, side)[:, None] <= heights

    def __str__(self) -> str:
        first, *_, last = self.curve
        trend = "high" if last > first else "low"
        if max(self.curve) - max(first, last) > abs(last - first):
            trend = "middling"
        elif min(first, last) - min(self.curve) > abs(last - first):
            trend = "very low or very high"
        words = [str(step) for step in self.filters] or ["Take the image"]
        sentence = "; ".join([words[0], *(each[0].lower() + each[1:] for each in words[1:])])
        return f"Branch of weight {self.weight:g}, for {trend} values: {sentence}"


class AddUp(Step):
    step: Literal["add_up"] = "add_up"
    bias: float = Field(ge=-100, le=100, description="Points for every pixel. More finds more.")
    function = points.add_up
    words = "Add up the branches' points, and {bias:g} more"
    takes = "points"


class Compete(Step):
    """Its other inputs are the other classes' scores, as they stand before their own such step."""

    step: Literal["compete"] = "compete"
    background: bool = Field(True, description="Whether a pixel may belong to no class.")
    function = points.lead_over_rivals
    words = "Compete: take the lead over the best other class"
