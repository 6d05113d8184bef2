"""The optimizer's front door: a generator of snapshots, and the function that consumes it."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from ..arrays import Array
from ..procedure.grey_steps import Channel
from ..procedure.procedure import Chain, Procedure, run_steps
from ..procedure.step import Step
from ..records import PixelSize, as_pixel_size
from ..scores import Score, score
from .chain_search import search_chain
from .genetic import Candidate
from .gold import Patch, as_samples, classes_of, read_patches
from .settings import SearchSettings
from .split_search import search_split
from .views import BACKGROUND, OBJECT, UNKNOWN, View


@dataclass(frozen=True)
class Snapshot:
    """The best procedure after some generations. `fitness` runs from about 0 to 1."""

    generation: int
    procedure: Procedure
    fitness: float
    patches: list[Patch] = field(repr=False, compare=False)

    @cached_property
    def results(self) -> list[Array]:
        return [self.procedure.apply(patch.pixels, channel_axis=-1) for patch in self.patches]

    @cached_property
    def score(self) -> Score:
        """On the painted pixels. New images will score lower."""
        found = np.concatenate([r[p.known] for r, p in zip(self.results, self.patches)])
        wanted = np.concatenate([patch.gold[patch.known] for patch in self.patches])
        return score(found[None], wanted[None], by_class=not self.procedure.instances)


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


def search(
    image: Any,
    gold: Any,
    *,
    where: Any = None,
    channel_axis: int | None = None,
    start: Procedure | Sequence[Procedure] = (),
    pixel_size: PixelSize | float | None = None,
    **settings: Any,
) -> Iterator[Snapshot]:
    """Yield the best procedure so far, until the search stops gaining. See `evolve`."""
    began, chosen = time.monotonic(), SearchSettings.checked(settings)
    patches = read_patches(as_samples(image, gold, where), channel_axis, chosen.instances)
    channels = patches[0].pixels.shape[-1]
    common = {
        "channels": channels,
        "instances": chosen.instances,
        "pixel_size": as_pixel_size(pixel_size),
        "settings": chosen.model_dump(),
    }
    earlier = [start] if isinstance(start, Procedure) else start
    shown = None
    for generation, (best, fitness) in enumerate(_chains(patches, earlier, chosen), 1):
        steps = [(label, candidate.steps) for label, candidate in best.items()]
        if steps != shown:
            chains = [_chain(label, chain, channels) for label, chain in steps]
            procedure, shown = Procedure.checked({"chains": chains, **common}), steps
        yield Snapshot(generation, procedure, fitness, patches)
        if 0 < chosen.time_limit < time.monotonic() - began:
            return


def evolve(image: Any, gold: Any, **options: Any) -> Procedure:
    """Learn a procedure that turns `image` into `gold`, and carries over to images like it.

    Parameters
    ----------
    image, gold : arrays, or two lists of arrays
        In `gold`, 0 is background and every other value is a class. Of a stack, only the planes
        with some gold count.
    where : boolean array, or a list with one (or None) for each image
        Only these pixels of `gold` count.
    channel_axis : int
        The axis of `image` that holds colours or channels.
    start : Procedure, or several
        Earlier results to go on from.
    pixel_size : float, or (height, width)
        In micrometres. The procedure stores it.
    **settings
        The fields of `SearchSettings`: `seed`, `method`, `instances`, `time_limit` and more.
    """
    return deque(search(image, gold, **options), maxlen=1)[0].procedure
