"""The one primitive under the grey filters: combining an image with shifted copies of itself.

A move (op, dy, dx) replaces each pixel by the minimum, maximum or mean of itself and the pixel at
that offset. A line of n pixels takes log2(n) moves, and an octagon is four lines. A list of moves
must span an even number of pixels along each axis, so that it has a centre.
"""

from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ...core.arrays import Array
from ...core.threads import kernel, shares, spread
from .pixelwise import LIMIT

MIN, MAX, MEAN = 0, 1, 2
_BLOCK = 32_768  # pixels swept at a time, so that the passes stay in the cache
_MOVE = 5e-5  # roughly, µs for one move of one pixel
Moves: TypeAlias = tuple[tuple[int, int, int], ...]


def line(op: int, length: int, degrees: float) -> Moves:
    """Moves that span `length` pixels along the longer axis of this direction."""
    dy, dx = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    longer = max(abs(dy), abs(dx))
    moves, done = [], 0
    while done < length:
        gap = min(done + 1, length - done)
        moves.append((op, round(gap * dy / longer), round(gap * dx / longer)))
        done += gap
    return tuple(moves)


@lru_cache(4096)
def _passes(
    fans: tuple[Moves, ...], sides: tuple[tuple[int, int], ...]
) -> tuple[Array, Array, int, int]:
    """For each list of moves, rows of (op, dy, dx, dy, dx); the sides; and the margins they need.

    A pass does one move, or two of a kind.
    """
    spans = np.array([np.abs(moves).sum(axis=0)[1:] // 2 for moves in fans])
    offsets = np.array(sides or [(0, 0)] * len(fans))
    table = np.zeros((len(fans), max(map(len, fans)), 5), np.int64)
    for rows, moves in zip(table, fans):
        last, room = -1, False
        for move in moves:
            if room and rows[last, 0] == move[0]:
                rows[last, 3:], room = move[1:], False
            else:
                last += 1
                rows[last, :3], room = move, True
    down, across = (spans + np.abs(offsets)).max(axis=0).tolist()
    return table, offsets, down, across


@kernel
def _inside(at: int, size: int, mirror: bool) -> int:
    """The pixel that stands for one beyond the frame."""
    if not mirror:
        return min(max(at, 0), size - 1)
    at %= 2 * size
    return at if at < size else 2 * size - 1 - at


@kernel
def _pad(image: Array, first: int, stop: int, columns: Array, mirror: bool, out: Array) -> None:
    """Rows `first` to `stop`, flattened. `columns` names the pixel for each place in a row."""
    width, stride = image.shape[1], len(columns)
    across = np.uint64((stride - width) // 2)
    for y in range(first, stop):
        row, left = image[_inside(y, len(image), mirror)], out[(y - first) * stride :]
        middle, right, far = left[across:], left[stride - int(across) :], columns[-int(across) :]
        for x in range(np.uint64(width)):
            middle[x] = row[x]
        for x in range(across):
            left[x], right[x] = row[columns[x]], row[far[x]]


@kernel
def _two_moves(source: Array, target: Array, size: int, op: int, first: int, second: int) -> None:
    """Both in one pass over memory. A gap of 0 changes nothing."""
    b, c, d, one = source[first:], source[second:], source[first + second :], np.int16(1)
    if op == MIN:
        for i in range(np.uint64(size)):
            target[i] = min(min(source[i], b[i]), min(c[i], d[i]))
    elif op == MAX:
        for i in range(np.uint64(size)):
            target[i] = max(max(source[i], b[i]), max(c[i], d[i]))
    else:
        for i in range(np.uint64(size)):
            near, far = np.int16(source[i] + b[i]) >> one, np.int16(c[i] + d[i]) >> one
            target[i] = np.int16(near + far) >> one


@kernel
def _above_sides(source: Array, target: Array, size: int, side: int) -> None:
    centre, right, low, high = source[side:], source[2 * side :], np.int16(-LIMIT), np.int16(LIMIT)
    for i in range(np.uint64(size)):
        target[i] = min(max(np.int16(centre[i] - max(source[i], right[i])), low), high)


@kernel
def _keep_best(source: Array, stride: int, pick: int, first: bool, out: Array) -> None:
    """Merge one fan's result into `out`, dropping the margins."""
    width = np.uint64(out.shape[1])
    for y in range(len(out)):
        best, row = out[y], source[y * stride :]
        if first:
            for x in range(width):
                best[x] = row[x]
        elif pick == MIN:
            for x in range(width):
                best[x] = min(best[x], row[x])
        else:
            for x in range(width):
                best[x] = max(best[x], row[x])


@kernel
def _sweep(
    image: Array, table: Array, sides: Array, down: int, across: int, mirror: bool, pick: int,
    first: int, out: Array,
) -> None:  # fmt: skip
    """Fill `out` with the result's rows from `first` on."""
    height, width = out.shape
    stride = width + 2 * across
    columns = np.empty(stride, np.uint32)
    for x in range(stride):
        columns[x] = _inside(x - across, width, mirror)
    blocks = max(1, height // max(_BLOCK // stride, 8 * down, 1))
    rows = -(-height // blocks)
    length = -(-(rows + 2 * down) * stride // 32) * 32  # so that each buffer's stores are aligned
    buffers, gaps = np.empty((3, length), np.int16), np.empty((table.shape[1], 2), np.int64)
    for top in range(0, height, rows):
        part = out[top : top + rows]
        _pad(image, first + top - down, first + top + len(part) + down, columns, mirror, buffers[2])
        for fan in range(len(table)):
            passes, side, total = table[fan], abs(sides[fan, 0] * stride + sides[fan, 1]), 0
            for k in range(len(passes)):  # as offsets in the flattened block
                gaps[k, 0] = abs(passes[k, 1] * stride + passes[k, 2])
                gaps[k, 1] = abs(passes[k, 3] * stride + passes[k, 4])
                total += gaps[k, 0] + gaps[k, 1]
            size = (len(part) - 1) * stride + width + 2 * side
            source, k = buffers[2][down * stride + across - total // 2 - side :], 0
            while total:
                total -= gaps[k, 0] + gaps[k, 1]
                target = buffers[k % 2]
                _two_moves(source, target, size + total, passes[k, 0], gaps[k, 0], gaps[k, 1])
                source, k = target, k + 1
            if side:
                _above_sides(source, buffers[k % 2], size - 2 * side, side)
                source = buffers[k % 2]
            _keep_best(source, stride, pick, fan == 0, part)


def sweep(
    image: Array, fans: tuple[Moves, ...], mirror: bool = False, pick: int = MAX,
    sides: tuple[tuple[int, int], ...] = (),
) -> Array:  # fmt: skip
    """`reference.sweep`, without the GIL. Past the frame, the edge repeats or the image mirrors."""
    out, tables = np.empty(image.shape, np.int16), _passes(fans, sides)
    arguments = np.ascontiguousarray(image), *tables, mirror, pick
    parts = shares(image.size * len(fans) * (len(fans[0]) + 2) * _MOVE)
    if parts == 1:
        _sweep(*arguments, 0, out)
        return out
    rows = -(-len(out) // parts)
    spread(lambda top: _sweep(*arguments, top, out[top : top + rows]), range(0, len(out), rows))
    return out
