"""How the chosen image's stack is read: as separate planes, in 3-D, or over time."""

from typing import Any

from magicgui import widgets as w
from napari.layers import Image as ImageLayer
from psygnal import Signal

from ...core.axes import UNNAMED
from ...core.image import Image
from ..viewer.pixels import STACK_AXES, Z_STEP
from .controls import Column, row, shrinkable

_WORDS = {UNNAMED: "planes", "z": "z (3-D)", "t": "time"}
_ALONE = {UNNAMED: "Separate planes", "z": "z-stack", "t": "Time series"}


def _readings(own: str) -> list[str]:
    """For a stack's last two axes. Any before those stay as they are."""
    first = own[:-2]
    last = [UNNAMED, "z", "t"] if len(own) == 1 else ["qq", "tz", "zt", "qz", "tq", "zq", "qt"]
    possible = [first + each for each in last if not set(each) & set(first) - {UNNAMED}]
    return possible if own in possible else [own, *possible]


def _in_words(axes: str) -> str:
    return (
        _ALONE.get(axes) or ", then ".join(_WORDS.get(name, "planes") for name in axes).capitalize()
    )


class StackRow(Column):
    changed_meaning = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._layer: Any = None
        self._offered: list[str] = []
        self.reading = w.ComboBox(
            choices=lambda _: [(_in_words(axes), axes) for axes in self._offered],
            tooltip="In a z-stack, an object goes on from plane to plane, and is counted once.",
        )
        self.z_step = w.FloatSpinBox(
            min=0, max=1e6, step=0.1, tooltip="The distance from one plane to the next."
        )
        box = self.z_step.native
        box.setDecimals(3)
        box.setKeyboardTracking(False)
        box.setSuffix(" µm")
        box.setSpecialValueText("no z step")
        self.append(row("Stack", shrinkable(self.reading), shrinkable(self.z_step)))
        self.reading.changed.connect(lambda axes: self._said(STACK_AXES, axes))
        self.z_step.changed.connect(lambda step: self._said(Z_STEP, step))
        self.visible = False

    def show_image(self, layer: ImageLayer | None, image: Image | None) -> None:
        self._layer, self.visible = None, bool(image and image.stack_axes)
        if image and image.stack_axes:
            if (offered := _readings(image.stack_axes)) != self._offered:
                self._offered = offered
                self.reading.reset_choices()
            self.reading.value = image.stack_axes
            self.z_step.value = image.spacing.get("z", 0)
            self.z_step.visible = image.is_volume and image.pixel_size is not None
            self._layer = layer

    def _said(self, key: str, value: Any) -> None:
        if self._layer is not None:
            self._layer.metadata[key] = value
            self.changed_meaning.emit()
