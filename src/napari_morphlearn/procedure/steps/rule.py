"""Steps side by side: a rule's branches, whose points add up; or probes, of which one will do."""

from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.arrays import Array
from ...morphology import novelty, points
from .base import Step
from .grey import Filter, Mix

MAX_BRANCHES, MAX_PROBES = 16, 40
Knot = Annotated[int, Field(ge=-16383, le=16383)]
Share = Annotated[float, Field(ge=-1, le=1)]


class Arm(Step):
    """A step that starts from the image, by way of its own `filters`. A later one joins arms."""

    filters: tuple[Annotated[Filter, Field(discriminator="step")], ...] = Field(max_length=12)
    gives: ClassVar[str] = "points"

    @model_validator(mode="after")
    def _channel_first(self) -> Self:
        if any(isinstance(step, Mix) for step in self.filters[1:]):
            raise ValueError("only a branch's first filter can choose a channel")
        return self

    @property
    def sentence(self) -> str:
        words = [str(step) for step in self.filters] or ["Take the image"]
        return "; ".join([words[0], *(each[0].lower() + each[1:] for each in words[1:])])


class Branch(Arm):
    """A few filters, and the points that a pixel gets for their result.

    The points are `weight` times `curve`, which has a value at each of the levels in `knots`.
    """

    step: Literal["branch"] = "branch"
    weight: float = Field(ge=0, le=points.MOST_POINTS, description="The most points, either way.")
    knots: tuple[Knot, ...] = Field(min_length=2, max_length=16)
    curve: tuple[Share, ...]
    function = points.points

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.curve) != len(self.knots) or any(a >= b for a, b in pairwise(self.knots)):
            raise ValueError("the knots must rise, and the curve needs a value for each")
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
        return (
            f"A clue, worth {self.weight:.2g} points where its result is {trend}: {self.sentence}"
        )


class AddUp(Step):
    step: Literal["add_up"] = "add_up"
    bias: float = Field(ge=-100, le=100, description="Points for every pixel. More finds more.")
    function = points.add_up
    words = "Add up the clues' points"
    takes = "points"


class Probe(Arm):
    """One kind of flaw, and the `limit` that its filters' result keeps to in good images.

    The response is the result over the limit. Under 1, it is raised to `power`, which is high
    for a probe whose results vary little between good images. Over 1, it is raised to `rise`, which
    is low for a probe that outlines a flaw badly.
    """

    step: Literal["probe"] = "probe"
    flaw: str = Field(pattern="^[a-z0-9 ]{1,100}$")
    limit: int = Field(ge=1, le=10**6, description="The level at which it responds.")
    power: float = Field(ge=0.1, le=10)
    rise: float = Field(1, ge=0.1, le=1)
    function = novelty.excess

    def arguments(self) -> dict[str, Any]:
        return {"limit": self.limit, "power": self.power, "rise": self.rise}

    def __str__(self) -> str:
        return f"Look for {self.flaw} beyond those of the good images: {self.sentence}"


class Strongest(Step):
    step: Literal["strongest"] = "strongest"
    function = novelty.strongest
    words = "Take whichever of these is strongest"
    takes = "points"


class Compete(Step):
    """Its other inputs are the other classes' scores, as they stand before their own such step."""

    step: Literal["compete"] = "compete"
    background: bool = Field(True, description="Whether a pixel may belong to no class.")
    function = points.lead_over_rivals
    words = "Count only its lead over the other classes"
