"""Scoring each gold sample by a search that does not see it."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.errors import MorphLearnError
from ..measurement.scores import Score
from .data.meaning import understood
from .data.samples import GoldSample, read_patches, score_on
from .search import search_samples
from .settings import SearchSettings


def held_out_folds(
    samples: Sequence[GoldSample], settings: SearchSettings
) -> Iterator[Score | None]:
    """Learn without each sample in turn and yield the score on it; None while still learning."""
    samples, _, settings = understood(samples, settings)
    settings = settings.changed(background=0)  # the golds are now plain
    painted = [sample for sample in samples if np.any(sample.gold)]
    if len(painted) < 2:
        raise MorphLearnError("A held-out score needs at least two gold samples with objects.")
    for left_out in painted:
        rest = [sample for sample in samples if sample is not left_out]
        for snapshot in search_samples(rest, settings):
            procedure = snapshot.procedure
            yield None
        yield score_on(procedure, read_patches([left_out]))
