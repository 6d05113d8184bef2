"""A procedure: for each class, a chain of steps from an image to a mask."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from ..arrays import MAX_CHANNELS, Array, Lazy, as_image, as_overlay, is_lazy
from ..colour import colours
from ..errors import MorphLearnError
from ..io.atomic import write_text
from ..io.modelfile import FilePath, write_model
from ..morphology.objects import label, number_in_reading_order
from ..records import PixelSize, Record, as_pixel_size
from ..resampling import resampled, shape_for
from ..words import counted
from . import grey_steps as g
from . import mask_steps as m
from .labelling import claim, restrict
from .step import Step
from .tiling import apply_in_tiles, apply_lazily, needs_tiles

MAX_CLASSES = 16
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


def run_steps(steps: Sequence[Step], image: Array) -> Array:
    for step in m.fused(steps):
        image = step.run(image)
    return image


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
        return self.steps[isinstance(self.steps[0], g.Channel) :]


class Procedure(Record):
    """What `evolve` learns. Where two chains claim a pixel, the earlier one has it."""

    FORMAT: ClassVar[str] = "napari-morphlearn procedure"
    SUFFIX: ClassVar[str] = ".morph.json"

    chains: tuple[Chain, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    channels: int = Field(1, ge=1, le=MAX_CHANNELS)
    instances: bool = False
    pixel_size: PixelSize | None = None
    settings: dict[str, bool | int | float | str | None] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _chains_agree(self) -> Self:
        for chain in self.chains:
            if max(chain.channel.index or 0, chain.channel.minus or 0) >= self.channels:
                raise ValueError(f"a step uses a channel past the procedure's {self.channels}")
            if isinstance(chain.steps[-1], m.Split) and not self.instances:
                raise ValueError("only a procedure with instances can split objects")
        if self.instances and len(self.chains) > 1:
            raise ValueError("a procedure with instances has one chain")
        return self

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the labels."""
        small = not self.instances and max(chain.label for chain in self.chains) < 256
        return np.dtype(np.uint8 if small else np.int32)

    @property
    def classes(self) -> list[int]:
        return sorted({chain.label for chain in self.chains})

    def apply(
        self,
        image: Any,
        *,
        channel_axis: int | None = None,
        where: Any = None,
        pixel_size: Any = None,
    ) -> Lazy:
        """Labels for an image, or for each plane of a stack; 0 is background.

        Objects are reported only inside `where`. A dask or zarr array gives a dask array. If
        `pixel_size`, in micrometres, differs from the procedure's, the image is rescaled to match,
        and the labels come back on the image's own grid.
        """
        pixels = as_image(image, channel_axis)
        shape = pixels.shape[:-1]
        region = None if where is None else as_overlay(where, shape, "region")
        scaled = shape_for(shape[-2:], as_pixel_size(pixel_size), self.pixel_size)
        if scaled is None:
            return self._apply(pixels, region)
        leading = len(shape) - 2
        inside = None if region is None else resampled(region, leading, scaled, nearest=True)
        labels = self._apply(resampled(pixels, leading, scaled), inside)
        labels = restrict(
            resampled(labels, leading, shape[-2:], nearest=True), pixels[..., 0], region
        )
        return labels if is_lazy(pixels) else np.asarray(labels)

    def _apply(self, pixels: Lazy, region: Lazy | None) -> Lazy:
        shape = pixels.shape[:-1]
        if is_lazy(pixels):
            return apply_lazily(self, pixels, region)
        if needs_tiles(shape):
            return apply_in_tiles(self, pixels, region)
        if len(shape) == 2:
            return self._apply_whole(pixels, None if region is None else np.asarray(region))
        labels = np.empty(shape, self.dtype)
        for index in np.ndindex(shape[:-2]):
            labels[index] = self._apply(pixels[index], None if region is None else region[index])
        return labels

    def _apply_whole(self, pixels: Array, region: Array | None) -> Array:
        labels = np.zeros(pixels.shape[:2], self.dtype)
        for chain in reversed(self.chains):
            plane = self.plane_for(chain, pixels)
            found = restrict(run_steps(chain.body, plane), plane, region)
            if self.instances:
                split = isinstance(chain.steps[-1], m.Split)
                return number_in_reading_order(found if split else label(found)[1])
            claim(labels, found, chain.label)
        return labels

    def plane_for(self, chain: Chain, pixels: Array) -> Array:
        """The plane that a chain works on, from channel-last pixels."""
        have = pixels.shape[-1]
        if have != self.channels:
            pixels = colours(pixels) if self.channels == 1 else pixels[..., : self.channels]
            any_will_do = chain.channel == g.Channel() and pixels.shape[-1] == 1
            if not any_will_do and (have, self.channels) != (4, 3):
                raise MorphLearnError(
                    f"The procedure was learnt on {counted(self.channels, 'channel')}, but the "
                    f"image has {have}." + (" Pick one of them." if self.channels == 1 else "")
                )
        return chain.channel.run(pixels)

    def stages(
        self, image: Any, *, channel_axis: int | None = None
    ) -> Iterator[tuple[Chain, Step, Array]]:
        """The image after each step, for one plane."""
        pixels = as_image(image, channel_axis)
        if pixels.ndim != 3:
            raise MorphLearnError("Steps are shown for one plane, not for a stack.")
        for chain in self.chains:
            plane = self.plane_for(chain, np.asarray(pixels))
            for count, step in enumerate(chain.steps, 1 - len(chain.steps) + len(chain.body)):
                yield chain, step, run_steps(chain.body[:count], plane)

    def save(self, path: FilePath) -> Path:
        """Write the procedure as JSON, and return the file's path."""
        body = self.model_dump(mode="json")
        for step in (step for chain in body["chains"] for step in chain["steps"]):
            if "element" in step:
                step["element"] = {key: value for key, value in step["element"].items() if value}
        return write_model(path, self.SUFFIX, self.FORMAT, body)

    def export(self, path: FilePath) -> Path:
        """Write a Python script that gives the same pixels without this package."""
        from .export import as_script

        write_text(Path(path), as_script(self))
        return Path(path)

    def __str__(self) -> str:
        lines = []
        for chain in self.chains:
            lines.append("Numbered objects:" if self.instances else f"Label {chain.label}:")
            lines += [f"  {n}. {step}" for n, step in enumerate(chain.steps, 1)]
        return "\n".join(lines)
