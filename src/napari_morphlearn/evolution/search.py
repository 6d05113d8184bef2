"""The search, as the generator of snapshots that every front end consumes."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..measurement.scores import Score
from ..procedure.model import Procedure
from .data.samples import GoldSample, Patch, score_on
from .learning import Learning
from .priors import PRIORS, Priors
from .settings import SearchSettings
from .stages.across import filtered, most_promising


@dataclass(frozen=True)
class Snapshot:
    """The state of a search.

    Attributes
    ----------
    generation : int
    procedure : Procedure
        The best so far.
    fitness : float
        From about 0 to 1.
    """

    generation: int
    procedure: Procedure
    fitness: float
    patches: list[Patch] = field(repr=False, compare=False)

    @cached_property
    def score(self) -> Score:
        """On the painted pixels. New images will score lower."""
        return score_on(self.procedure, self.patches)


def search_samples(
    samples: Sequence[GoldSample],
    settings: SearchSettings,
    start: Procedure | Sequence[Procedure] = (),
    priors: Priors = PRIORS,
) -> Iterator[Snapshot]:
    """Yield the best procedure so far, until the search stops gaining."""
    began, earlier = time.monotonic(), [start] if isinstance(start, Procedure) else start
    earlier = [procedure for procedure in earlier if not procedure.knows_only_good]
    for generation, found in enumerate(_found(samples, settings, earlier, priors), 1):
        yield Snapshot(generation, *found)
        if 0 < settings.time_limit < time.monotonic() - began:
            return


def _found(
    samples: Sequence[GoldSample],
    settings: SearchSettings,
    earlier: Sequence[Procedure],
    priors: Priors,
) -> Iterator[tuple[Procedure, float, list[Patch]]]:
    """Plane by plane first. With several planes of a z-stack painted, then also across planes."""
    flat = Learning(samples, settings, earlier, priors)
    for procedure, fitness in flat.procedures():
        yield (best := (procedure, fitness, flat.patches))
    if settings.method == "paper" or not (
        across := most_promising(procedure, flat.samples, flat.patches)
    ):
        return
    solid = Learning(filtered(samples, across), settings, [*earlier, procedure], priors)
    for last in solid.procedures():
        yield best
        other, own = last
    if own > fitness + priors.across_price:
        yield other.changed(across=across, provenance=procedure.provenance), own, solid.patches
