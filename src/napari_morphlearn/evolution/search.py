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
    began = time.monotonic()
    earlier = [start] if isinstance(start, Procedure) else start
    earlier = [procedure for procedure in earlier if not procedure.knows_only_good]
    learning = Learning(samples, settings, earlier, priors)
    for generation, (procedure, fitness) in enumerate(learning.procedures(), 1):
        yield Snapshot(generation, procedure, fitness, learning.patches)
        if 0 < settings.time_limit < time.monotonic() - began:
            return
