"""What every step has, and the three kinds that tiling tells apart."""

from collections.abc import Callable
from typing import Any, ClassVar

from ..arrays import Array
from ..morphology import objects
from ..morphology.surveys import survey
from ..records import Record


class Step(Record):
    """One operation. A subclass names its function, its sentence and its fields' ranges.

    A plain step is local: a pixel depends only on those within `reach`.
    """

    step: str
    function: ClassVar[Callable[..., Array]]
    words: ClassVar[str]
    takes: ClassVar[str] = "levels"
    gives: ClassVar[str] = "levels"

    @property
    def reach(self) -> int:
        return 0

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "step"}

    def run(self, image: Array) -> Array:
        return type(self).function(image, **self.arguments())

    def picture(self) -> Array | None:
        """The step's element: 1 for object, -1 for background, 0 for neither."""
        return None

    def __str__(self) -> str:
        return self.words.format(**dict(self))


class SurveyStep(Step):
    """A step that also needs a `Survey` of its whole input."""

    def run(self, image: Array) -> Array:
        return type(self).function(image, survey(image), **self.arguments())


class ObjectRule(Step):
    """A step that keeps some connected objects, or holes. Its function reads their table."""

    takes: ClassVar[str] = "mask"
    gives: ClassVar[str] = "mask"
    holes: ClassVar[bool] = False

    @property
    def moments(self) -> bool:
        return False

    def run(self, image: Array) -> Array:
        rule = type(self).function
        return objects.filter_objects(image, rule, self.holes, self.moments, **self.arguments())
