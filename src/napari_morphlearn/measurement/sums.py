"""Sums over each object's pixels, from which its measurements follow. Those of tiles add up."""

import numpy as np

from ..core.arrays import Array, Lazy
from ..core.threads import kernel
from ..core.tiles import CompressedPlane, Window, grown, read_window
from ..morphology.objects import Table
from .outlines import DIRECTIONS
from .runs import run_starts

ACROSS_PLANES = {f"back {y} {x}": (y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)}


@kernel
def _exits(around: Array, runs: Array, steps: Array, owners: Array, count: int) -> Array:
    """For each step and object, its pixels whose neighbour is not of it.

    A row of `runs` has the object's number, the flat place of the run's start, and its length.
    """
    exits = np.zeros((len(steps), count))
    for run in range(len(runs)):
        for k in range(len(steps)):
            beside, total = around[runs[run, 1] + steps[k] :], 0
            for i in range(np.uint64(runs[run, 2])):
                total += beside[i] != runs[run, 0]
            exits[k, owners[run]] += total
    return exits


@kernel
def _levels(values: Array, starts: Array, lengths: Array, owners: Array, count: int) -> Array:
    """For each object: how many of its values are finite, their sum, and that of their squares."""
    sums = np.zeros((3, count))
    for run in range(len(starts)):
        own, known, total, squares = values[starts[run] :], 0, 0.0, 0.0
        for i in range(np.uint64(lengths[run])):
            value = np.float64(own[i])
            if np.isfinite(value):
                known, total, squares = known + 1, total + value, squares + value * value
        sums[0, owners[run]] += known
        sums[1, owners[run]] += total
        sums[2, owners[run]] += squares
    return sums


def _with_ring(plane: CompressedPlane, window: Window) -> Array:
    outer, inner = grown(window, 1, plane.shape)
    missing = [(1 - i.start, 1 - (o.stop - o.start - i.stop)) for i, o in zip(inner, outer)]
    return np.pad(plane[outer].astype(np.int32, copy=False), missing)


def tile_sums(
    planes: list[CompressedPlane], z: int | None, classes: CompressedPlane, pixels: Lazy | None,
    window: Window,
) -> tuple[Array, Table, Array]:  # fmt: skip
    """The numbers of the objects in a tile, their sums, and (number, y, x) at their sides.

    `z` is None for a scene of one plane.
    """
    around = _with_ring(planes[z or 0], window)
    tile, (top, left) = around[1:-1, 1:-1], (side.start for side in window)
    starts = run_starts(tile)
    (y, x), lengths = np.divmod(starts, tile.shape[1]), np.diff(starts, append=tile.size)
    kept = tile[y, x] > 0
    starts, y, x, lengths = starts[kept], y[kept], x[kept], lengths[kept]
    own = tile[y, x]
    numbers, owners = np.unique(own, return_inverse=True)
    runs = np.column_stack([own, (y + 1) * around.shape[1] + x + 1, lengths])
    kinds = classes[window][y, x] if len(y) else y

    y, first, last = y + top, x + left, x + left + lengths - 1
    (height, width), middle = planes[0].shape, (first + last) / 2
    cut = (y == 0) | (y == height - 1) | (first == 0) | (last == width - 1)
    means = {"area": 1, "class": kinds, "y": y, "x": middle, "yy": y * y, "yx": y * middle}
    means |= {"xx": middle**2 + (lengths**2 - 1) / 12, "frame": cut}
    sums = {name: np.bincount(owners, lengths * mean, len(numbers)) for name, mean in means.items()}

    def exits(plane: Array, directions: dict[str, tuple[int, int]]) -> Table:
        steps = np.array([*directions.values()]) @ [around.shape[1], 1]
        return dict(zip(directions, _exits(plane.ravel(), runs, steps, owners, len(numbers))))

    sums |= exits(around, DIRECTIONS)
    if z is not None:
        sums |= exits(_with_ring(planes[z - 1], window) if z else 0 * around, ACROSS_PLANES)
        sums |= {"z": z * sums["area"], "zz": z * z * sums["area"]}
        sums |= {"zy": z * sums["y"], "zx": z * sums["x"]}
        sums["frame"] = sums["area"] if z in (0, len(planes) - 1) else sums["frame"]
    if pixels is not None:
        values = read_window(pixels, window) if len(y) else np.zeros((0, 0, pixels.shape[-1]))
        kind = values.dtype if values.dtype in (np.uint8, np.uint16) else np.float64
        for channel in range(values.shape[-1]):
            flat = values[..., channel].astype(kind, "C").ravel()
            names = (f"{name} {channel}" for name in ("known", "total", "squares"))
            sums |= dict(zip(names, _levels(flat, starts, lengths, owners, len(numbers))))
    sides = np.column_stack([own, y, first, own, y, last]).reshape(-1, 3)
    return numbers, sums, sides
