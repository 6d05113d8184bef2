"""A procedure: for each class, a chain of steps from an image to a mask."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ..core.annotation import Label
from ..core.arrays import MAX_CHANNELS, Array, Lazy, is_lazy
from ..core.channels import COLOUR_NAMES, are_named
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image
from ..core.margins import MARGIN
from ..core.records import FilePath, PixelSize, PixelSizeLike
from ..core.resampling import resampled
from ..core.tiles import Window
from ..core.volumes import Compressed, Index
from ..io.atomic import write_text
from ..io.documents import Format, write_document
from ..io.provenance import Learnt
from ..measurement.numbering import highest
from ..measurement.object_size import why_another_size
from ..measurement.unusual import Familiar, why_unusual
from ..morphology.labelling import restrict, usable_pixels
from ..morphology.objects import MAX_CLASSES, MEASURES
from .across import AcrossPlanes
from .chain import Chain, Splitting, channels_used, is_calibrated
from .export import as_script
from .finding import Finder, Found
from .formats import PROCEDURE
from .lowering import Artefact, lower
from .plan import Plan
from .planes import run_on_planes, run_on_scenes
from .relations import inside, seeds_of
from .response import strongest_of
from .run import run_stages
from .settling import settled
from .steps.base import Step
from .steps.calibration import Calibrate
from .steps.framewise import Binarise
from .steps.objects import ClassifyObjects
from .steps.rule import Probe
from .wording import sentences

MAX_SHRINK = 32
_SIZED_SIDE = 1200  # pixels at the working scale, in which the objects' size is judged


class Procedure(Learnt):
    """What `evolve` learns. ``print(procedure)`` shows it in words.

    Attributes
    ----------
    chains : tuple of Chain
        One for each class. If two still claim a pixel after competing, the earlier one has it.
    splitting : Splitting or None
        With one, `apply` numbers each object.
    across
        Its filter across the planes of a z-stack, or None.
    channels : int
        How many channels it was learnt on.
    channel_names : tuple of str
        Their names, by which it finds them in other images. It is empty if they had none.
    provenance
        The `release` that learnt it, and the `name` and `fingerprint` of each of its `images`.
    pixel_size : (height, width) or None
        In micrometres, of the images that it was learnt on.
    shrink : int
        Its working scale: its filters see squares of so many pixels a side as one pixel.
    ignores : tuple of str
        What it knows to be no specimen: "padding", and "scale bars" that are drawn on an image.
    radii, gains : (least, greatest)
        Of its training images: their objects' typical half-width, and their exposures' gain.
    tolerance : float
        How readily it reports objects. `with_tolerance` changes it.
    settings : dict
        The settings of the search that found it.
    """

    FORMAT: ClassVar[Format] = PROCEDURE
    LATER: ClassVar[tuple[str, ...]] = ("shrink", "ignores", "radii", "gains")

    chains: tuple[Chain, ...] = Field(min_length=1, max_length=MAX_CLASSES)
    splitting: Splitting | None = None
    channels: int = Field(1, ge=1, le=MAX_CHANNELS)
    pixel_size: PixelSize | None = None
    settings: dict[str, bool | int | float | str | None] = Field(default_factory=dict)
    calibration: Calibrate | None = Field(None, repr=False)
    across: AcrossPlanes | None = None
    shrink: int = Field(1, ge=1, le=MAX_SHRINK)
    ignores: tuple[Artefact, ...] = Field((), repr=False)
    radii: tuple[PositiveFloat, PositiveFloat] | None = Field(None, repr=False)
    gains: tuple[PositiveFloat, PositiveFloat] = Field((1, 1), repr=False)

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
        if self.shrink > 1 and not all(calibrated):
            raise ValueError("only steps that take levels have a working scale")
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

    def _lowered(self, tolerance: float, keeping: bool = False) -> Plan:
        parts = self.calibration, self.chains, self.splitting, self.channels, self.dtype.name
        return lower(*parts, tolerance, keeping, self.shrink, self.ignores)

    @cached_property
    def _plan(self) -> Plan:
        return self._lowered(self.tolerance)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(
            self._lowered(self.tolerance, keeping=True),
            self._lowered(1),
            tuple(chain.label for chain in self.chains),
            self.splitting,
            self.pixel_size,
            self.tolerance,
            self.calibration.familiar if self.calibration else Familiar(),
            self.across,
        )

    def apply(
        self,
        image: ImageLike,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
        tolerance: float = 1,
        within: "Procedure | None" = None,
        margin: float = MARGIN,
        seeds: Learnt | ImageLike | None = None,
    ) -> Lazy:
        """Find the objects in an image, in a z-stack as a whole, or in each plane of another stack.

        Parameters
        ----------
        image : Image or array
        axes : str, optional
            The axes of an array, such as "zyx" or "tzcyx". Without them, planes are independent.
        channel_axis : int, optional
            The axis of an array that holds colours or channels.
        where : array, optional
            Pixels at which this is 0 are left out: they are no objects, and change nothing.
        pixel_size : float, (height, width) or (z step, height, width), optional
            In micrometres, in place of the image's own. If it differs from the procedure's, the
            image is rescaled to match, and the labels come back on the image's own grid.
        tolerance : float
            Above 1, it reports more: whatever has a `response` of at least 1 / tolerance.
        within : Procedure, optional
            One that finds parents, such as parts or nuclei. Objects are sought only inside those.
        margin : float
            The pixels along each parent's rim that are left out: by default up to 3, by its size.
        seeds : Procedure, Bank or numbered labels, optional
            Each of its objects or hits grows into exactly one object, which gets its number.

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
        whole = inside(
            as_image(image, channel_axis, pixel_size, axes=axes).within(where), within, margin
        )
        return self.times_as_tolerant(tolerance)._run(image, whole, seeds, by_class=False)

    def classify(
        self,
        image: ImageLike,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
        tolerance: float = 1,
        within: "Procedure | None" = None,
        margin: float = MARGIN,
        seeds: Learnt | ImageLike | None = None,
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
        whole = inside(
            as_image(image, channel_axis, pixel_size, axes=axes).within(where), within, margin
        )
        return self.times_as_tolerant(tolerance)._run(image, whole, seeds, by_class=True)

    def response(
        self,
        image: ImageLike,
        *,
        axes: str | None = None,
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
        whole = inside(
            as_image(image, channel_axis, pixel_size, axes=axes).within(where), within, margin
        )
        seen = self._seen(image, whole)
        scenes = (self.found_in(seen.scene(i), for_measuring=True) for i in seen.scene_indices())
        return max(found.responses(highest(found.objects))[0] for found in scenes)

    def unusual(
        self,
        image: ImageLike,
        *,
        axes: str | None = None,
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
        seen = self._seen(image, as_image(image, channel_axis, pixel_size, axes=axes).within(where))
        if self.across and not seen.is_volume:
            return "no z-stack: the procedure was learnt with a filter across planes"
        filtered = self.across.filtered(seen) if self.across else seen
        if self.calibration is not None:
            familiar = replace(self.calibration.familiar, gains=self.gains)
            return why_unusual(filtered, self.pixel_size, familiar) or self._size_in(seen)
        drawing = any(isinstance(step, Binarise) for step in self.chains[0].steps)
        return why_unusual(filtered, self.pixel_size, Familiar(clipped=int(drawing)))

    def _size_in(self, seen: Image) -> str:
        """Why the objects in the middle of an image are not of the learnt size, if they are not."""
        if self.radii is None:
            return ""
        *stack, height, width = seen.label_shape
        side = _SIZED_SIDE * self.shrink
        rows, columns = (slice(max(0, n - side) // 2, (n + side) // 2) for n in (height, width))
        plan, plane = self._one_plane(seen, tuple(n // 2 for n in stack), (rows, columns))
        plane = replace(self._finder, across=None).as_seen(plane)
        classes = run_on_planes(replace(plan, result=plan.classes), plane, self.dtype)
        return why_another_size(np.asarray(classes) > 0, self.radii)

    def _seen(self, given: ImageLike, image: Image) -> Image:
        """An array's channels are taken as they come."""
        return self.channels_of(image) if isinstance(given, Image) else image

    def _run(
        self, given: ImageLike, image: Image, seeds: Learnt | ImageLike | None, by_class: bool
    ) -> Lazy:
        if seeds is None and not image.is_volume:
            segmented = self.segment(self._seen(given, image))
            return self.classes_of(segmented) if by_class else self.labels_of(segmented)
        seen = self._seen(given if seeds is None else image, image)

        def find(index: Index) -> Compressed:
            own = None if seeds is None else seeds_of(image, index, seeds)
            found = self.found_in(seen.scene(index), own)
            return found.classes if by_class else found.labels

        return run_on_scenes(find, image, self.dtype if seeds is None else np.dtype(np.int32))

    def found_in(
        self,
        scene: Image,
        seeds: Compressed | None = None,
        for_measuring: bool = False,
        stopped: Callable[[], bool] = lambda: False,
    ) -> Found:
        """For the docks and batches: one run on a plane or a z-stack with the right channels."""
        return Found(self._finder, scene, seeds, for_measuring, stopped)

    def numbering(self) -> Self:
        """One whose labels number its objects, as they do once they are grown from seeds."""
        if self.instances:
            return self
        count, scores = len(self.chains), sum(is_calibrated(chain.steps) for chain in self.chains)
        steps = [ClassifyObjects.by_best_score(count, scores)] if count > 1 else []
        return self.changed(splitting=Splitting.checked({"steps": steps}))

    def seeds_in(self, scene: Image) -> Compressed:
        return self.found_in(self.channels_of(scene)).objects

    def labels_of(self, segmented: Lazy) -> Lazy:
        """What `apply` gives, from what `segment` gives."""
        return self._finder.numbers_of(segmented)

    def classes_of(self, segmented: Lazy) -> Lazy:
        """What `classify` gives, from what `segment` gives."""
        return self._finder.classes_of(segmented)

    def segment(self, seen: Image) -> Lazy:
        """Both the numbers and the classes, of planes that are independent."""
        return self._segment(self._plan, seen)

    def _segment(self, plan: Plan, seen: Image) -> Lazy:
        if (scaled := seen.shape_at(self.pixel_size)) is None:
            return run_on_planes(plan, seen, self.dtype)
        labels = run_on_planes(plan, seen.resampled(scaled), self.dtype)
        labels = resampled(labels, len(seen.stack_axes), seen.label_shape[-2:], nearest=True)
        labels = restrict(labels, usable_pixels(seen.pixels, seen.region))
        return labels if is_lazy(seen.pixels) else np.asarray(labels)

    def _one_plane(self, seen: Image, index: Index, window: Window) -> tuple[Plan, Image]:
        """A part of a plane, and the plan that treats it as its z-stack would be treated."""
        scene = seen.scene(seen.scene_and_depth(index)[0])
        plan = settled(self._plan, self._finder.as_seen(scene)) if scene.is_volume else self._plan
        plane = (self.across.filtered(seen) if self.across else seen).plane(index)
        return plan, plane.cropped(window).computed()

    def preview(self, seen: Image, index: Index, window: Window) -> Array:
        """For the docks: what `segment` gives for a part of one plane."""
        return np.asarray(self._segment(*self._one_plane(seen, index, window)))

    def response_map(self, seen: Image, index: Index = ()) -> Array | None:
        """For the docks: each pixel's response in one plane. A procedure for drawings has none."""
        if not self._plan.scores:
            return None
        plan, plane = self._one_plane(seen, index, (slice(None), slice(None)))
        scores, own = (
            (replace(plan, result=name) for name, _ in plan.scores),
            self._finder.as_seen(plane),
        )
        levels = [np.asarray(run_on_planes(each, own, np.dtype(np.int16))) for each in scores]
        found = (self.tolerance * strongest_of(plan, levels)).astype(np.float32)
        return np.asarray(resampled(found, 0, plane.label_shape, nearest=True))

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
        plane = self._seen(image, as_image(image, channel_axis))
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
        stacks = self.calibration is not None and not self.instances and not self.across
        write_text(
            Path(path),
            as_script(self._plan, self.channels, self.channel_names, self.pixel_size, stacks),
        )
        return Path(path)

    def __str__(self) -> str:
        lines = [f"{first}." for first in (self.across, self.calibration) if first]
        if self.shrink > 1:
            lines.append(
                f"Filter at 1/{self.shrink} of the size, where 1 px is {self.shrink} px of the "
                "image. Mark at full size."
            )
        for part in self.parts:
            lines.append(f"{part.title}:")
            said = sentences(part.steps, self.channel_names)
            lines += [f"  {number}. {sentence}" for number, sentence in enumerate(said, 1)]
        if are_named(self.channel_names) and self.channel_names != COLOUR_NAMES:
            lines.append(f"It works on: {', '.join(self.channel_names)}.")
        if self.tolerance != 1:
            lines.append(f"Tolerance: {self.tolerance:.4g}.")
        return "\n".join(lines)
