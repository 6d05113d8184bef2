"""Bit-packed erosion and dilation: unchecked kernels that release the GIL.

An image is cut into 64 horizontal bands, and bit b of `words[y, x]` is pixel x of row y in band b.
Every offset of a structuring element is then a plain index offset, with no shifting in the inner
loop, which is vector loads and ORs.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...core.arrays import Array
from ...core.threads import kernel

_BLOCK = 16  # words that stay in registers while every offset is read


@kernel
def pack(mask: Array) -> Array:
    height, width = mask.shape
    band = (height + 63) // 64
    words = np.zeros((band, width), np.uint64)
    for y in range(band):
        line = words[y]
        for row in range(y, height, band):
            pixels, bit = mask[row], np.uint64(row // band)
            for x in range(width):
                line[x] |= np.uint64(pixels[x]) << bit
    return words


@kernel
def unpack(words: Array, height: int) -> Array:
    band, width = words.shape
    mask = np.empty((height, width), np.bool_)
    for y in range(band):
        line = words[y]
        for row in range(y, height, band):
            pixels, bit = mask[row], np.uint64(row // band)
            for x in range(width):
                pixels[x] = (line[x] >> bit) & np.uint64(1)
    return mask


@kernel
def count_differences(a: Array, b: Array, counted: Array) -> int:
    """The number of bits of `counted` at which `a` and `b` differ."""
    total = np.uint64(0)
    for y in range(a.shape[0]):
        for x in range(a.shape[1]):
            v = (a[y, x] ^ b[y, x]) & counted[y, x]
            v -= (v >> np.uint64(1)) & np.uint64(0x5555555555555555)
            pairs = np.uint64(0x3333333333333333)
            v = (v & pairs) + ((v >> np.uint64(2)) & pairs)
            v = (v + (v >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
            total += (v * np.uint64(0x0101010101010101)) >> np.uint64(56)
    return int(total)


@intrinsic
def _combine_block(
    _: Any, source: Any, target: Any, offsets: Any, at: Any, erode: Any, mask: Any
) -> Any:
    """target[at:][:_BLOCK] = mask & the OR, or the AND, of source[at + offset:] over the offsets.

    It is spelt out in LLVM's vectors, since no loop over single words keeps a block in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, target, offsets = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values[:3])
        )
        (at, erode, mask), block = values[3:], ir.VectorType(ir.IntType(64), _BLOCK)

        def address(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [index]), block.as_pointer())

        masks = ir.Constant(block, None)
        for lane in range(_BLOCK):
            masks = builder.insert_element(masks, mask, ir.IntType(32)(lane))
        total = cgutils.alloca_once(builder, block)
        with builder.if_else(erode) as branches:
            for branch, join, first in zip(branches, (builder.and_, builder.or_), (-1, 0)):
                with branch:
                    builder.store(ir.Constant(block, [first] * _BLOCK), total)
                    with cgutils.for_range(builder, offsets.nitems) as loop:
                        offset = builder.load(builder.gep(offsets.data, [loop.index]))
                        words = builder.load(address(source, builder.add(at, offset)), align=8)
                        builder.store(join(builder.load(total), words), total)
        builder.store(builder.and_(builder.load(total), masks), address(target, at), align=8)

    return types.void(source, target, offsets, at, erode, mask), generate


@kernel
def _fill_halo(flat: Array, start: int, band: int, stride: int, halo: int) -> None:
    """The rows above and below a band are rows of its neighbours: the same words, shifted."""
    n = np.uint64(stride)
    for k in range(halo):
        hops = np.uint64(k // band + 1)
        keep = np.uint64(0) if hops > 63 else ~np.uint64(0)
        hops &= np.uint64(63)
        above, last = start - (k + 1) * stride, start + (band - 1 - k % band) * stride
        below, first = start + (band + k) * stride, start + (k % band) * stride
        to_above, to_below, from_last, from_first = (
            np.uint64(above), np.uint64(below), np.uint64(last), np.uint64(first),
        )  # fmt: skip
        for x in range(n):
            flat[to_above + x] = (flat[from_last + x] << hops) & keep
        for x in range(n):
            flat[to_below + x] = (flat[from_first + x] >> hops) & keep


@kernel
def run(words: Array, height: int, stages: Array, offsets: Array) -> Array:
    """Run stages on a packed image, outside which all is background.

    A row of `stages` is (erode, repeats, first, stop): the stage reads the pixels at
    `offsets[first:stop]`, which are (dy, dx) pairs.
    """
    band, width = words.shape
    halo = gap = 0
    for k in range(len(offsets)):
        halo, gap = max(halo, abs(offsets[k, 0])), max(gap, abs(offsets[k, 1]))
    gap, span = (gap + 3) // 4 * 4, max(width, _BLOCK)  # rows start on whole vectors
    stride = (span + 3) // 4 * 4 + gap
    start = halo * stride + gap
    source = np.zeros(2 * start + band * stride, np.uint64)
    target, steps = np.zeros_like(source), np.empty(len(offsets), np.int64)
    insides = np.empty(band, np.uint64)  # the bits that stand for rows of the image
    for y in range(band):
        insides[y] = ~np.uint64(0) >> np.uint64(64 - (height - y + band - 1) // band)
        line = source[start + y * stride :]
        for x in range(np.uint64(width)):
            line[x] = words[y, x]
    for k in range(len(offsets)):
        steps[k] = offsets[k, 0] * stride + offsets[k, 1]
    for s in range(len(stages)):
        reads, erode = steps[stages[s, 2] : stages[s, 3]], stages[s, 0] != 0
        for _ in range(stages[s, 1]):
            _fill_halo(source, start, band, stride, halo)
            for y in range(band):
                row = start + y * stride
                for x in range(0, span, _BLOCK):
                    at = row + min(x, span - _BLOCK)
                    _combine_block(source, target, reads, at, erode, insides[y])
                for x in range(width, span):
                    target[row + x] = 0
            source, target = target, source
    result = np.empty_like(words)
    for y in range(band):
        line = source[start + y * stride :]
        for x in range(np.uint64(width)):
            result[y, x] = line[x]
    return result
