"""Genes for structuring elements."""

from dataclasses import dataclass

import numpy as np

from ...procedure.steps.element import Element
from ..genetic import Choice, Ordinal, RecordGene


@dataclass(frozen=True)
class Pattern:
    """A free 5×5 element, as in the paper. A mutation flips a pixel, and mostly its mirror."""

    def draw(self, rng: np.random.Generator) -> Element:
        half = rng.random((5, 5)) < rng.uniform(0.1, 0.5)
        half[2, 2] = True
        return Element.learnt(half | half[::-1, ::-1])

    def mutate(self, value: Element, rng: np.random.Generator) -> Element:
        footprint = value.footprint()
        y, x = rng.integers(5, size=2)
        footprint[y, x] ^= True
        if rng.random() < 0.7:
            footprint[4 - y, 4 - x] = footprint[y, x]
        return Element.learnt(footprint) if footprint.any() else value

    def holds(self, value: Element) -> bool:
        return len(value.rows) == 5


def named(shapes: list[str], radii: list[int]) -> RecordGene:
    return RecordGene(Element, {"shape": Ordinal(shapes), "radius": Ordinal(radii)})


DISC_RADII = [1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 32]
BOX_RADII = [*DISC_RADII, 40, 48, 60]
SMALL = named(["disc", "square", "diamond"], [1, 2, 3, 4])
ANY = Choice(
    [
        named(["disc"], DISC_RADII),
        named(["square"], BOX_RADII),
        named(["diamond", "row", "column"], BOX_RADII),
    ]
)
