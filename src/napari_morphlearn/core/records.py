"""The base of all settings and stored models: immutable, strict about what it is given."""

from numbers import Real
from os import PathLike
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .errors import MorphLearnError

Micrometres = Annotated[float, Field(ge=1e-6, le=1e9)]
PixelSize = tuple[Micrometres, Micrometres]
"""The height and width of a pixel."""
PixelSizeLike: TypeAlias = float | tuple[float, float] | tuple[float, float, float]
"""In micrometres: a pixel's side, its height and width, or the step between planes and those."""
Colour = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]
FilePath: TypeAlias = str | PathLike[str]


def optional(default: float, meaning: str, description: str, le: float) -> Any:
    """A number whose default, its lowest value, stands for `meaning`."""
    text = f"{description} {default:g} means {meaning}."
    return Field(
        default, ge=default, le=le, description=text, json_schema_extra={"lowest": meaning}
    )


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )

    @classmethod
    def checked(cls, values: dict[str, Any], context: str = "Invalid setting") -> Self:
        """Build from a user's values; the error names the first one at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(str(part) for part in fault["loc"])
            reason = fault["msg"].removeprefix("Value error, ")
            raise MorphLearnError(": ".join(filter(None, [context, place, reason]))) from None

    @classmethod
    def among(cls, arguments: dict[str, Any]) -> Self:
        """Build from those of a function's arguments that are this record's fields."""
        return cls.checked({name: arguments[name] for name in cls.model_fields})

    def __getstate__(self) -> dict[Any, Any]:
        """Only the fields travel to another process, not what was cached beside them."""
        return super().__getstate__() | {
            "__dict__": {n: getattr(self, n) for n in type(self).model_fields}
        }

    def changed(self, **changes: Any) -> Self:
        """A checked copy with some fields replaced."""
        return self.checked(
            {name: getattr(self, name) for name in type(self).model_fields} | changes
        )


class _Sized(Record):
    pixel_size: PixelSize


def as_pixel_size(size: PixelSizeLike | None) -> PixelSize | None:
    """From one number or two, in micrometres."""
    if size is None:
        return None
    return _Sized.checked(
        {"pixel_size": (size, size) if isinstance(size, Real) else size}
    ).pixel_size
