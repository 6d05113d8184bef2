"""Training robust GSEs: the delta rule on band-passed examples."""

from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np

from ...core.annotation import Label
from ...core.arrays import Array, Lazy
from ...core.image import Image
from ...core.threads import spread
from ...morphology.grey import smooth
from ...morphology.intensity import normalise
from ...morphology.statistics import statistics_of
from ..entries import Gse
from ..patches import Picture, as_patch, centred, cut
from ..placing import place_entry, spacing_for, strength_of
from ..settings import GseSettings
from .bands import Band, Bands
from .scanning import DEFAULT_ANGLES, fits_in
from .template import Template
from .thresholds import ALIKE, fit_to_patch, threshold_for, variations

_ENTRIES = 224
_FLIPS = np.s_[::-1], np.s_[:, ::-1]  # a mirror image has the same texture, but is not the object
_CLOSE = 0.45  # further off, a sibling fits as any blob or line would
_RIVALS = 12  # the most alike examples that a GSE is fitted to


def choose_band(patches: Sequence[Array]) -> Band:
    """A band around the width at which the objects stand out most."""
    side, widths = float(np.median([max(patch.shape) for patch in patches])), []
    radii = [r for r in (2, 3, 5, 7, 11, 15, 23, 31, 47, 63) if r <= max(2, side / 5)]
    for patch in patches[:: len(patches) // 40 + 1]:
        levels = normalise(patch, statistics_of(patch))
        middle = tuple(slice(n // 4, n - n // 4) for n in patch.shape)
        bands = ((smooth(levels, r) - smooth(levels, 2 * r + 1))[middle] for r in radii)
        heights = [np.quantile(np.abs(band), 0.98) for band in bands]
        widths.append(radii[int(np.argmax(heights))])
    width = float(np.median(widths))
    fine = round(max(2, side / 45, width / 3))
    # A solid object is compared whole: a narrow band would see the gaps between such as objects.
    broad = 1.25 * side if width >= side / 10 else 3 * width
    return Band(
        fine=fine, broad=min(256, max(3 * fine, round(broad))), step=max(1, round(side / 28))
    )


def _standard(band: Array, at: Array) -> Array:
    values = band[tuple(at.T)]
    return (band - values.mean()) / (values.std() + 1e-6)


def _grow(own: Array, rivals: Sequence[Array], count: int) -> Array:
    """Most entries outline the object. The rest follow the delta rule.

    Each of those goes where the example differs most from the rivals that still respond: the
    nearest third of them. Blurring that difference favours places that survive a small warp.
    """
    strength = strength_of(own)
    floor = 0.14 * np.quantile(strength, 0.99)
    spacing = spacing_for(strength, count, floor)
    free, places = np.ones(own.shape, bool), list[tuple[int, int]]()
    while len(places) < 0.7 * count and (place := place_entry(strength, free, spacing)):
        places.append(place)
    window, at = strength_of(np.ones_like(own)), np.array(places)
    differences = np.array([_standard(own, at) - _standard(rival, at) for rival in rivals])
    differences = differences.clip(-2, 2).astype(np.float32)
    while len(places) < count and free.any():
        delta = strength
        if len(rivals):
            sums = np.abs(differences[(slice(None), *np.transpose(places))]).sum(axis=1)
            responding = differences[sums <= np.quantile(sums, 0.34)]
            delta = cv2.blur(np.abs(responding).sum(axis=0), (3, 3)) * window
        for _ in range(min(8, count - len(places))):
            places += filter(None, [place_entry(delta, free, spacing)])
    return np.array(places)


def _gse(
    patch: Array, label: Label, own: Array, rivals: Sequence[Array], count: int, varied: bool
) -> Gse:
    places = _grow(own, rivals, count)
    values = own[tuple(places.T)]
    weights = strength_of(np.ones_like(own)) ** 4
    polarity = 1 if (own**3 * weights).sum() >= 0 else -1
    inside = polarity * values >= 0.3 * np.quantile(polarity * values, 0.95)
    entries = tuple(zip(*places.T.tolist(), values.tolist(), inside.tolist()))
    return Gse(label=label, threshold=1, varied=varied, entries=entries, example=Picture.of(patch))


def _most_alike(number: int, among: list[int], thumbnails: Array) -> list[int]:
    likeness = thumbnails[among] @ thumbnails[number]
    return [among[i] for i in np.argsort(-likeness, kind="stable")[:_RIVALS]]


def _thumbnail(band: Array) -> Array:
    small = cv2.resize(band, (12, 12), interpolation=cv2.INTER_AREA).ravel()
    return small / (np.linalg.norm(small) + 1e-6)


def nearest_background(
    gse: Gse, band: Band, background: Sequence[Lazy]
) -> list[tuple[float, Array]]:
    """The distances and pixels of the background's few most responsive windows."""
    template, found = Template(gse, band), []
    for image in background:
        for _, fit in fits_in(Image(image), [template], DEFAULT_ANGLES, [0.7])[0]:
            found.append((fit.distance, fit.y, fit.x, image))
    found.sort(key=lambda item: item[0])
    shape = gse.example.shape
    windows = ((distance, cut(image, (y, x), shape)) for distance, y, x, image in found)
    known = ((d, window) for d, window in windows if np.isfinite(window).mean() > 0.5)
    return [(d, as_patch(window, None, "background")) for d, window in islice(known, 4)]


def train(
    patches: Sequence[Array], labels: Sequence[Label], background: Sequence[Lazy], band: Band,
    settings: GseSettings,
) -> Iterator[tuple[Gse, list[Array], bool]]:  # fmt: skip
    """One GSE an example. Examples of one class are never each other's rivals.

    Each comes with the nearest windows of background, and whether it fits a sibling closely.
    """
    bands = [Bands.of(patch, band) for patch in patches]
    thumbnails = np.array([_thumbnail(each.coarse) for each in bands])
    count = settings.entries or _ENTRIES

    def one(number: int) -> tuple[Gse, list[Array], bool]:
        patch, label, own = patches[number], labels[number], bands[number].fine.astype(np.float32)
        everyone = [i for i in range(len(patches)) if i != number]
        siblings = _most_alike(number, [i for i in everyone if labels[i] == label], thumbnails)
        others = _most_alike(number, [i for i in everyone if labels[i] != label], thumbnails)
        rivals = [centred(bands[i].fine, patch.shape).astype(np.float32) for i in others]
        gse = _gse(patch, label, own, rivals, count, bool(siblings))
        windows = nearest_background(gse, band, background)
        if windows:  # the paper's rule: what responds is one more example to silence
            seen = [Bands.of(window, band).fine.astype(np.float32) for _, window in windows]
            rivals = seen + rivals[:4]
            gse = _gse(patch, label, own, rivals, count, bool(siblings))
            windows = nearest_background(gse, band, background)
        template, rng = Template(gse, band), np.random.default_rng([settings.seed, number])
        varied = [
            fit_to_patch(template, Bands.of(v, band)).distance for v in variations(patch, rng)
        ]
        sibling = min(
            (fit_to_patch(template, bands[i]).distance for i in siblings[:4]), default=np.inf
        )
        mirror = min(fit_to_patch(template, Bands.of(patch[f], band)).distance for f in _FLIPS)
        rival = min((fit_to_patch(template, bands[i]).distance for i in others[:3]), default=np.inf)
        clear = windows[0][0] if windows else 0.7 if background else np.inf
        threshold = threshold_for(
            sorted(varied)[-2], sibling, mirror, rival, clear, max(patch.shape)
        )
        gse = gse.changed(threshold=threshold, varied=sibling < ALIKE)
        return gse, [window for _, window in windows], bool(sibling < min(rival, _CLOSE))

    for first in range(0, len(patches), 2):
        yield from spread(one, range(first, min(first + 2, len(patches))))
