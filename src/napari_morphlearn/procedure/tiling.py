"""Applying a procedure in tiles, with the very pixels that the whole image would give.

Each step becomes a `Reader`, a function from a window to that step's pixels there. A local step
reads a window grown by its reach. A step that needs a survey or whole objects first makes one pass
over all tiles, and keeps only sums, seams and compressed masks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from ..arrays import Array, Lazy
from ..compute import spread
from ..morphology import objects
from ..tiles import Grid, Reader, Stored, Window, grown, read_window, survey_in_tiles
from .grey_steps import Rescale
from .labelling import claim, restrict
from .mask_steps import Split, fused
from .numbering import number_objects
from .seams import edges_of, join
from .step import ObjectRule, Step, SurveyStep

if TYPE_CHECKING:
    from .procedure import Chain, Procedure

_CACHED_SIDE = 1600  # such a tile's temporaries stay in the last-level cache
_KEEP_LIMIT = 2**27  # pixels
WHOLE_LIMIT = 3000**2  # larger arrays in memory go in tiles too, which bounds their temporaries


def needs_tiles(shape: tuple[int, ...]) -> bool:
    return shape[-2] * shape[-1] > WHOLE_LIMIT


def _local(read: Reader, grid: Grid, reach: int, run: Callable[[Array], Array]) -> Reader:
    def reader(window: Window) -> Array:
        outer, inner = grown(window, reach, grid.shape)
        return run(read(outer))[inner]

    return reader


def _kept(read: Reader, grid: Grid) -> Reader:
    """Levels held in memory, which saves running the filters a second time after a survey."""
    levels = np.empty(grid.shape, np.int16)
    spread(lambda window: np.copyto(levels[window], read(window)), grid.windows)
    return levels.__getitem__


def _filter_objects(read: Reader, grid: Grid, rule: ObjectRule) -> Reader:
    mask = Stored.of(read, grid)

    def look(index: int) -> tuple[int, list[Array], objects.Table]:
        tile, (rows, columns) = mask.tile(index), grid.windows[index]
        count, labels = objects.label(tile, rule.holes)
        origin = rows.start, columns.start
        table = objects.tabulate(tile, labels, count, rule.moments, origin, grid.shape)
        return count, edges_of(labels), table

    counts, edges, tables = zip(*spread(look, range(len(grid.windows))))
    owners = join(grid, counts, edges, diagonal=not rule.holes)
    everyone = np.concatenate(owners)
    merged = {
        name: np.bincount(everyone, np.concatenate([table[name] for table in tables]))
        for name in tables[0]
    }
    kept = type(rule).function(merged, **rule.arguments())

    def tile(window: Window) -> Array:
        index = grid.index_of(window)
        labels = objects.label(mask.tile(index), rule.holes)[1]
        return objects.paint(labels, kept[owners[index]], rule.holes)

    return Stored.of(tile, grid).__getitem__


def _steps(steps: list[Step], read: Reader, grid: Grid) -> Reader:
    for step in steps:
        if isinstance(step, ObjectRule):
            read = _filter_objects(read, grid, step)
        elif isinstance(step, SurveyStep):
            if isinstance(step, Rescale) and grid.shape[0] * grid.shape[1] <= _KEEP_LIMIT:
                read = _kept(read, grid)
            run = partial(
                type(step).function, whole=survey_in_tiles(read, grid), **step.arguments()
            )
            read = _local(read, grid, step.reach, run)
        else:
            read = _local(read, grid, step.reach, step.run)
    return read


def plan(procedure: "Procedure", pixels: Lazy, region: Lazy | None, grid: Grid) -> Reader:
    """Make the passes that one plane needs. The result reads any tile of the labels."""

    def plane(chain: "Chain", window: Window) -> Array:
        return procedure.plane_for(chain, read_window(pixels, window))

    def allowed(chain: "Chain", window: Window) -> Array:
        everywhere = np.ones([side.stop - side.start for side in window], bool)
        inside = None if region is None else read_window(region, window)
        values = plane(chain, window) if pixels.dtype.kind == "f" else everywhere
        return restrict(everywhere, values, inside)

    def mask_of(chain: "Chain") -> Reader:
        steps = [step for step in fused(chain.body) if not isinstance(step, Split)]
        return _steps(steps, partial(plane, chain), grid)

    if procedure.instances:
        chain = procedure.chains[0]
        mask, inside = Stored.of(mask_of(chain), grid).__getitem__, partial(allowed, chain)
        if isinstance(chain.steps[-1], Split):
            return number_objects(_steps([chain.steps[-1]], mask, grid), grid, inside)
        return number_objects(lambda w: objects.label(mask(w) * inside(w))[1], grid)

    masks = [(chain, mask_of(chain)) for chain in reversed(procedure.chains)]

    def reader(window: Window) -> Array:
        labels = np.zeros([side.stop - side.start for side in window], procedure.dtype)
        for chain, mask in masks:
            claim(labels, mask(window) * allowed(chain, window), chain.label)
        return labels

    return reader


@dataclass
class _Plane:
    """One plane's work. Not being a dask collection, it keeps dask from loading the whole input."""

    procedure: "Procedure"
    pixels: Lazy
    region: Lazy | None
    index: tuple[int, ...]
    grid: Grid
    _planned: Reader | None = None
    _lock: Any = field(default_factory=Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Plane, (self.procedure, self.pixels, self.region, self.index, self.grid)

    def __call__(self) -> Reader:
        pixels = self.pixels[self.index]
        region = None if self.region is None else self.region[self.index]
        if len(self.grid.windows) > 1:
            with self._lock:  # the passes are made once, however many parts are computed later
                self._planned = self._planned or plan(self.procedure, pixels, region, self.grid)
                return self._planned
        window = self.grid.windows[0]
        inside = None if region is None else read_window(region, window)
        labels = self.procedure.apply(read_window(pixels, window), channel_axis=-1, where=inside)
        return lambda _: labels


def _read_tile(reader: Reader, grid: Grid, index: int, leading: int) -> Array:
    return reader(grid.windows[index])[(None,) * leading]


def apply_lazily(
    procedure: "Procedure", pixels: Lazy, region: Lazy | None, side: int | None = None
) -> Lazy:
    """A dask array of labels. Nothing is read until a part of it is computed."""
    import dask.array as da

    shape = pixels.shape[:-1]
    grid = Grid(shape[-2:], side)
    name = f"morphlearn-{uuid4().hex}"
    graph: dict[tuple[str | int, ...], tuple[object, ...]] = {}
    for index in np.ndindex(shape[:-2]):
        key = ("plan-" + name, *index)
        graph[key] = (_Plane(procedure, pixels, region, index, grid),)
        for number, place in enumerate(np.ndindex(grid.counts)):
            task = partial(_read_tile, grid=grid, index=number, leading=len(index))
            graph[(name, *index, *place)] = (task, key)
    chunks = (*((1,) * n for n in shape[:-2]), *grid.chunks)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(shape), procedure.dtype))


def apply_in_tiles(procedure: "Procedure", pixels: Array, region: Lazy | None) -> Array:
    """For an array in memory. Tiles of one size keep the cores equally busy."""
    longest = max(pixels.shape[-3:-1])
    side = math.ceil(longest / math.ceil(longest / _CACHED_SIDE))
    return np.asarray(apply_lazily(procedure, pixels, region, side).compute())
