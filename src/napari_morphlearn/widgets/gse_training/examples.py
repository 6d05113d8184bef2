"""The training dock's examples: where each comes from, and the list of their thumbnails."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from psygnal import Signal
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ...core.annotation import Label, Mark
from ...core.arrays import Array
from ...core.colour import brightness
from ...core.overlays import to_bytes
from ...core.tiles import read_window
from ...gse.patches import corner_of, cut
from ..common.controls import as_tooltip
from ..common.plots import icon
from ..viewer.layers import Source


@dataclass(frozen=True, eq=False)
class Example:
    """A mark on an image, or else the `stored` patch of a saved bank."""

    key: Label
    source: Source | None = None
    mark: Mark | None = None
    stored: Array | None = None

    @property
    def meaning(self) -> tuple[Any, ...]:
        """What makes two examples on one image the same."""
        seen = self.source and (self.source.choice, self.source.image.pixel_size)
        return self.key, self.mark, seen

    def shape(self, point_side: int) -> tuple[int, int]:
        if self.stored is not None:
            return self.stored.shape
        return self.mark.shape if self.mark and self.mark.shape else (point_side, point_side)

    def patch(self, shape: tuple[int, int]) -> Array:
        if self.source is None or self.mark is None:
            assert self.stored is not None
            return self.stored
        return cut(self.source.grey().pixels[self.mark.plane], self.mark.centre, shape)


def unmarked_parts(examples: Sequence[Example], shapes: Sequence[tuple[int, int]]) -> list[Array]:
    """Each marked plane, as far as 2000 px from its first mark, with the patches made missing."""
    parts: dict[tuple[str, tuple[int, ...]], tuple[Array, Array]] = {}
    for example, shape in zip(examples, shapes):
        if (source := example.source) is None or (mark := example.mark) is None:
            continue
        if (key := (source.key, mark.plane)) not in parts:
            first = np.maximum(np.array(mark.centre, int) - 2000, 0)
            rows, columns = (slice(at, at + 4000) for at in first)
            parts[key] = (
                brightness(read_window(source.grey().pixels[mark.plane], (rows, columns))).astype(
                    float
                ),
                first,
            )
        plane, first = parts[key]
        top, left = corner_of(mark.centre, shape) - first
        plane[max(0, top) : max(0, top + shape[0]), max(0, left) : max(0, left + shape[1])] = np.nan
    return [plane for plane, _ in parts.values()]


class Thumbnails:
    renamed = Signal(int, str)

    def __init__(self) -> None:
        self.list = QListWidget()
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setIconSize(QSize(44, 44))
        self.list.setGridSize(QSize(60, 66))
        self.list.setFixedHeight(140)
        self.list.itemChanged.connect(self._edited)

    def _edited(self, item: Any) -> None:
        self.renamed.emit(self.list.row(item), item.text())

    def show(self, patches: Sequence[Array], names: Sequence[Label]) -> None:
        row = self.list.currentRow()
        self.list.blockSignals(True)
        self.list.clear()
        for patch, name in zip(patches, names):
            item = QListWidgetItem(icon(to_bytes(patch), 44), str(name), self.list)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setToolTip(as_tooltip(f"{name}. Double-click the name to rename the class."))
        self.list.setCurrentRow(min(max(row, 0), len(patches) - 1))
        self.list.blockSignals(False)

    def rename(self, names: Sequence[Label]) -> None:
        self.list.blockSignals(True)
        for row, name in enumerate(names):
            self.list.item(row).setText(str(name))
        self.list.blockSignals(False)
