"""The image as the robust method sees it: noise-scaled levels, band-passed at two scales."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ...core.arrays import Array
from ...core.records import Record
from ...morphology.grey import smooth
from ...morphology.intensity import normalise
from ...morphology.statistics import statistics_of

MAX_BROAD = 256
_LAST_BLUR = 2  # coarse pixels: it hides a probe's rounding to the grid
_BROAD_BLURS = 5, 63  # the least that leaves a band above that, and the most that stays quick


class Band(Record):
    """Detail between two blur radii is compared. Scans first look at every `step`-th pixel."""

    fine: int = Field(ge=1, le=64)
    broad: int = Field(ge=2, le=MAX_BROAD)
    step: int = Field(ge=1, le=64)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.broad <= self.fine:
            raise ValueError("the broad radius must exceed the fine one")
        return self

    @property
    def coarse_radii(self) -> tuple[int, int]:
        """On the coarse grid: a last light blur, and the blur that is subtracted."""
        return _LAST_BLUR, int(np.clip(self.broad // self.step, *_BROAD_BLURS))

    @property
    def reach(self) -> int:
        return max(self.broad, self.step * (self.coarse_radii[1] + _LAST_BLUR))


@dataclass(frozen=True)
class Bands:
    """Both band-passed forms of one image. Coarse pixel i is fine pixel i × step."""

    fine: Array
    coarse: Array

    @classmethod
    def of_levels(cls, levels: Array, band: Band) -> Self:
        fine = smooth(levels, band.fine) - smooth(levels, band.broad)
        if band.step > 1:
            levels = smooth(levels, band.step - 1)
        small = np.ascontiguousarray(levels[:: band.step, :: band.step])
        narrow, wide = band.coarse_radii
        return cls(fine, (smooth(small, narrow) - smooth(small, wide)).astype(np.float32))

    @classmethod
    def of(cls, image: Array, band: Band) -> Self:
        return cls.of_levels(normalise(image, statistics_of(image)), band)
