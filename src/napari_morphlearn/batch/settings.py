"""A batch's settings. The command's options and the form follow these fields."""

from numbers import Real
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from ..core.records import Record, optional
from .limits import Limit

_POWERS = {"max_area": 2, "max_length": 1}


class InputSettings(Record):
    channel: str = Field("", description="The channel to use: its name, or its number from 0.")
    pixel_size: float = optional(0, "from each file", "A pixel's side in µm.", le=1e9)
    axes: str = Field(
        "",
        pattern="^[a-zA-Z]{0,8}$",
        description="For files that do not name their axes: such as zyx, cyx, or syx for colours.",
    )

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
    max_length: str = Field("", description="Fail if an object is longer: 2mm, 30px.")

    @field_validator("fail_classes", mode="before")
    @classmethod
    def _as_names(cls, classes: Any) -> Any:
        if isinstance(classes, list | tuple | set):
            return tuple(map(str, classes)) or ""
        return str(classes) if isinstance(classes, int) else classes

    @field_validator(*_POWERS, mode="before")
    @classmethod
    def _as_limit(cls, limit: Any, info: ValidationInfo) -> str:
        """A bare 0 is no limit."""
        text = str(limit).strip()
        parsed = Limit.parse(text or "0", _POWERS[str(info.field_name)])
        return text if parsed.amount or parsed.unit else ""

    @property
    def classes(self) -> list[str]:
        if isinstance(self.fail_classes, tuple):
            return list(self.fail_classes)
        return [name.strip() for name in self.fail_classes.split(",") if name.strip()]

    @property
    def limits(self) -> dict[str, Limit]:
        """By the column that each limits."""
        given = {name: text for name in _POWERS if (text := getattr(self, name))}
        return {n.removeprefix("max_"): Limit.parse(text, _POWERS[n]) for n, text in given.items()}

    @property
    def gives_verdicts(self) -> bool:
        return self.changed(exclude_border=False) != Rule()
