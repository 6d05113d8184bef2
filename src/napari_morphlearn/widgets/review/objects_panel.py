"""The reviewed image's objects, and the tools that correct them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from magicgui import widgets as w

from ...gse.bank import Bank
from ..common.controls import Column, allow, delayed, holding, row, shrinkable
from ..common.dock import Dock
from .canvas import Canvas
from .table import FrameTable

_CLICK = 4  # screen pixels that the mouse may move during a click
_BRUSH = 6
_COLUMNS = "object", "class", "plane", "volume", "area", "length", "width", "distance", "angle"


class ObjectsPanel(Column):
    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock = dock
        self.canvas: Any = None
        self.table = FrameTable(104, 50, several=True)
        self.table.view.setToolTip("Click an object here or on the image. Hold Shift for several.")
        self.table.selected.connect(lambda: dock.attempt(self._selected))
        self.delete = dock.action(
            "Delete", lambda: self._change("delete"), "Delete the chosen objects."
        )
        self.merge = dock.action(
            "Merge", lambda: self._change("merge"), "Make one object of the chosen ones."
        )
        self.reclass = dock.action(
            "Reclass",
            lambda: self._change("reclass", self.class_name.value),
            "Give the chosen objects this class.",
        )
        self.class_name = shrinkable(
            w.ComboBox(choices=self._classes, tooltip="The class for Reclass, and of new objects.")
        )
        self.tools = {
            "split": dock.action(
                "Split", lambda: self._take("split"), "Draw a line through an object."
            ),
            "paint": dock.action(
                "Paint",
                lambda: self._take("paint"),
                "Add to the chosen object or, with none chosen, add a new one.",
            ),
            "erase": dock.action("Erase", lambda: self._take("erase"), "Rub out parts of objects."),
        }
        for tool in self.tools.values():
            tool.native.setCheckable(True)
        self.undo = dock.action(
            "Undo", self._undo, "Take back the last change to this image's objects."
        )
        self.class_row = row("Class", self.class_name, self.reclass)
        self.extend(
            [
                holding(self.table.view),
                row(self.delete, self.merge, self.undo),
                row(*self.tools.values()),
                self.class_row,
            ]
        )
        self._tool: str | None = None
        self._stroked = delayed(self.native, 0, lambda: dock.attempt(self._take_the_stroke))

    def _classes(self, _: Any = None) -> list[str]:
        return (
            [str(name) for name in self.canvas.review.model.class_names.values()]
            if self.canvas
            else []
        )

    def show_canvas(self, canvas: Canvas | None) -> None:
        self.canvas, self._tool = canvas, None
        self.class_name.reset_choices()
        if canvas is not None:
            self._fill([])

    def _fill(self, keep: list[Any]) -> None:
        """`keep` are the (plane, object) pairs that stay chosen."""
        objects = self.canvas.review.table
        self.table.fill(
            objects.filter(_COLUMNS).drop(
                columns=[] if self.canvas.review.image.scene_axes else "plane"
            )
        )
        self.table.choose(
            [
                key
                for key, pair in zip(objects.index, zip(objects["plane"], objects["object"]))
                if pair in keep
            ]
            if keep
            else []
        )
        self.canvas.mark(self._rows)
        if self.canvas.can_be_painted:
            self.canvas.objects.events.paint.connect(self._painted)
        self._arm()

    @property
    def _rows(self) -> pd.DataFrame:
        return self.canvas.review.table.loc[self.table.chosen]

    def refresh(self, waiting: str | None) -> None:
        if self.canvas is None:
            return
        count, is_bank = len(self.table.chosen), isinstance(self.canvas.review.model, Bank)
        for control in self.delete, self.reclass:
            allow(control, waiting or (None if count else "Click an object first."))
        allow(self.merge, waiting or (None if count > 1 else "Click two objects, holding Shift."))
        allow(
            self.undo,
            waiting or (None if self.canvas.review.can_undo else "There is nothing to undo."),
        )
        too_large = (
            None if is_bank or self.canvas.can_be_painted else "The image is too large to paint."
        )
        for name, tool in self.tools.items():
            allow(tool, waiting or too_large)
            tool.visible = name == "paint" or not is_bank
            tool.native.setChecked(name == self._tool)
        self.tools["paint"].text = "Add a missed one" if is_bank else "Paint"
        self.class_row.visible = len(self.class_name.choices) > 1

    def _selected(self) -> None:
        self.canvas.mark(rows := self._rows)
        if len(rows) == 1:
            self.canvas.zoom_to(rows)
        self._arm()

    def _edit(self, change: Callable[[], None], keep_the_choice: bool = False) -> None:
        keep = list(zip(self._rows["plane"], self._rows["object"])) if keep_the_choice else []
        try:
            change()
        finally:  # a stroke that was refused is wiped off
            self.canvas.draw()
            self._fill(keep)

    def _change(self, action: str, *arguments: Any) -> None:
        rows = self._rows
        numbers, plane = rows["object"].tolist(), self.canvas.plane_of(rows)
        self._edit(lambda: getattr(self.canvas.review, action)(numbers, *arguments, plane))

    def _undo(self) -> None:
        self._edit(self.canvas.review.undo)

    def _take(self, tool: str) -> None:
        self._tool = None if tool == self._tool else tool
        if self.canvas.can_be_painted:
            self.canvas.objects.brush_size = 1 if tool == "split" else _BRUSH
        self._arm()
        if self._tool:
            self.dock.status.say(f"{self.tools[tool].purpose} Press the button again to stop.")

    def _arm(self) -> None:
        """Put the tool in the user's hand, or else the hand that moves the view."""
        layer = self.dock.viewer.layers.selection.active = self.canvas.objects
        if not (self._tool and self.canvas.can_be_painted):
            layer.mode = "pan_zoom"
            return
        chosen, unused = self._rows["object"], int(layer.data.max()) + 1
        layer.selected_label = (
            int(chosen.iloc[0]) if self._tool == "paint" and len(chosen) == 1 else unused
        )
        layer.mode = "erase" if self._tool == "erase" else "paint"

    def _painted(self, _: Any) -> None:
        self._stroked.start()

    def _take_the_stroke(self) -> None:
        if self.canvas is None or not self.canvas.is_shown:
            return
        review, plane = self.canvas.review, self.canvas.plane
        painted = self.canvas.objects.data[plane].astype(np.int32)
        if self._tool == "split":
            self._edit(lambda: review.split(painted != review.labels(plane), plane))
        else:
            mode = self.canvas.objects.mode
            self._edit(
                lambda: review.repaint(painted, plane, self.class_name.value), keep_the_choice=True
            )
            self.canvas.objects.mode = mode  # it may be one of napari's own tools

    def on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        """A click chooses an object. A drag still moves the view."""
        start, adding = (
            np.array(event.pos),
            bool({"Shift", "Control"} & {m.name for m in event.modifiers}),
        )
        yield
        while event.type == "mouse_move":
            yield
        canvas = self.canvas
        if canvas is None or not canvas.is_shown or not self.dock.in_front or self.dock.job.busy:
            return
        is_a_click = np.abs(np.array(event.pos) - start).max() <= _CLICK
        place = canvas.place_of(event.position)
        if is_a_click and place is not None and canvas.objects.mode == "pan_zoom":
            self.dock.attempt(lambda: self._clicked(place, adding))

    def _clicked(self, place: tuple[float, float], adding: bool) -> None:
        if self._tool == "paint":  # only a bank's hits are added by a click
            self._edit(
                lambda: self.canvas.review.add_hit(place, self.class_name.value, self.canvas.plane)
            )
            return
        key = self.canvas.row_at(place)
        self.table.choose(({*self.table.chosen} if adding else set()) ^ ({key} - {None}))
        self.canvas.mark(self._rows)
