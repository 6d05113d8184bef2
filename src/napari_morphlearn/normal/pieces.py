"""Small GSEs that, between them, explain a sound surface."""

from collections.abc import Sequence

import numpy as np

from ..core.arrays import Array
from ..morphology.novelty import PIECE_ENTRIES, PIECE_LENGTH, PIECE_RADIUS, pieces_of
from ..procedure.steps.grey import Unexplained

PLACES = 24_000  # at which pieces are taken, over all the images
_GSES = 96
_ROUNDS = 4  # of k-means. More change little.
_FAINT = 3  # times the median contrast. A stronger piece is compared by its pattern alone.
_PRIOR = 20  # pieces at the overall mean distance, which steady that of a rarely used GSE


def sampled(levels: Array, usable: Array | None, spacing: int, count: int, seed: int) -> Array:
    """The 7 × 7 samples around random places."""
    reach = PIECE_RADIUS * spacing
    inner = np.ones(levels.shape, bool) if usable is None else usable
    rows, columns = np.nonzero(inner[reach:-reach, reach:-reach])
    chosen = np.random.default_rng(seed).permutation(len(rows))[:count]
    steps = spacing * np.arange(2 * PIECE_RADIUS + 1)
    return levels[rows[chosen, None, None] + steps[:, None], columns[chosen, None, None] + steps]


def _as_pieces(windows: Array, faint: int) -> Array:
    side = windows.shape[1]
    return pieces_of(windows.reshape(-1, side), 1, faint)[:, ::side, 0].T.astype(np.float64)


def _nearest(pieces: Array, gses: Array) -> Array:
    return ((gses**2).sum(axis=1) - 2 * pieces @ gses.T).argmin(axis=1)


def _spread_out(pieces: Array, rng: np.random.Generator) -> Array:
    """A flat GSE; then pieces, each the likelier the worse those so far explain it."""
    gses, lengths = [np.zeros(PIECE_ENTRIES)], (pieces**2).sum(axis=1)
    misfits = lengths
    while len(gses) < _GSES and misfits.any():
        gses.append(new := pieces[rng.choice(len(pieces), p=misfits / misfits.sum())])
        misfits = np.minimum(misfits, lengths + new @ new - 2 * pieces @ new)
    return np.array(gses)


def learn_gses(samples: Sequence[Array], spacing: int, seed: int) -> Unexplained | None:
    """From each image's `sampled`. Half a turn counts as sound too. None if there is no sample."""
    windows = np.concatenate(samples)
    if not len(windows):
        return None
    windows = np.concatenate([windows[::2], windows[1::2, ::-1, ::-1]])
    contrast = np.median(windows.std(axis=(1, 2))) * np.sqrt(PIECE_ENTRIES)
    faint = max(PIECE_ENTRIES, round(_FAINT * float(contrast)))
    pieces = _as_pieces(windows, faint)
    gses = _spread_out(pieces, np.random.default_rng(seed))
    for _ in range(_ROUNDS):
        nearest = np.unique(_nearest(pieces, gses), return_inverse=True)[1]
        sums = np.column_stack([np.bincount(nearest, entry) for entry in pieces.T])
        gses = np.rint(sums / np.bincount(nearest)[:, None])
    nearest = _nearest(pieces, gses)
    squares = ((pieces - gses[nearest]) ** 2).sum(axis=1)
    sums, counts = np.bincount(nearest, squares, len(gses)), np.bincount(nearest, None, len(gses))
    usual = np.sqrt((sums + _PRIOR * squares.mean()) / (counts + _PRIOR)).clip(PIECE_LENGTH / 50)
    return Unexplained(
        spacing=spacing,
        faint=faint,
        gses=gses.astype(int).tolist(),
        usual=usual.round().astype(int).tolist(),
    )
