"""What the values of gold masks mean. The command, Python and the docks all come through here."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Array, Lazy
from ...core.channels import are_named
from ...core.colour import hardened
from ...core.errors import MorphLearnError
from ...core.tiles import Grid, read_window
from ...measurement.numbering import FEWEST_NUMBERED, numbers_objects
from ...morphology.objects import MAX_CLASSES
from ...procedure.model import Procedure
from ..settings import SearchSettings
from .samples import GoldSample, Patch, classes_of, read_patches


def _has_a_zero(gold: Lazy) -> bool:
    windows = Grid(gold.shape[-2:]).windows
    tiles = (read_window(gold[i], w) for i in np.ndindex(gold.shape[:-2]) for w in windows)
    return not all(tile.all() for tile in tiles)


def _cleaned(gold: Lazy, background: int) -> Lazy:
    if isinstance(gold, np.ndarray):
        gold = hardened(gold)
    return np.where(gold == background, gold.dtype.type(0), gold) if background > 0 else gold


def _check_background(samples: Sequence[GoldSample]) -> None:
    if any(_has_a_zero(sample.gold) for sample in samples):
        return
    first = samples[0].gold[(0,) * (samples[0].gold.ndim - 2)]
    values = np.unique(read_window(first, Grid(first.shape).windows[0])).tolist()
    if len(values) > 1:
        raise MorphLearnError(
            f"The gold has no 0, so it is not clear what is background. Its values are "
            f"{', '.join(f'{value:g}' for value in values[:MAX_CLASSES])}. Name the background's "
            "with the background option (--background), or give 0 there if all are classes."
        )


def _in_one_channel_order(samples: Sequence[GoldSample]) -> list[GoldSample]:
    names = samples[0].image.channels
    if not are_named(names):
        return list(samples)
    return [
        replace(sample, image=sample.image.for_model(len(names), names))
        if are_named(sample.image.channels) and not samples[0].image.rgb
        else sample
        for sample in samples
    ]


def _differ_in_white(golds: Sequence[Array]) -> bool:
    """Whether one class was saved as 0/1 here and as 0/255 there."""
    single = all(len(np.unique(gold[gold > 0])) < 2 for gold in golds)
    return single and {1, 255} <= {int(gold.max()) for gold in golds}


def _are_objects(patches: Sequence[Patch], settings: SearchSettings) -> bool:
    if settings.gold_values != "auto":
        return settings.gold_values == "objects"
    golds = [patch.gold for patch in patches]
    if settings.instances:
        return numbers_objects(golds)
    most = max(len(np.unique(gold[gold > 0])) for gold in golds)
    if most <= MAX_CLASSES and numbers_objects(golds, FEWEST_NUMBERED):
        raise MorphLearnError(
            f"The gold has {most} values with about one piece each, which could be classes or "
            "numbered objects. Say which with the gold values option (--gold-values classes, or "
            "objects), or split touching objects (--instances)."
        )
    return most > MAX_CLASSES


def understood(
    samples: Sequence[GoldSample], settings: SearchSettings
) -> tuple[list[GoldSample], list[Patch], SearchSettings]:
    """The samples with plain golds, their painted parts, and settings that leave nothing open."""
    if settings.background < 0:
        _check_background(samples)
    samples = [
        replace(sample, gold=_cleaned(sample.gold, settings.background))
        for sample in _in_one_channel_order(samples)
    ]
    patches = read_patches(samples)
    if _differ_in_white([patch.gold for patch in patches]):
        samples = [replace(sample, gold=sample.gold > 0) for sample in samples]
        patches = read_patches(samples)
    if _are_objects(patches, settings):
        return samples, patches, settings.changed(gold_values="objects", instances=True)
    if len(classes_of(patches)) > MAX_CLASSES:
        raise MorphLearnError(
            f"The gold has more than {MAX_CLASSES} label values, the limit for classes. If each "
            "value is one object, say so with the gold values option (--gold-values objects)."
        )
    return samples, patches, settings.changed(gold_values="classes")


def classes_meant(patches: Sequence[Patch], settings: SearchSettings) -> list[int]:
    """The label value of each class. Objects that are numbered are all of class 1."""
    classes = classes_of(patches)
    if settings.gold_values == "objects" or (settings.instances and len(classes) == 1):
        return [1]
    return classes


def without_background(gold: Lazy, procedure: Procedure) -> Lazy:
    """A gold to score a procedure by, read as those that it was learnt from."""
    background = procedure.settings.get("background", -1)
    return _cleaned(gold, background if isinstance(background, int) else -1)
