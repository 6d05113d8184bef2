"""A procedure: for each class, a chain of steps from an image to a mask."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.arrays import MAX_CHANNELS, Array, Lazy, is_lazy
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image
from ..core.records import FilePath, PixelSize, PixelSizeLike, Record
from ..core.resampling import resampled, shape_for
from ..io.atomic import write_text
from ..io.documents import Format, write_document
from ..morphology.labelling import restrict, usable_pixels
from .chain import Chain
from .export import as_script
from .formats import PROCEDURE
from .plan import Plan, lower
from .planes import run_on_planes
from .run import run_stages
from .steps import mask as m
from .steps.base import Step

MAX_CLASSES = 16


class Procedure(Record):
    """What `evolve` learns. ``print(procedure)`` shows it in words.

    Attributes
    ----------
    chains : tuple of Chain
        One for each class. Where two claim a pixel, the earlier one has it.
    channels : int
        How many channels it was learnt on.
    instances : bool
        Whether `apply` numbers each object.
    pixel_size : (height, width) or None
        In micrometres, of the images that it was learnt on.
    settings : dict
        The settings of the search that found it.
    """

    FORMAT: ClassVar[Format] = PROCEDURE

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
        """The label value of each class."""
        return sorted({chain.label for chain in self.chains})

    @cached_property
    def _plan(self) -> Plan:
        return lower(self.chains, self.channels, self.instances, self.dtype.name)

    def apply(
        self,
        image: ImageLike,
        *,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
    ) -> Lazy:
        """Find the objects in an image, or in each plane of a stack.

        Parameters
        ----------
        image : Image or array
        channel_axis : int, optional
            The axis of an array that holds colours or channels.
        where : array, optional
            Objects are reported only where this is not 0.
        pixel_size : float or (height, width), optional
            In micrometres, in place of the image's own. If it differs from the procedure's, the
            image is rescaled to match, and the labels come back on the image's own grid.

        Returns
        -------
        array
            Integer labels, with 0 for background. A dask or zarr input gives a dask array.

        Examples
        --------
        >>> procedure = ml.evolve(*samples.subjective("rectangle"), patience=1)
        >>> image, truth = samples.subjective("rectangle", centre=(90, 150))
        >>> ml.score(procedure.apply(image), truth).dice > 0.95
        True
        """
        seen = self._input(image, channel_axis, pixel_size).within(where)
        shape = seen.label_shape[-2:]
        if (scaled := shape_for(shape, seen.pixel_size, self.pixel_size)) is None:
            return run_on_planes(self._plan, seen, self.dtype)
        labels = run_on_planes(self._plan, seen.resampled(scaled), self.dtype)
        labels = resampled(labels, len(seen.stack_axes), shape, nearest=True)
        labels = restrict(labels, usable_pixels(seen.pixels[..., 0], seen.region))
        return labels if is_lazy(seen.pixels) else np.asarray(labels)

    def _input(
        self, image: ImageLike, channel_axis: int | None, pixel_size: PixelSizeLike | None = None
    ) -> Image:
        seen = as_image(image, channel_axis, pixel_size)
        return seen.for_model(self.channels) if seen.rgb else seen

    def stages(
        self, image: ImageLike, *, channel_axis: int | None = None
    ) -> Iterator[tuple[Chain, Step, Array]]:
        """Show what each step does to one plane, on the plane's own grid.

        Parameters
        ----------
        image : Image or array
        channel_axis : int, optional
            The axis of an array that holds colours or channels.

        Returns
        -------
        iterator of (Chain, Step, array)
            Each step, with its chain and the image after it.

        Examples
        --------
        >>> image, gold = samples.subjective("rectangle")
        >>> chain, step, after = next(ml.evolve(image, gold, patience=1).stages(image))
        >>> print(step)
        Take the dark pixels as objects
        """
        plane = self._input(image, channel_axis)
        if plane.stack_axes:
            raise MorphLearnError("Steps are shown for one plane, not for a stack.")
        plane = plane.computed()
        return run_stages(self._plan, plane.pixels, plane.valid)

    def save(self, path: FilePath) -> Path:
        """Write the procedure as JSON, which `load` opens.

        Parameters
        ----------
        path : path
            ``.morph.json`` is added to a name that does not end in ``.json``.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> ml.evolve(*samples.subjective("rectangle"), patience=1).save("boxes").name
        'boxes.morph.json'
        """
        body = self.model_dump(mode="json")
        for step in (step for chain in body["chains"] for step in chain["steps"]):
            if "element" in step:
                step["element"] = {key: value for key, value in step["element"].items() if value}
        return write_document(path, self.FORMAT, body)

    def export(self, path: FilePath) -> Path:
        """Write a Python script that gives the same pixels without this package.

        Parameters
        ----------
        path : path

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> script = ml.evolve(*samples.subjective("rectangle"), patience=1).export("boxes.py")
        >>> "def apply(" in script.read_text("utf-8")
        True
        """
        write_text(Path(path), as_script(self._plan, self.channels, self.pixel_size))
        return Path(path)

    def __str__(self) -> str:
        lines = []
        for chain in self.chains:
            lines.append("Numbered objects:" if self.instances else f"Label {chain.label}:")
            lines += [f"  {n}. {step}" for n, step in enumerate(chain.steps, 1)]
        return "\n".join(lines)
