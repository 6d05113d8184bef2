"""A list of steps in words. A step alone cannot say what its levels mean, or name a channel."""

import re
from collections.abc import Sequence

from scipy.special import expit

from ..morphology.contrast import UNIT
from ..morphology.points import EVEN, POINT
from .steps.base import Step
from .steps.grey import Threshold
from .steps.rule import AddUp


def _chance(level: float) -> str:
    """A rule's points are the logarithm of the odds."""
    percent = round(100 * float(expit((level * UNIT - EVEN) / POINT)))
    return f"{min(max(percent, 1), 99)}%"


def _cut_of_a_rule(cut: Threshold) -> str:
    first, last = _chance(max(cut.low, cut.high)), _chance(cut.low)
    further = "" if first == last else f", and follow it down to {last}"
    return f"Mark what is at least {first} likely{further}"


def sentences(steps: Sequence[Step], channels: Sequence[str]) -> list[str]:
    """`channels` are the procedure's names for them, if it has any."""

    def named(found: re.Match[str]) -> str:
        name = channels[int(found[1])] if channels else found[1]
        return f"channel {name}" if name.isdigit() else f"the {name} channel"

    is_a_rule = any(isinstance(step, AddUp) for step in steps)
    said = (_cut_of_a_rule(s) if is_a_rule and isinstance(s, Threshold) else str(s) for s in steps)
    return [re.sub(r"channel (\d+)", named, sentence) for sentence in said]
