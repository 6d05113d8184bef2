"""Running a plan on every plane of an image: whole, in tiles, or lazily."""

import math
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from ..core.arrays import Array, Lazy, is_lazy
from ..core.image import Image
from ..core.tiles import Grid, Reader, read_window
from .plan import Plan
from .run import run_plan
from .tiled import TiledRun

_CACHED_SIDE = 1600  # such a tile's temporaries stay in the last-level cache
WHOLE_LIMIT = 3000**2  # larger arrays in memory go in tiles too, which bounds their temporaries


def run_on_planes(plan: Plan, image: Image, dtype: np.dtype[Any]) -> Lazy:
    height, width = image.label_shape[-2:]
    if is_lazy(image.pixels):
        return run_lazily(plan, image, dtype)
    if height * width > WHOLE_LIMIT:  # tiles of one size keep the cores equally busy
        longest = max(height, width)
        side = math.ceil(longest / math.ceil(longest / _CACHED_SIDE))
        return np.asarray(run_lazily(plan, image, dtype, side).compute())
    if not image.stack_axes:
        return _whole(plan, image)
    labels = np.empty(image.label_shape, dtype)
    for index in image.indices():
        labels[index] = _whole(plan, image.plane(index))
    return labels


def _whole(plan: Plan, plane: Image) -> Array:
    window = slice(None), slice(None)
    region = None if plane.valid is None else read_window(plane.valid, window)
    return run_plan(plan, read_window(plane.pixels, window), region)


@dataclass
class _PlaneTask:
    """One plane's work. Not being a dask collection, it keeps dask from loading the whole input."""

    plan: Plan
    image: Image
    index: tuple[int, ...]
    grid: Grid
    _run: TiledRun | None = None
    _lock: Any = field(default_factory=Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return _PlaneTask, (self.plan, self.image, self.index, self.grid)

    def __call__(self) -> Reader:
        plane = self.image.plane(self.index)
        if len(self.grid.windows) == 1:
            labels = _whole(self.plan, plane)
            return lambda _: labels
        with self._lock:  # the passes are made once, however many parts are computed later
            self._run = self._run or TiledRun(self.plan, plane, self.grid)
            return self._run.read


def _read_tile(reader: Reader, grid: Grid, index: int, leading: int) -> Array:
    return reader(grid.windows[index])[(None,) * leading]


def run_lazily(plan: Plan, image: Image, dtype: np.dtype[Any], side: int | None = None) -> Lazy:
    """A dask array of labels. Nothing is read until a part of it is computed."""
    import dask.array as da

    shape = image.label_shape
    grid = Grid(shape[-2:], side)
    name = f"morphlearn-{uuid4().hex}"
    graph: dict[tuple[object, ...], tuple[object, ...]] = {}
    for index in image.indices():
        key = ("plan-" + name, *index)
        graph[key] = (_PlaneTask(plan, image, index, grid),)
        for number, place in enumerate(np.ndindex(grid.counts)):
            task = partial(_read_tile, grid=grid, index=number, leading=len(index))
            graph[(name, *index, *place)] = (task, key)
    chunks = (*((1,) * n for n in shape[:-2]), *grid.chunks)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(shape), dtype))
