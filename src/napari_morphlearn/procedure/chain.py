"""Lists of steps that fit together: a class's chain, and the steps that part objects."""

from collections.abc import Sequence
from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from ..core.records import Colour, Record
from .steps import framewise as f
from .steps import grey as g
from .steps import mask as m
from .steps.base import Step
from .steps.objects import ClassifyObjects, Split, Watershed
from .steps.rule import MAX_BRANCHES, MAX_PROBES, AddUp, Arm, Branch, Compete, Probe, Strongest

MAX_REACH = 2048
MAX_READS = 60_000  # of a pixel's neighbours, over all of a chain's erosions and dilations

AnyStep: TypeAlias = Annotated[
    g.Filter | g.Threshold | Branch | AddUp | Compete | Probe | Strongest
    | f.Channel | f.Binarise | f.Normalise | f.Compress | f.Rescale
    | m.Erode | m.Dilate | m.Open | m.Close | m.KeepSeeded | m.KeepObjects | m.FillHoles
    | m.HitOrMiss | Watershed | Split | ClassifyObjects,
    Field(discriminator="step"),
]  # fmt: skip


def _check_mask_steps(steps: Sequence[Step]) -> None:
    """That the steps lead from an image, perhaps by way of branches, to a mask."""
    branches = [step for step in steps if isinstance(step, Arm)]
    most = MAX_PROBES if all(isinstance(step, Probe) for step in branches) else MAX_BRANCHES
    if list(steps[: len(branches)]) != branches or len(branches) > most:
        raise ValueError(f"branches must come first, and there can be up to {most}")
    state = "points" if branches else steps[0].takes
    if not branches and state not in ("channels", "pixels", "calibrated", "levels"):
        raise ValueError(f"the step '{steps[0].step}' takes {state}, so it cannot come first")
    for step in steps[len(branches) :]:
        if step.takes != state:
            raise ValueError(f"the step '{step.step}' takes {step.takes}, but gets {state}")
        state = step.gives
    if state != "mask":
        raise ValueError("the steps must include a threshold, and end in a mask")
    longest = max((sum(each.reach for each in branch.filters) for branch in branches), default=0)
    if longest + sum(step.reach for step in steps) > MAX_REACH:
        raise ValueError(f"together, the steps reach past the limit of {MAX_REACH} px")
    stages = (stage for s in steps if isinstance(s, m.Morph) for stage in s.stages())
    if sum(footprint.sum() * repeats for _, footprint, repeats in stages) > MAX_READS:
        raise ValueError(f"the elements' sizes times their repeats exceed {MAX_READS:,}")


def is_calibrated(steps: Sequence[Step]) -> bool:
    """Whether the steps start from the levels that a procedure's calibration gives."""
    return bool(steps) and steps[0].takes in ("calibrated", "levels")


def channels_used(steps: Sequence[Step]) -> set[int]:
    """Those that the steps pick out. A mean of the channels picks none."""
    inner = [each for step in steps if isinstance(step, Arm) for each in step.filters]
    picks = [step for step in (*steps, *inner) if isinstance(step, g.Mix | f.Channel)]
    return {index for step in picks for index in (step.index, step.minus) if index is not None}


class Chain(Record):
    """The `steps` that find one class, whose pixels get the value `label`.

    `name` and `colour` are the class's, if it has any.

    They follow one another, except for branches: those come first, and each starts from the image.
    """

    label: int = Field(ge=1, lt=2**31)
    steps: tuple[AnyStep, ...] = Field(min_length=1, max_length=48)
    name: str = Field("", max_length=200, repr=False)
    colour: Colour | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        _check_mask_steps(self.steps)
        if sum(isinstance(step, Compete) for step in self.steps) > 1:
            raise ValueError("a class competes once")
        return self

    @property
    def title(self) -> str:
        return f"{self.name} (label {self.label})" if self.name else f"Label {self.label}"


class Splitting(Record):
    """The `steps` that make objects of the classes' masks. Each part may be left out.

    First come steps that find seams, then a watershed, then the choice of each object's class.
    """

    steps: tuple[AnyStep, ...] = Field((), max_length=48)

    @model_validator(mode="after")
    def _steps_fit_together(self) -> Self:
        if self.steps != (*self.seams, *filter(None, (self.watershed, self.classifier))):
            raise ValueError("the order is: seams, one watershed, and one choice of class")
        if self.seams:
            _check_mask_steps(self.seams)
            competes = any(isinstance(step, Compete) for step in self.seams)
            if competes or not is_calibrated(self.seams):
                raise ValueError("seams are found in calibrated levels, and do not compete")
        return self

    @property
    def title(self) -> str:
        return "Splitting and numbering the objects"

    @property
    def seams(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.gives not in ("objects", "classes"))

    @property
    def watershed(self) -> Step | None:
        return next((step for step in self.steps if step.gives == "objects"), None)

    @property
    def classifier(self) -> ClassifyObjects | None:
        return next((step for step in self.steps if isinstance(step, ClassifyObjects)), None)
