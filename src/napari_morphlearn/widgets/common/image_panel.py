"""Choosing an image: opening a file, and its channel and pixel size."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from magicgui import widgets as w
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtWidgets import QFileDialog, QInputDialog

from ...core.channels import are_named
from ...core.errors import MorphLearnError
from ...io.images import series_names
from ...io.readers.zarr_stores import is_zarr
from ...io.series import READERS
from ..viewer.channels import channels_with
from ..viewer.opening import file_layers
from ..viewer.pixels import PIXEL_SIZE, described
from .controls import CAPTION_WIDTH, Column, row, shrinkable
from .picker import Picker
from .stack_row import StackRow

_FILTER = f"Images ({' '.join('*' + suffix for suffix in READERS)} zarr.json .zattrs);;All (*)"


def store_or_file(path: Path) -> Path:
    """In a dialog, a zarr store is chosen by any file at its top."""
    return path.parent if is_zarr(path.parent) else path


def ask_for_images(parent: Any) -> list[Path]:
    paths = map(Path, QFileDialog.getOpenFileNames(parent, "Open images", "", _FILTER)[0])
    return list(map(store_or_file, paths))


class ChannelChooser(w.ComboBox):
    """An image's channels by name, after an entry that leaves the choice open."""

    def __init__(self, unchosen: str | None) -> None:
        self._unchosen = [] if unchosen is None else [(unchosen, "")]
        self._names: Sequence[str] = ()
        super().__init__(choices=self._entries, tooltip="The channel to work on. All are measured.")
        shrinkable(self)

    def _entries(self, _: Any = None) -> list[tuple[str, str]]:
        named = are_named(self._names)
        return self._unchosen + [(n if named else f"channel {n}", n) for n in self._names]

    def offer(self, names: Sequence[str]) -> None:
        """A choice lasts only as long as the same channels are offered."""
        if (names := tuple(names) if len(names) > 1 else ()) != self._names:
            self._names = names
            with self.changed.blocked():
                self.native.clear()
                self.reset_choices()
                self.native.setCurrentIndex(0)

    @property
    def choice(self) -> str:
        return str(self.value or "") if self._names else ""


class ImagePanel(Column):
    changed_meaning = Signal()  # the channel, the pixel size or how a stack is read

    def __init__(
        self, viewer: Any, picker: Picker, action: Callable[..., Any], unchosen: str | None
    ) -> None:
        super().__init__()
        self.viewer, self.picker, self._needs_a_channel = viewer, picker, unchosen is None
        self.open = action(
            "Open…", self._ask_and_open, "Open image files, as a folder run reads them."
        )
        self.channel = ChannelChooser(unchosen)
        self.pixel_size = w.FloatSpinBox(
            min=0,
            max=1e6,
            step=0.01,
            tooltip="A pixel's width. Type the true one if this is wrong.",
        )
        box = self.pixel_size.native
        box.setDecimals(6)
        box.setKeyboardTracking(False)
        box.setSuffix(" µm/px")
        box.setSpecialValueText("no pixel size")
        self.stack = StackRow()
        self.details = row("Channel", self.channel, shrinkable(self.pixel_size))
        self.extend([row("Image", picker, self.open), self.details, self.stack])
        self.stack.changed_meaning.connect(self._stack_changed)
        self.channel.changed.connect(lambda: self.changed_meaning.emit())
        self.pixel_size.changed.connect(self._typed)

    def refresh(self) -> None:
        image = None
        if (layer := self.picker.value) is not None:
            with suppress(MorphLearnError):  # the dock's hint says why
                image = described(channels_with(self.viewer.layers, layer))
        names, rgb, size = (
            (image.channels, image.rgb, image.pixel_size) if image else ((), False, None)
        )
        self.stack.show_image(layer, image)
        self.channel.offer(() if rgb and self._needs_a_channel else names)
        with self.pixel_size.changed.blocked():
            self.pixel_size.value = size[1] if size else 0
        several = len(self.channel.choices) > 1
        self.details.visible = several or size is not None
        self.details[0].value = "Channel" if several else "Pixel"
        self.details[0].native.setMinimumWidth(0 if several else CAPTION_WIDTH)  # 0: all it needs
        self.channel.visible = several

    def _typed(self, size: float) -> None:
        if self.picker.value is not None:
            self.picker.value.metadata[PIXEL_SIZE] = (size, size) if size else None
            self.refresh()
            self.changed_meaning.emit()

    def _stack_changed(self) -> None:
        self.refresh()
        self.changed_meaning.emit()

    def _ask_and_open(self) -> None:
        for path in ask_for_images(self.native):
            names = series_names(path)
            if len(names) == 1:
                self.viewer.open(path, plugin="napari-morphlearn")
                continue
            name, chosen = QInputDialog.getItem(
                self.native, "Open", "Which image?", names, 0, False
            )
            for data in file_layers(path, name) if chosen else ():
                self.viewer.add_layer(Layer.create(*data))
