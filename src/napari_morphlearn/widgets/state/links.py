"""Links that carry what is drawn on a layer into the project."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from napari.layers import Image, Labels, Layer, Shapes

from ...core.annotation import Coverage, Mark, background_label
from ...core.arrays import is_lazy
from ...project.packing import Blobs, Packed, Place, places_in
from ...project.records import ProjectImage, StoredPainting
from ..viewer import layers
from ..viewer.channels import key_of
from ..viewer.geometry import finest
from ..viewer.layout import Layout
from ..viewer.marks import marks_of
from ..viewer.pixels import layout_of
from ..viewer.regions import outlines_of
from ..viewer.workarounds import painted_boxes

_EVENTS = "data", "features", "paint", "set_data", "labels_update"
_SEARCHED = 2**24  # of a layer with more pixels, only the tiles that have held paint are read again


@dataclass(eq=False)
class Link:
    """From `layer` to the project's entry for `image`."""

    image: Image
    layer: Layer
    touched: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        self.key = key_of(self.image)
        for emitter in self._emitters(self.layer):
            emitter.connect(self._touch)

    @staticmethod
    def _emitters(layer: Layer | None) -> list[Any]:
        return [getattr(layer.events, name) for name in _EVENTS if layer and name in layer.events]

    def _touch(self, event: Any) -> None:
        self.touched = True

    def cut(self) -> None:
        for emitter in self._emitters(self.layer):
            emitter.disconnect(self._touch)

    def changes(self, entry: ProjectImage | None, viewer: Any, blobs: Blobs) -> dict[str, Any]:
        """The fields of the entry that are no longer as the layer has them."""
        raise NotImplementedError


@dataclass(eq=False)
class PaintingLink(Link):
    """A `coverage` of None follows the painting. A mask that arrives whole is complete, until it
    gets Background. What is painted on an empty layer is strokes."""

    coverage: Coverage | None = None
    region: Layer | None = None
    _places: set[Place] | None = None
    _data: Any = None
    _has_background: bool = False
    _was_empty: bool = False  # when the layer got its array
    _has_strokes: bool = False  # since then

    def __post_init__(self) -> None:
        super().__post_init__()
        self._look_at_new_array()

    def _look_at_new_array(self) -> None:
        data = finest(self.layer)
        self._was_empty = isinstance(self.layer, Labels) and not is_lazy(data) and not data.any()
        self._has_strokes = False

    @property
    def is_brushed(self) -> bool:
        """Whether all that the layer holds was painted with the brush."""
        if self._was_empty and not self._has_strokes and not is_lazy(data := finest(self.layer)):
            self._was_empty = not data.any()  # code may have filled it, without any event
        return self._was_empty

    def cover(self, coverage: Coverage | None, region: Layer | None) -> None:
        if (coverage, region) == (self.coverage, self.region):
            return
        for emitter in self._emitters(self.region):
            emitter.disconnect(self._touch)
        self.coverage, self.region, self.touched = coverage, region, True
        for emitter in self._emitters(region):
            emitter.connect(self._touch)

    def cut(self) -> None:
        self.cover(None, None)
        super().cut()

    def start_from(self, stored: StoredPainting | None) -> None:
        """Say that the layer holds just this, which saves searching a large one."""
        self._places = {place for place, _ in stored.labels.tiles} if stored else set()
        self._data = self.layer.data
        self._was_empty = stored is None
        self._has_background = stored is not None and stored.coverage == Coverage.STROKES

    def _touch(self, event: Any) -> None:
        self.touched = True
        if event.type == "data" and event.source is self.layer:
            self._look_at_new_array()
        if event.type in ("paint", "labels_update") and event.source is self.layer:
            self._has_strokes = True  # a drag changes pixels long before it ends in `paint`
        if event.type == "paint" and event.source is self.layer:
            self._has_background |= self.layer.selected_label == background_label(self.layer.data)
            for box in painted_boxes(event) if self._places is not None else ():
                self._places |= set(places_in(*box))  # type: ignore[operator]

    def _packed(self, blobs: Blobs) -> Packed:
        labels, own = layers.mask_of(self.layer, self.image), finest(self.layer)
        if not is_lazy(labels) and labels.size <= _SEARCHED:
            self._has_background = bool((labels == background_label(labels)).any())
            return Packed.of(labels, blobs)
        known = self._data is self.layer.data and layout_of(self.image) == Layout(own.shape)
        packed = Packed.of(labels, blobs, self._places if known else None)
        if not known:
            self._places, self._data = {place for place, _ in packed.tiles}, self.layer.data
        return packed

    def changes(self, entry: ProjectImage | None, viewer: Any, blobs: Blobs) -> dict[str, Any]:
        labels, before = self._packed(blobs), entry.painting if entry else None
        automatic = Coverage.STROKES if self._has_background or self.is_brushed else Coverage.WHOLE
        painting = StoredPainting(labels=labels, coverage=self.coverage or automatic)
        if painting.coverage == Coverage.REGION:
            painting = painting.changed(**self._region(before, viewer, blobs))
        if labels.tiles or painting.outlines or painting.region:
            return {} if painting == before else {"painting": painting, "clean": False}
        if self.layer.source.path and not (entry and entry.clean):  # a black mask file
            return {"painting": None, "clean": True}
        return {"painting": None} if before else {}

    def _region(self, before: StoredPainting | None, viewer: Any, blobs: Blobs) -> dict[str, Any]:
        if self.region is None:  # its layer was closed
            return {"outlines": before.outlines, "region": before.region} if before else {}
        if isinstance(self.region, Shapes):
            return {"outlines": outlines_of(self.region, self.image, viewer)}
        mask = layers.mask_of(self.region, self.image, one_plane_will_do=True)
        return {"region": Packed.of(mask != 0, blobs)}


@dataclass(eq=False)
class MarksLink(Link):
    """To the entry's field `role`, of whose marks this layer holds those that it `owns`."""

    role: str = "marks"
    owns: Sequence[Mark] = ()
    unnamed: str = "object"  # the class of marks that have none

    def changes(self, entry: ProjectImage | None, viewer: Any, blobs: Blobs) -> dict[str, Any]:
        found = marks_of(self.layer, self.image, viewer)
        found = [replace(mark, key=self.unnamed) if mark.key is None else mark for mark in found]
        before = list(getattr(entry, self.role, ()))
        first = next((at for at, mark in enumerate(before) if mark in self.owns), len(before))
        others = [mark for mark in before if mark not in self.owns and mark not in found]
        self.owns, marks = found, [*others[:first], *found, *others[first:]]
        return {} if marks == before else {self.role: tuple(marks)}
