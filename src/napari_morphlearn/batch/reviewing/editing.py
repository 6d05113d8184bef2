"""Edits to one scene's objects. Each gives new objects, and leaves the old ones as they are."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.measure import label

from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...core.volumes import Compressed, compressed
from ..per_image.corrections import one_piece_each


@dataclass(frozen=True)
class Objects:
    """Numbered objects, and each number's label value."""

    numbers: Compressed
    classes: dict[int, int]

    def check(self, chosen: Collection[int], fewest: int = 1) -> list[int]:
        if unknown := set(chosen) - set(self.classes):
            raise MorphLearnError(f"There is no object {unknown.pop()}.")
        if len(set(chosen)) < fewest:
            raise MorphLearnError(
                "Select an object first." if fewest == 1 else "Select two or more objects first."
            )
        return sorted(set(chosen))

    def without(self, chosen: Collection[int]) -> "Objects":
        gone = self.check(chosen)
        return Objects(
            self.numbers.mapped(lambda own: np.where(np.isin(own, gone), 0, own)), self.classes
        )

    def merged(self, chosen: Collection[int]) -> "Objects":
        """They take the lowest of their numbers, and its class. They need not touch."""
        first, *others = self.check(chosen, fewest=2)
        return Objects(
            self.numbers.mapped(lambda own: np.where(np.isin(own, others), first, own)),
            self.classes,
        )

    def reclassed(self, chosen: Collection[int], value: int) -> "Objects":
        return Objects(self.numbers, self.classes | dict.fromkeys(self.check(chosen), value))

    def repainted(self, painted: Array, new_class: int) -> "Objects":
        """An object that the painting parts becomes several. One that was merged stays so."""
        before = self.numbers.whole()
        changed = before != painted
        touched = set(np.unique(np.append(before[changed], painted[changed])).tolist()) - {0}
        parted = {
            n for n in touched if label(painted == n).max() > max(1, label(before == n).max())
        }
        numbers = one_piece_each(compressed(painted), whole=set(self.classes) - parted)
        now = numbers.whole()
        present, first = np.unique(now, return_index=True)
        parents = painted.ravel()[first].tolist()
        classes = {
            n: self.classes.get(p, new_class) for n, p in zip(present.tolist(), parents) if n
        }
        return Objects(numbers, classes)

    def split(self, line: Array, crossed: Collection[int]) -> "Objects":
        """Along a line, which cuts through all their planes. Its pixels go to the nearest part."""
        before = self.numbers.whole()
        line = ndimage.binary_dilation(line, np.ones((2, 2)))  # or parts would meet at its corners
        line = line & np.isin(before, list(crossed))
        cut = self.repainted(np.where(line, 0, before), 0)
        if not set(cut.classes) - set(self.classes):
            raise MorphLearnError("Draw the line all the way through an object.")
        after = cut.numbers.whole()
        for number in np.unique(before[line & (before > 0)]):
            (box,) = ndimage.find_objects((before == number).view(np.uint8))
            own = before[box] == number
            parts = np.where(own, after[box], 0)
            nearest = ndimage.distance_transform_edt(
                parts == 0, return_distances=False, return_indices=True
            )
            after[box][own] = parts[tuple(nearest)][own] if parts.any() else number
        return Objects(compressed(after), self.classes | cut.classes)
