"""Naming a patch by its pieces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.threads import spread
from ..entries import Gse
from ..match import Fit
from .marks import log_peaks
from .pieces import misfits, pieces_of, relative_light, trimmed
from .stored import Kinds, unpacked

_BACKWARDS = 0.4  # the weight of how well the query explains the examples' pieces
_SIZE = 0.12  # that of the difference in size, as a logarithm
_MARKS = 0.07  # that of the difference in which kinds of mark stand out, to the nearest example
_FAINTER = 0.95  # of the faintest example's pieces' length. Without background, less is no object.
_PER_EVIDENCE = 0.1  # the logarithm of the response grows by this much


@dataclass(frozen=True)
class Naming:
    """`scores` and `misfits` have a value for each class; `errors` for each piece, by the best."""

    scores: Array
    misfits: Array
    example: int
    places: Array
    pieces: Array
    errors: Array
    peaks: Array  # the patch's `log_peaks`

    @property
    def misfit(self) -> float:
        return float(self.misfits[self.scores.argmin()])


def _length(pieces: Array) -> Array:
    return np.linalg.norm(pieces, axis=-1).mean(axis=-1)


def _profile(peaks: Array) -> Array:
    """Whether spots, marks or lines stand out, whatever their contrast."""
    return peaks - peaks.mean(axis=-1, keepdims=True)


class Namer:
    """Its distances are on the scale of the nearest example's threshold, as all a bank's are."""

    def __init__(self, gses: Sequence[Gse], kinds: Kinds) -> None:
        self.gses, self.kinds, self._members = gses, kinds, np.array(kinds.members)
        self._pieces = np.array([unpacked(each) for each in kinds.pieces])
        self._background = unpacked(kinds.clean.pieces) if kinds.clean else None
        self._sizes = np.log([sorted(gses[n].example.shape) for n in kinds.members])
        examples = [relative_light(gses[n].example.array()) for n in kinds.members]
        self._profiles = _profile(np.array(spread(log_peaks, examples)))
        labels = [gses[n].label for n in kinds.members]
        self.classes = list(dict.fromkeys(labels))
        self._class_of = np.array([self.classes.index(label) for label in labels])
        self._faintest = max(_FAINTER * float(_length(self._pieces).min()), 1e-6)

    def name(self, light: Array, without: int = -1) -> Naming:
        """`without` is a GSE that is left out, in training."""
        places, pieces = pieces_of(light)
        squares = misfits(pieces, self._pieces)
        forwards, backwards = squares.min(axis=2), squares.min(axis=0).mean(axis=1)
        sizes = np.linalg.norm(self._sizes - np.log(sorted(light.shape)), axis=1)
        rest, scores, errors = _BACKWARDS * backwards + _SIZE * sizes, [], []
        peaks = log_peaks(light)
        marks = _MARKS * np.linalg.norm(self._profiles - _profile(peaks), axis=1)
        owns = [
            (self._class_of == n) & (self._members != without) for n in range(len(self.classes))
        ]
        for own in owns:
            errors.append(forwards[:, own].min(axis=1))
            scores.append(trimmed(errors[-1]) + rest[own].mean() + marks[own].min())
        best = int(np.argmin(scores))
        nearest = np.where(owns[best], forwards.mean(axis=0) + rest, np.inf).argmin()
        fits = np.array([trimmed(each) for each in errors])
        return Naming(
            np.array(scores), fits, int(self._members[nearest]), places, pieces, errors[best], peaks
        )

    def _response(self, naming: Naming) -> float:
        """As far as the patch's being no background goes."""
        if (clean := self.kinds.clean) is None or self._background is None:
            return float(_length(naming.pieces)) / self._faintest
        evidence = clues(naming, self._background) @ clean.weights + clean.bias
        return float(np.exp(np.clip(_PER_EVIDENCE * evidence, -5, 5)))

    def fit(self, light: Array, mark: float | None = None) -> tuple[int, Fit, Naming]:
        """The nearest example, and its fit. A scan gives the response of its `mark`."""
        naming = self.name(light)
        response = self._response(naming)
        response = response if mark is None else min(response, mark)
        gse, limit = self.gses[naming.example], self.kinds.limit
        distance = gse.threshold * max(naming.misfit / limit, 1 / max(response, 0.01))
        y, x = ((np.array(light.shape) - 1) / 2).tolist()
        scale = float(np.sqrt(light.size / np.prod(gse.example.shape)))
        errors, middles = (
            gse.threshold * naming.errors / limit,
            naming.pieces[:, len(naming.pieces.T) // 2],
        )
        return (
            naming.example,
            Fit(distance, y, x, 0, scale, naming.places.astype(float), errors, middles),
            naming,
        )

    def distances(self, fit: Fit, naming: Naming) -> Array:
        """To every GSE. Only those of the class that was chosen can respond."""
        thresholds = np.array([gse.threshold for gse in self.gses])
        behind = naming.scores / naming.scores.min()
        share = fit.distance / thresholds[naming.example]
        distances = np.full(len(self.gses), np.inf)
        own = np.where(behind > 1, behind * max(share, 1), share)[self._class_of]
        distances[self._members] = np.maximum(own * thresholds[self._members], fit.distance)
        return distances


def clues(naming: Naming, background: Array) -> Array:
    """What tells an object from background. See `Clean`."""
    lead = trimmed(misfits(naming.pieces, background).min(axis=1)) - naming.misfits.min()
    return np.append(lead, naming.peaks)
