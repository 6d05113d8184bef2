"""Pass, fail or check."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ...core.errors import MorphLearnError
from ...core.words import counted
from ...gse.bank import Bank
from ...models import Model
from .inputs import Input
from .limits import Limit
from .settings import Rule

CHIP = "chip"  # a class that a rule may name, if there are parts


def check_rule(rule: Rule, model: Model, has_parts: bool) -> None:
    """A rule that could never fail would pass every image, so it is refused."""
    known = [str(name) for name in model.class_names.values()]
    named = [name for name in rule.classes if not (has_parts and name == CHIP)]
    for name in [*named, *(name for limits in rule.limits.values() for name in limits if name)]:
        if name not in known and name not in map(str, model.classes):
            raise MorphLearnError(f"The model has no class '{name}', only: {', '.join(known)}.")
    if rule.max_chip and not has_parts:
        raise MorphLearnError(
            "Chips are measured on parts. Give the model that finds them (--within)."
        )
    if isinstance(model, Bank) and (rule.max_area or rule.max_length):
        raise MorphLearnError("A GSE bank's hits have no area or length for a rule to limit.")


def check_units(rule: Rule, inputs: Sequence[Input]) -> None:
    """That each limit means one thing for all of these, which go by their own pixel sizes."""
    sized = [each for each in inputs if each.has_pixel_size]
    bare = [each for each in inputs if not each.has_pixel_size and not each.failure]
    for column, limit in ((c, each) for c, own in rule.limits.items() for each in own.values()):
        if limit.is_metric and bare:
            raise MorphLearnError(
                f"The limit on {column} is in {limit.unit}, but {bare[0].path.name} has no pixel "
                "size. Give the pixel size (--pixel-size), or the limit in px."
            )
        if not limit.unit and bare and sized:
            raise MorphLearnError(
                f"The limit on {column} needs a unit, such as {limit.amount:g}px: "
                f"{sized[0].path.name} is measured in um, and {bare[0].path.name} in px."
            )


def _over(what: str, size: float, limit: Limit, pixel_side: float, unit: str) -> list[str]:
    most, squared = limit.in_table_units(pixel_side), "2" if limit.power == 2 else ""
    return [f"{what} {size:.4g}, over {most:g} {unit}{squared}"] if size > most else []


def breaches(
    rule: Rule,
    objects: pd.DataFrame,
    pixel_side: float,
    unit: str,
    part: Mapping[str, Any] | None = None,
) -> list[str]:
    """Why an image, or a part, with these objects fails; nothing if it passes."""
    names, limits = objects.filter(["class", "class_value"]).astype(str), rule.limits
    present, count, reasons = set(names.to_numpy().ravel()), len(objects), []
    chips, chip_limits = part["chips"] if part else 0, limits.pop(CHIP, None)
    if part and chip_limits:
        reasons += _over("chip depth", part["chip_depth"], chip_limits[""], pixel_side, unit)
    elif chips:
        count += chips
    present |= {CHIP} if chips else set()
    reasons += [f"class {name} is present" for name in rule.classes if name in present]
    if 0 <= rule.max_objects < count:
        found = (len(objects), "object"), (count - len(objects), CHIP)
        reasons.append(
            f"{' and '.join(counted(*each) for each in found if each[0])}, over {rule.max_objects}"
        )
    for column, by_class in limits.items() if len(objects) else ():
        sizes = objects.get(f"joined_{column}", objects[column])
        for name, limit in by_class.items():
            own = names.eq(name).any(axis=1) if name else ~names.isin(list(by_class)).any(axis=1)
            reasons += _over(f"{name} {column}".strip(), sizes[own].max(), limit, pixel_side, unit)
    return reasons


def verdict_of(doubts: Sequence[str], faults: Sequence[str]) -> dict[str, str]:
    """The columns `verdict` and `reason`. What is in doubt neither passes nor fails."""
    verdict = "check" if doubts else "fail" if faults else "pass"
    return {"verdict": verdict, "reason": "; ".join([*doubts, *faults])}
