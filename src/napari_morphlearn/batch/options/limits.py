"""A limit on a size, with its unit: "2mm", "30px", "0.5 mm2"."""

import re
from dataclasses import dataclass
from typing import Self

from ...core.units import MICROMETRES_IN

_PIXELS = "px", "pixel", "pixels"
_PATTERN = re.compile(r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)\s*([^\d²^]*)(\^?2|²)?")


@dataclass(frozen=True)
class Limit:
    """`power` is 1 for a length and 2 for an area. `unit` is empty for a bare number."""

    amount: float
    unit: str
    power: int

    @classmethod
    def parse(cls, text: str, power: int) -> Self:
        found = _PATTERN.fullmatch(text.strip().lower())
        unit = found[2].strip() if found else ""
        known = found and unit in ("", *_PIXELS, *MICROMETRES_IN)
        if not found or not known or (found[3] and (power == 1 or not unit)):
            examples = "2mm or 30px" if power == 1 else "0.5mm2 or 900px"
            raise ValueError(
                f"'{text}' is no limit. Write a number and its unit, such as {examples}"
            )
        return cls(float(found[1]), unit, power)

    @property
    def is_metric(self) -> bool:
        return self.unit in MICROMETRES_IN

    def in_table_units(self, pixel_side: float) -> float:
        """For an image whose pixels have this side in its table's unit."""
        if not self.unit:
            return self.amount
        factor = MICROMETRES_IN[self.unit] if self.is_metric else pixel_side
        return self.amount * factor**self.power


def limits_by_class(text: str, power: int) -> dict[str, Limit]:
    """From "crack=2mm, 5mm". The key "" stands for all other classes. A bare 0 is no limit."""
    pairs = (
        [item.rpartition("=") for item in text.split(",")]
        if "=" in text
        else [("", "", text or "0")]
    )
    limits = {name.strip(): Limit.parse(amount, power) for name, _, amount in pairs}
    if len(limits) < len(pairs):
        raise ValueError(f"'{text}' gives one class two limits. Write decimals with a point")
    return {name: limit for name, limit in limits.items() if name or limit.amount or limit.unit}
