"""Joining the objects of neighbouring tiles."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.arrays import Array
from ..core.tiles import Grid


def edges_of(labels: Array) -> list[Array]:
    """The top, bottom, left and right lines of a tile."""
    return [side.copy() for side in (labels[0], labels[-1], labels[:, 0], labels[:, -1])]


def join(
    grid: Grid,
    counts: Sequence[int],
    edges: Sequence[list[Array]],
    diagonal: bool = True,
    rings: Sequence[list[Array]] | None = None,
) -> list[Array]:
    """For each tile, the whole object that each of its labels is a part of.

    Labels join where they touch across a seam. If the tiles have `rings`, their own view of the
    pixels around them, then a label joins the neighbour's label of the same pixel instead.
    All the labels 0 join too.
    """
    starts = np.concatenate([[0], np.cumsum(counts)])
    tiles = np.arange(len(counts)).reshape(grid.counts)

    def named(lines: Sequence[list[Array]], tile: int, side: int) -> Array:
        return np.where(lines[tile][side] > 0, lines[tile][side] + starts[tile], 0)

    links = [np.stack([np.zeros(len(counts), int), starts[:-1]])]
    for bands, near, far in (tiles, 0, 1), (tiles.T, 2, 3):
        for before, after in pairwise(bands):
            a = np.concatenate([named(edges, tile, far) for tile in before])
            b = np.concatenate([named(edges, tile, near) for tile in after])
            if rings is None:
                pairs = [(a, b), (a[1:], b[:-1]), (a[:-1], b[1:])][: 3 if diagonal else 1]
            else:
                pairs = []
                for band, side, across in (before, far, b), (after, near, a):
                    across, at = np.pad(across, 1), 0
                    for tile in band:
                        ring = named(rings, tile, side)
                        pairs.append((ring, across[at : at + len(ring)]))
                        at += len(ring) - 2
            links += [np.stack([p, q])[:, (p > 0) & (q > 0)] for p, q in pairs]
    return np.split(joined(np.concatenate(links, axis=1).T, starts[-1]), starts[1:-1])


def joined(pairs: Array, count: int) -> Array:
    """The group of each number below `count`. Groups count from 0, by their lowest numbers."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
