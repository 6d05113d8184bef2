"""The optimizer's first half: the gold layer, the brushes, and what unpainted pixels mean."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes
from psygnal import Signal

from ...core.annotation import Coverage, Outline, background_label
from ...core.arrays import Lazy
from ...project.images import painting_of
from ...project.packing import empty_array
from ...project.records import ProjectImage, StoredPainting
from ..common.controls import Column, Text, allow, button, choice, row, shrinkable
from ..common.dock import Dock
from ..state.links import PaintingLink
from ..viewer import layers, stacking
from ..viewer.geometry import plane_spacing
from ..viewer.workarounds import assign
from .classes_row import ClassesRow
from .painting import PaintWatch, gold_colours
from .sample import Sample

MEANINGS = {
    Coverage.WHOLE: "Paint every object. Unpainted pixels are background.",
    Coverage.REGION: (
        "Paint every object in the box. Unpainted is background inside it, unknown outside."
    ),
    Coverage.STROKES: (
        "Paint across a few objects, and the rest is filled in. Correct it with either brush."
    ),
}
_SPLITTING = " One stroke along something makes it one object; a Background line makes it two."
_REGION_MARGIN = 4  # pixels around the painting, in a new region's box


class GoldPanel(Column):
    painted = Signal()  # after a stroke, an undo or a redo

    def __init__(self, dock: Dock) -> None:
        super().__init__()
        self.dock, self.viewer, self.session = dock, dock.viewer, dock.session
        self.gold = dock.layer_picker((Labels, Image), "(none)", "The layer that you paint.")
        self.region = dock.layer_picker((Shapes, Labels), "(none)", "The finished region.")
        self.new = dock.action("New gold layer", self._new_or_stored, "Make a layer to paint.")
        self.line_up = button(
            "Line up with the image",
            lambda: layers.line_up(self.gold.value, dock.source()),
            "Give the gold layer the image's scale, position and rotation.",
        )
        self.brushes = [
            button("Object", lambda: self.take_brush(False), "Paint objects of the class below."),
            button("Background", lambda: self.take_brush(True), "Paint what is not an object."),
        ]
        self.clean = dock.action(
            "Keep as clean",
            self._toggle_clean,
            "This image has no objects. Clean images cut false alarms.",
        )
        for control in *self.brushes, self.clean:
            control.native.setCheckable(True)
        self.classes = ClassesRow(dock, self.colour_of)
        self.mode = choice(*MEANINGS)
        self.meaning, self.region_row = Text(MEANINGS[Coverage.WHOLE]), row("Region", self.region)
        self.tools = Column(
            row("Brush", *self.brushes), self.classes, self.mode, self.meaning, self.region_row
        )
        gold_row = row("Gold", shrinkable(self.gold), self.new)
        self.extend([dock.image_panel, gold_row, self.line_up, self.clean, self.tools])
        self._mode_is_users = self._choosing = self._splitting = False
        self._known: set[object] = set()  # layers that have been offered as a gold once
        self.watch = PaintWatch(dock, self._settled)
        self.mode.changed.connect(self._mode_changed)
        self.gold.changed.connect(self._gold_changed)
        self.region.changed.connect(self._cover)
        self.classes.picked.connect(lambda label: self.take_brush(False, label))
        dock.moved.connect(self._moved)

    @property
    def entry(self) -> ProjectImage | None:
        return self.session.entry_of(self.dock.image.value)

    @property
    def _link(self) -> PaintingLink | None:
        return next(iter(self.session.link_of(PaintingLink, self.dock.image.value)), None)

    @contextmanager
    def _choosing_for_the_user(self) -> Iterator[None]:
        was, self._choosing = self._choosing, True
        try:
            yield
        finally:
            self._choosing = was

    def colour_of(self, label: int) -> str:
        """That in which a label is painted: the project's, or that of the user's own layer."""
        gold, project = self.gold.value, self.session.project
        own = isinstance(gold, Labels) and not self.session.stage.is_lent(gold)
        if label in project.classes or not own or (colour := gold.get_color(label)) is None:
            return project.class_of(label).colour
        return "#" + bytes(np.rint(255 * np.array(colour[:3])).astype(np.uint8)).hex()

    def recolour(self) -> None:
        if self.session.stage.is_lent(self.gold.value):
            self.gold.value.colormap = gold_colours(self.session.project)

    def _lend_gold(self, data: Lazy) -> Labels:
        style = {"colormap": gold_colours(self.session.project), "opacity": 0.8}
        with self._choosing_for_the_user():
            layer = self.session.stage.lend(
                self.viewer, self.dock.source(), "gold", Labels, data, **style
            )
        if layer.unique_id not in self._known:
            layer.brush_size = 5
        self._known.add(layer.unique_id)
        return layer

    def _new_or_stored(self) -> None:
        if self.gold.value is None and (entry := self.entry) and entry.painting:
            self._show_stored(entry.painting)
            self.take_brush(False)
        else:
            self.new_gold()
            self.dock.status.say("Paint across a few objects, then press Run.")

    def new_gold(self, data: Lazy | None = None) -> None:
        """An earlier gold layer of this image stays, as the user's own."""
        self.dock.show_image()
        self.session.stage.give_away(self.gold.value)
        layer = self._lend_gold(
            empty_array(self.dock.source().layout.shape, "u2") if data is None else data
        )
        link = self.session.link(PaintingLink(self.dock.image.value, layer))
        if data is None:
            link.start_from(None)
        self._show_link(link)
        self.take_brush(False)

    def _show_stored(self, stored: StoredPainting) -> None:
        source, blobs = self.dock.source(), self.session.project.blobs
        if stored.labels.shape != source.shape:
            return
        labels = stored.labels.unpacked(blobs)
        labels = labels.astype(np.int32) if labels.dtype.kind in "bf" else labels
        layer = self._lend_gold(source.layout.array_to_layer(labels))
        region = None
        if stored.outlines:
            region = self._lend_region(stored.outlines)
        elif stored.region:
            mask = source.layout.array_to_layer(
                np.broadcast_to(stored.region.unpacked(blobs), source.shape).astype(np.uint8)
            )
            style = {"colormap": gold_colours(self.session.project), "opacity": 0.2}
            with self._choosing_for_the_user():
                region = self.session.stage.lend(
                    self.viewer, source, "finished region", Labels, mask, **style
                )
            self._known.add(region.unique_id)
        has_background = (
            bool(np.any(labels == background_label(labels)))
            if isinstance(labels, np.ndarray)
            else None
        )
        automatic = {True: Coverage.STROKES, False: Coverage.WHOLE, None: None}[has_background]
        link = PaintingLink(self.dock.image.value, layer)
        link.cover(None if stored.coverage == automatic else stored.coverage, region)
        link.start_from(stored)
        link.touched = False
        self._show_link(self.session.link(link))

    def _show_link(self, link: PaintingLink | None) -> None:
        with self._choosing_for_the_user():
            for picker, layer in (
                (self.gold, link and link.layer),
                (self.region, link and link.region),
            ):
                picker.reset_choices()
                picker.value = layer if layer in picker.choices else None
                if picker.value is not None:
                    assign(picker.value, visible=True)
            self._mode_is_users = bool(link and link.coverage)
            if link and link.coverage:
                self.mode.value = link.coverage
        self.watch.watch(self.gold.value)

    def take_brush(self, background: bool, label: int | None = None) -> None:
        layer = self.gold.value
        self.viewer.layers.selection.active = layer
        layer.selected_label = (
            background_label(layer.data) if background else label or self.classes.label
        )
        layer.visible, layer.mode = True, "paint"
        self.refresh()

    def _free(self) -> list[Layer]:
        """Labels and masks that could be this image's gold, and are no other's."""
        image = self.dock.image.value
        taken = [
            x for link in self.session.links for x in (link.layer, getattr(link, "region", None))
        ]
        offered = [x for x in self.gold.choices if image is not None and x and x not in taken]
        masks = (x for x in offered if isinstance(x, Labels) or stacking.is_mask_for(x, image))
        return [x for x in masks if layers.fits(x, image) and not self.session.stage.is_lent(x)]

    def _moved(self) -> None:
        """Each image comes back with its own painting. A new image never inherits another's."""
        if self._link is None and (entry := self.entry) and entry.painting:
            self._show_stored(entry.painting)
        else:
            self._show_link(self._link)

    def _gold_changed(self) -> None:
        if self._choosing:
            return
        layer, image, link = self.gold.value, self.dock.image.value, self._link
        if layer is not None and image is not None:
            link = self.session.link(PaintingLink(image, layer))
        elif link is not None and not self.dock.refreshing:  # the user says that it is no gold
            self.session.stage.give_away(link.layer)
            self.session.unlink(link)
            if self.entry is not None:
                self.session.update(image, painting=None)
            link = None
        self._show_link(link)

    def _settled(self, changed: bool) -> None:
        if not self._mode_is_users:
            with self._choosing_for_the_user():
                link = self._link
                strokes = self.watch.has_background or (link is not None and link.is_brushed)
                self.mode.value = Coverage.STROKES if strokes else Coverage.WHOLE
        self.dock.refresh()
        if changed:
            self.painted.emit()

    def _mode_changed(self) -> None:
        if self._choosing:
            return
        self._mode_is_users = True
        if (
            self.mode.value == Coverage.REGION
            and self.region.value is None
            and self.dock.image.value
        ):
            self.dock.attempt(self._new_region)
        self._cover()
        self.dock.refresh()
        self.painted.emit()

    def _cover(self) -> None:
        if (link := self._link) and not self._choosing and not self.dock.refreshing:
            coverage = Coverage(self.mode.value) if self._mode_is_users else None
            link.cover(coverage, self.region.value if coverage == Coverage.REGION else None)

    def _lend_region(self, outlines: tuple[Outline, ...]) -> Shapes:
        source = self.dock.source()
        shapes = [
            source.on_layer([(*each.plane, *corner) for corner in each.corners])
            for each in outlines
        ]
        kinds = [
            "rectangle"
            if len(each.corners) == 4
            and np.allclose(np.add(*each.corners[::2]), np.add(*each.corners[1::2]))
            else "polygon"
            for each in outlines
        ]
        style = {
            "face_color": "transparent",
            "edge_color": "yellow",
            "edge_width": max(1, max(source.shape[-2:]) // 300),
        }
        with self._choosing_for_the_user():
            return self.session.stage.lend(
                self.viewer, source, "region", Shapes, shapes, shape_type=kinds, **style
            )

    def _new_region(self) -> None:
        """A box around what is painted on this plane, for the user to adjust."""
        sample = self.sample()
        size, plane = np.array(sample.source.shape[-2:]), sample.source.plane
        low, high = size / 4, 3 * size / 4
        if isinstance(labels := sample.painting.labels, np.ndarray) and labels[plane].any():
            inside = np.argwhere(labels[plane])
            low = np.maximum(inside.min(axis=0) - _REGION_MARGIN, 0)
            high = np.minimum(inside.max(axis=0) + _REGION_MARGIN, size - 1)
        corners = (low[0], low[1]), (low[0], high[1]), (high[0], high[1]), (high[0], low[1])
        layer = self._lend_region((Outline(plane, corners),))
        self.region.reset_choices()
        self.viewer.layers.selection.active = self.region.value = layer
        layer.mode = "select"

    def _toggle_clean(self) -> None:
        clean = not ((entry := self.entry) and entry.clean)
        self.session.update(self.dock.image.value, clean=clean)

    def catch_up(self) -> None:
        """Bring the project up to date with the layers."""
        self.watch.catch_up()
        self.classes.take_the_name()
        self.session.catch_up(everything=True)
        for entry in list(self.session.project.images):
            if entry.teaches_a_procedure and (layer := self.session.layer_of(entry)) is not None:
                self.session.adopt(layer)

    def sample(self) -> Sample:
        """The image in view, with its painting if it has one."""
        self.session.catch_up()
        source, entry = self.dock.source(), self.entry
        fits = entry and entry.painting and entry.painting.labels.shape == source.shape
        painting = painting_of(entry if fits else None, source.shape, self.session.project.blobs)
        return Sample(source, painting, layers.in_view(self.viewer, self.dock.image.value))

    def missing(self) -> str | None:
        image, gold, entry = self.dock.image.value, self.gold.value, self.entry
        painted = any(each.painting for each in self.session.project.images)
        if image is None:
            return None if painted else "Open an image, or try File > Open Sample > MorphLearn."
        if gold is None and not painted:
            return "Press New gold layer, then paint across a few objects."
        stored = entry and entry.painting and (entry.painting.outlines or entry.painting.region)
        if gold and self.mode.value == Coverage.REGION and self.region.value is None and not stored:
            return "Pick the layer that marks the finished region."
        return layers.rolled(self.viewer, image) or (gold and layers.misfit(gold, image)) or None

    def _adopt_a_new_mask(self) -> None:
        if self._choosing or self.gold.value is not None:
            return
        entry = self.entry
        fresh = [x for x in self._free() if x.unique_id not in self._known]
        if fresh and not (entry and entry.painting):
            self._known.add(fresh[0].unique_id)
            if fresh[0].source.path and plane_spacing(fresh[0])[0] is None:  # a plain mask file
                layers.line_up(fresh[0], self.dock.source())
            self.gold.value = fresh[0]

    def refresh(self, splitting: bool | None = None) -> None:
        """`splitting` says whether objects are split, if that has changed."""
        self._adopt_a_new_mask()
        self._splitting = self._splitting if splitting is None else splitting
        more = _SPLITTING if self._splitting and self.mode.value == Coverage.STROKES else ""
        self.meaning.say(MEANINGS[self.mode.value] + more)
        image, gold, entry = self.dock.image.value, self.gold.value, self.entry
        if gold is not None:
            self._known |= {x.unique_id for x in (gold, *self._free())}
        allow(self.new, None if image else "Open an image first.")
        closed = gold is None and entry is not None and entry.painting is not None
        self.new.text = "Show painting" if closed else "New gold layer"
        self.clean.visible = image is not None and gold is None and not closed
        self.clean.native.setChecked(bool(entry and entry.clean))
        self.clean.text = "Kept as clean" if entry and entry.clean else "Keep as clean"
        self.tools.visible = gold is not None
        paintable = isinstance(gold, Labels)
        background = paintable and gold.selected_label == background_label(gold.data)
        for is_background, brush in zip((False, True), self.brushes):
            allow(brush, None if paintable else "Make or pick a Labels layer first.")
            brush.native.setChecked(
                bool(paintable and gold.mode == "paint" and background == is_background)
            )
        in_hand = int(gold.selected_label) if paintable and not background else 0
        self.classes.refresh(self.watch.labels, in_hand or None)
        self.classes.visible = paintable
        same_shape = bool(image and gold) and layers.fits(gold, image)
        self.line_up.visible = same_shape and layers.misfit(gold, image) is not None
        self.region_row.visible = self.mode.value == Coverage.REGION
