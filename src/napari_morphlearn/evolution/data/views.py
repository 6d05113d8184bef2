"""What a candidate is scored on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Array

BACKGROUND, OBJECT, UNKNOWN = 0, 1, 2
FULL_WORTH = 256


@dataclass(frozen=True, eq=False)
class View:
    """Levels (or a mask), what each pixel should become, and how much this view counts.

    `classes` numbers the classes from 1, and `objects` the objects; either may be left out.
    `trust` weighs each pixel's truth, where some of it is guessed and not painted.
    """

    pixels: Array
    truth: Array
    weight: float = 1
    painted: bool = True
    scale: float = 1
    classes: Array | None = None
    objects: Array | None = None
    trust: Array | None = None

    @property
    def empty(self) -> bool:
        return not (self.truth == OBJECT).any()

    @property
    def labels(self) -> Array:
        """0 for background, and from 1 for the classes. It means nothing where truth is unknown."""
        found = self.truth == OBJECT
        return found.view(np.uint8) if self.classes is None else np.where(found, self.classes, 0)

    @property
    def worth(self) -> Array:
        """What finding each pixel is worth: `FULL_WORTH` if it is painted as an object, as much
        below 0 if it is painted as background, less if it is guessed, and 0 if it is unknown."""
        signs = np.array([-1, 1, 0], np.int16).take(self.truth)
        if self.trust is None:
            return signs * np.int16(FULL_WORTH)
        return signs * np.ceil(FULL_WORTH * self.trust).astype(np.int16)

    def of_class(self, number: int) -> "View":
        """That class against all the rest."""
        truth = np.where(self.truth == UNKNOWN, UNKNOWN, self.labels == number).astype(np.uint8)
        return replace(
            self,
            truth=truth,
            classes=None,
            painted=self.painted and (self.empty or bool((truth == OBJECT).any())),
        )

    def moved(self, pixels: Array, move: Callable[[Array], Array]) -> "View":
        """With new pixels, and with what is known of each pixel moved to match."""
        maps = {name: getattr(self, name) for name in ("truth", "classes", "objects", "trust")}
        known = {name: move(value) for name, value in maps.items() if value is not None}
        return replace(self, pixels=pixels, **known)  # type: ignore[arg-type]

    def cropped(self, window: tuple[slice, slice]) -> "View":
        return self.moved(self.pixels[window], lambda each: np.ascontiguousarray(each[window]))
