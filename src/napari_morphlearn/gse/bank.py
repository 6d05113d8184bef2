"""A bank of GSEs: what `train_gse` learns."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
from pydantic import Field, model_validator

from ..io.modelfile import FilePath, write_model
from ..records import PixelSize, Record
from .entries import Gse
from .match import Match
from .paper import PaperMatcher
from .patches import as_patch
from .settings import GseSettings

MAX_EXAMPLES = 2000


class Bank(Record):
    FORMAT: ClassVar[str] = "napari-morphlearn GSE bank"
    SUFFIX: ClassVar[str] = ".gse.json"

    settings: GseSettings
    pixel_size: PixelSize | None = None
    gses: tuple[Gse, ...] = Field(min_length=1, max_length=MAX_EXAMPLES, repr=False)

    @model_validator(mode="after")
    def _fits_its_method(self) -> Self:
        if self.settings.method == "paper" and len({g.example.shape for g in self.gses}) > 1:
            raise ValueError("the paper method needs examples of one shape")
        return self

    @cached_property
    def matcher(self) -> PaperMatcher:
        return PaperMatcher(self.gses, self.settings)

    @property
    def query_shape(self) -> tuple[int, int]:
        """The patch to cut around a place that is to be recognised."""
        heights, widths = zip(*(gse.example.shape for gse in self.gses))
        return max(heights), max(widths)

    @property
    def entries(self) -> pd.DataFrame:
        """A row an entry: example, label, y, x, value, order, foreground."""
        rows = [
            (number, gse.label, y, x, value, order, inside)
            for number, gse in enumerate(self.gses)
            for order, (y, x, value, inside) in enumerate(gse.entries)
        ]
        columns = ["example", "label", "y", "x", "value", "order", "foreground"]
        return pd.DataFrame(rows, columns=columns)

    def recognize(
        self, patch: Any, *, channel_axis: int | None = None, shifts: bool = False
    ) -> Match:
        """The class of the object in the middle of a patch, or with `shifts` anywhere in it."""
        return self.matcher.recognize(self, as_patch(patch, channel_axis, "query"), shifts)

    def save(self, path: FilePath) -> Path:
        """Write the bank as JSON, and return the file's path."""
        return write_model(path, self.SUFFIX, self.FORMAT, self.model_dump(mode="json"))

    def __str__(self) -> str:
        lines = [f"{len(self.gses)} GSEs, {self.settings.method} method:"]
        for label, count in Counter(gse.label for gse in self.gses).items():
            own = [gse for gse in self.gses if gse.label == label]
            lines.append(
                f"  {label}: {count} example(s), {sum(len(gse.entries) for gse in own)} entries, "
                f"threshold {max(gse.threshold for gse in own):.3g}"
            )
        return "\n".join(lines)
