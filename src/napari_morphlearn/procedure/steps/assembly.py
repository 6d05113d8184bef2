"""The steps that a plan adds around a procedure's own. They are never saved."""

from typing import Literal

from ...core import colour
from ...morphology import labelling
from .base import Step


class ExpectChannels(Step):
    step: Literal["channels"] = "channels"
    count: int
    grey_will_do: bool
    function = colour.expect_channels
    words = "Check that the image has the procedure's channels"
    takes, gives = "channels", "channels"


class Usable(Step):
    step: Literal["usable"] = "usable"
    function = labelling.usable_pixels
    words = "Find the pixels that have a value and lie in the region"
    takes, gives = "pixels", "mask"


class Restrict(Step):
    step: Literal["restrict"] = "restrict"
    function = labelling.restrict
    words = "Keep what lies on those pixels"
    takes, gives = "mask", "mask"


class PaintClasses(Step):
    step: Literal["classes"] = "classes"
    values: tuple[int, ...]
    dtype: str
    function = labelling.paint_classes
    words = "Give each class its label"
    takes, gives = "mask", "labels"


class Connect(Step):
    step: Literal["connect"] = "connect"
    function = labelling.connected_pieces
    words = "Take each connected piece as an object"
    takes, gives = "mask", "objects"


class Number(Step):
    """Objects get their numbers from the whole image, so tiles treat this step apart."""

    step: Literal["number"] = "number"
    function = labelling.number_usable
    words = "Number the objects in reading order"
    takes, gives = "objects", "labels"
