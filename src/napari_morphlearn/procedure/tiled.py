"""Running a plan in tiles, with the very pixels that the whole image would give.

A local step reads a window that is grown by its reach. A step that needs statistics or whole
objects first makes one pass over all tiles, and keeps only sums, seams and compressed masks.
Values at a coarser working scale have a grid of their own.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.image import Image
from ..core.threads import spread
from ..core.tiles import (
    CompressedPlane,
    Grid,
    Reader,
    Window,
    coarsened,
    enclosing,
    grown,
    read_window,
    refined,
    relative,
)
from ..measurement.numbering import number_objects
from ..measurement.seams import edges_of, join
from ..morphology import exposure, objects
from ..morphology.statistics import statistics_in_tiles
from .plan import PIXELS, REGION, Node, Plan
from .run import execute
from .steps.assembly import Number
from .steps.base import ObjectRule, StatisticsStep
from .steps.calibration import Calibrate
from .steps.framewise import Rescale
from .steps.objects import ClassifyObjects
from .steps.scaling import Shrink, ToFine

_KEEP_LIMIT = 2**27  # the most pixels of filtered levels that are held in memory


class TiledRun:
    """The passes that one plane needs are made at once. `read` then gives any tile of labels.

    If values are named to be `kept`, it makes just those, in place of the plan's result.
    """

    def __init__(self, plan: Plan, plane: Image, grid: Grid, kept: Collection[str] = ()) -> None:
        self.plan, self.grid, self._wanted = plan, grid, [*kept] or [plan.result]
        coarse_shape = tuple(-(-side // plan.shrink) for side in grid.shape)
        self._coarse_grid = Grid(coarse_shape, -(-grid.side // plan.shrink))
        self.kept: dict[str, CompressedPlane] = {}
        self._ready: dict[str, Callable[[Window], Any]] = {
            PIXELS: partial(read_window, plane.pixels),
            REGION: lambda w: None if plane.valid is None else read_window(plane.valid, w),
        }
        self._with_statistics: dict[str, Callable[..., Array]] = {}
        for node in plan.leading_to(*self._wanted):
            self._prepare(node)
            if (name := node.output) in kept:
                self.kept[name] = CompressedPlane.of(partial(self._value, name), grid)
                self._ready[name] = self.kept[name].__getitem__
            self._forget_what_is_done()

    def read(self, window: Window) -> Array:
        return self._value(self.plan.result, window)

    def _grid_of(self, name: str) -> Grid:
        return self._coarse_grid if name in self.plan.coarse else self.grid

    def _prepare(self, node: Node) -> None:
        step = node.step
        source = node.inputs[0]
        grid = self._grid_of(node.output)
        read = partial(self._value, source)
        if isinstance(step, ObjectRule):
            self._ready[node.output] = _filter_objects(read, grid, step)
        elif isinstance(step, Number):
            usable = partial(self._value, node.inputs[1])
            numbers = number_objects(read, grid, usable)
            if node.output in self.plan.coarse:  # it will be read across its tiles
                numbers = CompressedPlane.of(numbers, grid).__getitem__
            self._ready[node.output] = numbers
        elif isinstance(step, Shrink):  # wide filters would read far more at full size
            shrunk = partial(self._value, node.output)
            channels = shrunk((slice(0, 1), slice(0, 1))).shape[-1]
            if grid.shape[0] * grid.shape[1] * channels <= _KEEP_LIMIT:
                self._ready[node.output] = _in_memory(shrunk, grid, channels)
        elif isinstance(step, Calibrate):
            blocks = exposure.blocks_in_tiles(
                read, partial(self._value, node.inputs[1]), grid.shape
            )
            self._with_statistics[node.output] = step.matched_to(blocks)
        elif isinstance(step, ClassifyObjects):
            numbers = CompressedPlane.of(read, grid).__getitem__
            scores = [partial(self._value, name) for name in node.inputs[1:]]
            self._ready[node.output] = _classify_objects(numbers, scores, grid, step)
        elif isinstance(step, StatisticsStep):
            if isinstance(step, Rescale) and grid.shape[0] * grid.shape[1] <= _KEEP_LIMIT:
                self._ready[source] = _in_memory(read, grid)
            whole = statistics_in_tiles(read, grid)
            self._with_statistics[node.output] = partial(
                type(step).function, whole=whole, **step.arguments()
            )
        elif step.gives == "objects":  # its windows overlap widely
            for name in set(node.inputs) - set(self._ready):
                self._ready[name] = CompressedPlane.of(partial(self._value, name), grid).__getitem__

    def _forget_what_is_done(self) -> None:
        nodes = self.plan.leading_to(*self._wanted, known=self._ready)
        needed = {*self._wanted, *(name for node in nodes for name in node.inputs)}
        self._ready = {name: read for name, read in self._ready.items() if name in needed}

    def _on_grid_of(self, name: str, window: Window, other: str) -> Window:
        """The window of the value `name` that shows what this window of `other` does."""
        coarse = self.plan.coarse
        if (name in coarse) == (other in coarse):
            return window
        if name in coarse:
            return coarsened(window, self.plan.shrink)
        return refined(window, self.plan.shrink, self.grid.shape)

    def _seen_by(self, node: Node, wanted: Window) -> Window:
        """The part of its result that a node works out, for the wanted part to be right."""
        seen = grown(wanted, node.step.reach, self._grid_of(node.output).shape)[0]
        if isinstance(node.step, ToFine):
            return refined(coarsened(seen, self.plan.shrink), self.plan.shrink, self.grid.shape)
        return seen

    def _value(self, name: str, window: Window) -> Any:
        """Each value on the way is worked out once, with the margin that its readers need."""
        nodes = self.plan.leading_to(name, known=self._ready)
        wanted = {name: window}
        for node in reversed(nodes):
            seen = self._seen_by(node, wanted[node.output])
            for source in node.inputs:
                needed = self._on_grid_of(source, seen, node.output)
                wanted[source] = enclosing(needed, wanted.get(source, needed))

        def run(node: Node, inputs: list[Any]) -> Array | None:
            seen = self._seen_by(node, wanted[node.output])
            parts = [
                _part(value, wanted[source], self._on_grid_of(source, seen, node.output))
                for source, value in zip(node.inputs, inputs)
            ]
            result = self._with_statistics.get(node.output, node.step.run)(*parts)
            return _part(result, seen, wanted[node.output])

        values = {n: self._ready[n](wanted[n]) for n in wanted if n in self._ready}
        execute(nodes, values, run)
        return values[name]


def _part(value: Array | None, covered: Window, wanted: Window) -> Array | None:
    return None if value is None else value[relative(wanted, covered)]


def _in_memory(read: Reader, grid: Grid, *channels: int) -> Reader:
    """Levels held in memory, which saves working them out again."""
    levels = np.empty((*grid.shape, *channels), np.int16)
    spread(lambda window: np.copyto(levels[window], read(window)), grid.windows)
    return levels.__getitem__


def _filter_objects(read: Reader, grid: Grid, rule: ObjectRule) -> Reader:
    mask = CompressedPlane.of(read, grid)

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

    return CompressedPlane.of(tile, grid).__getitem__


def _classify_objects(
    numbers: Reader, scores: Sequence[Reader], grid: Grid, step: ClassifyObjects
) -> Reader:
    def sums(window: Window) -> tuple[Array, objects.Table]:
        present, local = np.unique(np.append(0, tile := numbers(window)), return_inverse=True)
        own, origin = (
            local[1:].reshape(tile.shape).astype(np.int32),
            (window[0].start, window[1].start),
        )
        return present, objects.tabulate_scores(
            own, [s(window) for s in scores], len(present), origin
        )

    presents, tables = zip(*spread(sums, grid.windows))
    owners, merged = np.concatenate(presents), {}
    for name in tables[0]:
        columns = np.concatenate([table[name] for table in tables], axis=-1)
        merged[name] = np.apply_along_axis(partial(np.bincount, owners), -1, columns)
    classes = objects.best_classes(merged, **step.arguments())
    return lambda window: objects.with_classes(numbers(window), classes)
