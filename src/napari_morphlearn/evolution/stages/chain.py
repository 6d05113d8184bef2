"""Learning the chain for one class: which searches run, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...morphology.intensity import is_two_valued
from ...morphology.statistics import statistics_of
from ...procedure.run import run_steps
from ...procedure.steps import grey as g
from ...procedure.steps.base import Step
from ...procedure.steps.mask import KeepSeeded
from ..data.strokes import outlined, shows_outlines
from ..data.variations import grey_variations, mask_variations
from ..data.views import BACKGROUND, OBJECT, View
from ..genetic import Candidate
from ..paper.search import search_paper
from ..settings import SearchSettings
from .counting import LEVELS
from .grey import GreySearch
from .grey_genes import channel_choices
from .mask import MaskGenome, MaskSearch
from .thresholds import ThresholdFinder


def _drawing_front(views: list[View]) -> tuple[Step, ...] | None:
    """If the images are black and white, the steps that take the colour of the gold's objects."""
    planes = [g.Channel().run(view.pixels) for view in views]
    if views[0].pixels.shape[-1] > 1 or not all(map(_is_drawing, planes)):
        return None
    dark = [g.Binarise(dark=True).run(plane) for plane in planes]
    inside, outside = (
        np.concatenate([mask[view.truth == value] for mask, view in zip(dark, views)])
        for value in (OBJECT, BACKGROUND)
    )
    darker = inside.mean() > (outside.mean() if len(outside) else 0.5)
    return g.Channel(), g.Binarise(dark=bool(darker))


def _is_drawing(plane: np.ndarray) -> bool:
    """Two values, give or take soft outlines and the ripple of JPEG."""
    whole = statistics_of(plane)
    if not whole.high > whole.low:
        return True
    exact = (plane == whole.low) | (plane == whole.high)
    ends = np.abs(2 * plane - whole.low - whole.high) > 0.8 * (whole.high - whole.low)
    bright = plane > (whole.low + whole.high) / 2
    solid = all(ends[part].mean() > 0.6 for part in (bright, ~bright))
    return is_two_valued(whole) and solid and bool(exact.mean() > 0.5)


def plain_front(views: list[View]) -> tuple[Step, ...]:
    """The best single threshold, of either polarity, on the best channel."""
    thresholds, options = ThresholdFinder(views), []
    rescale = g.Rescale(by="otsu", times_noise=1, least=1)
    for channel in [g.Channel(), *channel_choices(views[0].pixels.shape[-1])]:
        for polarity in (), (g.Invert(),):
            steps = channel, g.Normalise(), *polarity, rescale
            at, dice = thresholds.plain(
                [run_steps(steps, view.pixels) for view in views], margin=False
            )
            options.append((dice, (*steps, g.Threshold(low=LEVELS[at], high=LEVELS[at]))))
    return max(options, key=lambda option: option[0])[1]


def _masks(front: Sequence[Step], views: list[View]) -> list[View]:
    return [replace(view, pixels=run_steps(front, view.pixels) > 0) for view in views]


def _tail(steps: Sequence[Step]) -> list[Step]:
    return [s for s in steps if s.takes == s.gives == "mask" and not isinstance(s, KeepSeeded)]


def search_chain(
    painted: list[View],
    earlier: Sequence[Sequence[Step]],
    settings: SearchSettings,
    rng: np.random.Generator,
) -> Iterator[Candidate]:
    """Yield the best whole chain so far."""
    front, floor, offset = _drawing_front(painted), -np.inf, 0.0
    if settings.method == "paper":
        front = front or plain_front(painted)
        tails = search_paper(_masks(front, painted), settings, rng)
    elif front:
        masks = _masks(front, painted)
        search = MaskSearch(masks + mask_variations(masks, rng), drawing=True)
        tails = search.run([_tail(steps) for steps in earlier], settings, rng)
    else:
        if not all(map(shows_outlines, painted)):
            levels = [*plain_front(painted)[:-2], g.Smooth(radius=2)]
            painted = [
                view if shows_outlines(view) else outlined(view, run_steps(levels, view.pixels))
                for view in painted
            ]
        views = painted + grey_variations(painted, rng)
        for best in GreySearch(views).run(earlier, settings, rng):
            yield best
        front, floor = best.steps, best.fitness
        search = MaskSearch(_masks(front, views), drawing=False)
        offset = floor - search.evaluate(MaskGenome(), None).fitness  # one scale for both searches
        tails = search.run([_tail(steps) for steps in earlier], settings, rng)
    for tail in tails:
        yield Candidate(max(tail.fitness + offset, floor), front + tail.steps)
