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

from ..arrays import Lazy, as_image, as_overlay
from ..colour import brightness
from ..errors import MorphLearnError
from ..io.modelfile import FilePath, write_model
from ..io.tables import stacked
from ..records import PixelSize, Record, as_pixel_size
from ..resampling import resampled, shape_for
from ..tiles import values_at
from ..words import counted
from .bands import Band
from .entries import Gse
from .hits import Scan, distinct, table_of
from .match import Label, Match
from .paper_matcher import PaperMatcher
from .patches import MAX_PATCH, Picture, as_patch, centred
from .robust_matcher import RobustMatcher
from .settings import GseSettings
from .template import Angles

MAX_EXAMPLES = 2000
MAX_PIXELS = 200_000_000  # in all the pictures of a bank


def as_angles(angles: Any) -> Angles | None:
    if angles is None:
        return None
    try:
        low, high = map(float, angles)
    except (TypeError, ValueError):
        raise MorphLearnError("Give the angles as (low, high), in degrees.") from None
    if not -360 <= low <= high <= 360:
        raise MorphLearnError("The angles must be (low, high), between -360 and 360 degrees.")
    return low, min(high, low + 360)


class Bank(Record):
    """`background` holds the windows of background that came nearest, for training again."""

    FORMAT: ClassVar[str] = "napari-morphlearn GSE bank"
    SUFFIX: ClassVar[str] = ".gse.json"

    settings: GseSettings
    pixel_size: PixelSize | None = None
    band: Band | None = None
    gses: tuple[Gse, ...] = Field(min_length=1, max_length=MAX_EXAMPLES, repr=False)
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
        return self

    @cached_property
    def matcher(self) -> PaperMatcher | RobustMatcher:
        return (
            RobustMatcher(self, self.band) if self.band else PaperMatcher(self.gses, self.settings)
        )

    @property
    def classes(self) -> list[Label]:
        return list(dict.fromkeys(gse.label for gse in self.gses))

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
            (number, gse.label, y, x, value, order, inside, float(pixels[number][y, x]))
            for number, gse in enumerate(self.gses)
            for order, (y, x, value, inside) in enumerate(gse.entries)
        ]
        columns = ["example", "label", "y", "x", "value", "order", "foreground", "grey"]
        return pd.DataFrame(rows, columns=columns)

    def recognize(
        self,
        patch: Any,
        *,
        channel_axis: int | None = None,
        shifts: bool = False,
        angles: Any = None,
        pixel_size: Any = None,
    ) -> Match:
        """The class of the object in the middle of a patch, or with `shifts` anywhere in it.

        `angles` is (low, high) in degrees, anticlockwise as displayed; (-25, 25) unless given.
        """
        query = as_patch(patch, channel_axis, "query")
        scaled = pixel_size is not None and shape_for(
            query.shape, as_pixel_size(pixel_size), self.pixel_size
        )
        if not scaled:
            return self.matcher.recognize(self, query, shifts, as_angles(angles))
        if max(scaled) > 2 * MAX_PATCH:
            raise MorphLearnError("At the bank's pixel size, the query is too large for a patch.")
        fitted = centred(resampled(query, 0, scaled), self.query_shape)
        match = self.recognize(fitted, shifts=shifts, angles=angles)
        zoom = np.divide(query.shape, scaled)
        return match.moved(
            zoom, (np.subtract(query.shape, 1) - zoom * np.subtract(fitted.shape, 1)) / 2
        )

    def find(
        self, scan: Any, *, channel_axis: int | None = None, angles: Any = None, where: Any = None,
        tolerance: float = 1, pixel_size: Any = None,
    ) -> pd.DataFrame:  # fmt: skip
        """Every object in an image, nearest first: y, x, label, angle, distance and more.

        Only hits whose centres lie in `where` are kept. `tolerance` scales every threshold. A stack
        goes plane by plane, and adds the column `plane`. If `pixel_size`, in micrometres, differs
        from the bank's, the image is rescaled to match; positions stay in its own pixels.
        """
        pixels = as_image(scan, channel_axis, "scan")
        region = None if where is None else as_overlay(where, pixels.shape[:-1], "region")
        tables = []
        for index in np.ndindex(pixels.shape[:-3]):
            inside = None if region is None else region[index]
            grey = brightness(pixels[index])
            table = self.scan(grey, angles, inside, tolerance, pixel_size).table
            if index:
                table["plane"] = [index[0] if len(index) == 1 else index] * len(table)
            tables.append(table)
        return stacked(tables)

    def scan(
        self, plane: Lazy, angles: Any = None, region: Lazy | None = None, tolerance: float = 1,
        pixel_size: Any = None, side: int | None = None,
        stopped: Callable[[], bool] = lambda: False,
    ) -> Scan:  # fmt: skip
        """`find` for one checked grey plane, with all that explains the hits."""
        if not 0 < tolerance <= 10:
            raise MorphLearnError("The tolerance must be above 0 and at most 10.")
        limits = [gse.threshold * tolerance for gse in self.gses]
        scaled = shape_for(plane.shape, as_pixel_size(pixel_size), self.pixel_size)
        seen = resampled(plane, 0, scaled) if scaled else plane
        found, response = self.matcher.fits_in(seen, as_angles(angles), limits, side, stopped)
        if scaled:
            zoom = np.divide(plane.shape, scaled)
            found = [(number, fit.zoomed(zoom)) for number, fit in found]
            response = response and (response[0], response[1] * float(zoom.mean()))
        size = np.array(plane.shape) - 0.5
        found = [(n, f) for n, f in found if -0.5 <= f.y < size[0] and -0.5 <= f.x < size[1]]
        found = distinct(found, self.gses)
        if region is not None and found:
            centres = np.rint([(fit.y, fit.x) for _, fit in found]).astype(int)
            found = list(compress(found, values_at(region, centres)))
        return Scan(table_of(found, self.gses), [fit for _, fit in found], response)

    def confusions(self, stopped: Callable[[], bool] = lambda: False) -> pd.DataFrame:
        """The pairs of classes in which a GSE of `label` responds to an example of `other`."""
        rows = []
        for gse in self.gses if len(self.classes) > 1 else ():
            if stopped():
                break
            example = centred(gse.example.array(), self.query_shape)
            near = self.recognize(example).responding
            rows += [(a, gse.label, d) for a, d in zip(near.label, near.distance) if a != gse.label]
        table = pd.DataFrame(rows, columns=["label", "other", "distance"]).sort_values("distance")
        return table.drop_duplicates(["label", "other"], ignore_index=True)

    def save(self, path: FilePath) -> Path:
        """Write the bank as JSON, and return the file's path."""
        return write_model(path, self.SUFFIX, self.FORMAT, self.model_dump(mode="json"))

    def __str__(self) -> str:
        lines = [f"{counted(len(self.gses), 'GSE')}, {self.settings.method} method:"]
        for label, count in Counter(gse.label for gse in self.gses).items():
            own = [gse for gse in self.gses if gse.label == label]
            lines.append(
                f"  {label}: {counted(count, 'example')}, "
                f"{sum(len(gse.entries) for gse in own)} entries, "
                f"threshold {max(gse.threshold for gse in own):.3g}"
            )
        return "\n".join(lines)
