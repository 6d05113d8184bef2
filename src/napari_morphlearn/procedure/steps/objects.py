"""The steps that part a mask into objects, and give each object a class."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from ...morphology import objects, watershed
from .base import Step
from .mask import MaskStep

Weight = Annotated[float, Field(ge=-1e4, le=1e4)]


class Watershed(MaskStep):
    """Its second input, if it has one, is a mask of seams."""

    step: Literal["watershed"] = "watershed"
    depth: int = Field(ge=1, le=128, description="The radius of the largest object, in pixels.")
    blur_radius: int = Field(ge=1, le=32)
    neck: float = Field(ge=0.05, le=64, description="Lower splits more.")
    least_radius: float = Field(ge=0, le=128, description="A smaller part is not split off.")
    function = watershed.split_at_necks
    words = "Split objects where they narrow to a neck (watershed)"
    gives = "objects"

    @property
    def reach(self) -> int:
        return 3 * self.depth + self.blur_radius + watershed.flood_rounds(self.depth) + 2

    def in_space(self) -> dict[str, float]:
        """The sizes for splitting a z-stack."""
        return self.arguments()


class Split(MaskStep):
    """The watershed of format version 1, which suits objects of one size only."""

    step: Literal["split"] = "split"
    depth: int = Field(ge=1, le=128)
    blur_radius: int = Field(ge=1, le=32)
    spacing: int = Field(ge=1, le=128)
    dip: float = Field(ge=0, le=64)
    function = watershed.split_objects
    words = "Split objects whose centres are over {spacing} px apart (watershed)"
    gives = "objects"

    @property
    def reach(self) -> int:
        return self.depth + self.blur_radius + self.spacing + watershed.flood_rounds(self.depth) + 2

    def in_space(self) -> dict[str, float]:
        sizes = {"depth": self.depth, "blur_radius": self.blur_radius}
        return sizes | {"neck": self.dip, "least_radius": self.spacing / 4}


class ClassifyObjects(Step):
    """Each class has a row of weights: for the object's mean score of each class, then `MEASURES`.

    Objects are seen whole, so tiles treat this step apart.
    """

    step: Literal["classify_objects"] = "classify_objects"
    weights: tuple[tuple[Weight, ...], ...]
    biases: tuple[Weight, ...]
    function = objects.classify_objects
    words = "Give each object a class, by its looks, size and shape"
    takes, gives = "objects", "classes"

    def at_full_size(self, shrink: int) -> Self:
        for_area = np.array(self.weights)[:, -len(objects.MEASURES)]
        return self.changed(biases=(self.biases - for_area * np.log(shrink**2)).round(3).tolist())

    @classmethod
    def by_best_score(cls, classes: int, scores: int) -> Self:
        weights = np.eye(classes, scores + len(objects.MEASURES))
        return cls(weights=weights.tolist(), biases=[0] * classes)
