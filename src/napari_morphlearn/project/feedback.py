"""Learning from a reviewed result, and judging the new model against the old."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pandas as pd

from ..batch.per_image.analysis import analyse
from ..batch.per_image.corrections import classes_in
from ..batch.reviewing.results import Results
from ..batch.reviewing.review import ImageReview
from ..core.annotation import Mark
from ..core.arrays import Array
from ..core.words import counted
from ..gse.bank import Bank
from ..measurement.numbering import FEWEST_WHEN_SPLITTING
from ..measurement.runs import repainted
from ..measurement.scores import object_score, score
from ..models import Model
from ..procedure.model import Procedure
from .banks import WRONG_MARGIN
from .model import Project
from .packing import empty_array
from .records import BankRecipe, Origin, PaintedClass, ProcedureRecipe, ProjectImage

_SAME_HIT = 0.5  # of an example's side: the most that two hits on one object lie apart


def _as_gold(procedure: Procedure, objects: Array, classes: Array) -> Array:
    """Objects that touch keep their own numbers, or else a line of background between them."""
    if not procedure.instances:
        return classes
    if len(procedure.classes) == 1 and len(np.unique(objects)) > FEWEST_WHEN_SPLITTING:
        return objects
    return np.where(cv2.dilate(objects.astype(float), None) == objects, classes, 0)


def _procedure_recipe(
    project: Project, entry: ProjectImage, review: ImageReview, procedure: Procedure
) -> ProcedureRecipe:
    image, labels = review.image, empty_array(review.image.label_shape, "i4")
    for index in image.indices():
        labels[index] = _as_gold(procedure, review.labels(index), review.classes(index))
    if not any(isinstance(run.recipe, ProcedureRecipe) for run in project.runs):
        known: dict[str, Any] = {
            k: v for k, v in procedure.settings.items() if k in type(project.settings).model_fields
        }
        known["background"] = min(int(known.get("background", -1)), 0)  # a result's is 0
        project.settings, project.channel = project.settings.changed(**known), review.channel
        if procedure.channels == 1 and len(image.channels) > 1 and not image.rgb:
            project.channel = review.channel or "".join(procedure.channel_names)
    project.settings = project.settings.changed(instances=procedure.instances, gold_values="auto")
    for chain in (chain for chain in procedure.chains if chain.name or chain.colour):
        colour = chain.colour or project.class_of(chain.label).colour
        project.classes.setdefault(chain.label, PaintedClass(name=chain.name, colour=colour))
    project.paint(entry, labels, image.valid)
    return project.procedure_recipe(first=entry.id)


def _bank_recipe(
    project: Project, entry: ProjectImage, review: ImageReview, bank: Bank
) -> BankRecipe:

    def marks(hits: pd.DataFrame, others: pd.DataFrame, wrong: bool) -> Iterator[Mark]:
        keys = ["plane", "row", "column", *([] if wrong else ["class"])]
        kept = set(map(tuple, others[keys].to_numpy().tolist()))
        for hit in hits.to_dict("records"):
            if tuple(hit[key] for key in keys) not in kept:
                side = int(
                    max(bank.gses[hit["example"]].example.shape) * hit["scale"] * WRONG_MARGIN
                )
                place = review.plane_of(hit), (hit["row"], hit["column"])
                yield (
                    Mark(None, *place, (side, side)) if wrong else Mark(hit["class"], *place, None)
                )

    said = pd.DataFrame(review.record.review.hits or review.record.table)
    missed, wrong = marks(review.table, said, False), marks(said, review.table, True)
    project.update(
        entry,
        missed=tuple(dict.fromkeys([*entry.missed, *missed])),
        wrong=tuple(dict.fromkeys([*entry.wrong, *wrong])),
    )
    return project.bank_recipe(project.options_of(bank))


def take_in(project: Project, review: ImageReview, model: Model) -> ProcedureRecipe | BankRecipe:
    """Put a reviewed image into the project, as a painting or as corrections of a bank."""
    if all(run.model != model for run in project.runs):
        project.add_run("The folder's model", model, Origin.LOADED, None)
    entry = project.add(review.image)
    if isinstance(model, Bank):
        return _bank_recipe(project, entry, review, model)
    return _procedure_recipe(project, entry, review, model)


def _hit_score(bank: Bank, found: pd.DataFrame, wanted: pd.DataFrame) -> float:
    """F1. Each wanted hit is matched at most once, by the nearest found one of its class."""
    reach, free, matched = _SAME_HIT * max(bank.query_shape), found, 0
    for hit in wanted.to_dict("records"):
        own = free[free["class"] == hit["class"]]
        apart = np.hypot(own["row"] - hit["row"], own["column"] - hit["column"])
        if len(own) and apart.min() <= reach:
            free, matched = free.drop(apart.idxmin()), matched + 1
    return 2 * matched / (len(found) + len(wanted)) if len(found) + len(wanted) else 1.0


def _scores(model: Model, review: ImageReview) -> dict[str, float]:
    rows = []
    for plane in analyse(model, review.image, review.channel, review.angles, seeds=review.seeds):
        if isinstance(model, Bank):
            rows.append({"F1": _hit_score(model, plane.table, review.rows(plane.index))})
            continue
        assert plane.objects is not None
        classes = repainted(plane.objects, classes_in(plane.table, plane.index, review.image))
        by_class = len(model.classes) > 1
        rows.append(
            {"Dice": score(classes.whole(), review.classes(plane.index), by_class=by_class).dice}
        )
        if model.instances:
            rows[-1]["objects right"] = object_score(
                plane.objects.whole(), review.labels(plane.index)
            )
    return {str(name): float(value) for name, value in pd.DataFrame(rows).mean().items()}


@dataclass(frozen=True)
class Comparison:
    """Each model's mean scores, on the `count` accepted images that neither learnt from."""

    count: int
    old: dict[str, float]
    new: dict[str, float]
    unchanged: int = 0  # of them are the old model's own results

    def __str__(self) -> str:
        if not self.count:
            return (
                "There is no accepted image that neither model learnt from, so nothing tells which "
                "is better. Accept a few other images, and press Learn from this again."
            )
        scores = (
            f"{name} {self.old[name]:.3f} old, {self.new[name]:.3f} new"
            for name in self.old
            if name in self.new
        )
        bias = f" Those accepted unchanged ({self.unchanged}) favour the model that gave them."
        images = counted(self.count, "accepted image")
        words = f"On {images} that neither model learnt from: {'; '.join(scores)}."
        return words + bias if self.unchanged else words


def compare(results: Results, old: Model, new: Model) -> Iterator[Comparison | None]:
    """Yield None while at work, and last the comparison."""
    before, after, unchanged = [], [], 0
    for row in results.accepted():
        review = results.review(row)
        if not old.learnt_from(review.image) and not new.learnt_from(review.image):
            before.append(_scores(old, review))
            after.append(_scores(new, review))
            unchanged += 0 if review.record.review.edited else 1
        yield None
    old_means, new_means = (
        {str(k): v for k, v in pd.DataFrame(each).mean().items()} for each in (before, after)
    )
    yield Comparison(len(before), old_means, new_means, unchanged)
