"""A procedure: for each class, a chain of steps from an image to a mask."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.annotation import Label
from ..core.arrays import MAX_CHANNELS, Array, Lazy, is_lazy
from ..core.channels import COLOUR_NAMES, are_named
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image
from ..core.margins import MARGIN
from ..core.records import FilePath, PixelSize, PixelSizeLike
from ..core.resampling import resampled
from ..core.tiles import CompressedPlane, Grid, read_window
from ..io.atomic import write_text
from ..io.documents import Format, write_document
from ..io.provenance import MAX_RESPONSE, Learnt, agreeing
from ..measurement.parts import MAX_PIXELS, insides, whole_parts
from ..measurement.unusual import Familiar, unlikeness, why_unusual
from ..morphology.labelling import restrict, usable_pixels
from ..morphology.objects import MAX_CLASSES, MEASURES
from .chain import Chain, Splitting, channels_used, is_calibrated
from .doubt import doubt_of, middle_part
from .export import as_script
from .formats import PROCEDURE
from .lowering import lower
from .plan import Plan
from .planes import run_on_planes
from .response import Responses
from .run import run_stages
from .steps.base import Step
from .steps.calibration import Calibrate
from .steps.framewise import Binarise
from .steps.rule import Probe


class Procedure(Learnt):
    """What `evolve` learns. ``print(procedure)`` shows it in words.

    Attributes
    ----------
    chains : tuple of Chain
        One for each class. If two still claim a pixel after competing, the earlier one has it.
    splitting : Splitting or None
        With one, `apply` numbers each object.
    channels : int
        How many channels it was learnt on.
    channel_names : tuple of str
        Their names, by which it finds them in other images. It is empty if they had none.
    provenance
        The `release` that learnt it, and the `name` and `fingerprint` of each of its `images`.
    pixel_size : (height, width) or None
        In micrometres, of the images that it was learnt on.
    tolerance : float
        How readily it reports objects. `with_tolerance` changes it.
    settings : dict
        The settings of the search that found it.
    """

    FORMAT: ClassVar[Format] = PROCEDURE

    chains: tuple[Chain, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    splitting: Splitting | None = None
    channels: int = Field(1, ge=1, le=MAX_CHANNELS)
    pixel_size: PixelSize | None = None
    settings: dict[str, bool | int | float | str | None] = Field(default_factory=dict)
    calibration: Calibrate | None = Field(None, repr=False)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if any(index >= self.channels for p in self.parts for index in channels_used(p.steps)):
            raise ValueError(f"a step uses a channel past the procedure's {self.channels}")
        if len(self.channel_names) not in (0, self.channels):
            raise ValueError("there is not one name for each channel")
        if len({str(name) for name in self.class_names.values()}) < len(self.classes):
            raise ValueError("two classes have the same name")
        seams = self.splitting.seams if self.splitting else ()
        calibrated = [is_calibrated(chain.steps) for chain in self.chains]
        if self.calibration is None and (seams or any(calibrated)):
            raise ValueError("the first step takes levels, but there is no calibration")
        summaries = 1 if self.channels == 1 else self.channels + 1
        if self.calibration and len(self.calibration.channels) != summaries:
            raise ValueError("the calibration is for another number of channels")
        count, classifier = len(self.chains), self.splitting and self.splitting.classifier
        if self.splitting and count > 1 and not classifier:
            raise ValueError("objects of several classes need a step that chooses their class")
        if classifier:
            widths = [len(row) for row in classifier.weights]
            if (
                widths != [sum(calibrated) + len(MEASURES)] * count
                or len(classifier.biases) != count
            ):
                raise ValueError("the choice of class does not fit the procedure's classes")
        return self

    @property
    def instances(self) -> bool:
        """Whether `apply` numbers each object."""
        return self.splitting is not None

    @property
    def knows_only_good(self) -> bool:
        """Whether `train_normal` learnt it."""
        return isinstance(self.chains[0].steps[0], Probe)

    @property
    def parts(self) -> list[Chain | Splitting]:
        """Each list of steps, in the order in which they run."""
        return [*self.chains, self.splitting] if self.splitting else [*self.chains]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the labels."""
        small = not self.instances and max(chain.label for chain in self.chains) < 256
        return np.dtype(np.uint8 if small else np.int32)

    @property
    def classes(self) -> list[int]:
        """The label value of each class."""
        return sorted({chain.label for chain in self.chains})

    @property
    def class_names(self) -> dict[int, Label]:
        """By its label value, what the tables call each class: its name, or else that value."""
        return {chain.label: chain.name or chain.label for chain in self.chains}

    def named(self, names: Mapping[int, str]) -> Self:
        """Give the classes names, which its words, the tables and the rules then use.

        Parameters
        ----------
        names : dict
            By label value.

        Returns
        -------
        Procedure

        Examples
        --------
        >>> ml.evolve(*samples.subjective("rectangle"), patience=1).named({1: "box"}).class_names
        {1: 'box'}
        """
        if unknown := set(names) - set(self.classes):
            raise MorphLearnError(
                f"The procedure has no label {unknown.pop()}, only {self.classes}."
            )
        chains = [c.changed(name=names.get(c.label, c.name).strip()) for c in self.chains]
        return self.changed(chains=chains)

    @cached_property
    def _plan(self) -> Plan:
        return lower(
            self.calibration,
            self.chains,
            self.splitting,
            self.channels,
            self.dtype.name,
            self.tolerance,
        )

    def apply(
        self,
        image: ImageLike,
        *,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
        tolerance: float = 1,
        within: "Procedure | None" = None,
        margin: float = MARGIN,
    ) -> Lazy:
        """Find the objects in an image, or in each plane of a stack.

        Parameters
        ----------
        image : Image or array
        channel_axis : int, optional
            The axis of an array that holds colours or channels.
        where : array, optional
            Pixels at which this is 0 are left out: they are no objects, and change nothing.
        pixel_size : float or (height, width), optional
            In micrometres, in place of the image's own. If it differs from the procedure's, the
            image is rescaled to match, and the labels come back on the image's own grid.
        tolerance : float
            Above 1, it reports more: whatever has a `response` of at least 1 / tolerance.
        within : Procedure, optional
            One that finds parts. Objects are sought only inside those.
        margin : float
            The pixels along each part's rim that are left out.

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
        seen = self._input(image, channel_axis, pixel_size, where, within, margin)
        return self.labels_of(self.times_as_tolerant(tolerance).segment(seen))

    def classify(
        self,
        image: ImageLike,
        *,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
        tolerance: float = 1,
        within: "Procedure | None" = None,
        margin: float = MARGIN,
    ) -> Lazy:
        """As `apply`, with the same parameters, but objects get their class and not their number.

        Returns
        -------
        array
            Each object's pixels hold the label value of its class.

        Examples
        --------
        >>> image, gold = samples.pellet()
        >>> procedure = ml.evolve(image, gold, instances=True, patience=8)
        >>> np.unique(procedure.classify(image)).tolist()
        [0, 1, 2]
        """
        seen = self._input(image, channel_axis, pixel_size, where, within, margin)
        return self.classes_of(self.times_as_tolerant(tolerance).segment(seen))

    def response(
        self,
        image: ImageLike,
        *,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
        within: "Procedure | None" = None,
        margin: float = MARGIN,
    ) -> float:
        """How much the most object-like place of an image is so. The parameters are `apply`'s.

        Returns
        -------
        float
            From 0 to 100. From 1 up, `apply` reports an object.

        Examples
        --------
        >>> procedure = ml.evolve(*samples.pellet(pits=0), patience=8)
        >>> [procedure.response(samples.pellet(1, cracks, 0)[0]) >= 1 for cracks in (0, 2)]
        [False, True]
        """
        seen = self._input(image, channel_axis, pixel_size, where, within, margin)

        def of_plane(plane: Image) -> float:
            found = self.segment_plane(plane).mapped(lambda labels: (labels > 0).view(np.uint8))
            count = int(any(found[window].any() for window in found.grid.windows))
            return self.responses(plane, found, count)[0]

        return max(of_plane(seen.plane(index)) for index in seen.indices())

    def _responses_of(self, plane: Image) -> Responses:
        scaled = plane.shape_at(self.pixel_size)
        return Responses(self._as_learnt._plan, plane.resampled(scaled) if scaled else plane)

    @cached_property
    def _as_learnt(self) -> Self:
        return self.with_tolerance(1)

    def responses(self, plane: Image, objects: CompressedPlane, count: int) -> tuple[float, Array]:
        """For batches: a plane's response, and those of its objects from 1 to `count`."""
        responses = self._responses_of(plane)
        if not count:
            return agreeing(self.tolerance * responses.unreported(self.tolerance), False), np.zeros(
                0
            )
        each = (self.tolerance * responses.of_objects(objects, count)).clip(1, MAX_RESPONSE)
        return float(each.max()), each

    def response_map(self, plane: Image) -> Array | None:
        """For the docks: each pixel's response. A procedure for drawings has none."""
        if not self._plan.scores:
            return None
        found = self.tolerance * self._responses_of(plane).map()
        return np.asarray(resampled(found, 0, plane.label_shape, nearest=True))

    def parts_in(self, image: Image) -> Array:
        """For `within`: this procedure's objects as whole parts, numbered in each plane."""
        if prod(image.label_shape) > MAX_PIXELS:
            raise MorphLearnError(f"Parts can be found in images of up to {MAX_PIXELS:,} pixels.")
        labels = np.asarray(self.apply(image))
        planes = [whole_parts(labels[index], self.instances) for index in image.indices()]
        return np.reshape(planes, labels.shape)

    def unusual(
        self,
        image: ImageLike,
        *,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
    ) -> str:
        """Say why the result on an image should not be trusted. The parameters are `apply`'s.

        Returns
        -------
        str
            The reason, such as "blank", "saturated" or "out of focus", with a few words more. It is
            empty for an image like the training ones. A stack is unusual if all its planes are.

        Examples
        --------
        >>> image, gold = samples.pellet(cracks=0)
        >>> procedure = ml.evolve(image, gold, patience=1)
        >>> procedure.unusual(samples.pellet(seed=1)[0]), procedure.unusual(0 * image)
        ('', 'blank: the image is flat')
        """
        seen = self._input(image, channel_axis, pixel_size, where)
        if self.calibration is not None:
            return why_unusual(seen, self.pixel_size, self.calibration.familiar)
        drawing = any(isinstance(step, Binarise) for step in self.chains[0].steps)
        return why_unusual(seen, self.pixel_size, Familiar(clipped=1) if drawing else Familiar())

    def doubt(self, seen: Image) -> float:
        """For batches: how much the result on an image needs a look. Higher is worse."""
        scaled = seen.shape_at(self.pixel_size)
        plane = middle_part(seen.resampled(scaled) if scaled else seen)
        familiar = self.calibration.familiar if self.calibration else Familiar()
        return doubt_of(self._plan, plane, unlikeness(plane, familiar))

    def labels_of(self, segmented: Lazy) -> Lazy:
        """What `apply` gives, from what `segment` gives."""
        return (
            segmented // MAX_CLASSES if self.splitting and self.splitting.classifier else segmented
        )

    def classes_of(self, segmented: Lazy) -> Lazy:
        """What `classify` gives, from what `segment` gives."""
        if self.splitting is None:
            return segmented
        classes = np.where(segmented > 0, np.int32(self.chains[0].label), np.int32(0))
        for index, chain in enumerate(self.chains[1:], 1):
            classes = np.where(segmented % MAX_CLASSES == index, np.int32(chain.label), classes)
        return classes

    def segment(self, seen: Image) -> Lazy:
        """For the docks and batches: one run that holds both the numbers and the classes."""
        shape = seen.label_shape[-2:]
        if (scaled := seen.shape_at(self.pixel_size)) is None:
            return run_on_planes(self._plan, seen, self.dtype)
        labels = run_on_planes(self._plan, seen.resampled(scaled), self.dtype)
        labels = resampled(labels, len(seen.stack_axes), shape, nearest=True)
        labels = restrict(labels, usable_pixels(seen.pixels, seen.region))
        return labels if is_lazy(seen.pixels) else np.asarray(labels)

    def segment_plane(self, plane: Image) -> CompressedPlane:
        labels = self.segment(plane)
        grid = Grid(labels.shape)
        read_window(labels, grid.windows[0])  # a large plane makes its passes now, on all cores
        return CompressedPlane.of(lambda window: read_window(labels, window), grid)

    def _input(
        self, image: ImageLike, channel_axis: int | None, pixel_size: PixelSizeLike | None = None,
        where: ImageLike | None = None, within: "Procedure | None" = None, margin: float = MARGIN,
    ) -> Image:  # fmt: skip
        seen = inside(as_image(image, channel_axis, pixel_size).within(where), within, margin)
        return self.channels_of(seen) if isinstance(image, Image) else seen

    def channels_of(self, image: Image, choice: str = "") -> Image:
        """The channels that the procedure works on: the chosen ones, or those of its names."""
        seen = image.for_model(self.channels, self.channel_names, choice)
        fits = len(seen.channels) == len(self.channel_names)
        return seen.renamed(self.channel_names) if fits else seen

    def stages(
        self, image: ImageLike, *, channel_axis: int | None = None
    ) -> Iterator[tuple[Chain | Splitting, Step, Array]]:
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
        body["chains"] = [{key: v for key, v in c.items() if v} for c in body["chains"]]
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
        write_text(
            Path(path), as_script(self._plan, self.channels, self.channel_names, self.pixel_size)
        )
        return Path(path)

    def __str__(self) -> str:
        lines = [f"{self.calibration}."] if self.calibration else []
        for part in self.parts:
            lines.append(f"{part.title}:")
            lines += [f"  {n}. {step}" for n, step in enumerate(part.steps, 1)]
        if are_named(self.channel_names) and self.channel_names != COLOUR_NAMES:
            named = (f"{number} is {name}" for number, name in enumerate(self.channel_names))
            lines.append(f"Channels: {', '.join(named)}.")
        if self.tolerance != 1:
            lines.append(f"Tolerance: {self.tolerance:.4g}.")
        return "\n".join(lines)


def as_part_finder(within: object) -> Procedure:
    if not isinstance(within, Procedure):
        raise MorphLearnError("Parts are found by a procedure, since they need outlines.")
    return within


def inside(image: Image, within: Procedure | None, margin: float) -> Image:
    """With only the insides of the parts valid, if there is a procedure that finds parts."""
    if within is None:
        return image
    return image.within(insides(as_part_finder(within).parts_in(image), margin))
