"""A form made from a record's fields."""

import typing
from collections.abc import Sequence
from typing import Any

from magicgui import widgets as w
from pydantic.fields import FieldInfo
from qtpy.QtWidgets import QLabel

from ...core.records import Record
from .controls import shrinkable


def _control(name: str, field: FieldInfo, value: Any) -> Any:
    """For a choice, a switch, a text or a number; None for any other kind of field."""
    options = {"name": name, "tooltip": field.description, "value": value}
    if typing.get_origin(field.annotation) is typing.Literal:
        return w.ComboBox(choices=typing.get_args(field.annotation), **options)
    if isinstance(value, bool | str):
        return (w.CheckBox if isinstance(value, bool) else w.LineEdit)(**options)
    if not isinstance(value, int | float):
        return None
    limits = {k: getattr(r, k) for r in field.metadata for k in ("ge", "le") if hasattr(r, k)}
    low, high = limits.get("ge", 0), min(limits.get("le", 10**9), 10**9)
    if isinstance(value, int) and field.json_schema_extra is None:
        box = w.SpinBox(min=low, max=max(high, value), **options)
    else:
        box = w.FloatSpinBox(min=low, max=high, step=0.01 if high <= 16 else 1, **options)
        # magicgui's box for whole numbers cannot show words in place of its lowest value.
        box.native.setDecimals(0 if isinstance(value, int) else 5 if name == "pixel_size" else 3)
        box.value = value
    box.native.setKeyboardTracking(False)
    box.native.setMinimum(low)
    if isinstance(field.json_schema_extra, dict):  # what the lowest value stands for
        box.native.setSpecialValueText(field.json_schema_extra["lowest"])
    return box


class Form(w.Container):
    """A control for each plain field of a record, with its range and description."""

    def __init__(self, record: Record, leave_out: Sequence[str] = ()) -> None:
        fields = type(record).model_fields.items()
        made = (_control(n, f, getattr(record, n)) for n, f in fields if n not in leave_out)
        super().__init__(widgets=[shrinkable(control) for control in made if control is not None])
        for control in self:
            control.native.setMinimumWidth(90)
        for caption in self.native.findChildren(QLabel):
            caption.setFixedWidth(96)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(2)

    def show_record(self, record: Record) -> None:
        for control in self:
            control.value = getattr(record, control.name)
