"""A drop-down list of layers or models."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from magicgui import widgets as w

from .controls import shrinkable


class Picker(w.ComboBox):
    """A choice among things that come and go. It keeps its choice as long as it can."""

    value: Any

    def __init__(
        self,
        offer: Callable[[], list[Any]],
        none: str | None,
        tooltip: str,
        name: Callable[[Any], str] = attrgetter("name"),
    ) -> None:
        self._offer, self._none, self._name_of = offer, none, name
        super().__init__(choices=self._choices, tooltip=tooltip)
        shrinkable(self)
        self.native.currentIndexChanged.connect(self._index_changed)

    def _index_changed(self, index: int) -> None:
        if index == 0 and self._none is not None:  # magicgui keeps quiet about a value of None
            self.changed.emit(None)

    def _choices(self, _: Any = None) -> list[tuple[str, Any]]:
        first = [] if self._none is None else [(self._none, None)]
        return first + [(self._name_of(thing), thing) for thing in self._offer()]

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        if [(self.native.itemText(i), c) for i, c in enumerate(self.choices)] == self._choices():
            return
        with self.changed.blocked():
            self.native.clear()
            super().reset_choices()
            self.native.setCurrentIndex(self.choices.index(before) if before in self.choices else 0)
        if self.value is not before:
            self.changed.emit(self.value)
