"""Pass or fail."""

import pandas as pd

from ..core.errors import MorphLearnError
from ..core.words import counted
from ..gse.bank import Bank
from ..models import Model
from .settings import Rule


def check_rule(rule: Rule, model: Model) -> None:
    """A rule that could never fail would pass every image, so it is refused."""
    known = [str(name) for name in model.classes]
    for name in rule.classes:
        if name not in known:
            raise MorphLearnError(f"The model has no class '{name}', only: {', '.join(known)}.")
    if isinstance(model, Bank) and (rule.max_area or rule.max_length):
        raise MorphLearnError("A GSE bank's hits have no area or length for a rule to limit.")


def breaches(rule: Rule, objects: pd.DataFrame) -> list[str]:
    """Why an image with these objects fails; nothing if it passes."""
    present = set(objects["class"].astype(str))
    reasons = [f"class {name} is present" for name in rule.classes if name in present]
    if 0 <= rule.max_objects < len(objects):
        reasons.append(f"{counted(len(objects), 'object')}, over {rule.max_objects}")
    for measure, limit in ("area", rule.max_area), ("length", rule.max_length):
        if limit and len(objects) and (largest := objects[measure].max()) > limit:
            reasons.append(f"{measure} {largest:.4g}, over {limit:g}")
    return reasons
