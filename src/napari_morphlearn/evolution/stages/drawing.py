"""The first mask of a black-and-white image, and the paper method's first mask of a grey one."""

import numpy as np

from ...core.arrays import Array
from ...morphology.intensity import is_two_valued
from ...morphology.statistics import statistics_of
from ...procedure.run import run_grey
from ...procedure.steps.base import Step
from ...procedure.steps.framewise import Binarise
from ...procedure.steps.grey import Threshold
from ..data.views import BACKGROUND, OBJECT, View
from ..priors import Priors
from .counting import LEVELS
from .genes import INVERT, Filters, channel_choices
from .thresholds import ThresholdFinder


def is_drawing(pixels: Array) -> bool:
    """One channel of two values, give or take soft outlines and the ripple of JPEG."""
    plane = pixels[..., 0].astype(np.float64)
    whole = statistics_of(plane)
    if pixels.shape[-1] > 1 or not whole.high > whole.low:
        return pixels.shape[-1] == 1
    exact = (plane == whole.low) | (plane == whole.high)
    ends = np.abs(2 * plane - whole.low - whole.high) > 0.8 * (whole.high - whole.low)
    bright = plane > (whole.low + whole.high) / 2
    solid = all(ends[part].mean() > 0.6 for part in (bright, ~bright))
    return is_two_valued(whole) and solid and bool(exact.mean() > 0.5)


def ink_of(views: list[View]) -> Step:
    """The step that takes the colour of the gold's objects."""
    dark = [Binarise(dark=True).run(view.pixels) for view in views]
    inside, outside = (
        np.concatenate([mask[view.truth == value] for mask, view in zip(dark, views)])
        for value in (OBJECT, BACKGROUND)
    )
    return Binarise(dark=bool(inside.mean() > (outside.mean() if len(outside) else 0.5)))


def plain_threshold(views: list[View], priors: Priors) -> list[Step]:
    """The best single threshold of calibrated levels, of either polarity, on the best channel."""
    thresholds, options = ThresholdFinder(views, priors), []
    for channel in [None, *channel_choices(views[0].pixels.shape[-1])]:
        for invert in None, INVERT:
            steps = Filters(channel=channel, invert=invert).steps
            results = [run_grey(steps, view.pixels) for view in views]
            at, dice = thresholds.plain(results, margin=False)
            options.append((dice, [*steps, Threshold(low=LEVELS[at], high=LEVELS[at])]))
    return max(options, key=lambda option: option[0])[1]
