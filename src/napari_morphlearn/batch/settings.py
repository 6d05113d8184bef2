"""A batch's settings. The command's options and the form follow these fields."""

from pydantic import Field

from ..records import Record


class InputSettings(Record):
    channel: int = Field(-1, ge=-1, le=63, description="The channel to use, from 0; -1 for none.")
    pixel_size: float = Field(
        0, ge=0, le=1e9, description="A pixel's side in µm; 0 takes it from each file."
    )


class Rule(Record):
    """An image fails if it breaks any part that is set."""

    fail_classes: str = Field("", description="Fail if one of these classes is present: a, b, c.")
    max_objects: int = Field(
        -1, ge=-1, le=10**9, description="Fail above this count; -1 for no limit."
    )
    max_area: float = Field(
        0, ge=0, le=1e15, description="Fail on a larger object; 0 for no limit."
    )
    max_length: float = Field(0, ge=0, le=1e15, description="Fail on a longer one; 0 for no limit.")

    @property
    def classes(self) -> list[str]:
        return [name.strip() for name in self.fail_classes.split(",") if name.strip()]
