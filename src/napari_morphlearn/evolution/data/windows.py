"""Which windows of a plane are read, so that the work follows the painted area."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from ...core.arrays import Array, Lazy
from ...core.threads import spread
from ...core.tiles import Grid, Window, coarsened, grown, read_window, refined

_CELL = 32  # paint is located on a grid of cells this wide
_MARGINS = 1024, 512, 256, 128  # around strokes: the widest that the budget allows
_CONTEXT = 64  # around a finished region of a large plane, which holds its objects whole
_SOLID = 0.7  # of its cells' pixels that such a region fills
_BUDGET = 6_000_000  # pixels of a plane. Learning takes about a second for each million.
_LARGEST = 2560  # pixels a side. A camera's frame stays whole, and temporaries stay small.
_LACKING = 100  # in place of a level: windows with other labels differ more than any others
_SAMPLE_SIDE = 768  # of the windows that stand for a painting of more than the budget


def painted_cells(painted: Lazy) -> tuple[Array, int]:
    """The cells that hold a pixel that is not 0, and the number of such pixels."""
    cells = np.zeros([-(-side // _CELL) for side in painted.shape], bool)

    def look(window: Window) -> int:
        found = read_window(painted, window) != 0
        count = np.count_nonzero(found)
        if count:
            for axis in 0, 1:
                found = np.logical_or.reduceat(found, range(0, found.shape[axis], _CELL), axis)
            cells[coarsened(window, _CELL)] = found
        return int(count)

    return cells, sum(spread(look, Grid(painted.shape).windows))


def _area(windows: Sequence[Window]) -> int:
    return sum((rows.stop - rows.start) * (cols.stop - cols.start) for rows, cols in windows)


def _cover(cells: Array, box: Window, margin: int, shape: tuple[int, ...]) -> list[Window]:
    """Windows around the painted cells in a box. It is halved wherever that saves pixels."""
    if not cells[box].any():
        return []
    inner = ndimage.find_objects(cells[box].view(np.uint8))[0]
    rows, columns = (slice(a.start + b.start, a.start + b.stop) for a, b in zip(box, inner))
    whole = [grown(refined((rows, columns), _CELL, shape), margin, shape)[0]]
    height, width = cells[rows, columns].shape
    if max(height, width) * _CELL <= 2 * margin:
        return whole
    if height > width:
        middle = rows.start + height // 2
        halves = (slice(rows.start, middle), columns), (slice(middle, rows.stop), columns)
    else:
        middle = columns.start + width // 2
        halves = (rows, slice(columns.start, middle)), (rows, slice(middle, columns.stop))
    parts = [window for half in halves for window in _cover(cells, half, margin, shape)]
    fits = max(height, width) * _CELL <= _LARGEST
    return whole if fits and _area(whole) <= _area(parts) else parts


def _most_varied(windows: Sequence[Window], looks: Array) -> list[Window]:
    """A window with many labels, and then each time the one that is least like any so far."""
    looks = (looks - np.nanmean(looks)) / (np.nanstd(looks) or 1)
    looks = np.nan_to_num(looks, nan=_LACKING)
    chosen = [int(np.square(looks - looks.min(axis=0)).sum(axis=1).argmin())]
    nearest = np.full(len(windows), np.inf)
    while len(chosen) < min(len(windows), _BUDGET // _SAMPLE_SIDE**2):
        nearest = np.minimum(nearest, np.square(looks - looks[chosen[-1]]).sum(axis=1))
        nearest[chosen] = -1
        chosen.append(int(nearest.argmax()))
    return [windows[at] for at in sorted(chosen)]


def windows_for(
    region: Lazy | None,
    shape: tuple[int, ...],
    looks_of: Callable[[Sequence[Window]], Array],
) -> list[Window]:
    """Windows that hold all of a region, with its surroundings. None stands for the whole plane.

    Only if the region itself is over the budget do its most varied parts stand for it.
    `looks_of` then gives a row of numbers that describes each window, with NaN for what it lacks.
    """
    if region is None:
        cells = np.ones([-(-side // _CELL) for side in shape], bool)
        count = shape[0] * shape[1]
    else:
        cells, count = painted_cells(region)
    if count > _BUDGET:
        tiles = Grid(shape, _SAMPLE_SIDE).windows
        tiles = [tile for tile in tiles if cells[coarsened(tile, _CELL)].any()]
        return _most_varied(tiles, looks_of(tiles))
    everywhere = slice(0, cells.shape[0]), slice(0, cells.shape[1])
    is_solid = count > _SOLID * _CELL**2 * np.count_nonzero(cells)
    for margin in [_CONTEXT] if is_solid and cells.size * _CELL**2 > _BUDGET else _MARGINS:
        windows = _cover(cells, everywhere, margin, shape)
        if _area(windows) <= _BUDGET:
            break
    return windows
