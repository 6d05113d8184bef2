"""The default genetic algorithm, over chains whose slots each hold one step or none."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..core.threads import spread
from ..procedure.steps.base import Step
from .settings import SearchSettings

Genome: TypeAlias = Any
"""A named tuple, with a value for each slot."""
Slots: TypeAlias = Mapping[str, "Gene"]
"""The gene for each of a genome's fields."""
_BATCH = 8  # candidates between two snapshots
_GAIN = 0.002  # a smaller rise in fitness does not renew the patience


@dataclass(frozen=True)
class Candidate:
    """A genome's fitness, and its steps with everything that scoring derived filled in."""

    fitness: float
    steps: tuple[Step, ...]
    genome: Genome = None
    screening_score: float = 0  # on the first view alone, which decides on a full score
    score: float = 0  # its fitness before its steps paid for their place


class Gene(Protocol):
    """A family of values for a slot."""

    def draw(self, rng: np.random.Generator) -> Any: ...
    def mutate(self, value: Any, rng: np.random.Generator) -> Any: ...
    def holds(self, value: Any) -> bool: ...


@dataclass(frozen=True)
class Ordinal:
    """Values in order: a mutation moves to a neighbour."""

    values: Sequence[Any]

    def draw(self, rng: np.random.Generator) -> Any:
        return self.values[int(rng.integers(len(self.values)))]

    def mutate(self, value: Any, rng: np.random.Generator) -> Any:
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

    def mutate(self, value: Any, rng: np.random.Generator) -> Any:
        if value is None or rng.random() < 0.3:
            return self.draw(rng)
        return next(f for f in self.families if f.holds(value)).mutate(value, rng)

    def holds(self, value: Any) -> bool:
        return any(family.holds(value) for family in self.families)


@dataclass(frozen=True)
class RecordGene:
    """The steps of one kind, with a gene for each field."""

    kind: Callable[..., Any]
    genes: dict[str, Gene] = field(default_factory=dict)

    def draw(self, rng: np.random.Generator) -> Any:
        return self.kind(**{name: gene.draw(rng) for name, gene in self.genes.items()})

    def mutate(self, value: Any, rng: np.random.Generator) -> Any:
        if not self.genes:
            return value
        name = list(self.genes)[rng.integers(len(self.genes))]
        return value.model_copy(update={name: self.genes[name].mutate(getattr(value, name), rng)})

    def holds(self, value: Any) -> bool:
        return type(value) is self.kind and all(
            gene.holds(getattr(value, name)) for name, gene in self.genes.items()
        )


def fill_slots(slots: Slots, steps: Sequence[Step]) -> dict[str, Step]:
    """Put each step in the next slot that can hold it."""
    filled, free = {}, list(slots)
    for step in steps:
        if name := next((name for name in free if slots[name].holds(step)), None):
            filled[name], free = step, free[free.index(name) + 1 :]
    return filled


def breed(slots: Slots, ranked: list[Candidate], rng: np.random.Generator) -> Genome:
    """Tournaments pick the parents; uniform crossover and a mutation or two make the child."""
    mother, father = (
        ranked[min(at)].genome for at in rng.integers(len(ranked), size=(2, 3)).tolist()
    )
    child, names = mother._asdict(), list(slots)
    mutations = 2 if rng.random() < 0.4 else 1
    if rng.random() < 0.4:
        for name in compress(names, rng.integers(2, size=len(names))):
            child[name] = getattr(father, name)
        mutations -= 1
    for name in [names[rng.integers(len(names))] for _ in range(mutations)]:
        child[name] = slots[name].mutate(child[name], rng)
    return mother._replace(**child)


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
    slots: Slots,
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
        children = [breed(slots, ranked, rng) for _ in range(3 * _BATCH)]
        ranked = add([child for child in dict.fromkeys(children) if child not in seen][:_BATCH])
        yield ranked[0]
        idle += _BATCH
        if ranked[0].fitness > record + _GAIN:
            record, idle = ranked[0].fitness, 0
        if idle >= patience:
            break
    while True:
        best = ranked[0].genome
        steps = [name for name in slots if isinstance(getattr(best, name), Step)]
        ranked = add([best._replace(**{name: None}) for name in steps])
        yield ranked[0]
        if ranked[0].genome == best:
            return
