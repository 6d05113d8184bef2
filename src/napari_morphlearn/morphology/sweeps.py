"""The one primitive under the grey filters: combining an image with shifted copies of itself.

A move (op, dy, dx) replaces each pixel by the minimum, maximum or mean of itself and the pixel at
that offset. A line of n pixels takes log2(n) moves, and an octagon is four lines.
"""

from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ..arrays import Array
from ..compute import kernel

MIN, MAX, MEAN = 0, 1, 2
_BLOCK = 32_768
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
def moves_reach(moves: Moves) -> int:
    return max(sum(abs(move[axis]) for move in moves) for axis in (1, 2)) // 2


@lru_cache(4096)
def tabulate_moves(fans: tuple[Moves, ...], width: int) -> Array:
    """For each list of moves, rows of (op, gap) in an image flattened at this width."""
    table = np.zeros((len(fans), max(map(len, fans)), 2), np.int64)
    for rows, moves in zip(table, fans):
        rows[: len(moves)] = [(op, abs(dy * width + dx)) for op, dy, dx in moves]
    return table


def best_of(flat: Array, table: Array, sides: Array, start: int, size: int, pick: int) -> Array:
    """Run each list of moves, centred, and `pick` the MIN or MAX of the results from `start` on.

    Where `sides` gives a gap, a result first loses the higher of its pixels that far to each side.
    """
    results = []
    for moves, side in zip(table, sides):
        image = flat
        for op, gap in moves:
            a, b = image[: len(image) - gap], image[gap:]
            image = (
                np.minimum(a, b) if op == MIN else np.maximum(a, b) if op == MAX else (a + b) >> 1
            )
        at = start - moves[:, 1].sum() // 2
        left, centre, right = (image[at + k * side :][:size] for k in (-1, 0, 1))
        results.append(centre - np.maximum(left, right) if side else centre)
    return np.min(results, axis=0) if pick == MIN else np.max(results, axis=0)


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
def compiled_best_of(
    flat: Array, table: Array, sides: Array, start: int, size: int, pick: int
) -> Array:
    """`best_of` without the GIL, a block at a time so that the passes stay in the cache."""
    extra = (table[:, :, 1].sum(axis=1) + 2 * sides).max()
    block = min(size, max(_BLOCK, 4 * extra))
    best, buffers = np.empty(size, np.int16), np.empty((2, block + extra), np.int16)
    for begin in range(0, size, block):
        count, out = min(block, size - begin), best[begin:]
        for fan in range(len(table)):
            moves, side = table[fan], sides[fan]
            total = moves[:, 1].sum()
            source, k, turn = flat[start + begin - total // 2 - side :], 0, 0
            while total:
                paired = k + 1 < len(moves) and moves[k + 1, 0] == moves[k, 0]
                second = moves[k + 1, 1] if paired else 0
                total -= moves[k, 1] + second
                _two_moves(
                    source,
                    buffers[turn],
                    count + 2 * side + total,
                    moves[k, 0],
                    moves[k, 1],
                    second,
                )
                source, k, turn = buffers[turn], k + 1 + paired, 1 - turn
            if side:
                centre, right, ridge = source[side:], source[2 * side :], buffers[turn]
                for i in range(np.uint64(count)):
                    ridge[i] = centre[i] - max(source[i], right[i])
                source = ridge
            if fan == 0:
                for i in range(np.uint64(count)):
                    out[i] = source[i]
            elif pick == MIN:
                for i in range(np.uint64(count)):
                    out[i] = min(out[i], source[i])
            else:
                for i in range(np.uint64(count)):
                    out[i] = max(out[i], source[i])
    return best


def sweep(
    padded: Array, margin: int, fans: tuple[Moves, ...], pick: int = MAX, sides: Array | None = None
) -> Array:
    """`best_of` on an image with `margin` pixels around it, which the result lacks.

    `sides` holds a (dy, dx) for each list of moves.
    """
    width, shape = padded.shape[1], (padded.shape[0] - 2 * margin, padded.shape[1] - 2 * margin)
    gaps = np.zeros(len(fans), np.int64) if sides is None else np.abs(sides @ [width, 1])
    start, size = margin * (width + 1), (shape[0] - 1) * width + shape[1]
    flat = compiled_best_of(
        padded.reshape(-1), tabulate_moves(fans, width), gaps, start, size, pick
    )
    return np.ndarray(shape, np.int16, flat, strides=(2 * width, 2))
