"""The one primitive under the grey filters: combining an image with shifted copies of itself.

A move (op, dy, dx) replaces each pixel by the minimum, maximum or mean of itself and the pixel at
that offset. A line of n pixels takes log2(n) moves, and an octagon is four lines.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ..arrays import Array
from ..compute import kernel

MIN, MAX, MEAN = 0, 1, 2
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


def moves_reach(moves: Moves) -> int:
    return max(sum(abs(move[axis]) for move in moves) for axis in (1, 2)) // 2


def shift_combine(flat: Array, ops: Sequence[int], gaps: Sequence[int]) -> Array:
    """Run moves on a flattened image. Each shortens it by its gap."""
    for op, gap in zip(ops, gaps):
        a, b = flat[: len(flat) - gap], flat[gap:]
        flat = np.minimum(a, b) if op == MIN else np.maximum(a, b) if op == MAX else (a + b) >> 1
    return flat


@kernel
def compiled_shift_combine(flat: Array, ops: Array, gaps: Array) -> Array:
    """`shift_combine` without the GIL or a new array for each move."""
    size = len(flat)
    source, target, spare = flat, np.empty_like(flat), np.empty_like(flat)
    for k in range(len(ops)):
        size -= gaps[k]
        other = source[gaps[k] :]
        if ops[k] == MIN:
            for i in range(np.uint64(size)):
                target[i] = min(source[i], other[i])
        elif ops[k] == MAX:
            for i in range(np.uint64(size)):
                target[i] = max(source[i], other[i])
        else:
            for i in range(np.uint64(size)):
                target[i] = np.int16(source[i] + other[i]) >> np.int16(1)
        source, target, spare = target, spare, target
    return source[:size]


def sweep(padded: Array, margin: int, moves: Moves) -> Array:
    """Run moves, centred, on an image with `margin` pixels around it, and drop the margin."""
    height, width = padded.shape
    gaps = np.array([abs(dy * width + dx) for _, dy, dx in moves], np.int64)
    ops = np.array([op for op, _, _ in moves], np.int64)
    flat = compiled_shift_combine(padded.reshape(-1), ops, gaps)
    start = margin * (width + 1) - gaps.sum() // 2
    shape = height - 2 * margin, width - 2 * margin
    return np.ndarray(shape, np.int16, flat[start:], strides=(2 * width, 2))
