"""The GSE Training dock."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from magicgui import widgets as w
from napari.layers import Labels, Layer, Points, Shapes

from ..gse.bank import Bank
from ..gse.match import Label
from ..gse.patches import MAX_PATCH, Picture, corner_of
from ..gse.settings import GseSettings
from ..gse.training import training
from ..words import counted
from . import layers, plots, results
from .controls import Column, Fold, Text, allow, delayed, heading, holding, row
from .dock import Dock
from .examples import Example, Thumbnails, unmarked_parts
from .forms import Form
from .job import Run
from .marks import KINDS, Mark, marks_of, new_marks


def _confusions(pairs: pd.DataFrame) -> str:
    lines = [f"'{a}' also responds to '{b}'." for a, b in zip(pairs.label[:6], pairs.other)]
    return "\n".join(lines) or "No class responds to another's examples."


class GseTraining(Dock):
    model_type = Bank

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Train", "Learn one GSE for each example.")
        self.marks = self.layer_picker(
            KINDS, "(none)", "The layer that marks this image's examples."
        )
        self.new = [
            self.action(text, partial(self._new_marks, kind), f"Make a layer, and {how}.")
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
        self.remove = self.action("Remove example", self._remove, "Leave out the selected example.")
        self.clean = w.CheckBox(
            text="The unmarked parts are clean",
            tooltip="They hold no objects, so training can learn what must not respond.",
        )
        self.settings = Form(GseSettings())
        self.stems = plots.plot(110)
        self.stems.hideAxis("left")
        self.stems.hideAxis("bottom")
        self.stems.setToolTip("The selected example's entries, as stems on its patch.")
        self.notes = Text()
        self.results = Column(holding(self.stems), self.notes)
        self._stored: list[Example] = []
        self._background: tuple[Picture, ...] = ()  # of a loaded bank
        self._marked: dict[Any, list[Example]] = {}  # by the marks layer
        self._removed: set[tuple[Any, Mark]] = set()
        self._names: dict[Label, Label] = {}
        self._trained: list[Example] = []
        self._own: Bank | None = None
        self._watched: list[Any] = []
        self._homes: dict[Any, str] = {}  # the image of each marks layer
        self._settled = delayed(self.native, 200, lambda: self.attempt(self._read_marks))
        self.lay_out(
            heading("1. Mark examples, on one image or several"),
            row("Image", self.image),
            row("Marks", self.marks),
            row("New", *self.new),
            row("Class", self.class_name, "Patch", self.side),
            holding(self.thumbnails.list),
            row(self.remove),
            heading("2. Train"),
            self.clean,
            Fold("Training settings", self.settings),
            heading("3. Check and save"),
            row(self.models, self.save_button, self.load_button),
            self.results,
        )
        self.image.changed.connect(self._image_changed)
        self.marks.changed.connect(self._marks_changed)
        self.models.changed.connect(self.model_changed)
        self.class_name.changed.connect(self._class_changed)
        self.side.changed.connect(self._show_examples)
        self.thumbnails.renamed.connect(self._rename)
        self.thumbnails.list.currentRowChanged.connect(lambda _: self._show_stems())

    @property
    def examples(self) -> list[Example]:
        return self._stored + [example for some in self._marked.values() for example in some]

    def names(self) -> list[Label]:
        return [
            self._names.get(e.key, f"class {e.key}" if e.mark and isinstance(e.key, int) else e.key)
            for e in self.examples
        ]

    def missing(self) -> str | None:
        if self.image.value is None and not self.examples:
            return "Open an image, or try File > Open Sample > MorphLearn."
        if not self.examples and self.marks.value is None:
            return "Press Boxes, Points or Paint, and mark some examples."
        return self.image.value and layers.rolled(self.viewer, self.image.value)

    def by_the_paper(self) -> bool:
        return bool(self.settings.method.value == "paper")

    def refresh(self) -> None:
        super().refresh()
        for control in self.new:
            allow(control, None if self.image.value else "Open an image first.")
        allow(self.remove, None if self.examples else "There are no examples yet.")
        self.results.visible = self.model is not None

    def _new_marks(self, kind: type[Layer]) -> None:
        self.marks.value = new_marks(
            self.viewer, self.source(), kind, "examples", self.class_name.value
        )

    def _image_changed(self) -> None:
        """Marks that are examples of one image are not taken for another's."""
        if self.image.value is None:
            return
        key, marks = str(self.image.value.unique_id), self.marks.value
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
            self.listen(emitter, self._touched)
        self.attempt(self._read_marks)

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

    def _read_marks(self) -> None:
        layer, image = self.marks.value, self.image.value
        self._settled.stop()
        if layer is None or image is None:
            return
        source, marks = self.source(), marks_of(layer, image, self.viewer)
        self._homes[layer.unique_id] = source.key
        fallback = self.class_name.value.strip() or "object"
        found = [
            Example(fallback if mark.key is None else mark.key, source, mark)
            for mark in marks
            if (layer.unique_id, mark) not in self._removed
        ]
        before, self._marked[layer.unique_id] = self._marked.get(layer.unique_id, []), found
        if [(e.key, e.mark) for e in before] != [(e.key, e.mark) for e in found]:
            self._show_examples()
        elif before and before[0].source and before[0].source.key == source.key:
            self._marked[layer.unique_id] = before

    def _show_examples(self) -> None:
        patches = [e.patch(e.shape(self.side.value)) for e in self.examples]
        self.thumbnails.show(patches, self.names())
        self._show_stems()

    def _rename(self, number: int, name: str) -> None:
        if name.strip():
            old = self.names()[number]
            for example, current in zip(self.examples, self.names()):
                if current == old:
                    self._names[example.key] = name.strip()
        self.thumbnails.rename(self.names())

    def _remove(self) -> None:
        example = self.examples[self.thumbnails.list.currentRow()]
        self._stored = [other for other in self._stored if other is not example]
        for key, some in self._marked.items():
            if example in some and example.mark:
                some.remove(example)
                self._removed.add((key, example.mark))
        self._show_examples()

    def _shapes(self, method: str) -> list[tuple[int, int]]:
        """The paper method needs one shape: a loaded bank's, or else the largest."""
        shapes = [example.shape(self.side.value) for example in self.examples]
        if method != "paper" or not shapes:
            return shapes
        height, width = shapes[0] if self._stored else np.max(shapes, axis=0).tolist()
        return [(height, width)] * len(shapes)

    def start(self) -> None:
        self._read_marks()
        examples, names, options = self.examples, self.names(), self.settings.asdict()
        if not examples:
            self.status.say("There are no examples yet: mark some on the image.", alert=True)
            return
        shapes = self._shapes(options["method"])
        sizes = [example.source.pixel_size for example in examples if example.source]
        size = self._own.pixel_size if self._stored and self._own else sizes[0] if sizes else None

        kept = [picture.array() for picture in self._background]
        clean = self.clean.value

        def work(run: Run) -> Iterator[Bank | None]:
            patches = [example.patch(shape) for example, shape in zip(examples, shapes)]
            background = kept + (unmarked_parts(examples, shapes) if clean else [])
            steps = training(patches, names, background=background, pixel_size=size, **options)
            return run.until_stopped(steps)

        self.run(work, partial(self._keep, examples), "Training…")

    def _keep(self, examples: list[Example], bank: Bank) -> None:
        def compare(run: Run) -> Iterator[str]:
            yield _confusions(bank.confusions(run.stopping.is_set))

        self._own, self._trained = bank, examples
        self.shelf.add(f"Bank of {len(bank.gses)}", bank)
        self._show_entries(bank, examples)
        self.status.say(f"Trained {counted(len(bank.gses), 'GSE')}. Next, open GSE Recognition.")
        self.notes.say("Comparing the classes…" * (len(bank.classes) > 1))
        self.aside.abandon()
        if len(bank.classes) > 1:
            self.aside.start(compare, self.notes.say)

    def _show_entries(self, bank: Bank, examples: list[Example]) -> None:
        table = bank.entries.rename(columns={"label": "class", "grey": "grey value"})
        table["kind"] = np.where(table.pop("foreground"), "foreground", "background")
        for source in {e.source.key: e.source for e in examples if e.source}.values():
            own = [n for n, e in enumerate(examples) if e.source and e.source.key == source.key]
            points = []
            for number in own:
                gse, example = bank.gses[number], examples[number]
                assert example.mark is not None
                places = gse.places + corner_of(example.mark.centre, gse.example.shape)
                points += [(*example.mark.plane, *place) for place in places]
            features = (
                table[table.example.isin(own)].drop(columns=["y", "x"]).reset_index(drop=True)
            )
            colours = np.where(features.kind == "foreground", plots.BAD, plots.GOOD)
            if self.still_open(source):
                style = {
                    "face_color": colours,
                    "border_color": colours,
                    "size": 3 if bank.band is None else 1.2,
                    "features": features,
                }
                style["visible"] = any(
                    x.visible for x in self.images() if str(x.unique_id) == source.key
                )
                results.show(self.viewer, source, "entries", Points, np.array(points), **style)

    def load(self, path: Path) -> None:
        super().load(path)
        self.status.say(f"Loaded {path.name}. Add or remove examples, then train again.")

    def model_changed(self) -> None:
        """A bank from elsewhere brings its own examples. Marks stay on their layers."""
        bank = self.model
        if bank is not None and bank is not self._own:
            self._own, self._names, self._marked = bank, {}, {}
            self._stored = [Example(gse.label, stored=gse.example.array()) for gse in bank.gses]
            self._trained, self._background = list(self._stored), bank.background
            self.aside.abandon()
            self.notes.say("")
            self.settings.show_record(bank.settings)
            self.marks.value = None
            self._show_examples()
        self._show_stems()

    def _show_stems(self) -> None:
        row, examples = self.thumbnails.list.currentRow(), self.examples
        if self._own is None or not 0 <= row < len(examples) or examples[row] not in self._trained:
            self.stems.clear()
            return
        gse = self._own.gses[self._trained.index(examples[row])]
        plots.plot_stems(self.stems, gse.places, gse.values, gse.example.shape)
