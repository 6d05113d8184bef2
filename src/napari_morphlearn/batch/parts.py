"""A run's `within`: an image's parts, and the part that each object lies in."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.image import Image
from ..io.tables import stacked
from ..measurement.features import plane_name, scale_of
from ..measurement.parts import insides, measure_parts, nearest_parts
from ..models import load_procedure
from .analysis import PlaneResult
from .records import Setup

_load = lru_cache(4)(load_procedure)  # a model's copy is named after its content


@dataclass(frozen=True)
class Parts:
    """`numbers` has the image's shape. `unusual` is what the model that found them says of it."""

    numbers: Array
    table: pd.DataFrame
    unusual: str

    def with_parents(self, plane: PlaneResult) -> pd.DataFrame:
        """An object belongs to the part that holds most of it."""
        parts, table = self.numbers[plane.index], plane.table
        parents = nearest_parts(parts, table[["row", "column"]].to_numpy(float))
        if plane.objects is not None and len(table):
            objects = plane.objects.whole()
            both = (objects > 0) & (parts > 0)
            shared = pd.DataFrame({"object": objects[both], "part": parts[both]}).value_counts()
            most = dict(shared.index[::-1].tolist())
            parents = np.array([most.get(n, part) for n, part in zip(table["object"], parents)])
        return table.assign(parent=parents)


def with_parts(folder: Path, setup: Setup, image: Image) -> tuple[Image, Parts | None]:
    """The image with only its parts' insides valid, and those parts; if the run looks for any."""
    if setup.within is None:
        return image, None
    finder = _load(folder / Path(setup.within).name)
    numbers, (size, unit) = finder.parts_in(image), scale_of(image)
    tables = [
        measure_parts(numbers[index], setup.margin, float(np.sqrt(np.prod(size)))).assign(
            plane=plane_name(index, image.stack_axes), unit=unit
        )
        for index in image.indices()
    ]
    parts = Parts(numbers, stacked(tables), finder.unusual(image))
    return image.within(insides(numbers, setup.margin)), parts
