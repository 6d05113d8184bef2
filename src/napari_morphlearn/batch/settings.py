"""A batch's settings. The command's options and the form follow these fields."""

from pydantic import Field

from ..core.records import Record, optional


class InputSettings(Record):
    channel: int = optional(-1, "none chosen", "The channel to use, counted from 0.", le=63)
    pixel_size: float = optional(0, "from each file", "A pixel's side in µm.", le=1e9)

    @property
    def chosen_channel(self) -> int | None:
        return None if self.channel < 0 else self.channel


class Rule(Record):
    """An image fails if it breaks any part that is set."""

    fail_classes: str = Field("", description="Fail if one of these classes is present: a, b, c.")
    max_objects: int = optional(-1, "no limit", "Fail if there are more objects.", le=10**9)
    max_area: float = optional(0, "no limit", "Fail if an object is larger.", le=1e15)
    max_length: float = optional(0, "no limit", "Fail if an object is longer.", le=1e15)

    @property
    def classes(self) -> list[str]:
        return [name.strip() for name in self.fail_classes.split(",") if name.strip()]
