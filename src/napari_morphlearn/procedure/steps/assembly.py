"""The steps that a plan adds around a procedure's own. They are never saved."""

from collections.abc import Callable
from typing import Any, Literal

from ...core import colour
from ...core.arrays import Array
from ...morphology import captions, labelling, missing
from .base import ObjectRule, Step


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


class FlatBlack(Step):
    step: Literal["black"] = "black"
    function = missing.flat_black
    words = "Find black areas"
    takes, gives = "channels", "mask"

    @property
    def reach(self) -> int:
        return missing.FLAT


class Surround(ObjectRule):
    step: Literal["surround"] = "surround"
    function = missing.along_the_frame
    words = "Those that lie along the frame are a surround"


class Field(Step):
    step: Literal["field"] = "field"
    function = missing.without_surround
    words = "Leave the surround out"
    takes, gives = "mask", "mask"

    @property
    def reach(self) -> int:
        return missing.FRINGE + 1


class AsBackground(Step):
    step: Literal["padded"] = "padded"
    function = missing.as_background
    words = "Give the surround the background's level, so that it makes no edge"
    takes = "calibrated"
    gives = "calibrated"


class WithoutCaptions(Step):
    step: Literal["specimen"] = "specimen"
    height: int
    function = captions.without_captions
    words = "Leave out any scale bar that is drawn on the image, with its caption"
    takes = "mask"
    gives = "mask"

    @property
    def reach(self) -> int:
        return captions.BAR + captions.CAPTION + captions.HALO


class ContinueOutwards(Step):
    step: Literal["levels"] = "levels"
    function = missing.continue_outwards
    words = "Continue the image into the pixels that are left out, so that they make no edge"
    takes, gives = "calibrated", "calibrated"

    @property
    def reach(self) -> int:
        return 2 * missing.CONTINUED


class AllObjects(Step):
    step: Literal["objects"] = "objects"
    apart: bool
    function = labelling.all_objects
    words = "Take the objects of every class"
    takes, gives = "labels", "mask"

    @property
    def reach(self) -> int:
        return 1


class Restrict(Step):
    step: Literal["restrict"] = "restrict"
    function = labelling.restrict
    words = "Keep what lies on those pixels"
    takes, gives = "mask", "mask"


class SeedStrong(Step):
    step: Literal["strong"] = "strong"
    levels: tuple[int, ...]
    function = labelling.seed_strong
    words = "Seed the places whose response is strong enough for the tolerance"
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


class Floor(Step):
    """Levels under a threshold do not matter to it, and without them a plane packs small."""

    step: Literal["floor"] = "floor"
    level: int
    function = labelling.floored
    words = "Raise the lowest levels"


class Attraction(Step):
    step: Literal["attraction"] = "attraction"
    levels: tuple[int, ...]
    scales: tuple[float, ...]
    function = labelling.attraction
    words = "Say how surely each pixel lies inside one object"
    takes = "labels"


class Settled(Step):
    """In the place of a step that measures its image, once a whole z-stack has been measured."""

    step: Literal["settled"] = "settled"
    own: Step
    work: Callable[..., Array]

    @property
    def reach(self) -> int:
        return self.own.reach

    def run(self, *inputs: Any) -> Array:
        return self.work(*inputs)
