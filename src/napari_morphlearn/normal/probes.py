"""The kinds of flaw that are looked for, and the limits that good images set for them."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.arrays import Array
from ..measurement.peaks import mean_and_spread
from ..morphology.intensity import NOISE
from ..procedure.steps import grey as g
from ..procedure.steps.base import Step
from ..procedure.steps.calibration import Calibrate
from ..procedure.steps.rule import Probe

_BLURS = 2, 4, 8, 16  # each serves flaws up to about four times as wide
_COLOUR_BLURS = 4, 16
_LINES_RISE, PATTERNS_RISE = 0.4, 0.2  # these smear a flaw, so the other probes should outline it
_SOFTNESS = 0.1  # of the logarithm, so that the darkest places' noise is not blown up
_LEAST_MARGIN = 2.5  # spreads between good images' mean peak and the limit
_PER_SPREAD = 0.2  # the logarithm of the response grows by this much, whichever probe responds
_LOWEST = -16383  # of all levels
_FAINTEST = NOISE / 8  # levels. A drawing's peaks are 0, and its limits must not be.


def probe(flaw: str, *filters: Step, rise: float = 1) -> Probe:
    """One that has no limit yet."""
    return Probe.checked({"flaw": flaw, "filters": filters, "limit": 1, "power": 1, "rise": rise})


def in_relative_light(calibration: Calibrate) -> g.Logarithm:
    summary = calibration.channels[0]
    black = -(summary.low / summary.span + summary.background) * calibration.scale
    return g.Logarithm(black=round(min(max(black, _LOWEST), 0)), softness=_SOFTNESS)


def shape_probes(calibration: Calibrate, channels: int) -> Iterator[Probe]:
    """Dark and bright spots, marks and lines of every size; and marks of another colour."""
    light = in_relative_light(calibration)
    for shade, turned in ("dark", [g.Invert()]), ("bright", []):
        for blur in _BLURS:
            first, length = (light, *turned, g.Smooth(radius=blur)), 6 * blur + 1
            yield probe(f"{shade} spots", *first, g.Spots(length=length))
            yield probe(f"{shade} marks", *first, g.TopHat(radius=2 * blur))
            if blur < _BLURS[-1]:  # or the ground beside a strong flaw would pass for a line
                yield probe(
                    f"{shade} lines",
                    *first,
                    g.Ridges(length=length, width=blur + 1),
                    rise=_LINES_RISE,
                )
    for index in range(min(channels - 1, 3)):
        for mix in g.Mix(index=index, minus=index + 1), g.Mix(index=index + 1, minus=index):
            for blur in _COLOUR_BLURS:
                yield probe("coloured marks", mix, g.Smooth(radius=blur), g.TopHat(radius=2 * blur))


def with_limits(probes: Sequence[Probe], peaks: Array) -> list[Probe]:
    """`peaks` has a row for each good image, and a column for each probe.

    The margin is that which a good image typically needs when it is left out, plus one spread.
    Every image that is learnt from passes.
    """
    logs = np.log(np.maximum(peaks, _FAINTEST))

    def needed(own: Array, others: Array) -> float:
        mean, spread = mean_and_spread(others)
        return float(((own - mean) / spread).max())

    left_out = [needed(own, np.delete(logs, n, 0)) for n, own in enumerate(logs) if len(logs) > 1]
    margin = max(_LEAST_MARGIN, float(np.median(left_out or 0)) + 1, needed(logs, logs) + 0.2)
    mean, spread = mean_and_spread(logs)
    limits = np.ceil(np.exp(mean + margin * spread)).clip(max=10**6)
    return [
        each.changed(limit=int(limit), power=round(max(_PER_SPREAD / float(own), 0.1), 2))
        for each, limit, own in zip(probes, limits, spread)
    ]
