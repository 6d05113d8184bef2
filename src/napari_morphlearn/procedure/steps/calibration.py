"""The first step of a procedure for grey or colour images: matching the exposure."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ...core.arrays import MAX_CHANNELS, Array
from ...core.records import Record
from ...measurement.unusual import Familiar
from ...morphology import exposure
from .base import Step

DARK_FIELD = 0.2  # a background this low in its range is dark: nothing darker can be an object
Growth = Annotated[float, Field(ge=-100, le=100)]
MeanBin = Annotated[int, Field(ge=0, lt=exposure.MEAN_BINS)]
LogBin = Annotated[int, Field(ge=0, lt=exposure.LOG_BINS)]


class ChannelSummary(Record):
    """An `exposure.Reference`, as it is saved."""

    low: float = Field(ge=-1e100, le=1e100)
    span: float = Field(ge=1e-100, le=1e100)
    step: float = Field(ge=0, le=1e100)
    background: float = Field(ge=0, le=1)
    floor: float = Field(ge=-0.5, le=0)
    means: tuple[MeanBin, ...] = Field(min_length=1, max_length=1024)
    contrasts: tuple[LogBin, ...]
    roughnesses: tuple[LogBin, ...]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not len(self.means) == len(self.contrasts) == len(self.roughnesses):
            raise ValueError("each block needs a mean, a contrast and a roughness")
        if 0 < self.step < 1e-12 * self.span:
            raise ValueError("the grey step is too fine for the range")
        return self


class Calibrate(Step):
    """A summary of the training images. It reads blocks from the whole image.

    `channels` are the brightness, and then each channel if there are several. `scale` is the levels
    for a channel's range. `knows_black` says that a training image held flat black areas, which are
    then never taken for a surround. The last three fields tell an unusual image.
    """

    step: Literal["calibrate"] = "calibrate"
    channels: tuple[ChannelSummary, ...] = Field(min_length=1, max_length=MAX_CHANNELS + 1)
    scale: float = Field(ge=1, le=4096)
    knows_black: bool
    clipped: float = Field(ge=0, le=1)
    sharpness: float = Field(ge=0, le=100)
    textures: tuple[tuple[Growth, Growth, Growth, Growth], ...] = Field(max_length=256)
    function = exposure.calibrate
    words = "Match the exposure to the training image's"
    takes, gives = "channels", "calibrated"

    @cached_property
    def references(self) -> tuple[exposure.Reference, ...]:
        return tuple(exposure.Reference(**dict(channel)) for channel in self.channels)

    @property
    def is_dark(self) -> bool:
        """Whether the training images show bright things on a dark field."""
        return self.channels[0].background < DARK_FIELD

    @property
    def familiar(self) -> Familiar:
        return Familiar(self.clipped, self.sharpness, self.textures, self.references)

    def arguments(self) -> dict[str, Any]:
        return {"references": self.references, "scale": self.scale}

    def matched_to(self, blocks: Array) -> Callable[..., Array]:
        """This step, for any part of the image that the blocks stand for."""
        exposures = exposure.exposures_for(blocks, self.references)
        return partial(exposure.at_exposures, exposures=exposures, **self.arguments())

    def run(self, *inputs: Any) -> Array:
        pixels, usable = inputs
        blocks = exposure.sample_blocks(pixels, usable)
        return exposure.calibrate(pixels, usable, blocks, **self.arguments())
