"""A rough first answer that needs no compiled kernel, for a new installation."""

import cv2
import numpy as np

from ..core.arrays import Array

_FINE, _BROAD = 1, 25  # pixels: the blur against noise, and the reach of the ground
_SAMPLED = 200_000  # pixels, which place a threshold well enough


def _best_cut(levels: Array, wanted: Array) -> tuple[float, float]:
    """The Dice of the best threshold, and that threshold."""
    order = np.argsort(-levels)
    dice = 2 * wanted[order].cumsum() / (np.arange(1, len(order) + 1) + wanted.sum())
    return float(dice.max()), float(levels[order[dice.argmax()]])


def rough_mask(pixels: Array, gold: Array, where: Array | None) -> Array:
    """The best single threshold of any channel, bright or dark, with or without its ground."""
    known = np.arange(gold.size) if where is None else np.flatnonzero(where)
    known = known[:: len(known) // _SAMPLED + 1]
    wanted, best, mask = gold.take(known) > 0, 0.0, np.zeros(gold.shape, bool)
    for channel in np.moveaxis(pixels, -1, 0) if wanted.any() else ():
        fine = cv2.GaussianBlur(np.nan_to_num(channel.astype(np.float32)), (0, 0), _FINE)
        detail = fine - cv2.blur(fine, (2 * _BROAD + 1,) * 2)
        for levels in fine, -fine, detail, -detail:
            dice, cut = _best_cut(levels.take(known), wanted)
            if dice > best:
                best, mask = dice, levels >= cut
    return mask
