"""The models of one viewer. Every dock sees them, and they outlast the docks."""

from dataclasses import dataclass
from typing import Any
from weakref import finalize

from psygnal import Signal

from ..models import Model


@dataclass(eq=False)
class Item:
    name: str
    model: Model


class Shelf:
    changed = Signal(object)  # the item that was added or altered

    def __init__(self) -> None:
        self.items: list[Item] = []

    def add(self, name: str, model: Model) -> Item:
        taken = {item.name for item in self.items}
        names = (name + f" ({n})" * (n > 1) for n in range(1, len(taken) + 2))
        self.items.append(Item(next(name for name in names if name not in taken), model))
        self.changed.emit(self.items[-1])
        return self.items[-1]

    def replace(self, item: Item, model: Model) -> None:
        item.model = model
        self.changed.emit(item)


_shelves: dict[int, Shelf] = {}


def shelf_of(viewer: Any) -> Shelf:
    if id(viewer) not in _shelves:
        _shelves[id(viewer)] = Shelf()
        finalize(viewer, _shelves.pop, id(viewer))
    return _shelves[id(viewer)]
