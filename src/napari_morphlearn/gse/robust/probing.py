"""The first look of a scan: a few probes, correlated at every pixel and pose."""

import numpy as np

from ...core.arrays import Array
from ...core.threads import fast_kernel


@fast_kernel
def correlate(
    image: Array,
    margin: int,
    offsets: Array,
    values: Array,
    faint: float,
    best: Array,
    which: Array,
) -> None:
    """For each pixel, the best correlation of a few probes over all poses, and that pose.

    `image` has `margin` pixels around it. `offsets[pose]` are the probes' flat offsets, a multiple
    of four of them, and `values[pose]` have mean 0 and length 1.
    """
    height, width = best.shape
    flat, count, n = image.ravel(), offsets.shape[1], np.uint64(width)
    sums = np.empty((3, width), np.float32)
    q, qq, tq = sums[0], sums[1], sums[2]
    floor, share = np.float32(count * faint * faint + 1e-3), np.float32(1 / count)
    for y in range(height):
        start, row, row_poses = (y + margin) * image.shape[1] + margin, best[y], which[y]
        for pose in range(len(offsets)):
            sums[:] = 0
            at, t = offsets[pose], values[pose]
            for k in range(0, count, 4):
                a, b = flat[start + at[k] :], flat[start + at[k + 1] :]
                c, d = flat[start + at[k + 2] :], flat[start + at[k + 3] :]
                ta, tb, tc, td = t[k], t[k + 1], t[k + 2], t[k + 3]
                for x in range(n):
                    va, vb, vc, vd = a[x], b[x], c[x], d[x]
                    q[x] += va + vb + vc + vd
                    qq[x] += va * va + vb * vb + vc * vc + vd * vd
                    tq[x] += ta * va + tb * vb + tc * vc + td * vd
            for x in range(n):
                r = tq[x] / np.sqrt(abs(qq[x] - q[x] * q[x] * share) + floor)
                row_poses[x] = np.int32(pose) if r > row[x] else row_poses[x]
                row[x] = r if r > row[x] else row[x]


@fast_kernel
def correlate_near(
    image: Array, margin: int, offsets: Array, values: Array, faint: float, places: Array
) -> tuple[Array, Array, Array]:
    """`correlate` at the best pixel within one of each place: that pixel, its value and pose."""
    height, width = image.shape[0] - 2 * margin, image.shape[1] - 2 * margin
    flat, count = image.ravel(), offsets.shape[1]
    found, best, which = places.copy(), np.zeros(len(places)), np.zeros(len(places), np.int64)
    for n in range(len(places)):
        for y in range(max(places[n, 0] - 1, 0), min(places[n, 0] + 2, height)):
            for x in range(max(places[n, 1] - 1, 0), min(places[n, 1] + 2, width)):
                start = (y + margin) * image.shape[1] + margin + x
                for pose in range(len(offsets)):
                    q = qq = tq = np.float32(0)
                    for k in range(count):
                        value = flat[np.uint64(start + offsets[pose, k])]
                        q, qq, tq = q + value, qq + value * value, tq + values[pose, k] * value
                    r = tq / np.sqrt(abs(qq - q * q / count) + count * faint * faint + 1e-3)
                    if r > best[n]:
                        found[n, 0], found[n, 1], best[n], which[n] = y, x, r, pose
    return found, best, which
