"""The steps that work on a mask: the paper's stages, and rules that keep some objects."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from ...core.arrays import Array
from ...morphology import binary, objects
from .base import ObjectRule, Step
from .element import Element

Area = Annotated[int, Field(ge=0, le=10**9)]
Offset = Annotated[int, Field(ge=-128, le=128)]
Offsets = Annotated[tuple[tuple[Offset, Offset], ...], Field(max_length=128)]


class MaskStep(Step):
    takes: ClassVar[str] = "mask"
    gives: ClassVar[str] = "mask"


class Morph(MaskStep):
    """Erosions and dilations by one element."""

    element: Element
    repeats: int = Field(1, ge=1, le=100)
    erodes: ClassVar[tuple[bool, ...]]

    def stages(self) -> list[binary.Stage]:
        footprint, times = self.element.factors()
        return [(erodes, footprint, times * self.repeats) for erodes in self.erodes]

    @property
    def reach(self) -> int:
        return binary.reach_of(self.stages())

    def picture(self) -> Array:
        return self.element.footprint()

    def __str__(self) -> str:
        times = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        return f"{self.words}: {self.step} by {self.element}{times}"


class Erode(Morph):
    step: Literal["erode"] = "erode"
    erodes = (True,)
    words = "Shrink the marks"


class Dilate(Morph):
    step: Literal["dilate"] = "dilate"
    erodes = (False,)
    words = "Widen the marks"


class Open(Morph):
    step: Literal["open"] = "open"
    erodes = (True, False)
    words = "Remove thin parts"


class Close(Morph):
    step: Literal["close"] = "close"
    erodes = (False, True)
    words = "Bridge gaps"


class MorphRun(MaskStep):
    """Consecutive `Morph` steps, which share one padding.

    The padding is background. If a step could eat into an object that the frame cuts, the edge
    pixels are repeated instead, so that the object goes on outside.
    """

    step: str = "morph"
    parts: tuple[Morph, ...]
    function = binary.run_padded

    @property
    def reach(self) -> int:
        return sum(part.reach for part in self.parts)

    def arguments(self) -> dict[str, Any]:
        return {
            "stages": [stage for part in self.parts for stage in part.stages()],
            "border": "edge" if any(part.erodes[0] for part in self.parts) else "constant",
        }

    def __str__(self) -> str:
        return "; ".join(map(str, self.parts))


class KeepSeeded(ObjectRule):
    step: Literal["keep_seeded"] = "keep_seeded"
    min_area: Area = 0
    function = objects.seeded

    def at_full_size(self, shrink: int) -> Self:
        return self.changed(min_area=self.min_area * shrink**2)

    def __str__(self) -> str:
        size = f", or cover under {self.min_area} px" if self.min_area > 1 else ""
        return f"Drop marks that are nowhere clear{size}"


class KeepObjects(ObjectRule):
    step: Literal["keep_objects"] = "keep_objects"
    measure: Literal["area", "elongation", "spread"]
    low: float = Field(0, ge=0, le=10**9)
    high: float | None = Field(None, ge=0, le=10**9)
    function = objects.within

    @property
    def moments(self) -> bool:
        return self.measure != "area"

    def at_full_size(self, shrink: int) -> Self:
        factor = shrink**2 if self.measure == "area" else 1
        return self.changed(low=self.low * factor, high=self.high and self.high * factor)

    def __str__(self) -> str:
        limits = [f"at least {self.low:g}"] if self.low or self.high is None else []
        limits += [] if self.high is None else [f"at most {self.high:g}"]
        return f"Keep objects whose {self.measure} is {' and '.join(limits)}"


class FillHoles(ObjectRule):
    step: Literal["fill_holes"] = "fill_holes"
    max_area: Area
    function = objects.open_or_large
    words = "Fill holes of up to {max_area} px"
    holes = True

    def at_full_size(self, shrink: int) -> Self:
        return self.changed(max_area=self.max_area * shrink**2)


class HitOrMiss(MaskStep):
    step: Literal["hit_or_miss"] = "hit_or_miss"
    hits: Offsets
    misses: Offsets
    tolerance: int = Field(0, ge=0, le=256, description="How many of them need not fit.")
    function = objects.hit_or_miss

    @property
    def reach(self) -> int:
        return max((abs(v) for offset in self.hits + self.misses for v in offset), default=0)

    def arguments(self) -> dict[str, Any]:
        hits, misses = (np.array(each, int).reshape(-1, 2) for each in (self.hits, self.misses))
        return {"hits": hits, "misses": misses, "tolerance": self.tolerance}

    def picture(self) -> Array:
        picture = np.zeros((2 * self.reach + 1,) * 2, int)
        for offsets, value in (self.hits, 1), (self.misses, -1):
            for dy, dx in offsets:
                picture[self.reach + dy, self.reach + dx] = value
        return picture

    def __str__(self) -> str:
        slack = f", all but {self.tolerance}" if self.tolerance else ""
        places = f"{len(self.hits)} hits and {len(self.misses)} misses"
        return f"Count as clear where the learnt shape fits (hit-or-miss: {places}{slack})"
