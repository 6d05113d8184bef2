"""The optimizer's runs and edits, as entries on the shelf."""

from collections.abc import Collection

from ..models import Model
from ..procedure.procedure import Procedure
from .learning import Preview
from .shelf import Item, Shelf


class History:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._runs: list[tuple[str, Item]] = []  # each with its image's key
        self._live: Item | None = None

    def to_go_on_from(self, keys: Collection[str], chosen: Model) -> list[Model]:
        """The last two runs on these images and the chosen model; nothing for new images."""
        earlier = [item.model for key, item in self._runs if key in keys]
        return [*earlier[-2:], chosen] if earlier else []

    def add_run(self, preview: Preview, live: bool) -> None:
        """Live runs that follow one another share an entry."""
        if live and self._live is not None:
            self._shelf.replace(self._live, preview.procedure)
            return
        dice = f", Dice {preview.score.dice:.3f}" if preview.score else ""
        name = "Live" if live else f"Run {len(self._runs) + 1}{dice}"
        item = self._shelf.add(name, preview.procedure)
        self._runs.append((preview.source.key, item))
        self._live = item if live else None

    def add_edit(self, item: Item, procedure: Procedure) -> None:
        """An edit leaves the run that it started from on the shelf."""
        if item.name.startswith("Edited "):
            self._shelf.replace(item, procedure)
        else:
            self._shelf.add("Edited " + item.name.split(", Dice")[0], procedure)
