"""The search, as the generator of snapshots that every front end consumes."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ..core.image import common_pixel_size
from ..measurement.scores import Score, score
from ..procedure.chain import Chain
from ..procedure.model import Procedure
from ..procedure.run import run_steps
from ..procedure.steps.base import Step
from ..procedure.steps.grey import Channel
from .data.samples import GoldSample, Patch, classes_of, read_patches
from .data.views import BACKGROUND, OBJECT, UNKNOWN, View
from .genetic import Candidate
from .settings import SearchSettings
from .stages.chain import search_chain
from .stages.split import search_split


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


def score_on(procedure: Procedure, patches: Sequence[Patch]) -> Score:
    found = np.concatenate([procedure.apply(p.pixels, channel_axis=-1)[p.known] for p in patches])
    wanted = np.concatenate([patch.gold[patch.known] for patch in patches])
    return score(found[None], wanted[None], by_class=not procedure.instances)


def _views(patches: list[Patch], label: int | None, taken: Sequence[int]) -> list[View]:
    """One class against the rest. Earlier chains have the pixels of their classes anyway."""
    views = []
    for patch in patches:
        objects = patch.gold > 0 if label is None else patch.gold == label
        truth = np.where(objects, OBJECT, BACKGROUND).astype(np.uint8)
        if taken:
            others = np.isin(patch.gold, taken).view(np.uint8)
            truth[(cv2.erode(others, np.ones((3, 3), np.uint8)) > 0) & ~objects] = UNKNOWN
        truth[~patch.known] = UNKNOWN
        views.append(
            View(np.ascontiguousarray(patch.pixels), truth, weight=2 if objects.any() else 1)
        )
    return sorted(views, key=lambda view: view.empty)


def _chain(label: int, steps: Sequence[Step], channels: int) -> Chain:
    kept = [step for step in steps if channels > 1 or not isinstance(step, Channel)]
    return Chain.checked({"label": label, "steps": kept})


def _chains(
    patches: list[Patch], start: Sequence[Procedure], settings: SearchSettings
) -> Iterator[tuple[dict[int, Candidate], float]]:
    """Yield the best chain of each class, in order of precedence, and their mean fitness."""
    labels = [1] if settings.instances else classes_of(patches)

    def searching(label: int, taken: Sequence[int]) -> Iterator[Candidate]:
        earlier = [c.steps for p in start for c in p.chains if c.label == label]
        views = _views(patches, None if settings.instances else label, taken)
        return search_chain(views, earlier, settings, np.random.default_rng(settings.seed))

    def state() -> tuple[dict[int, Candidate], float]:
        return best, sum(candidate.fitness for candidate in best.values()) / len(best)

    best: dict[int, Candidate] = {}
    if len(labels) > 1:  # a first look at each class: the most distinct one goes first
        first = {label: next(searching(label, [])) for label in labels}
        painted = np.concatenate([patch.gold[patch.known] for patch in patches])
        # The error, against that of claiming every pixel: a class that fills the image looks easy.
        shares = {label: np.mean(painted == label) for label in labels}
        labels.sort(key=lambda n: (1 - first[n].fitness) * (1 + shares[n]) / (1 - shares[n]))
        best = {label: first[label] for label in labels}
    for number, label in enumerate(labels):
        for candidate in searching(label, labels[:number]):
            best[label] = candidate
            yield state()
    if settings.instances:
        chain = best[1]
        found = [run_steps(chain.steps, patch.pixels) for patch in patches]
        golds, knowns = [p.gold for p in patches], [p.known for p in patches]
        rng = np.random.default_rng(settings.seed)
        for split in search_split(found, golds, knowns, settings, rng):
            best[1] = Candidate(chain.fitness, chain.steps + split.steps)
            yield state()


def search_samples(
    samples: Sequence[GoldSample], settings: SearchSettings, start: Sequence[Procedure] = ()
) -> Iterator[Snapshot]:
    """Yield the best procedure so far, until the search stops gaining."""
    began = time.monotonic()
    patches = read_patches(samples, settings.instances)
    channels = patches[0].pixels.shape[-1]
    common = {
        "channels": channels,
        "instances": settings.instances,
        "pixel_size": common_pixel_size([sample.image for sample in samples]),
        "settings": settings.model_dump(),
    }
    shown = None
    for generation, (best, fitness) in enumerate(_chains(patches, start, settings), 1):
        steps = [(label, candidate.steps) for label, candidate in best.items()]
        if steps != shown:
            chains = [_chain(label, chain, channels) for label, chain in steps]
            procedure, shown = Procedure.checked({"chains": chains, **common}), steps
        yield Snapshot(generation, procedure, fitness, patches)
        if 0 < settings.time_limit < time.monotonic() - began:
            return
