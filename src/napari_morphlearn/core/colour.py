"""What colour means: redundant channels, brightness, and masks that were saved in colour."""

import numpy as np

from .arrays import Array, Lazy
from .errors import MorphLearnError
from .words import counted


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


def sum_of_channels(pixels: Lazy) -> Lazy:
    """Brightness with nothing rounded off, as one channel."""
    kind = np.uint16 if pixels.dtype == np.uint8 else np.float64
    return sum(pixels[..., i : i + 1].astype(kind) for i in range(pixels.shape[-1]))


def expect_channels(pixels: Array, count: int, grey_will_do: bool) -> Array:
    """The `count` channels that a procedure was learnt on, without alpha or copies of one."""
    have = pixels.shape[-1]
    if have == count:
        return pixels
    pixels = colours(pixels) if count == 1 else pixels[..., :count]
    if (grey_will_do and pixels.shape[-1] == 1) or (have, count) == (4, 3):
        return pixels
    advice = " Pick one of them." if count == 1 else ""
    learnt = counted(count, "channel")
    raise MorphLearnError(
        f"The procedure was learnt on {learnt}, but the image has {have}.{advice}"
    )


_SOFT_LEVELS = 16  # a mask of classes has no more values than this
_NEARLY_WHITE, _NEARLY_BLACK = 224, 32
_WHITE_SHARE = 0.4  # of the pixels that are not nearly black. Numbered objects have far fewer.


def hardened(labels: Array) -> Array:
    """A 0/255 mask with soft edges, or JPEG's ripple, is cut half-way."""
    if labels.dtype != np.uint8 or labels.max() < 250:
        return labels
    counts = np.bincount(labels[labels > 0])
    counts[0] = labels.size - counts.sum()
    mostly_white = counts[_NEARLY_WHITE:].sum() > _WHITE_SHARE * counts[_NEARLY_BLACK:].sum()
    soft = np.count_nonzero(counts) > _SOFT_LEVELS and mostly_white
    return np.where(labels > 127, np.uint8(255), np.uint8(0)) if soft else labels
