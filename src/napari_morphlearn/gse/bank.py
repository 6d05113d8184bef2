"""A bank of GSEs: what `train_gse` learns."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from ..core.annotation import Label
from ..core.arrays import Array
from ..core.colour import brightness
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image
from ..core.margins import MARGIN
from ..core.records import FilePath, PixelSize, PixelSizeLike, as_pixel_size
from ..core.resampling import resampled, shape_for
from ..core.threads import spread
from ..core.tiles import values_at
from ..core.volumes import Compressed
from ..core.words import counted
from ..io.documents import Format, write_document
from ..io.provenance import Learnt, agreeing, check_tolerance
from ..io.tables import stacked
from ..measurement.unusual import Familiar, clipped_share, sharpness, why_unusual
from ..morphology.exposure import sample_blocks
from ..procedure.model import Procedure
from ..procedure.relations import inside
from .entries import Gse
from .formats import BANK
from .hits import Scan, distinct, responses_of, table_of
from .kinds.matcher import KindMatcher
from .kinds.stored import Kinds
from .match import Angles, Match
from .paper.matcher import PaperMatcher
from .patches import MAX_PATCH, Picture, as_patch, centred
from .robust.bands import Band
from .robust.matcher import RobustMatcher
from .settings import GseSettings
from .stacks import as_seeds, once_each

_SOFTER = 0.85  # a whole scan is less sharp than patches that are all edges
_LOOSER_SCANS = 1.4, 2  # for a plane with no hit. A looser scan is slower, so the first may do.
MAX_EXAMPLES = 2000
MAX_PIXELS = 200_000_000  # in all the pictures of a bank


def as_angles(angles: Angles | None) -> Angles | None:
    if angles is None:
        return None
    try:
        low, high = map(float, angles)
    except (TypeError, ValueError):
        raise MorphLearnError("Give the angles as (low, high), in degrees.") from None
    if not -360 <= low <= high <= 360:
        raise MorphLearnError("The angles must be (low, high), between -360 and 360 degrees.")
    return low, min(high, low + 360)


class Bank(Learnt):
    """What `train_gse` learns: a grey structuring element (GSE) for each example.

    Attributes
    ----------
    classes : list
    entries : pandas.DataFrame
    pixel_size : (height, width) or None
        In micrometres, of the examples.
    background : tuple
        The windows of background that came nearest, which are kept for training again.
    """

    FORMAT: ClassVar[Format] = BANK

    settings: GseSettings
    pixel_size: PixelSize | None = None
    band: Band | None = None
    gses: tuple[Gse, ...] = Field(min_length=1, max_length=MAX_EXAMPLES, repr=False)
    kinds: Kinds | None = Field(None, repr=False)
    background: tuple[Picture, ...] = Field((), max_length=4 * MAX_EXAMPLES, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _small_enough_to_unpack(cls, values: Any) -> Any:
        # If the values are malformed, the fields' own checks name the fault.
        with suppress(TypeError, KeyError, OverflowError):
            pictures = [gse["example"] for gse in values["gses"]] + values.get("background", [])
            if sum(abs(float(p["height"]) * float(p["width"])) for p in pictures) > MAX_PIXELS:
                raise ValueError(f"its pictures exceed the limit of {MAX_PIXELS:,} pixels")
        return values

    @model_validator(mode="after")
    def _fits_its_method(self) -> Self:
        if self.settings.method == "paper" and len({g.example.shape for g in self.gses}) > 1:
            raise ValueError("the paper method needs examples of one shape")
        if (self.settings.method == "paper") != (self.band is None):
            raise ValueError("a robust bank has a band, and a paper bank has none")
        if self.kinds and (self.band is None or max(self.kinds.members) >= len(self.gses)):
            raise ValueError("its pieces belong to GSEs that it does not have")
        return self

    @cached_property
    def matcher(self) -> PaperMatcher | RobustMatcher:
        gses = self._tolerant_gses
        return RobustMatcher(gses, self.band) if self.band else PaperMatcher(gses, self.settings)

    @cached_property
    def _by_kind(self) -> KindMatcher | None:
        if self.kinds is None or not isinstance(self.matcher, RobustMatcher):
            return None
        return KindMatcher(self.gses, self.kinds, self.matcher, self.tolerance)

    @cached_property
    def _tolerant_gses(self) -> list[Gse]:
        return [g.model_copy(update={"threshold": g.threshold * self.tolerance}) for g in self.gses]

    @property
    def classes(self) -> list[Label]:
        return list(dict.fromkeys(gse.label for gse in self.gses))

    @property
    def class_names(self) -> dict[Label, Label]:
        """As a procedure's. A bank's classes are their own names."""
        return {label: label for label in self.classes}

    @property
    def reach(self) -> str:
        """Words for what it can do beyond matching its examples whole."""
        if self.kinds is None:
            return ""
        if self.kinds.clean and self.kinds.clean.limits:
            return "New shapes are named and sought by their pieces."
        return "New shapes are named by their pieces, but not sought: a scan needs clean images."

    @property
    def query_shape(self) -> tuple[int, int]:
        """The patch to cut around a place that is to be recognised."""
        heights, widths = zip(*(gse.example.shape for gse in self.gses))
        return max(heights), max(widths)

    @property
    def entries(self) -> pd.DataFrame:
        """A row an entry: example, label, y, x, value, order, foreground, grey.

        `grey` is the example's pixel. In the robust method, `value` is its band-passed level.
        """
        pixels = [gse.example.array() for gse in self.gses]
        rows = [
            (number, gse.label, y, x, value, order, foreground, float(pixels[number][y, x]))
            for number, gse in enumerate(self.gses)
            for order, (y, x, value, foreground) in enumerate(gse.entries)
        ]
        columns = ["example", "label", "y", "x", "value", "order", "foreground", "grey"]
        return pd.DataFrame(rows, columns=columns)

    def channels_of(self, image: Image, choice: str = "") -> Image:
        """The one channel that the bank works on. Colours stay, to be seen as brightness."""
        if image.rgb and not choice and not set(self.channel_names) & set(image.channels):
            return image
        seen = image.for_model(1, self.channel_names, choice)
        if len(seen.channels) > 1:
            raise MorphLearnError("A GSE bank works on one channel. Choose only one.")
        return seen.renamed(self.channel_names or seen.channels)

    def _input(
        self, image: ImageLike, channel_axis: int | None, pixel_size: PixelSizeLike | None,
        where: ImageLike | None = None, within: Procedure | None = None, margin: float = MARGIN,
        axes: str | None = None,
    ) -> Image:  # fmt: skip
        seen = as_image(image, channel_axis, pixel_size, "scan", axes)
        seen = inside(seen.within(where), within, margin)
        return self.channels_of(seen) if isinstance(image, Image) else seen

    def recognize(
        self,
        patch: ImageLike,
        *,
        channel_axis: int | None = None,
        shifts: bool = False,
        angles: Angles | None = None,
        pixel_size: PixelSizeLike | None = None,
    ) -> Match | list[Match]:
        """Name the object in a patch, or in each of a stack of patches.

        Parameters
        ----------
        patch : Image or array
            Of any size, though a box around the object like the examples' is named best. The
            paper method needs the examples' shape.
        channel_axis : int, optional
            The axis of an array that holds colours, which become brightness.
        shifts : bool
            Try every cyclic shift, so that the object may lie anywhere.
        angles : (low, high), optional
            In degrees, anticlockwise as displayed; (-25, 25) unless given.
        pixel_size : float or (height, width), optional
            In micrometres, in place of the patch's own. It is rescaled to the bank's.

        Returns
        -------
        Match, or a list with one for each patch of a stack
            Its `label` is None for an unknown object.

        Examples
        --------
        >>> ring, bar = np.full((2, 41, 41), 200, np.uint8)
        >>> ring[8:33, 8:33], ring[13:28, 13:28], bar[6:35, 18:23] = 50, 200, 50
        >>> bank = ml.train_gse([ring, bar], ["ring", "bar"])
        >>> bank.recognize(bar.T, angles=(-180, 180)).label
        'bar'
        """
        if type(patch) is np.ndarray and patch.ndim == 2 and channel_axis is None:
            return self.match(patch, None, shifts, angles, pixel_size)
        stack = as_image(patch, channel_axis, name="query")
        if not stack.stack_axes:
            return self.match(patch, channel_axis, shifts, angles, pixel_size)
        pixels, matcher = stack.pixels, self.matcher
        plain = not (isinstance(patch, Image) or shifts or angles or pixel_size)
        if plain and isinstance(matcher, PaperMatcher) and matcher.takes_at_once(pixels):
            return matcher.recognize_all(pixels.reshape(-1, *matcher.shape))
        planes = [each if isinstance(patch, Image) else each.grey() for each in stack.planes()]
        return spread(lambda each: self.match(each, None, shifts, angles, pixel_size), planes)

    def match(
        self, patch: ImageLike, channel_axis: int | None = None, shifts: bool = False,
        angles: Angles | None = None, pixel_size: PixelSizeLike | None = None,
    ) -> Match:  # fmt: skip
        """For the docks and the command: `recognize`, for one patch."""
        if isinstance(patch, Image):
            patch = self._input(patch, None, pixel_size)
            pixel_size = patch.pixel_size if patch.shape_at(self.pixel_size) else None
        query = as_patch(patch, channel_axis, "query")
        scaled = pixel_size is not None and shape_for(
            query.shape, as_pixel_size(pixel_size), self.pixel_size
        )
        if not scaled:
            return (self._by_kind or self.matcher).recognize(query, shifts, as_angles(angles))
        if max(scaled) > 2 * MAX_PATCH:
            raise MorphLearnError("At the bank's pixel size, the query is too large for a patch.")
        fitted = self._as_query(resampled(query, 0, scaled))
        match = self.match(fitted, shifts=shifts, angles=angles).within(query.shape)
        zoom = np.divide(query.shape, scaled)
        return match.moved(
            zoom, (np.subtract(query.shape, 1) - zoom * np.subtract(fitted.shape, 1)) / 2
        )

    def _as_query(self, patch: Array) -> Array:
        """The paper's method needs the examples' shape."""
        return np.asarray(patch) if self.band else centred(patch, self.query_shape)

    def find(
        self,
        scan: ImageLike,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        angles: Angles | None = None,
        where: ImageLike | None = None,
        tolerance: float = 1,
        pixel_size: PixelSizeLike | None = None,
        within: Procedure | None = None,
        margin: float = MARGIN,
    ) -> pd.DataFrame:
        """Find every object in an image, or in each plane of a stack.

        Parameters
        ----------
        scan : Image or array
        axes : str, optional
            The axes of an array. Along "z", an object is reported once, in its best plane.
        channel_axis : int, optional
            The axis of an array that holds colours, which become brightness.
        angles : (low, high), optional
            In degrees, anticlockwise as displayed; (-25, 25) unless given.
        where : array, optional
            Only hits whose centres lie where this is not 0 are kept.
        tolerance : float
            Scales every threshold.
        pixel_size : float or (height, width), optional
            In micrometres, in place of the image's own. If it differs from the bank's, the image
            is rescaled to match; positions stay in its own pixels.
        within : Procedure, optional
            One that finds parts. Only hits whose centres lie inside those are kept.
        margin : float
            The pixels along each part's rim that are left out.

        Returns
        -------
        pandas.DataFrame
            A row a hit, nearest first: y, x, label, angle, distance, threshold, example and scale.
            A stack adds the column `plane`.

        Examples
        --------
        >>> ring, bar = np.full((2, 41, 41), 200, np.uint8)
        >>> ring[8:33, 8:33], ring[13:28, 13:28], bar[6:35, 18:23] = 50, 200, 50
        >>> bank = ml.train_gse([ring, bar], ["ring", "bar"])
        >>> bank.find(np.hstack([bar, ring])).sort_values("x").label.tolist()
        ['bar', 'ring']
        """
        image, tables = self._input(scan, channel_axis, pixel_size, where, within, margin, axes), []
        scans = {
            index: self.scan(image.plane(index), angles, tolerance) for index in image.indices()
        }
        for index, found in once_each(scans, image, self.gses).items():
            table = found.table
            if index:
                table["plane"] = [index[0] if len(index) == 1 else index] * len(table)
            tables.append(table)
        return stacked(tables)

    def scan(
        self, image: Image, angles: Angles | None = None, tolerance: float = 1,
        side: int | None = None, stopped: Callable[[], bool] = lambda: False,
    ) -> Scan:  # fmt: skip
        """For the docks and batches: `find` on one plane, with all that explains the hits."""
        plane, region = brightness(image.pixels), image.valid
        check_tolerance(tolerance)
        gses = self._tolerant_gses
        limits = [gse.threshold * tolerance for gse in gses]
        scaled = image.shape_at(self.pixel_size)
        seen = Image(plane, valid=region)
        seen = seen.resampled(scaled) if scaled else seen
        found, response = self.matcher.fits_in(seen, as_angles(angles), limits, side, stopped)
        size = np.array(seen.label_shape) - 0.5
        found = [(n, f) for n, f in found if -0.5 <= f.y < size[0] and -0.5 <= f.x < size[1]]
        found = distinct(found, gses)
        if self._by_kind:
            found = self._by_kind.with_members(found, seen, tolerance, side, stopped)
        if scaled:
            zoom = np.divide(plane.shape, scaled)
            found = [(number, fit.zoomed(zoom)) for number, fit in found]
            response = response and (response[0], response[1] * float(zoom.mean()))
        if region is not None and found:
            centres = np.rint([(fit.y, fit.x) for _, fit in found]).astype(int)
            found = list(compress(found, values_at(region, centres)))
        return Scan(table_of(found, gses), [fit for _, fit in found], response)

    def seeds_in(self, scene: Image) -> Compressed:
        seen = self.channels_of(scene)
        scans = {index: self.scan(seen.plane(index)) for index in seen.indices()}
        return as_seeds(list(once_each(scans, seen, self.gses).values()), self.gses, scene)

    def response(
        self,
        image: ImageLike,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        angles: Angles | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
        within: Procedure | None = None,
        margin: float = MARGIN,
    ) -> float:
        """How well the best place of an image matches: its threshold over its distance.

        The parameters are `find`'s.

        Returns
        -------
        float
            From 1 up, `find` reports a hit. It is at most 100, and 0 if it would be under 0.5.

        Examples
        --------
        >>> ml.train_gse([np.eye(21)], ["line"]).response(np.zeros((99, 99)))
        0.0
        """
        seen = self._input(image, channel_axis, pixel_size, where, within, margin, axes)
        planes = map(seen.plane, seen.indices())
        return max(self.response_of(p, self.scan(p, angles).table, angles) for p in planes)

    def response_of(
        self, plane: Image, hits: pd.DataFrame, angles: Angles | None,
        stopped: Callable[[], bool] = lambda: False,
    ) -> float:  # fmt: skip
        """For batches: a plane's response, given its hits."""
        reported = len(hits) > 0
        for tolerance in _LOOSER_SCANS:
            hits = hits if len(hits) else self.scan(plane, angles, tolerance, None, stopped).table
        return agreeing(responses_of(hits).max(initial=0), reported)

    def unusual(
        self,
        image: ImageLike,
        *,
        axes: str | None = None,
        channel_axis: int | None = None,
        where: ImageLike | None = None,
        pixel_size: PixelSizeLike | None = None,
    ) -> str:
        """Say why the result on an image should not be trusted. The parameters are `find`'s.

        Returns
        -------
        str
            The reason, such as "blank", "saturated" or "out of focus", with a few words more. It is
            empty for an image like the training ones. A stack is unusual if all its planes are.

        Examples
        --------
        >>> ml.train_gse([np.eye(21)], ["line"]).unusual(np.zeros((99, 99)))
        'blank: the image is flat'
        """
        seen = self._input(image, channel_axis, pixel_size, where, axes=axes)
        return why_unusual(seen, self.pixel_size, self._familiar)

    @cached_property
    def _familiar(self) -> Familiar:
        examples = [sample_blocks(gse.example.array()[..., None], None) for gse in self.gses[:100]]
        examples = [blocks for blocks in examples if blocks.shape[1]]
        sharp = min(filter(None, map(sharpness, examples)), default=0)
        return Familiar(max(map(clipped_share, examples), default=0), _SOFTER * sharp)

    def confusions(self, stopped: Callable[[], bool] = lambda: False) -> pd.DataFrame:
        """Find the classes that respond to each other's examples.

        Parameters
        ----------
        stopped : function, optional
            The comparison ends early once this returns True.

        Returns
        -------
        pandas.DataFrame
            A row wherever a GSE of `label` responds to an example of `other`, at `distance`.

        Examples
        --------
        >>> ring, bar = np.full((2, 41, 41), 200, np.uint8)
        >>> ring[8:33, 8:33], ring[13:28, 13:28], bar[6:35, 18:23] = 50, 200, 50
        >>> bank = ml.train_gse([ring, bar], ["ring", "bar"])
        >>> len(bank.confusions())
        0
        """
        rows = []
        for gse in self.gses if len(self.classes) > 1 else ():
            if stopped():
                break
            example = self._as_query(gse.example.array())
            near = self.match(example).responding
            rows += [(a, gse.label, d) for a, d in zip(near.label, near.distance) if a != gse.label]
        table = pd.DataFrame(rows, columns=["label", "other", "distance"]).sort_values("distance")
        return table.drop_duplicates(["label", "other"], ignore_index=True)

    def save(self, path: FilePath) -> Path:
        """Write the bank, with its examples' pixels, as JSON that `load` opens.

        Parameters
        ----------
        path : path
            ``.gse.json`` is added to a name that does not end in ``.json``.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> ml.train_gse([np.eye(21)], ["line"]).save("lines").name
        'lines.gse.json'
        """
        return write_document(path, self.FORMAT, self.model_dump(mode="json"))

    def __str__(self) -> str:
        lines = [f"{counted(len(self.gses), 'GSE')}, {self.settings.method} method:"]
        for label, count in Counter(gse.label for gse in self.gses).items():
            own = [gse for gse in self.gses if gse.label == label]
            lines.append(
                f"  {label}: {counted(count, 'example')}, "
                f"{sum(len(gse.entries) for gse in own)} entries, "
                f"threshold {max(gse.threshold for gse in own):.3g}"
            )
        lines += filter(None, [self.reach])
        if self.tolerance != 1:
            lines.append(f"Tolerance: {self.tolerance:.4g}.")
        return "\n".join(lines)
