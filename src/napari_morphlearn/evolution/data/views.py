"""What a candidate is scored on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...core.arrays import Array
from ...morphology import scaling

BACKGROUND, OBJECT, UNKNOWN = 0, 1, 2
FULL_WORTH = 256


@dataclass(frozen=True, eq=False)
class View:
    """Levels (or a mask), what each pixel should become, and how much this view counts.

    `classes` numbers the classes from 1, and `objects` the objects; either may be left out.
    `trust` weighs each pixel's truth, where some of it is guessed and not painted.
    `stated` marks the objects that strokes have joined or parted.
    """

    pixels: Array
    truth: Array
    weight: float = 1
    painted: bool = True
    scale: float = 1
    classes: Array | None = None
    objects: Array | None = None
    trust: Array | None = None
    stated: Array | None = None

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
        names = "truth", "classes", "objects", "trust", "stated"
        maps = {name: getattr(self, name) for name in names}
        known = {name: move(value) for name, value in maps.items() if value is not None}
        return replace(self, pixels=pixels, **known)  # type: ignore[arg-type]

    def shrunk(self, factor: int) -> "View":
        """On a coarser grid, where each pixel has the label of most of its square."""
        if factor == 1:
            return self
        y, x = (np.minimum(np.arange(0, n, factor) + factor // 2, n - 1) for n in self.truth.shape)
        view = self.moved(scaling.shrink(self.pixels, factor), lambda each: each[y][:, x])
        labels = np.where(self.truth == UNKNOWN, np.uint8(255), self.labels)
        values = np.flatnonzero(cv2.calcHist([labels], [0], None, [256], [0, 256]))
        counts = [scaling.square_sums(labels == value, factor) for value in values]
        middles = labels[y][:, x]  # they decide a tie
        most = np.argmax([2 * n + (middles == v) for n, v in zip(counts, values)], axis=0)
        labels = values.astype(np.uint8)[most]
        truth = np.where(labels == 255, UNKNOWN, labels > 0).astype(np.uint8)
        return replace(view, truth=truth, classes=None if self.classes is None else labels)

    def cropped(self, window: tuple[slice, slice]) -> "View":
        return self.moved(self.pixels[window], lambda each: np.ascontiguousarray(each[window]))
