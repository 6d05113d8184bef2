"""The steps from an image's levels to a first mask. All are local."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from ...core.arrays import MAX_CHANNELS, Array
from ...morphology import contrast, grey, novelty
from .base import Step
from .element import Element

Radius = Annotated[int, Field(ge=1, le=128)]
Length = Annotated[int, Field(ge=3, le=129)]
ChannelIndex = Annotated[int, Field(ge=0, lt=MAX_CHANNELS)]
Level = Annotated[float, Field(ge=-15.9, le=15.9)]
_LEAST_SCALE = 0.05  # a threshold nearer to 0 would hardly move with the tolerance


def channel_words(index: int | None, minus: int | None) -> str:
    first = "the mean of the channels" if index is None else f"channel {index}"
    return f"Take {first}" if minus is None else f"Take {first} minus channel {minus}"


class Mix(Step):
    step: Literal["mix"] = "mix"
    index: ChannelIndex | None = None
    minus: ChannelIndex | None = None
    function = grey.mix_channels
    takes = "calibrated"

    def __str__(self) -> str:
        return channel_words(self.index, self.minus)


class Logarithm(Step):
    step: Literal["logarithm"] = "logarithm"
    black: int = Field(ge=-16383, le=0)
    softness: float = Field(ge=0.01, le=10)
    function = grey.logarithm
    words = "Judge contrast against the light, so that shadows matter less"


class Invert(Step):
    step: Literal["invert"] = "invert"
    function = grey.invert
    words = "Look for dark things, not bright ones"


class _Round(Step):
    radius: Radius
    passes: ClassVar[int] = 1  # an opening or a closing makes two

    @property
    def reach(self) -> int:
        return self.passes * self.radius


class _Straight(Step):
    length: Length

    @property
    def reach(self) -> int:
        return self.length + 4


class Smooth(_Round):
    step: Literal["smooth"] = "smooth"
    function = grey.smooth
    words = "Smooth away noise, over {radius} px"


class Median(_Round):
    step: Literal["median"] = "median"
    radius: int = Field(ge=1, le=2)
    function = grey.median
    words = "Remove specks of up to {radius} px in radius (median)"


class TopHat(_Round):
    step: Literal["top_hat"] = "top_hat"
    function = grey.top_hat
    passes = 2
    words = "Keep things that are under {radius} px in radius (top-hat)"


class LocalContrast(_Round):
    step: Literal["local_contrast"] = "local_contrast"
    function = grey.local_contrast
    words = "Compare each place with its surroundings within {radius} px"


class AboveMean(_Round):
    step: Literal["above_mean"] = "above_mean"
    function = grey.above_mean
    words = "Keep what stands out from its surroundings within {radius} px"


class Gradient(_Round):
    step: Literal["gradient"] = "gradient"
    function = grey.gradient
    words = "Measure edges and roughness within {radius} px (gradient)"


class AgainstTexture(_Round):
    step: Literal["against_texture"] = "against_texture"
    function = grey.against_texture
    words = "Ask for more contrast where the surface is busy within {radius} px"


class OpenDisc(_Round):
    step: Literal["open_disc"] = "open_disc"
    function = grey.open_disc
    passes = 2
    words = "Remove things that are under {radius} px in radius (opening)"


class CloseDisc(_Round):
    step: Literal["close_disc"] = "close_disc"
    function = grey.close_disc
    passes = 2
    words = "Fill gaps that are under {radius} px in radius (closing)"


class TrimFlanks(_Round):
    step: Literal["trim_flanks"] = "trim_flanks"
    share: float = Field(ge=0, le=1)
    function = grey.trim_flanks
    words = "Trim the blur around things, by {share:.0%} of their peak within {radius} px"


class ShareOfPeak(_Round):
    step: Literal["share_of_peak"] = "share_of_peak"
    function = grey.share_of_peak
    words = "Make faint and strong things equal, within {radius} px"


class OpenLines(_Straight):
    step: Literal["open_lines"] = "open_lines"
    function = grey.open_lines
    words = "Keep things that run straight for {length} px, at any angle (opening)"


class CloseLines(_Straight):
    step: Literal["close_lines"] = "close_lines"
    function = grey.close_lines
    words = "Fill gaps that are shorter than {length} px every way (closing)"


class AverageLines(_Straight):
    step: Literal["average_lines"] = "average_lines"
    function = grey.average_lines
    words = "Strengthen lines, by averaging along them for {length} px"


class Spots(_Straight):
    step: Literal["spots"] = "spots"
    function = grey.spots
    words = "Keep spots, which are shorter than {length} px every way (top-hat)"


class Ridges(_Straight):
    step: Literal["ridges"] = "ridges"
    width: int = Field(ge=1, le=32)
    function = grey.ridges
    words = "Keep lines that stand out from both sides, {width} px away, along {length} px"

    @property
    def reach(self) -> int:
        return self.length + self.width


class ByElement(Step):
    step: Literal["by_element"] = "by_element"
    element: Element
    closing: bool
    function = grey.by_element

    @property
    def reach(self) -> int:
        return len(self.element.footprint())

    def arguments(self) -> dict[str, Any]:
        return {"footprint": self.element.footprint(), "closing": self.closing}

    def picture(self) -> Array:
        return self.element.footprint()

    def __str__(self) -> str:
        return f"Grey {'closing' if self.closing else 'opening'} by {self.element}"


Entry = Annotated[int, Field(ge=-novelty.PIECE_LENGTH, le=novelty.PIECE_LENGTH)]
Piece = Annotated[
    tuple[Entry, ...], Field(min_length=novelty.PIECE_ENTRIES, max_length=novelty.PIECE_ENTRIES)
]


class Unexplained(Step):
    """Small GSEs of a sound surface, each with its `usual` distance to the pieces nearest to it."""

    step: Literal["unexplained"] = "unexplained"
    spacing: int = Field(ge=1, le=32)
    faint: int = Field(ge=1, le=10**6)
    gses: tuple[Piece, ...] = Field(min_length=1, max_length=1024)
    usual: tuple[Annotated[int, Field(ge=1, le=10**4)], ...]
    function = novelty.unexplained

    @model_validator(mode="after")
    def _one_distance_each(self) -> Self:
        if len(self.usual) != len(self.gses):
            raise ValueError("each GSE needs its usual distance")
        return self

    @property
    def reach(self) -> int:
        return novelty.PIECE_RADIUS * self.spacing

    def __str__(self) -> str:
        width = 2 * self.reach + 1
        return f"Measure how unlike {len(self.gses)} known patterns (GSEs) each {width} px patch is"


class Threshold(Step):
    step: Literal["threshold"] = "threshold"
    low: Level
    high: Level
    function = contrast.threshold
    gives = "mask"

    def loosened(self, tolerance: float) -> Self:
        """Both levels divided by the tolerance; or, if not clearly positive, lowered likewise."""
        low, high = (
            level - (1 - 1 / tolerance) * max(abs(level), _LEAST_SCALE)
            for level in (self.low, self.high)
        )
        return self.model_copy(update={"low": low, "high": high})

    def seed_level_and_scale(self) -> tuple[int, float]:
        level = round(max(self.low, self.high) * contrast.UNIT)
        return level, max(abs(level), _LEAST_SCALE * contrast.UNIT)

    def response_of(self, levels: Array) -> Array:
        """1 where seeds start, and 2 at twice that level."""
        level, scale = self.seed_level_and_scale()
        return 1 + (np.asarray(levels, np.float64) - level) / scale

    def level_for(self, response: float) -> int:
        """The lowest that has this response."""
        level, scale = self.seed_level_and_scale()
        return math.ceil(level + (response - 1) * scale)

    def __str__(self) -> str:
        if not 0 < self.low < self.high:
            return "Mark the places that now stand out"
        share = self.low / self.high
        return (
            f"Mark what now stands out clearly, and follow it down to {share:.0%} of that strength"
        )


Filter: TypeAlias = (
    Mix | Logarithm | Invert | Smooth | Median | TopHat | LocalContrast | AboveMean | Gradient
    | AgainstTexture | OpenDisc | CloseDisc | TrimFlanks | ShareOfPeak | OpenLines | CloseLines
    | AverageLines | Spots | Ridges | ByElement | Unexplained
)  # fmt: skip
