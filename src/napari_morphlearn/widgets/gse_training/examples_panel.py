"""The training dock's first half: marking examples, naming their classes, and listing them."""

from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Labels, Layer, Points, Shapes
from psygnal import Signal

from ...core.annotation import Label, Mark
from ...gse.bank import Bank
from ...gse.patches import MAX_PATCH
from ..common.controls import Column, allow, delayed, holding, row
from ..common.dock import Dock
from ..viewer import layers
from ..viewer.marks import KINDS, marks_of, new_marks
from .examples import Example, Thumbnails


class ExamplesPanel(Column):
    selected = Signal()  # the examples, or the choice among them, changed

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock, self.viewer = dock, dock.viewer
        self.marks = dock.layer_picker(
            KINDS, "(none)", "The layer that marks this image's examples."
        )
        self.new = [
            dock.action(text, partial(self._new_marks, kind), f"Make a layer, and {how}.")
            for text, kind, how in [
                ("Boxes", Shapes, "draw a box around each example"),
                ("Points", Points, "click the middle of each example"),
                ("Paint", Labels, "paint each example; each label is a class"),
            ]
        ]
        self.class_name = w.LineEdit(
            value="object", tooltip="The class of the next marks, or of the label in hand."
        )
        self.side = w.SpinBox(
            value=61, min=3, max=MAX_PATCH, step=2, tooltip="The side of the patch around a point."
        )
        self.side.native.setKeyboardTracking(False)
        self.thumbnails = Thumbnails()
        self.remove = dock.action("Remove example", self._remove, "Leave out the selected example.")
        self.extend(
            [
                *(dock.image_panel, row("Marks", self.marks), row("New", *self.new)),
                row("Class", self.class_name, "Patch", self.side),
                *(holding(self.thumbnails.list), self.remove),
            ]
        )
        self.stored: list[Example] = []  # of a loaded bank
        self._marked: dict[Any, list[Example]] = {}  # by the marks layer
        self._removed: set[tuple[Any, Mark]] = set()
        self._names: dict[Label, Label] = {}
        self._watched: list[Any] = []
        self._homes: dict[Any, str] = {}  # the image of each marks layer
        self._settled = delayed(self.native, 200, lambda: self.dock.attempt(self.read_marks))
        dock.image.changed.connect(self._image_changed)
        dock.image_panel.changed_meaning.connect(self._touched)
        self.marks.changed.connect(self._marks_changed)
        self.class_name.changed.connect(self._class_changed)
        self.side.changed.connect(self._show_examples)
        self.thumbnails.renamed.connect(self._rename)
        self.thumbnails.list.currentRowChanged.connect(lambda _: self.selected.emit())

    @property
    def examples(self) -> list[Example]:
        return self.stored + [example for some in self._marked.values() for example in some]

    def names(self) -> list[Label]:
        return [
            self._names.get(e.key, f"class {e.key}" if e.mark and isinstance(e.key, int) else e.key)
            for e in self.examples
        ]

    def missing(self) -> str | None:
        if self.dock.image.value is None and not self.examples:
            return "Open an image, or try File > Open Sample > MorphLearn."
        if not self.examples and self.marks.value is None:
            return "Press Boxes, Points or Paint, and mark some examples."
        return self.dock.image.value and layers.rolled(self.viewer, self.dock.image.value)

    def refresh(self) -> None:
        for control in self.new:
            allow(control, None if self.dock.image.value else "Open an image first.")
        allow(self.remove, None if self.examples else "There are no examples yet.")

    def current(self) -> Example | None:
        row = self.thumbnails.list.currentRow()
        return self.examples[row] if 0 <= row < len(self.examples) else None

    def take_from(self, bank: Bank) -> None:
        """A bank's own examples, in place of the marked ones. The marks stay on their layers."""
        self._names, self._marked = {}, {}
        self.stored = [Example(gse.label, stored=gse.example.array()) for gse in bank.gses]
        self.marks.value = None
        self._show_examples()

    def _new_marks(self, kind: type[Layer]) -> None:
        self.dock.show_image()
        self.marks.value = new_marks(
            self.viewer, self.dock.source(), kind, "examples", self.class_name.value
        )

    def _image_changed(self) -> None:
        """Marks that are examples of one image are not taken for another's."""
        if self.dock.image.value is None:
            return
        key, marks = str(self.dock.image.value.unique_id), self.marks.value
        if marks is None or self._homes.get(marks.unique_id, key) != key:
            own = (x for x in self.marks.choices if x and self._homes.get(x.unique_id) == key)
            self.marks.value = next(own, None)

    def _marks_changed(self) -> None:
        for emitter in self._watched:
            emitter.disconnect(self._touched)
        layer = self.marks.value
        names = "data", "features", "paint", "set_data"
        self._watched = [getattr(layer.events, n) for n in names if layer and n in layer.events]
        for emitter in self._watched:
            self.dock.listen(emitter, self._touched)
        self.dock.attempt(self.read_marks)

    def _touched(self, _: Any = None) -> None:
        self._settled.start()

    def _class_changed(self) -> None:
        layer, name = self.marks.value, self.class_name.value.strip()
        if isinstance(layer, Labels) and name:
            self._names[int(layer.selected_label)] = name
            self.thumbnails.rename(self.names())
        elif layer is not None and name and "class" in layer.features:
            layer.selected_data = set()
            layer.feature_defaults = {**layer.feature_defaults.iloc[0], "class": name}
        elif layer is not None:
            self._touched()

    def read_marks(self) -> None:
        layer, image = self.marks.value, self.dock.image.value
        self._settled.stop()
        if layer is None or image is None:
            return
        source, marks = self.dock.source(), marks_of(layer, image, self.viewer)
        self._homes[layer.unique_id] = source.key
        fallback = self.class_name.value.strip() or "object"
        found = [
            Example(fallback if mark.key is None else mark.key, source, mark)
            for mark in marks
            if (layer.unique_id, mark) not in self._removed
        ]
        before, self._marked[layer.unique_id] = self._marked.get(layer.unique_id, []), found
        if [e.meaning for e in before] != [e.meaning for e in found]:
            self._show_examples()
        elif before and before[0].source and before[0].source.key == source.key:
            self._marked[layer.unique_id] = before

    def _show_examples(self) -> None:
        patches = [e.patch(e.shape(self.side.value)) for e in self.examples]
        self.thumbnails.show(patches, self.names())
        self.selected.emit()

    def _rename(self, number: int, name: str) -> None:
        if name.strip():
            old = self.names()[number]
            for example, current in zip(self.examples, self.names()):
                if current == old:
                    self._names[example.key] = name.strip()
        self.thumbnails.rename(self.names())

    def _remove(self) -> None:
        example = self.examples[self.thumbnails.list.currentRow()]
        self.stored = [other for other in self.stored if other is not example]
        for key, some in self._marked.items():
            if example in some and example.mark:
                some.remove(example)
                self._removed.add((key, example.mark))
        self._show_examples()

    def shapes(self, method: str) -> list[tuple[int, int]]:
        """The paper method needs one shape: a loaded bank's, or else the largest."""
        shapes = [example.shape(self.side.value) for example in self.examples]
        if method != "paper" or not shapes:
            return shapes
        height, width = shapes[0] if self.stored else np.max(shapes, axis=0).tolist()
        return [(height, width)] * len(shapes)
