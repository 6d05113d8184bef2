"""What colour means: redundant channels, brightness, and masks that were saved in colour."""

import numpy as np

from .arrays import Array, Lazy


def colours(pixels: Array) -> Array:
    """Channel-last pixels without an opaque alpha channel, and just one channel if all agree."""
    if pixels.shape[-1] in (2, 4) and pixels[..., -1].min() == pixels[..., -1].max() != 0:
        pixels = pixels[..., :-1]
    first = pixels[..., :1]
    agree = pixels.shape[-1] == 1 or ((pixels == first) | (pixels != pixels)).all()
    return first if agree else pixels


def labels_from_colours(pixels: Array) -> Array:
    """A mask saved in colour, channel last. Each colour is a label, but for the background's.

    The background is what is transparent; or else black; or else white; or else the commonest.
    """
    visible = (
        pixels[..., -1] != 0 if pixels.shape[-1] in (2, 4) else np.ones(pixels.shape[:-1], bool)
    )
    pixels = colours(pixels[..., : 1 if pixels.shape[-1] < 3 else 3])
    if pixels.shape[-1] == 1 and visible.all():
        return pixels[..., 0]
    codes = np.where(visible, pixels.astype(np.int64) @ 65536 ** np.arange(pixels.shape[-1]), -1)
    values, inverse, counts = np.unique(codes, return_inverse=True, return_counts=True)
    white = np.flatnonzero(values == 255 * (1 + 65536 + 65536**2))
    background = 0 if values[0] <= 0 else white[0] if len(white) else counts.argmax()
    numbers = np.insert(np.arange(1, len(values)), background, 0)
    return numbers[inverse].reshape(codes.shape).astype(np.int32)


def brightness(pixels: Lazy) -> Lazy:
    """The mean of the last axis, without an opaque alpha. 8-bit colour stays 8-bit."""
    if pixels.shape[-1] == 1:
        return pixels[..., 0]
    if pixels.shape[-1] == 4 and np.ptp(np.asarray(pixels[..., :64, :64, 3]).astype(float)) == 0:
        pixels = pixels[..., :3]
    if pixels.dtype == np.uint8:
        count = pixels.shape[-1]
        total = sum(pixels[..., channel].astype(np.uint16) for channel in range(count))
        return ((total + count // 2) // count).astype(np.uint8)
    return pixels.mean(axis=-1, dtype=np.float64)
