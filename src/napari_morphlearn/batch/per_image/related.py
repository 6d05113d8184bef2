"""A run's `within` and `seeds`: what other models find in an image, and the columns that adds."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ...core.errors import MorphLearnError
from ...core.image import Image
from ...core.margins import MARGIN, check_margin
from ...core.volumes import Compressed, Index
from ...gse.bank import Bank
from ...io.tables import stacked
from ...measurement.features import in_plane, measure_compartments, z_step_of
from ...measurement.parts import measure_parts, nearest_parts
from ...measurement.runs import commonest
from ...models import Model, load, load_procedure
from ...procedure.model import Procedure
from ...procedure.relations import as_parent_finder, only_inside, parents_in
from ..storage.records import Review, Setup
from .analysis import SceneResult, depths_of

_NO_Z_STEP = "no z step: the distance between planes is not known, so volumes are left empty"
# A model's copy is named after its content.
_load, _load_procedure = lru_cache(4)(load), lru_cache(4)(load_procedure)


@dataclass(frozen=True)
class Others:
    """The models on whose objects a model is run."""

    within: Procedure | None = None
    margin: float = MARGIN
    seeds: Model | None = None

    @classmethod
    def of(cls, setup: Setup, folder: Path) -> Self:
        within = _load_procedure(folder / Path(setup.within).name) if setup.within else None
        seeds = _load(folder / Path(setup.seeds).name) if setup.seeds else None
        return cls(within, setup.margin, seeds)

    @property
    def models(self) -> list[Model]:
        return [model for model in (self.within, self.seeds) if model is not None]

    def check(self, model: Model) -> None:
        check_margin(self.margin)
        if self.within is not None:
            as_parent_finder(self.within)
        if self.seeds is not None and not isinstance(self.seeds, Procedure | Bank):
            raise MorphLearnError("The seeds come from another model: a procedure or a GSE bank.")
        if self.seeds is not None and isinstance(model, Bank):
            raise MorphLearnError(
                "A GSE bank has no outlines to grow. Apply a procedure, with the bank as its seeds."
            )

    def as_run(self, model: Model) -> Model:
        """Objects that are grown from seeds have numbers, even if the procedure splits none."""
        return model.numbering() if self.seeds and isinstance(model, Procedure) else model


def as_it_ran(model: Model, review: Review, setup: Setup) -> Model:
    """The model of a stored result. A review remembers the seeds of the run that it corrected."""
    seeded = review.seeded if review.model else bool(setup.seeds)
    return model.numbering() if seeded and isinstance(model, Procedure) else model


class Related:
    """`image` has only its parents' insides valid, if there is a model for those."""

    def __init__(self, image: Image, others: Others) -> None:
        self._whole, self._others, self.image = image, others, image
        self.parents = parents_in(image, others.within) if others.within else {}
        if self.parents:
            self.image = only_inside(image, self.parents, others.margin)
        self.seeds = cache(self._seeds)

    def _seeds(self, index: Index) -> Compressed | None:
        model = self._others.seeds
        return None if model is None else model.seeds_in(self.image.scene(index))

    @cached_property
    def parts(self) -> pd.DataFrame | None:
        """A row for each parent."""
        image, margin = self._whole, self._others.margin
        tables = [
            in_plane(measure_parts(own, margin, image.scene(index)), index, image.scene_axes)
            for index, own in self.parents.items()
        ]
        return stacked(tables) if tables else None

    def unusual(self, model: Model, choice: str) -> str:
        """The first reason why the result should not be trusted."""
        reasons = [model.unusual(model.channels_of(self.image, choice))]
        reasons += [other.unusual(self._whole) for other in self._others.models]
        if self.image.is_volume and np.isnan(z_step_of(self.image)) and not isinstance(model, Bank):
            reasons.append(_NO_Z_STEP)
        return next(filter(None, reasons), "")

    def table(self, result: SceneResult) -> pd.DataFrame:
        """With each object's `parent`, which holds most of it; and its seed and rest."""
        table, objects = result.table, result.objects
        if (parents := self.parents.get(result.index)) is not None:
            most = commonest(objects, parents) if objects is not None else {}
            found = np.array([most.get(number, 0) for number in table["object"]], int)
            places = np.column_stack([depths_of(table), table[["row", "column"]].to_numpy(float)])
            found[found == 0] = nearest_parts(parents, places[found == 0])
            table = table.assign(parent=found)
        if objects is not None and isinstance(self._others.seeds, Procedure):
            seeds = self.seeds(result.index)
            assert seeds is not None
            parts = measure_compartments(objects, seeds, self.image.scene(result.index))
            table = table.drop(columns=list(parts), errors="ignore").join(parts, "object")
        return table
