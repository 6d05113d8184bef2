"""What every step has, and the three kinds that tiling tells apart."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from ...core.arrays import Array
from ...core.records import Record
from ...morphology import objects
from ...morphology.statistics import statistics_of


class Step(Record):
    """One operation of a procedure. ``str(step)`` says in words what it does.

    A subclass names its function, its sentence and its fields' ranges. A plain step is local: a
    pixel depends only on those within `reach`.
    """

    step: str
    function: ClassVar[Callable[..., Any]]
    words: ClassVar[str]
    takes: ClassVar[str] = "levels"
    gives: ClassVar[str] = "levels"

    @property
    def reach(self) -> int:
        return 0

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "step"}

    def run(self, *inputs: Any) -> Array:
        return type(self).function(*inputs, **self.arguments())

    def at_full_size(self, shrink: int) -> Self:
        """The step that does to the image what this one does at the working scale.

        Filters and the watershed stay as they are, since they run at that scale.
        """
        return self

    def picture(self) -> Array | None:
        """The step's element: 1 for object, -1 for background, 0 for neither."""
        return None

    def __str__(self) -> str:
        return self.words.format(**dict(self))


class StatisticsStep(Step):
    """A step that also needs the `ImageStatistics` of its whole input."""

    def run(self, *inputs: Any) -> Array:
        (image,) = inputs
        return type(self).function(image, statistics_of(image), **self.arguments())


class ObjectRule(Step):
    """A step that keeps some connected objects, or holes. Its function reads their table."""

    takes: ClassVar[str] = "mask"
    gives: ClassVar[str] = "mask"
    holes: ClassVar[bool] = False

    @property
    def moments(self) -> bool:
        return False

    def run(self, *inputs: Any) -> Array:
        (image,), rule = inputs, type(self).function
        return objects.filter_objects(image, rule, self.holes, self.moments, **self.arguments())
