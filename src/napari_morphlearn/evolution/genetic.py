"""The default genetic algorithm, over chains whose slots each hold one step or none."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..compute import spread
from ..procedure.step import Step
from .settings import SearchSettings

Genome: TypeAlias = tuple[Any, ...]
_BATCH = 8  # candidates between two snapshots
_GAIN = 0.002  # a smaller rise in fitness does not renew the patience


@dataclass(frozen=True)
class Candidate:
    """A genome's fitness, and its steps with everything that scoring derived filled in."""

    fitness: float
    steps: tuple[Step, ...]
    genome: Genome = ()
    glance: float = 0  # its score in the quick first look that decides on a full one


class Gene(Protocol):
    """A family of values for a slot."""

    def draw(self, rng: np.random.Generator) -> Any: ...
    def nudge(self, value: Any, rng: np.random.Generator) -> Any: ...
    def holds(self, value: Any) -> bool: ...


@dataclass(frozen=True)
class Ladder:
    """Values in order: a nudge moves to a neighbour."""

    values: Sequence[Any]

    def draw(self, rng: np.random.Generator) -> Any:
        return self.values[int(rng.integers(len(self.values)))]

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        at = self.values.index(value)
        near = [i for i in (at - 2, at - 1, at - 1, at + 1, at + 1, at + 2) if i >= 0]
        near = [i for i in near if i < len(self.values)]
        return self.values[near[rng.integers(len(near))]] if near else value

    def holds(self, value: Any) -> bool:
        return value in self.values


@dataclass(frozen=True)
class Choice:
    """One of several families, or nothing at all with the chance `skip`."""

    families: Sequence[Gene]
    skip: float = 0

    def draw(self, rng: np.random.Generator) -> Any:
        if rng.random() < self.skip:
            return None
        return self.families[int(rng.integers(len(self.families)))].draw(rng)

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        if value is None or rng.random() < 0.3:
            return self.draw(rng)
        return next(f for f in self.families if f.holds(value)).nudge(value, rng)

    def holds(self, value: Any) -> bool:
        return any(family.holds(value) for family in self.families)


@dataclass(frozen=True)
class Family:
    """The steps of one kind, with a gene for each field."""

    kind: Callable[..., Any]
    genes: dict[str, Gene] = field(default_factory=dict)

    def draw(self, rng: np.random.Generator) -> Any:
        return self.kind(**{name: gene.draw(rng) for name, gene in self.genes.items()})

    def nudge(self, value: Any, rng: np.random.Generator) -> Any:
        if not self.genes:
            return value
        name = list(self.genes)[rng.integers(len(self.genes))]
        return value.model_copy(update={name: self.genes[name].nudge(getattr(value, name), rng)})

    def holds(self, value: Any) -> bool:
        return type(value) is self.kind and all(
            gene.holds(getattr(value, name)) for name, gene in self.genes.items()
        )


def genome_from(slots: Sequence[Gene], steps: Sequence[Step]) -> list[Any]:
    """Put each step in the next slot that can hold it."""
    genome: list[Any] = [None] * len(slots)
    free = 0
    for step in steps:
        at = next((i for i in range(free, len(slots)) if slots[i].holds(step)), None)
        if at is not None:
            genome[at], free = step, at + 1
    return genome


def _breed(slots: Sequence[Gene], ranked: list[Candidate], rng: np.random.Generator) -> Genome:
    """Tournaments pick the parents; uniform crossover and a mutation or two make the child."""
    mother, father = (
        ranked[min(at)].genome for at in rng.integers(len(ranked), size=(2, 3)).tolist()
    )
    child, changes = list(mother), 1 + (rng.random() < 0.4)
    if rng.random() < 0.4:
        child = [pair[at] for *pair, at in zip(mother, father, rng.integers(2, size=len(slots)))]
        changes -= 1
    for at in [int(rng.integers(len(slots))) for _ in range(changes)]:
        child[at] = slots[at].nudge(child[at], rng)
    return tuple(child)


def _survivors(candidates: list[Candidate], size: int) -> list[Candidate]:
    """The fittest, but at most three with the same kinds of step, to keep variety."""
    kinds: Counter[tuple[type, ...]] = Counter()
    kept = []
    for candidate in sorted(candidates, key=lambda c: -c.fitness):
        kind = tuple(map(type, candidate.genome))
        kinds[kind] += 1
        if kinds[kind] <= 3:
            kept.append(candidate)
    return kept[:size]


def generations(
    slots: Sequence[Gene],
    evaluate: Callable[..., Candidate],
    seeds: Sequence[Genome],
    settings: SearchSettings,
    rng: np.random.Generator,
    patience: int,
) -> Iterator[Candidate]:
    """Yield the best so far after each batch, and last with its idle steps dropped.

    `evaluate(genome, leader=)` may give up early on a genome that looks worse than the leader, and
    then reports a fitness under the leader's.
    All chance is drawn on this thread, so the number of threads does not change the result.
    """
    seen: set[Genome] = set()
    ranked: list[Candidate] = []

    def add(genomes: Sequence[Genome]) -> list[Candidate]:
        fresh = [genome for genome in dict.fromkeys(genomes) if genome not in seen]
        seen.update(fresh)
        scored = spread(partial(evaluate, leader=ranked[0] if ranked else None), fresh)
        return _survivors(ranked + scored, settings.population)

    for part in [seeds[:2], *(seeds[at : at + _BATCH] for at in range(2, len(seeds), _BATCH))]:
        ranked = add(part)
        yield ranked[0]
    record, idle = ranked[0].fitness, 0
    for _ in range(settings.generations):
        children = [_breed(slots, ranked, rng) for _ in range(3 * _BATCH)]
        ranked = add([child for child in dict.fromkeys(children) if child not in seen][:_BATCH])
        yield ranked[0]
        idle += _BATCH
        if ranked[0].fitness > record + _GAIN:
            record, idle = ranked[0].fitness, 0
        if idle >= patience:
            break
    while True:
        best = ranked[0].genome
        steps = [at for at, value in enumerate(best) if isinstance(value, Step)]
        ranked = add([(*best[:at], None, *best[at + 1 :]) for at in steps])
        yield ranked[0]
        if ranked[0].genome == best:
            return
