"""Pass or fail."""

from collections.abc import Sequence

import pandas as pd

from ..core.errors import MorphLearnError
from ..core.words import counted
from ..gse.bank import Bank
from ..models import Model
from .inputs import Input
from .settings import Rule


def check_rule(rule: Rule, model: Model) -> None:
    """A rule that could never fail would pass every image, so it is refused."""
    known = [str(name) for name in model.class_names.values()]
    for name in rule.classes:
        if name not in known and name not in map(str, model.classes):
            raise MorphLearnError(f"The model has no class '{name}', only: {', '.join(known)}.")
    if isinstance(model, Bank) and rule.limits:
        raise MorphLearnError("A GSE bank's hits have no area or length for a rule to limit.")


def check_units(rule: Rule, inputs: Sequence[Input]) -> None:
    """That each limit means one thing for all of these, which go by their own pixel sizes."""
    sized = [each for each in inputs if each.has_pixel_size]
    bare = [each for each in inputs if not each.has_pixel_size and not each.failure]
    for column, limit in rule.limits.items():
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


def breaches(rule: Rule, objects: pd.DataFrame, pixel_side: float, unit: str) -> list[str]:
    """Why an image with these objects fails; nothing if it passes."""
    present = set(objects.filter(["class", "class_value"]).astype(str).to_numpy().ravel())
    reasons = [f"class {name} is present" for name in rule.classes if name in present]
    if 0 <= rule.max_objects < len(objects):
        reasons.append(f"{counted(len(objects), 'object')}, over {rule.max_objects}")
    for column, limit in rule.limits.items():
        most = limit.in_table_units(pixel_side)
        if len(objects) and (largest := objects[column].max()) > most:
            squared = "2" if limit.power == 2 else ""
            reasons.append(f"{column} {largest:.4g}, over {most:g} {unit}{squared}")
    return reasons
