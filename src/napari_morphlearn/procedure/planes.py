"""Running a plan on every plane of an image: whole, in tiles, or lazily."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from ..core.arrays import Array, Lazy, is_lazy
from ..core.image import Image
from ..core.tiles import CompressedPlane, Grid, Reader, Window, computed, read_window
from ..core.volumes import Compressed, Index, assembled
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
        return computed(run_lazily(plan, image, dtype, side))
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


def run_on_scenes(find: Callable[[Index], Compressed], image: Image, dtype: Any) -> Lazy:
    """For labels that are found a whole scene at a time."""
    if not is_lazy(image.pixels):
        return assembled(image, {i: find(i) for i in image.scene_indices()}, dtype, most=np.inf)

    def readers(index: Index) -> list[Reader]:
        return [partial(_read_as, plane, dtype) for plane in find(index).planes]

    return _lazy_labels(readers, image, image.scene_and_depth, dtype, Grid(image.label_shape[-2:]))


def _read_as(plane: CompressedPlane, dtype: Any, window: Window) -> Array:
    return plane[window].astype(dtype, copy=False)


def run_lazily(plan: Plan, image: Image, dtype: np.dtype[Any], side: int | None = None) -> Lazy:
    grid = Grid(image.label_shape[-2:], side)
    if len(grid.windows) == 1:
        return _lazy_labels(partial(_at_once, plan, image), image, _alone, dtype, grid, False)
    return _lazy_labels(partial(_in_tiles, plan, image, grid), image, _alone, dtype, grid)


def _alone(plane: Index) -> tuple[Index, int]:
    return plane, 0


def _at_once(plan: Plan, image: Image, index: Index) -> list[Reader]:
    return [_whole(plan, image.plane(index)).__getitem__]


def _in_tiles(plan: Plan, image: Image, grid: Grid, index: Index) -> list[Reader]:
    return [TiledRun(plan, image.plane(index), grid).read]


@dataclass
class _Task:
    """The work on a plane or a scene, which gives a reader for each of its planes.

    Not being a dask collection, it keeps dask from loading the whole input. If it `remembers`, the
    work is done once, however many parts are computed later.
    """

    work: Callable[[Index], list[Reader]]
    index: Index
    remembers: bool
    _done: list[Reader] | None = None
    _lock: Any = field(default_factory=Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Task, (self.work, self.index, self.remembers)

    def __call__(self) -> list[Reader]:
        if not self.remembers:
            return self.work(self.index)
        with self._lock:
            self._done = self._done or self.work(self.index)
            return self._done


def _read_tile(readers: list[Reader], z: int, grid: Grid, index: int, leading: int) -> Array:
    return readers[z](grid.windows[index])[(None,) * leading]


def _lazy_labels(
    work: Callable[[Index], list[Reader]], image: Image,
    task_of: Callable[[Index], tuple[Index, int]], dtype: Any, grid: Grid, remembers: bool = True,
) -> Lazy:  # fmt: skip
    """A dask array. Nothing is read until a part of it is computed."""
    import dask.array as da

    shape, name = image.label_shape, f"morphlearn-{uuid4().hex}"
    graph: dict[tuple[object, ...], tuple[object, ...]] = {}
    for plane in image.indices():
        index, z = task_of(plane)
        graph[key := ("plan-" + name, *index)] = (_Task(work, index, remembers),)
        for number, place in enumerate(np.ndindex(grid.counts)):
            task = partial(_read_tile, z=z, grid=grid, index=number, leading=len(plane))
            graph[(name, *plane, *place)] = (task, key)
    chunks = (*((1,) * n for n in shape[:-2]), *grid.chunks)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(shape), dtype))
