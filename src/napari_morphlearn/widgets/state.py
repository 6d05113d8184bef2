"""The models of one viewer. Every dock sees them, and they outlast the docks."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any
from weakref import finalize

from psygnal import Signal

from ..core.words import numbered_names
from ..models import Model


class Origin(Enum):
    LOADED = auto()
    RUN = auto()
    LIVE = auto()
    EDITED = auto()


@dataclass(eq=False)
class Entry:
    """`image` is the key of the image that it was learnt on, and `dice` its score there."""

    title: str
    model: Model
    origin: Origin = Origin.LOADED
    image: str | None = None
    dice: float | None = None

    @property
    def name(self) -> str:
        """What a list of models shows."""
        return self.title if self.dice is None else f"{self.title}, Dice {self.dice:.3f}"


class ModelList:
    changed = Signal(object)  # the entry that was added or altered

    def __init__(self) -> None:
        self.entries: list[Entry] = []

    def add(
        self,
        title: str,
        model: Model,
        origin: Origin = Origin.LOADED,
        image: str | None = None,
        dice: float | None = None,
    ) -> None:
        taken = {entry.title for entry in self.entries}
        free = next(name for name in numbered_names(title) if name not in taken)
        self.entries.append(Entry(free, model, origin, image, dice))
        self.changed.emit(self.entries[-1])

    def replace(self, entry: Entry, model: Model) -> None:
        entry.model = model
        self.changed.emit(entry)


_lists: dict[int, ModelList] = {}


def models_of(viewer: Any) -> ModelList:
    if id(viewer) not in _lists:
        _lists[id(viewer)] = ModelList()
        finalize(viewer, _lists.pop, id(viewer))
    return _lists[id(viewer)]
