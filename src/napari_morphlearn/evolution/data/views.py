"""What a candidate is scored on."""

from dataclasses import dataclass

from ...core.arrays import Array

BACKGROUND, OBJECT, UNKNOWN = 0, 1, 2


@dataclass(frozen=True, eq=False)
class View:
    """Pixels (or a mask), what each should become, and how much this view counts."""

    pixels: Array
    truth: Array
    weight: float = 1
    painted: bool = True
    scale: float = 1

    @property
    def empty(self) -> bool:
        return not (self.truth == OBJECT).any()
