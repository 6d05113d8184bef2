"""The training dock's first half: marking examples, naming their classes, and listing them."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets as w
from napari.layers import Labels, Layer, Points, Shapes
from psygnal import Signal

from ...core.annotation import Label
from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...gse.patches import MAX_PATCH, cut
from ...project.banks import Example, examples_of, grey_of, place_of
from ..common.controls import Column, allow, delayed, holding, row
from ..common.dock import Dock
from ..common.marking import links_here, marks_layer, show_marks, take_the_tool
from ..state.links import MarksLink
from ..viewer import layers
from ..viewer.marks import KINDS
from .thumbnails import Thumbnails


class ExamplesPanel(Column):
    selected = Signal()  # the examples, or the choice among them, changed

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock, self.viewer, self.session = dock, dock.viewer, dock.session
        self.marks = dock.layer_picker(
            KINDS, "(none)", "The layer that marks this image's examples."
        )
        self.new = [
            dock.action(text, partial(self._new_marks, kind), f"Take a tool, and {how}.")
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
        self._gallery = Column(holding(self.thumbnails.list), self.remove)
        self.extend(
            [
                *(dock.image_panel, row("Marks", self.marks), row("New", *self.new)),
                row("Class", self.class_name, "Patch", self.side),
                self._gallery,
            ]
        )
        self.examples: list[Example] = []
        self._patches: dict[tuple[Any, ...], Array] = {}
        self._listed: list[tuple[Any, ...]] = []
        self._watched: list[Any] = []
        self._choosing = False
        self._settled = delayed(self.native, 200, lambda: self.dock.attempt(self.read_marks))
        dock.moved.connect(self._moved)
        dock.image_panel.changed_meaning.connect(self._touched)
        self.marks.changed.connect(self._marks_changed)
        self.class_name.changed.connect(self._class_changed)
        self.side.changed.connect(lambda side: self.set_options(side=side))
        self.thumbnails.renamed.connect(self._rename)
        self.thumbnails.list.currentRowChanged.connect(lambda _: self.selected.emit())

    def set_options(self, **changes: Any) -> None:
        project = self.session.project
        project.bank_options = project.bank_options.changed(**changes)
        self.show_examples()

    def names(self) -> list[Label]:
        return [example.label for example in self.examples]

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
        self.show_examples()

    @property
    def current(self) -> int | None:
        at = self.thumbnails.list.currentRow()
        return at if 0 <= at < len(self.examples) else None

    def _pick(self, layer: Layer | None) -> None:
        self._choosing = True
        self.marks.reset_choices()
        self.marks.value = layer if layer in self.marks.choices else None
        self._choosing = False
        self._watch()

    def _new_marks(self, kind: type[Layer]) -> None:
        self.dock.show_image()
        show_marks(self.dock, "marks", self.class_name.value)
        self._pick(layer := marks_layer(self.dock, "marks", kind, self.class_name.value))
        take_the_tool(self.dock, layer)
        if kind is not Labels:
            self._class_changed()

    def _moved(self) -> None:
        """Marks that are examples of one image are not taken for another's."""
        self._pick(self.dock.image.value and show_marks(self.dock, "marks", self.class_name.value))

    def _marks_changed(self) -> None:
        if self._choosing:
            return
        layer, image = self.marks.value, self.dock.image.value
        linked = any(link.layer is layer for link in links_here(self.dock, "marks"))
        if layer is not None and image is not None and not linked:
            self.session.link(MarksLink(image, layer))
        self._watch()
        self.dock.attempt(self.read_marks)

    def _watch(self) -> None:
        for emitter in self._watched:
            emitter.disconnect(self._touched)
        layer, names = self.marks.value, ("data", "features", "paint", "set_data")
        self._watched = [getattr(layer.events, n) for n in names if layer and n in layer.events]
        for emitter in self._watched:
            self.dock.listen(emitter, self._touched)

    def _touched(self, _: Any = None) -> None:
        self._settled.start()

    def _class_changed(self) -> None:
        layer, name = self.marks.value, self.class_name.value.strip()
        if isinstance(layer, Labels) and name:
            self._call([int(layer.selected_label)], name)
        elif layer is not None and name and "class" in layer.features:
            layer.selected_data = set()
            layer.feature_defaults = {**layer.feature_defaults.iloc[0], "class": name}
        elif layer is not None:
            self._touched()

    def read_marks(self) -> None:
        self._settled.stop()
        for link in links_here(self.dock, "marks"):
            link.unnamed = self.class_name.value.strip() or "object"
            link.touched = link.touched or link.layer is self.marks.value
        self.session.catch_up()
        if (entry := self.session.entry_of(self.dock.image.value)) and entry.teaches_a_bank:
            self.session.adopt(self.dock.image.value)
        channel = self.dock.image_panel.channel
        self.set_options(**({"channel": channel.choice} if channel.visible else {}))

    def _patch(self, example: Example, key: tuple[Any, ...]) -> Array:
        project = self.session.project
        if key not in self._patches:
            base, self._patches[key] = project.base_of(project.bank_options), np.zeros((3, 3))
            if example.image is None or example.mark is None:
                self._patches[key] = base.gses[example.number].example.array()  # type: ignore[union-attr]
            else:
                with suppress(MorphLearnError):  # the strip names an image that is missing
                    image = grey_of(project.read(example.image), base, project.bank_options.channel)
                    self._patches[key] = cut(
                        image.pixels[example.mark.plane], example.mark.centre, example.shape
                    )
        return self._patches[key]

    def show_examples(self) -> None:
        project, options = self.session.project, self.session.project.bank_options
        self.examples = examples_of(project.bank_recipe(), project.base_of(options))
        keys: list[tuple[Any, ...]] = [
            (options.channel, each.image.fingerprint, each.mark, each.shape)
            if each.image
            else (options.base, each.number)
            for each in self.examples
        ]
        self._gallery.visible = bool(keys)
        if keys == self._listed:
            self.thumbnails.rename(self.names())
        else:
            self._listed = keys
            self.thumbnails.show(list(map(self._patch, self.examples, keys)), self.names())
            self.selected.emit()

    def _call(self, keys: list[Label], name: str) -> None:
        names = dict(self.session.project.bank_options.names)
        for key in keys:  # a painted example comes back as a box, whose class is text
            names |= dict.fromkeys([key, f"class {key}"] if isinstance(key, int) else [key], name)
        self.set_options(names=tuple(names.items()))

    def _rename(self, number: int, name: str) -> None:
        old = self.examples[number].label
        if name.strip():
            self._call([each.key for each in self.examples if each.label == old], name.strip())
        self.thumbnails.rename(self.names())

    def _remove(self) -> None:
        example, options = self.examples[self.current or 0], self.session.project.bank_options
        if example.image is None or example.mark is None:
            self.set_options(base_left_out=(*options.base_left_out, example.number))
        else:
            self.set_options(left_out=(*options.left_out, place_of(example.image, example.mark)))
