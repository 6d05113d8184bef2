"""Steps that measure an image against its own statistics.

Drawings use `Binarise`. The others are in procedures of format version 1, which must go on giving
their results. The search no longer makes them, since their answer depends on the whole frame.
"""

from typing import Literal

from pydantic import Field

from ...morphology import contrast, intensity
from .base import StatisticsStep, Step
from .grey import ChannelIndex, channel_words


class Channel(Step):
    step: Literal["channel"] = "channel"
    index: ChannelIndex | None = None
    minus: ChannelIndex | None = None
    function = intensity.pick_channel
    takes, gives = "channels", "pixels"

    def __str__(self) -> str:
        return channel_words(self.index, self.minus)


class Binarise(StatisticsStep):
    step: Literal["binarise"] = "binarise"
    dark: bool
    function = intensity.binarise
    takes, gives = "pixels", "mask"

    def __str__(self) -> str:
        return f"Take the {'dark' if self.dark else 'bright'} pixels as objects"


class Normalise(StatisticsStep):
    step: Literal["normalise"] = "normalise"
    function = intensity.normalise
    words = "Measure from the median, in units of pixel noise"
    takes = "pixels"

    @property
    def reach(self) -> int:
        return 2


class Compress(StatisticsStep):
    step: Literal["compress"] = "compress"
    softness: float = Field(ge=0.01, le=10)
    function = contrast.compress
    words = "Judge contrast against the light, so that shadows matter less"


class Rescale(StatisticsStep):
    step: Literal["rescale"] = "rescale"
    by: Literal["noise", "otsu", "peak"]
    times_noise: float = Field(ge=0, le=20_000)
    least: float = Field(ge=1, le=40_000)
    function = contrast.rescale

    def __str__(self) -> str:
        floor = f"{self.times_noise:g} × the background's noise"
        if self.by == "noise":
            return f"Rescale so that 1 is {floor}"
        unit = "the typical object" if self.by == "otsu" else "the strongest object"
        return f"Rescale so that 1 is {unit}, but at least {floor}"
