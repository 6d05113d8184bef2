"""Applying a procedure in tiles, with the very pixels that the whole image would give.

Each step becomes a `Reader`, a function from a window to that step's pixels there. A local step
reads a window grown by its reach. A step that needs a survey or whole objects first makes one pass
over all tiles, and keeps only sums, seams and bit-packed masks.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeAlias
from uuid import uuid4

import numpy as np

from ..arrays import Array, Lazy
from ..compute import spread
from ..morphology import objects
from ..tiles import Grid, Window, grown, read_window, survey_in_tiles
from .mask_steps import Split, fused
from .seams import edges_of, join
from .step import ObjectRule, Step, SurveyStep

if TYPE_CHECKING:
    from .procedure import Chain, Procedure

Reader: TypeAlias = Callable[[Window], Array]
WHOLE_LIMIT = 3000**2  # larger arrays in memory go in tiles too, which bounds their temporaries


def needs_tiles(shape: tuple[int, ...]) -> bool:
    return shape[-2] * shape[-1] > WHOLE_LIMIT


def _local(read: Reader, grid: Grid, reach: int, run: Callable[[Array], Array]) -> Reader:
    def reader(window: Window) -> Array:
        outer, inner = grown(window, reach, grid.shape)
        return run(read(outer))[inner]

    return reader


@dataclass
class _Stored:
    """A small-valued image, kept as compressed tiles so that later passes need not remake it."""

    grid: Grid
    tiles: list[bytes]

    @classmethod
    def of(cls, read: Reader, grid: Grid) -> "_Stored":
        def squeeze(window: Window) -> bytes:
            tile = read(window)
            return zlib.compress(np.packbits(np.stack([tile > 0, tile > 1])).tobytes(), 1)

        return cls(grid, spread(squeeze, grid.windows))

    def tile(self, index: int) -> Array:
        rows, columns = self.grid.windows[index]
        shape = 2, rows.stop - rows.start, columns.stop - columns.start
        bits = np.frombuffer(zlib.decompress(self.tiles[index]), np.uint8)
        found, seeds = np.unpackbits(bits, count=np.prod(shape)).reshape(shape)
        return found + seeds

    def __call__(self, window: Window) -> Array:
        return self.grid.gather(window, self.tile)


def _filter_objects(read: Reader, grid: Grid, rule: ObjectRule) -> Reader:
    mask = _Stored.of(read, grid)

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

    return _Stored.of(tile, grid)


def _steps(steps: list[Step], read: Reader, grid: Grid) -> Reader:
    for step in steps:
        if isinstance(step, ObjectRule):
            read = _filter_objects(read, grid, step)
        elif isinstance(step, SurveyStep):
            run = partial(type(step).function, whole=survey_in_tiles(read, grid), **step.arguments())
            read = _local(read, grid, step.reach, run)
        else:
            read = _local(read, grid, step.reach, step.run)
    return read


def _number_objects(labelled: Reader, allowed: Reader, grid: Grid) -> Reader:
    """Global numbers, in reading order, for labels that agree only within one window.

    Each tile is labelled with a ring of one pixel around it, which tells whether the pixels on the
    two sides of a seam belong together.
    """

    def ringed(window: Window) -> tuple[Array, Array]:
        outer, inner = grown(window, 1, grid.shape)
        labels = labelled(outer)
        missing = [(1 - i.start, 1 - (n - i.stop)) for i, n in zip(inner, labels.shape)]
        labels = objects.number_in_reading_order(np.pad(labels, missing))
        return labels, labels[1:-1, 1:-1] * allowed(window)

    def look(window: Window) -> tuple[int, list[Array], list[Array], Array, bytes]:
        labels, core = ringed(window)
        first = np.full(labels.max() + 1, np.iinfo(np.int64).max)
        y, x = np.nonzero((core > 0) & (np.diff(core, axis=1, prepend=0) != 0))
        np.minimum.at(first, core[y, x], (y + window[0].start) * grid.shape[1] + x + window[1].start)
        stored = zlib.compress(core.astype(np.int32).tobytes(), 1)
        return len(first), edges_of(labels[1:-1, 1:-1]), edges_of(labels), first, stored

    counts, edges, rings, firsts, stored = zip(*spread(look, grid.windows))
    owners = join(grid, counts, edges, rings=rings)
    everyone = np.concatenate(owners)
    first = np.full(everyone.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(first, everyone, np.concatenate(firsts))
    numbers = (np.argsort(np.argsort(first)) + 1).astype(np.int32)
    numbers[everyone[0]] = 0

    def reader(window: Window) -> Array:
        index = grid.index_of(window)
        core = np.frombuffer(zlib.decompress(stored[index]), np.int32)
        return numbers[owners[index]].take(core).reshape(-1, window[1].stop - window[1].start)

    return reader


def plan(procedure: "Procedure", pixels: Lazy, region: Lazy | None, grid: Grid) -> Reader:
    """Make the passes that one plane needs. The result reads any tile of the labels."""
    from .procedure import restrict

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
        mask, inside = _Stored.of(mask_of(chain), grid), partial(allowed, chain)
        if isinstance(chain.steps[-1], Split):
            return _number_objects(_steps([chain.steps[-1]], mask, grid), inside, grid)
        return _number_objects(lambda w: objects.label(mask(w) * inside(w))[1], inside, grid)

    masks = [(chain, mask_of(chain)) for chain in reversed(procedure.chains)]

    def reader(window: Window) -> Array:
        labels = np.zeros([side.stop - side.start for side in window], procedure.dtype)
        for chain, mask in masks:
            np.copyto(labels, chain.label, where=(mask(window) > 0) & allowed(chain, window))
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

    def __call__(self) -> Reader:
        pixels = self.pixels[self.index]
        region = None if self.region is None else self.region[self.index]
        if len(self.grid.windows) > 1:
            return plan(self.procedure, pixels, region, self.grid)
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
