"""The steps that a plan adds to go to a procedure's working scale and back. None is saved."""

from typing import Literal

from ...morphology import scaling
from .base import Step


class ToCoarse(Step):
    """Its result is on a grid that is `factor` times coarser than its inputs'."""

    factor: int


class ToFine(Step):
    """Its first input is on the coarser grid. Its second, and its result, are on the image's."""

    factor: int

    @property
    def reach(self) -> int:
        return self.factor


class Shrink(ToCoarse):
    step: Literal["shrink"] = "shrink"
    function = scaling.shrink
    words = "Average squares of {factor} px a side"
    takes = "calibrated"
    gives = "calibrated"


class Touched(ToCoarse):
    step: Literal["touched"] = "touched"
    function = scaling.touched
    words = "Take the squares of {factor} px a side that hold any of the mask"
    takes = "mask"
    gives = "mask"


class ThinlyCovered(ToCoarse):
    step: Literal["thin"] = "thin"
    function = scaling.thinly_covered
    words = "Take the squares that are mostly background or seam"
    takes = "mask"
    gives = "mask"


class Enlarge(ToFine):
    step: Literal["enlarge"] = "enlarge"
    function = scaling.enlarge
    words = "Interpolate the levels at full size"


class EnlargeObjects(ToFine):
    step: Literal["outlines"] = "outlines"
    function = scaling.enlarge_objects
    words = "Give the objects their outlines at full size"
    takes = "labels"
    gives = "labels"
