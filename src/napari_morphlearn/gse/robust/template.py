"""One robust GSE, ready to be looked for."""

from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage

from ...core.arrays import Array
from ...morphology.intensity import NOISE
from ..entries import Gse
from ..match import Angles, Fit
from ..placing import spread_entries
from . import fitting, settling
from .bands import Band, Bands
from .levels import black_is_background
from .probing import correlate, correlate_near

OFF_CENTRE = 1 / 12  # of a patch's side: how far from its middle a click leaves an object
_PROBES = 48  # with fewer, texture passes the first look too often
_FAINT = (
    0.2,
    1.2 * NOISE,
)  # of the example's contrast, and in levels: the lower is too faint to match
_SLACKS = [10, *[1.0] * 2, *[0.7] * 9]  # in radii: of the shift, the affine part and the bumps
_HALF_TURNS, _WIDEST_HALF_TURN = (4, 5, 6, 8, 10, 13, 17, 25), 30  # degrees that one pose may serve
_STILL_ALIKE = 0.86  # the probes' correlation at the end of that range; the gate of a scan is lower
_SIZES, _SIZE_BLIND = [1, 0.87, 1.15], 0.7  # one size will do if the last correlates this well
_VARIED_SIZES = [1, 0.8, 1.25, 0.64, 1.56, 0.5, 1.95]
_REACHES = {False: 1.5 * 1.5, True: 1.5 * 2.4}  # in radii: a corner's, times the most that it grows


def _standard(values: Array) -> tuple[Array, float]:
    """Values with mean 0 and spread 1, and the level under which a match counts as too faint."""
    size = max(float(values.std()), 1e-6)
    return ((values - values.mean()) / size).astype(np.float32), min(_FAINT[0] * size, _FAINT[1])


class Template:
    """A scan correlates a few coarse probes everywhere, and fits the entries at the peaks.

    A GSE that is `varied`, one of several unlike examples of its class, is tried at more sizes.
    """

    def __init__(self, gse: Gse, band: Band) -> None:
        self.band, self.varied, self.shape = band, gse.varied, gse.example.shape
        self.black_is_background = black_is_background(gse.example.array())
        self.centre = (np.array(self.shape) - 1) / 2
        self.radius = max(self.shape) / 2
        self.basis = fitting.basis_of(gse.places - self.centre, self.radius)
        self.values, self.faint = _standard(gse.values)
        self.coarse = Bands.of(gse.example.array(), band).coarse
        self.probes = spread_entries(self.coarse, _PROBES) * band.step - self.centre
        self.probe_basis = fitting.basis_of(self.probes, self.radius)[: fitting.AFFINE].copy()
        self.probe_values, self.probe_faint = _standard(self._coarse_at(self.probes))
        slack = self.radius * np.array(_SLACKS)
        to_affine = np.linalg.pinv(self.basis[: fitting.AFFINE].T.astype(np.float64))
        self._form = settling.Form(
            self.basis, self.values, float(self.faint), self.probe_basis, self.probe_values,
            float(self.probe_faint), slack**-2.0, np.ascontiguousarray(to_affine), self.radius,
            band.step, band.fine, int(self.varied),
        )  # fmt: skip
        self.poses = lru_cache(8)(self._poses)

    def _coarse_at(self, offsets: Array) -> Array:
        places = (offsets + self.centre) / self.band.step
        return ndimage.map_coordinates(self.coarse, places.T, order=1, mode="nearest")

    def _likeness(self, angle: float, scale: float) -> float:
        seen = self._coarse_at(self.probes @ fitting.pose_of(angle, scale, 1)[1:3])
        seen -= seen.mean()
        lengths = np.linalg.norm(seen) * np.linalg.norm(self.probe_values)
        return float(seen @ self.probe_values / (lengths + 1e-9))

    def _poses(self, angles: Angles) -> tuple[list[tuple[float, float]], Array, Array]:
        """Angles and sizes so close that a probe set fits all between; and their probes."""
        half = next(
            (a for a in _HALF_TURNS if self._likeness(a + 1, 1) < _STILL_ALIKE), _WIDEST_HALF_TURN
        )
        count = max(1, int(np.ceil((angles[1] - angles[0]) / (2 * half))))
        turns = angles[0] + (np.arange(count) + 0.5) * (angles[1] - angles[0]) / count
        scales = [1.0] if self._likeness(0, _SIZES[-1]) > _SIZE_BLIND else _SIZES
        if self.varied:
            scales = _VARIED_SIZES
        poses = [(float(turn), scale) for scale in scales for turn in turns]
        probes = np.resize(self.probes, (-(-len(self.probes) // 4) * 4, 2))
        offsets, values = [], []
        for turn, scale in poses:
            matrix = fitting.pose_of(turn, scale / self.band.step, 1)[1:3]
            offsets.append(np.rint(probes @ matrix))
            seen = self._coarse_at(offsets[-1] @ np.linalg.inv(matrix))
            values.append((seen - seen.mean()) / (np.linalg.norm(seen - seen.mean()) + 1e-6))
        return poses, np.array(offsets, np.int64), np.array(values, np.float32)

    @property
    def reach(self) -> int:
        """How far from a hit's centre its pixels can lie."""
        return (
            int(_REACHES[self.varied] * self.radius) + 2 * settling.COARSE_ROUNDS * self.band.step
        )

    def response(
        self, coarse: Array, angles: Angles, window: tuple[slice, slice]
    ) -> tuple[Array, Array]:
        """The probes' best correlation in a window of the coarse band, and its pose."""
        _, offsets, values = self.poses(angles)
        margin = int(np.abs(offsets).max())
        rows, columns = (slice(s.start, s.stop + 2 * margin) for s in window)
        padded = np.ascontiguousarray(
            cv2.copyMakeBorder(coarse, *[margin] * 4, cv2.BORDER_CONSTANT)[rows, columns]
        )
        best = np.zeros(np.subtract(padded.shape, 2 * margin), np.float32)
        which = np.zeros(best.shape, np.int32)
        flat = offsets @ np.array([padded.shape[1], 1])
        correlate(padded, margin, flat, values, self.probe_faint, best, which)
        return best, which

    def glance(self, phases: Array, margin: int, angles: Angles, shape: tuple[int, ...]) -> Array:
        """The best correlation of half of the probes, at every other pixel each way.

        `phases` has the four such grids of the coarse band, one under another, each with a margin.
        """
        _, offsets, values = self.poses(angles)
        count = -(-values.shape[1] // 8) * 4
        offsets, values = (
            offsets[:, :count],
            values[:, :count] - values[:, :count].mean(axis=1, keepdims=True),
        )
        values /= np.linalg.norm(values, axis=1, keepdims=True) + np.float32(1e-6)
        flat = (offsets >> 1) @ [phases.shape[1], 1] + (offsets & 1) @ [2, 1] * (phases.size // 4)
        best = np.zeros(shape, np.float32)
        correlate(phases, margin, flat, values, self.probe_faint, best, np.zeros(shape, np.int32))
        return best

    def responses_near(
        self, padded: Array, margin: int, angles: Angles, places: Array
    ) -> tuple[Array, Array, Array]:
        """For each place: the best within a pixel of it, its `response`, and its pose."""
        _, offsets, values = self.poses(angles)
        flat = offsets @ np.array([padded.shape[1], 1])
        return correlate_near(padded, margin, flat, values, self.probe_faint, places)

    def fit(
        self, bands: Bands, cell: tuple[float, ...], pose: tuple[float, float], angles: Angles,
        hopeless: float = np.inf, origin: Array | int = 0, placed: bool = False,
    ) -> Fit | None:  # fmt: skip
        """Settle the GSE from a coarse pixel and an (angle, scale); None if it is `hopeless`.

        `origin` is the image's pixel at which the bands start. If the start is already well
        `placed`, the coarse stage is skipped.
        """
        corner = np.array([int(at) for at in cell]) * self.band.step + origin
        (distance, y, x, angle, scale), errors, places = settling.settle(
            bands.coarse,
            bands.fine,
            self._form,
            np.array([*cell, *pose, *angles, hopeless]),
            placed,
        )
        if distance < 0:
            return None
        top, left = corner.tolist()
        return Fit(distance, y + top, x + left, angle, scale, places + corner, errors)

    def best_near(
        self, bands: Bands, centre: Array, shift: Array, angles: Angles, tries: int = 3
    ) -> Fit:
        """The best fit that starts within `shift` pixels of `centre`."""
        step, shape = self.band.step, np.array(bands.coarse.shape)
        low = np.floor((centre - shift) / step).clip(0, shape - 1).astype(int)
        high = np.ceil((centre + shift) / step).clip(0, shape - 1).astype(int) + 1
        window = slice(low[0], high[0]), slice(low[1], high[1])
        response, which = self.response(bands.coarse, angles, window)
        peaks = np.argwhere(response == cv2.dilate(response, np.ones((3, 3), np.uint8)))
        peaks = peaks[np.argsort(-response[tuple(peaks.T)], kind="stable")[:tries]]
        poses = self.poses(angles)[0]
        starts = [((low + peak).tolist(), poses[which[tuple(peak)]]) for peak in peaks]
        fits = [self.fit(bands, tuple(cell), pose, angles) for cell, pose in starts]
        if angles[0] <= 0 <= angles[1]:  # as the example was shown, in case the probes are misled
            fits.append(self.fit(bands, tuple(centre / step), (0, 1), angles, placed=True))
        return min(filter(None, fits), key=lambda fit: fit.distance)
