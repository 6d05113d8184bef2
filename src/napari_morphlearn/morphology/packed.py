"""Bit-packed erosion and dilation: unchecked kernels that release the GIL.

An image is cut into 64 horizontal bands, and bit b of `words[y, x]` is pixel x of row y in band b.
Every offset of a structuring element is then a plain index offset, with no shifting in the inner
loop, which compiles to vector loads and ORs.
"""

import numpy as np

from ..arrays import Array
from ..compute import kernel

_BLOCK = 1024  # words finished at a time, so that they stay in the first-level cache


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
        to_above, to_below = flat[above : above + stride], flat[below : below + stride]
        from_last, from_first = flat[last : last + stride], flat[first : first + stride]
        for x in range(n):
            to_above[x] = (from_last[x] << hops) & keep
        for x in range(n):
            to_below[x] = (from_first[x] >> hops) & keep


@kernel
def _combine(
    source: Array, target: Array, start: int, size: int, offsets: Array, erode: bool
) -> None:
    """OR (or AND) the source at all offsets, six at a time. The last offset may be read twice."""
    last = len(offsets) - 1
    if last < 0:
        target[start : start + size] = ~np.uint64(0) if erode else np.uint64(0)
    for at in range(start, start + size, _BLOCK):
        n = np.uint64(min(_BLOCK, start + size - at))
        out = target[at:]
        for k in range(0, last + 1, 6):
            a, b = source[at + offsets[k] :], source[at + offsets[min(k + 1, last)] :]
            c = source[at + offsets[min(k + 2, last)] :]
            d = source[at + offsets[min(k + 3, last)] :]
            e = source[at + offsets[min(k + 4, last)] :]
            f = source[at + offsets[min(k + 5, last)] :]
            if erode and k == 0:
                for i in range(n):
                    out[i] = a[i] & b[i] & c[i] & d[i] & e[i] & f[i]
            elif erode:
                for i in range(n):
                    out[i] &= a[i] & b[i] & c[i] & d[i] & e[i] & f[i]
            elif k == 0:
                for i in range(n):
                    out[i] = a[i] | b[i] | c[i] | d[i] | e[i] | f[i]
            else:
                for i in range(n):
                    out[i] |= a[i] | b[i] | c[i] | d[i] | e[i] | f[i]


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
    stride = width + gap
    start = halo * stride + gap
    source = np.zeros(2 * start + band * stride, np.uint64)
    target = np.zeros_like(source)
    for y in range(band):
        line = source[start + y * stride :]
        for x in range(width):
            line[x] = words[y, x]
    flat_offsets = offsets[:, 0] * stride + offsets[:, 1]
    for s in range(len(stages)):
        reads = flat_offsets[stages[s, 2] : stages[s, 3]]
        for _ in range(stages[s, 1]):
            _fill_halo(source, start, band, stride, halo)
            _combine(source, target, start, band * stride, reads, stages[s, 0] != 0)
            for y in range(band):
                line = target[start + y * stride :]
                rows = (height - y + band - 1) // band
                if rows < 64:
                    inside = (np.uint64(1) << np.uint64(rows)) - np.uint64(1)
                    for x in range(width):
                        line[x] &= inside
                for x in range(width, stride):
                    line[x] = 0
            source, target = target, source
    result = np.empty_like(words)
    for y in range(band):
        line = source[start + y * stride :]
        for x in range(width):
            result[y, x] = line[x]
    return result
