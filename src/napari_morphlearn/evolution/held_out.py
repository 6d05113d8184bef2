"""Scoring each gold sample by a search that does not see it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import MorphLearnError
from ..scores import Overall, Score, overall
from .gold import as_samples, read_patches
from .search import Snapshot, search
from .settings import SearchSettings


def held_out_folds(
    images: Any, golds: Any, *, where: Any = None, channel_axis: int | None = None, **options: Any
) -> Iterator[Score | None]:
    """Learn without each sample in turn and yield the score on it; None while still learning."""
    samples = as_samples(images, golds, where)
    options.pop("start", None)  # an earlier procedure has seen every sample
    instances = SearchSettings.checked({"instances": options.get("instances", False)}).instances
    painted = [i for i, (_, gold, _) in enumerate(samples) if np.any(gold)]
    if len(painted) < 2:
        raise MorphLearnError("A held-out score needs at least two gold samples with objects.")
    for left_out in painted:
        rest = [sample for i, sample in enumerate(samples) if i != left_out]
        some_images, some_golds, some_wheres = map(list, zip(*rest))
        for last in search(  # noqa: B007
            some_images, some_golds, where=some_wheres, channel_axis=channel_axis, **options
        ):
            yield None
        patches = read_patches([samples[left_out]], channel_axis, instances)
        yield Snapshot(0, last.procedure, 0, patches).score


def held_out_score(images: Any, golds: Any, **options: Any) -> Overall:
    """What to expect on new images: each sample's score from a search that did not see it."""
    return overall(filter(None, held_out_folds(images, golds, **options)))
