"""Training robust GSEs: the delta rule on band-passed examples."""

from collections.abc import Iterator, Sequence
from itertools import islice

import cv2
import numpy as np

from ...core.annotation import Label
from ...core.arrays import Array, Lazy
from ...core.image import Image
from ...core.threads import spread
from ...morphology import objects
from ...morphology.grey import smooth
from ...morphology.intensity import normalise
from ...morphology.statistics import statistics_of
from ..entries import Gse
from ..patches import Picture, as_patch, centred, cut
from ..placing import peak_of, place_entry, spacing_for, strength_of
from ..settings import GseSettings
from .bands import MAX_BROAD, Band, Bands
from .scanning import DEFAULT_ANGLES, fits_in
from .template import Template
from .thresholds import ALIKE, fit_to_patch, threshold_for, variations

_ENTRIES = 224  # enough to follow a thin line across a patch, on it and beside it
_FLIPS = np.s_[::-1], np.s_[:, ::-1]  # a mirror image has the same texture, but is not the object
_CLOSE = 0.45  # further off, a sibling fits as any blob or line would
_RIVALS = 12  # the most alike examples that a GSE is fitted to
_THUMBNAIL = 12, 12  # pixels that tell which those are
_SIBLINGS_TRIED, _RIVALS_TRIED = 4, 3  # of the most alike, for the threshold
_WINDOWS = 4  # of background, and as many rivals beside them when the GSE is grown again

# The band
_RADII = 2, 3, 5, 7, 11, 15, 23, 31, 47, 63
_RADII_A_SIDE = 5  # a wider blur would depend on what the patch does not show
_EXAMPLES_TRIED, _HEIGHT = 40, 0.98  # to choose it; and the quantile that is an object's height
_FINE_A_SIDE, _FINE_A_WIDTH = 45, 3  # finer detail than the patch or the object over these is noise
_SOLID_A_SIDE, _SOLID_BAND = 10, 1.25  # an object this wide is solid; its blur, in sides
_LEAST_RATIO = 3  # the broad blur over the fine one, or over a line's width
_COARSE_SIDE = 28  # pixels of a patch on the coarse grid: enough for the probes

# The entries
_FLOOR = 0.14  # of the peak strength. Weaker places are ground.
_OUTLINING = 0.7  # the share that outlines the object
_LARGEST_DIFFERENCE = 2  # in spreads, so that one glint on a rival does not draw all entries
_RESPONDING = 0.34  # the nearest third of the rivals
_AT_ONCE = 8  # entries between two looks at who responds
_CENTRAL = 4  # the power of the weights by which the middle says if the object is bright or dark
_SEEDS, _OUTLINE = (
    0.75,
    0.35,
)  # of its peak: what surely belongs to it, and down to where it extends


def choose_band(patches: Sequence[Array]) -> Band:
    """A band around the width at which the objects stand out most."""
    side, widths = float(np.median([max(patch.shape) for patch in patches])), []
    radii = [r for r in _RADII if r <= max(_RADII[0], side / _RADII_A_SIDE)]
    for patch in patches[:: len(patches) // _EXAMPLES_TRIED + 1]:
        levels = normalise(patch, statistics_of(patch))
        middle = tuple(slice(n // 4, n - n // 4) for n in patch.shape)
        bands = ((smooth(levels, r) - smooth(levels, 2 * r + 1))[middle] for r in radii)
        heights = [np.quantile(np.abs(band), _HEIGHT) for band in bands]
        widths.append(radii[int(np.argmax(heights))])
    width = float(np.median(widths))
    fine = round(max(_RADII[0], side / _FINE_A_SIDE, width / _FINE_A_WIDTH))
    # A solid object is compared whole: a narrow band would see the gaps between such as objects.
    broad = _SOLID_BAND * side if width >= side / _SOLID_A_SIDE else _LEAST_RATIO * width
    return Band(
        fine=fine,
        broad=min(MAX_BROAD, max(_LEAST_RATIO * fine, round(broad))),
        step=max(1, round(side / _COARSE_SIDE)),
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
    floor = _FLOOR * peak_of(strength)
    spacing = spacing_for(strength, count, floor)
    free, places = np.ones(own.shape, bool), list[tuple[int, int]]()
    while len(places) < _OUTLINING * count and (place := place_entry(strength, free, spacing)):
        places.append(place)
    window, at = strength_of(np.ones_like(own)), np.array(places)
    differences = np.array([_standard(own, at) - _standard(rival, at) for rival in rivals])
    differences = differences.clip(-_LARGEST_DIFFERENCE, _LARGEST_DIFFERENCE).astype(np.float32)
    while len(places) < count and free.any():
        delta = strength
        if len(rivals):
            sums = np.abs(differences[(slice(None), *np.transpose(places))]).sum(axis=1)
            responding = differences[sums <= np.quantile(sums, _RESPONDING)]
            delta = cv2.blur(np.abs(responding).sum(axis=0), (3, 3)) * window
        for _ in range(min(_AT_ONCE, count - len(places))):
            places += filter(None, [place_entry(delta, free, spacing)])
    return np.array(places)


def _body(band: Array) -> Array:
    """The object: what stands out in one piece with the strongest places near the middle."""
    weights = strength_of(np.ones_like(band)) ** _CENTRAL
    heights = band if (band**3 * weights).sum() >= 0 else -band
    central = heights * weights ** (1 / _CENTRAL)
    seeds = central >= _SEEDS * central.max()
    pieces = objects.label(heights >= _OUTLINE * heights[seeds].mean())[1]
    return np.isin(pieces, pieces[seeds]) & (pieces > 0)


def _gse(
    patch: Array, label: Label, own: Array, rivals: Sequence[Array], count: int, varied: bool
) -> Gse:
    places = _grow(own, rivals, count)
    values = own[tuple(places.T)]
    inside = _body(own)[tuple(places.T)]
    entries = tuple(zip(*places.T.tolist(), values.tolist(), inside.tolist()))
    return Gse(label=label, threshold=1, varied=varied, entries=entries, example=Picture.of(patch))


def _most_alike(number: int, among: list[int], thumbnails: Array) -> list[int]:
    likeness = thumbnails[among] @ thumbnails[number]
    return [among[i] for i in np.argsort(-likeness, kind="stable")[:_RIVALS]]


def _thumbnail(band: Array) -> Array:
    small = cv2.resize(band, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()
    return small / (np.linalg.norm(small) + 1e-6)


def nearest_background(
    gse: Gse, band: Band, background: Sequence[Lazy]
) -> list[tuple[float, Array]]:
    """The distances and pixels of the background's few most responsive windows."""
    template, found = Template(gse, band), []
    for image in background:
        for _, fit in fits_in(Image(image), [template], DEFAULT_ANGLES, [ALIKE])[0]:
            found.append((fit.distance, fit.y, fit.x, image))
    found.sort(key=lambda item: item[0])
    shape = gse.example.shape
    windows = ((distance, cut(image, (y, x), shape)) for distance, y, x, image in found)
    known = ((d, window) for d, window in windows if np.isfinite(window).mean() > 0.5)
    return [(d, as_patch(window, None, "background")) for d, window in islice(known, _WINDOWS)]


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
            rivals = seen + rivals[:_WINDOWS]
            gse = _gse(patch, label, own, rivals, count, bool(siblings))
            windows = nearest_background(gse, band, background)
        template, rng = Template(gse, band), np.random.default_rng([settings.seed, number])
        varied = [
            fit_to_patch(template, Bands.of(v, band)).distance for v in variations(patch, rng)
        ]
        sibling = min(
            (fit_to_patch(template, bands[i]).distance for i in siblings[:_SIBLINGS_TRIED]),
            default=np.inf,
        )
        mirror = min(fit_to_patch(template, Bands.of(patch[f], band)).distance for f in _FLIPS)
        rival = min(
            (fit_to_patch(template, bands[i]).distance for i in others[:_RIVALS_TRIED]),
            default=np.inf,
        )
        clear = windows[0][0] if windows else ALIKE if background else np.inf
        threshold = threshold_for(
            sorted(varied)[-2], sibling, mirror, rival, clear, max(patch.shape)
        )
        gse = gse.changed(threshold=threshold, varied=sibling < ALIKE)
        return gse, [window for _, window in windows], bool(sibling < min(rival, _CLOSE))

    for first in range(0, len(patches), 2):
        yield from spread(one, range(first, min(first + 2, len(patches))))
