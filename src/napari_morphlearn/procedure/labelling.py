"""From a chain's mask to a procedure's labels."""

import numpy as np

from ..arrays import Array


def claim(labels: Array, found: Array, value: int) -> None:
    """`labels[found > 0] = value`, in arithmetic, which vectorises."""
    labels += (value - labels) * found.astype(bool, copy=False)


def restrict(found: Array, plane: Array, region: Array | None) -> Array:
    """Drop what lies outside the region, or on pixels that have no value."""
    if plane.dtype.kind == "f":
        found = found * np.isfinite(plane)
    return found if region is None else found * (region != 0)
