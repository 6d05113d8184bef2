"""The optimizer's first half: the gold layer, the brushes, and what unpainted pixels mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes
from psygnal import Signal

from ...core.annotation import Coverage, Painting, background_label
from ...core.arrays import Array
from ..common.controls import Column, Fold, Text, allow, button, choice, row, shrinkable
from ..common.dock import Dock
from ..viewer import layers, stacking
from ..viewer.geometry import plane_spacing
from ..viewer.regions import region_of
from .painting import PaintWatch, gold_colours
from .worker import Sample

MEANINGS = {
    Coverage.WHOLE: "Paint every object. Unpainted pixels are background.",
    Coverage.REGION: (
        "Paint every object in the box. Unpainted is background inside it, unknown outside."
    ),
    Coverage.STROKES: "Paint a few objects and some background. Unpainted pixels are unknown.",
}
_LAZY_GOLD = 2**27  # a new gold layer with more pixels is kept compressed


@dataclass(frozen=True)
class _Choice:
    image: Image
    gold: Layer | None
    mode: Coverage
    region: Layer | None


class GoldPanel(Column):
    painted = Signal()  # after a stroke, an undo or a redo

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock, self.viewer = dock, dock.viewer
        self.gold = dock.layer_picker((Labels, Image), "(none)", "The layer that you paint.")
        self.region = dock.layer_picker((Shapes, Labels), "(none)", "The finished region.")
        self.new = dock.action("New gold layer", self.new_gold, "Make a layer to paint.")
        self.line_up = button(
            "Line up with the image",
            lambda: layers.line_up(self.gold.value, dock.source()),
            "Give the gold layer the image's scale, position and rotation.",
        )
        self.brushes = [
            button(
                "Object", lambda: self.take_brush(False), "Paint objects. Each label is a class."
            ),
            button("Background", lambda: self.take_brush(True), "Paint what is not an object."),
        ]
        for brush in self.brushes:
            brush.native.setCheckable(True)
        self.mode = choice(*MEANINGS)
        self.meaning, self.region_row = Text(MEANINGS[Coverage.WHOLE]), row("Region", self.region)
        self.kept: list[_Choice] = []
        self.kept_names = Text()
        self.keep = button(
            "Keep this sample", self._keep, "Learn from this image too when you move on to another."
        )
        self.forget = button("Forget all", self._forget, "Learn from the chosen image alone.")
        self.more = Fold(
            "Several samples",
            Text("Keep this sample, then open another image. Clean images cut false alarms."),
            row(self.keep, self.forget),
            self.kept_names,
        )
        self.extend(
            [
                *(dock.image_panel, row("Gold", shrinkable(self.gold), self.new)),
                *(self.line_up, row("Brush", *self.brushes), self.mode, self.meaning),
                *(self.region_row, self.more),
            ]
        )
        self._mode_is_users = self._choosing = False
        self._object_label = 1
        self._image = dock.image.value  # the image that the other choices are for
        self._pairs: dict[str, Layer] = {}
        self._known: set[Any] = set()
        self.watch = PaintWatch(dock, self._settled)
        self.mode.changed.connect(self._mode_changed)
        self.gold.changed.connect(self._gold_changed)
        dock.image.changed.connect(self._image_changed)

    def new_gold(self, data: Array | None = None) -> None:
        self.dock.show_image()
        source = self.dock.source()
        shape = source.layout.shape
        if data is None and np.prod(shape) > _LAZY_GOLD:
            import zarr

            chunks = (1,) * (len(shape) - 2) + (1024, 1024)
            data = zarr.zeros(shape, chunks=chunks, dtype=np.uint16)
        data = np.zeros(shape, np.uint16) if data is None else data
        style = {"colormap": gold_colours(), "opacity": 0.6}
        layer = Labels(data, name=f"{source.name[:40]} gold", **style, **source.geometry)
        layer.brush_size = 5
        self.viewer.add_layer(layer)
        self.gold.value = layer
        self.take_brush(False)
        self.dock.status.say("Paint all the objects; or paint across a few, and then Background.")

    def take_brush(self, background: bool) -> None:
        layer = self.gold.value
        reserved = background_label(layer.data)
        if layer.selected_label not in (0, reserved):
            self._object_label = layer.selected_label
        self.viewer.layers.selection.active = layer
        layer.selected_label = reserved if background else self._object_label
        layer.visible, layer.mode = True, "paint"
        self.refresh()

    def _fitting(self) -> list[Layer]:
        """Labels and masks that lie on the image, and are not another image's gold."""
        image = self.dock.image.value
        taken = [kept.gold for kept in self.kept if kept.image is not image]
        offered = [x for x in self.gold.choices if image is not None and x and x not in taken]
        masks = (x for x in offered if isinstance(x, Labels) or stacking.is_mask_for(x, image))
        return [x for x in masks if layers.fits(x, image)]

    def _image_changed(self) -> None:
        """Each image comes back with its own gold layer. A new image never inherits another's."""
        self.gold.reset_choices()
        image = self.dock.image.value
        own = self._pairs.get(str(image.unique_id)) if image is not None else None
        free = [x for x in self._fitting() if x not in self._pairs.values()]
        kept = next((each for each in self.kept if each.image is image), None)
        if kept is None:
            self.gold.value = own if own in self.gold.choices and own else next(iter(free), None)
            self.region.value = None
        else:
            self.gold.value, self.region.value = kept.gold, kept.region
            self.mode.value, self._mode_is_users = kept.mode, kept.mode == Coverage.REGION
        self._image = image
        self.dock.refresh()

    def _gold_changed(self) -> None:
        layer, image = self.gold.value, self.dock.image.value
        if layer is not None and image is not None:
            self._pairs = {key: gold for key, gold in self._pairs.items() if gold is not layer}
            self._pairs[str(image.unique_id)] = layer
        self._mode_is_users = False
        self.watch.watch(layer)

    def _settled(self, changed: bool) -> None:
        if not self._mode_is_users:
            self._choosing = True
            self.mode.value = Coverage.STROKES if self.watch.has_background else Coverage.WHOLE
            self._choosing = False
        self.dock.refresh()
        if changed:
            self.painted.emit()

    def _mode_changed(self) -> None:
        self._mode_is_users |= not self._choosing
        self.meaning.say(MEANINGS[self.mode.value])
        if (
            self.mode.value == Coverage.REGION
            and self.region.value is None
            and self.dock.image.value
        ):
            self.dock.attempt(self._new_region)
        self.dock.refresh()

    def _new_region(self) -> None:
        """A box around what is painted on this plane, for the user to adjust."""
        source = self.dock.source()
        size = np.array(source.layout.shape[-2:])
        low, high = size / 4, 3 * size / 4
        self.watch.catch_up()
        painting = self.watch.pixels
        if (
            painting is not None
            and painting.shape == source.layout.shape
            and painting[source.viewed].any()
        ):
            inside = np.argwhere(painting[source.viewed])
            low, high = np.maximum(inside.min(0) - 4, 0), np.minimum(inside.max(0) + 4, size - 1)
        corners = [low, (low[0], high[1]), high, (high[0], low[1])]
        box = np.array([(*source.viewed, *corner) for corner in corners])
        width = max(1, size.max() // 300)
        style = {"face_color": "transparent", "edge_color": "yellow", "edge_width": width}
        layer = Shapes([box], name=f"{source.name[:40]} region", **style, **source.geometry)
        self.viewer.add_layer(layer)
        self.region.value, layer.mode = layer, "select"

    def _current(self) -> _Choice:
        region = self.region.value if self.mode.value == Coverage.REGION else None
        return _Choice(self.dock.image.value, self.gold.value, Coverage(self.mode.value), region)

    def _choices(self) -> list[_Choice]:
        current = self._current()
        return [current] + [kept for kept in self.kept if kept.image is not current.image]

    def painted_count(self) -> int:
        return sum(each.gold is not None for each in self._choices())

    def is_free(self) -> bool:
        """Whether moving on to another image would leave no painting out."""
        image = self.dock.image.value
        return self.gold.value is None or any(each.image is image for each in self.kept)

    def _keep(self) -> None:
        self.watch.catch_up()
        self.kept = self._choices()
        self.dock.refresh()

    def _forget(self) -> None:
        self.kept = []
        self.dock.refresh()

    def samples(self) -> list[Sample]:
        """The chosen image first, then the kept ones."""
        self.watch.catch_up()
        samples = []
        for each in self._choices():
            source = layers.Source.of(self.viewer, each.image, self.dock.image_panel.channel.choice)
            if each.gold is None:
                samples.append(Sample(source, Painting(np.broadcast_to(np.uint8(0), source.shape))))
                continue
            region = region_of(each.region, each.image, self.viewer, every_plane=False)
            samples.append(
                Sample(source, Painting(layers.mask_of(each.gold, each.image), each.mode, region))
            )
        return samples

    def missing(self) -> str | None:
        image, gold = self.dock.image.value, self.gold.value
        if image is None:
            return "Open an image, or try File > Open Sample > MorphLearn."
        if gold is None and not self.painted_count():
            return "Press New gold layer, then paint the objects."
        if gold is None and not any(each.image is image for each in self.kept):
            return "Press New gold layer; or Keep as clean, if the image has no objects."
        if self.mode.value == Coverage.REGION and self.region.value is None:
            return "Pick the layer that marks the finished region."
        return layers.rolled(self.viewer, image) or (gold and layers.misfit(gold, image)) or None

    def refresh(self) -> None:
        present = {id(layer) for layer in self.viewer.layers} | {id(None)}
        self.kept = [c for c in self.kept if {id(c.image), id(c.gold), id(c.region)} <= present]
        if self._image is self.dock.image.value:  # a kept sample follows later changes
            self.kept = [self._current() if c.image is self._image else c for c in self.kept]
        fresh = [x for x in self._fitting() if x.unique_id not in self._known]
        self._known |= {x.unique_id for x in fresh}
        if self.gold.value is None and fresh:
            self.gold.value = fresh[0]
            if fresh[0].source.path and plane_spacing(fresh[0])[0] is None:  # a plain mask file
                layers.line_up(fresh[0], self.dock.source())
        image, gold = self.dock.image.value, self.gold.value
        allow(self.new, None if image else "Open an image first.")
        allow(self.keep, None if image else "Open an image first.")
        allow(self.forget, None if self.kept else "No samples are kept.")
        paintable = isinstance(gold, Labels)
        painting = paintable and gold.mode == "paint"
        in_hand = gold.selected_label == background_label(gold.data) if painting else None
        for background, brush in zip((False, True), self.brushes):
            allow(brush, None if paintable else "Make or pick a Labels layer first.")
            brush.native.setChecked(bool(in_hand == background))
        self.keep.text = "Keep this sample" if gold else "Keep as clean"
        same_shape = bool(image and gold) and layers.fits(gold, image)
        self.line_up.visible = same_shape and layers.misfit(gold, image) is not None
        self.region_row.visible = self.mode.value == Coverage.REGION
        names = [f"{c.image.name}: {c.mode.lower() if c.gold else 'clean'}" for c in self.kept]
        self.kept_names.say("\n".join(names))
        count = f" ({len(self.kept)} kept)" if self.kept else ""
        self.more.retitle(f"Several samples{count}")
