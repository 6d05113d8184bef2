"""A chain: the steps that find one class."""

from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from ..core.records import Record
from .steps import grey as g
from .steps import mask as m
from .steps.base import Step

MAX_REACH = 2048
MAX_READS = 60_000  # of a pixel's neighbours, over all of a chain's erosions and dilations

AnyStep: TypeAlias = Annotated[
    g.Channel | g.Binarise | g.Normalise | g.Compress | g.Invert | g.Smooth | g.Median | g.TopHat
    | g.LocalContrast | g.AboveMean | g.Gradient | g.AgainstTexture | g.OpenDisc | g.CloseDisc
    | g.TrimFlanks | g.OpenLines | g.CloseLines | g.AverageLines | g.Spots | g.Ridges
    | g.ByElement | g.Rescale | g.Threshold | m.Erode | m.Dilate | m.Open | m.Close
    | m.KeepSeeded | m.KeepObjects | m.FillHoles | m.HitOrMiss | m.Split,
    Field(discriminator="step"),
]  # fmt: skip


class Chain(Record):
    """The steps that find one class, whose pixels get the value `label`."""

    label: int = Field(ge=1, lt=2**31)
    steps: tuple[AnyStep, ...] = Field(min_length=1, max_length=32)

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        state = "channels" if isinstance(self.steps[0], g.Channel) else "pixels"
        for step in self.steps:
            if step.takes != state:
                raise ValueError(f"the step '{step.step}' takes {step.takes}, but gets {state}")
            state = step.gives
        if state not in ("mask", "objects"):
            raise ValueError("the steps must include a threshold")
        if sum(step.reach for step in self.steps) > MAX_REACH:
            raise ValueError(f"together, the steps reach past the limit of {MAX_REACH} px")
        stages = (stage for s in self.steps if isinstance(s, m.Morph) for stage in s.stages())
        if sum(footprint.sum() * repeats for _, footprint, repeats in stages) > MAX_READS:
            raise ValueError(f"the elements' sizes times their repeats exceed {MAX_READS:,}")
        return self

    @property
    def channel(self) -> g.Channel:
        return self.steps[0] if isinstance(self.steps[0], g.Channel) else g.Channel()

    @property
    def body(self) -> tuple[Step, ...]:
        """The steps after the choice of a channel."""
        return self.steps[1:] if isinstance(self.steps[0], g.Channel) else self.steps
