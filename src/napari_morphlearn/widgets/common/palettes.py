"""The colours of a result's layer."""

import numpy as np

from ...batch.per_image.pictures import class_palette, object_palette
from ...core.arrays import Array, Lazy, is_lazy
from ...core.overlays import object_colours
from ...procedure.model import Procedure


def result_palette(procedure: Procedure, labels: Lazy, classes: Lazy) -> Array:
    """Classes keep their painted colours, and numbered objects differ from their neighbours."""
    if not procedure.instances:
        return class_palette(procedure)
    if is_lazy(labels):
        return object_colours()
    values = np.zeros(int(labels.max()) + 1, int)
    if len(procedure.classes) > 1:
        values[labels] = classes
    return object_palette(
        procedure, labels, {n: v for n, v in enumerate(values.tolist()) if n and v}
    )
