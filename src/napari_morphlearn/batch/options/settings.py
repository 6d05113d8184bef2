"""A batch's settings. The command's options and the form follow these fields."""

from numbers import Real
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from ...core.axes import StackMeaning
from ...core.records import Record, optional
from .limits import Limit, limits_by_class

_POWERS = {"max_area": 2, "max_length": 1, "max_chip": 1}


class InputSettings(Record):
    channel: str = Field("", description="The channel to use: its name, or its number from 0.")
    pixel_size: float = optional(0, "from each file", "A pixel's side in µm.", le=1e9)
    axes: str = Field(
        "",
        pattern="^[a-zA-Z]{0,8}$",
        description="For files that do not name their axes: such as zyx, cyx, or syx for colours.",
    )
    stack: StackMeaning = Field(
        "auto", description="Read a stack as the file says; or as separate planes, z or t (time)."
    )
    z_step: float = optional(0, "from each file", "The distance between planes in µm.", le=1e9)

    @field_validator("channel", mode="before")
    @classmethod
    def _as_text(cls, channel: Any) -> Any:
        text = str(channel).strip() if isinstance(channel, Real | str) else channel
        return "" if text == "-1" else text


class Rule(Record):
    """Which objects count, and when an image fails: if it breaks any limit that is set."""

    exclude_border: bool = Field(False, description="Leave out objects that the frame cuts.")
    fail_classes: str | tuple[str, ...] = Field(
        "", description="Fail if one of these classes is present: a, b, c."
    )
    max_objects: int = optional(-1, "no limit", "Fail if there are more objects.", le=10**9)
    max_area: str = Field("", description="Fail if an object is larger: 0.5mm2, 900px.")
    max_length: str = Field(
        "", description="Fail if an object is longer: 2mm; or by class, crack=2mm, scratch=5mm."
    )
    max_chip: str = Field(
        "", description="Parts: fail if a chip is deeper. Without this, a chip counts as an object."
    )

    @field_validator("fail_classes", mode="before")
    @classmethod
    def _as_names(cls, classes: Any) -> Any:
        if isinstance(classes, list | tuple | set):
            return tuple(map(str, classes)) or ""
        return str(classes) if isinstance(classes, int) else classes

    @field_validator(*_POWERS, mode="before")
    @classmethod
    def _as_limit(cls, limit: Any, info: ValidationInfo) -> str:
        text = str(limit).strip()
        if info.field_name == "max_chip" and "=" in text:
            raise ValueError("chips have no classes")
        return text if limits_by_class(text, _POWERS[str(info.field_name)]) else ""

    @property
    def classes(self) -> list[str]:
        if isinstance(self.fail_classes, tuple):
            return list(self.fail_classes)
        return [name.strip() for name in self.fail_classes.split(",") if name.strip()]

    @property
    def limits(self) -> dict[str, dict[str, Limit]]:
        """By what each limits, and then by class."""
        given = {name: text for name in _POWERS if (text := getattr(self, name))}
        return {
            n.removeprefix("max_"): limits_by_class(text, _POWERS[n]) for n, text in given.items()
        }

    @property
    def gives_verdicts(self) -> bool:
        return self.changed(exclude_border=False) != Rule()
