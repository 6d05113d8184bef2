"""Lowering a procedure to its plan. This alone knows how a procedure's parts fit together."""

from collections.abc import Collection, Sequence
from itertools import dropwhile, takewhile
from typing import Literal, TypeAlias

from ..morphology.contrast import UNIT
from ..morphology.intensity import LIMIT
from .chain import Chain, Splitting, channels_used, is_calibrated
from .plan import PIXELS, REGION, Plan
from .steps import assembly, scaling
from .steps.base import Step
from .steps.calibration import Calibrate
from .steps.framewise import Channel
from .steps.grey import Mix, Threshold
from .steps.mask import KeepSeeded
from .steps.objects import Watershed
from .steps.rule import Compete

Artefact: TypeAlias = Literal["padding", "scale bars"]
"""What a procedure may know to be no specimen: black padding on a dark field, and drawn bars."""


def add_field(plan: Plan, pixels: str, usable: str) -> str:
    """Plan the usable pixels that are not part of a black surround."""
    surround = plan.add_steps([assembly.FlatBlack(), assembly.Surround()], pixels)[-1]
    return plan.add(assembly.Field(), usable, surround, pixels)


def captions_step(calibration: Calibrate) -> Step:
    """A scale bar stands out by at least a third of the training images' range."""
    return assembly.WithoutCaptions(height=round(calibration.scale / 3))


def _is_filtering(step: Step) -> bool:
    return step.gives != "mask" and not isinstance(step, Compete)


def score_steps(steps: Sequence[Step]) -> list[Step]:
    """Those that come before a competition or a threshold."""
    return list(takewhile(_is_filtering, steps))


class _Lowering:
    """Plans the parts of one procedure, in order."""

    def __init__(
        self,
        calibration: Calibrate | None,
        channels: int,
        shrink: int,
        ignores: Collection[Artefact],
        grey_will_do: bool,
        keeping: bool,
    ) -> None:
        plan = self.plan = Plan(shrink=shrink)
        self.keeping, self.seam_scores = keeping, list[str]()
        check = assembly.ExpectChannels(count=channels, grey_will_do=grey_will_do)
        self.pixels = plan.add(check, PIXELS)
        self.usable = plan.add(assembly.Usable(), self.pixels, REGION)
        if calibration is None:
            return
        field = (
            self.usable if calibration.knows_black else add_field(plan, self.pixels, self.usable)
        )
        if not calibration.is_dark:  # or else black is just background
            self.usable = field
        calibrated = plan.add(calibration, self.pixels, field)
        if "padding" in ignores and field != self.usable:
            calibrated = plan.add(assembly.AsBackground(), calibrated, field)
        if "scale bars" in ignores:
            self.usable = plan.add(captions_step(calibration), self.usable, calibrated)
        self.levels = plan.add(assembly.ContinueOutwards(), calibrated, self.usable)

    def grey(self, steps: Sequence[Step]) -> list[str]:
        """The levels after each filter, at full size. The filters run at the working scale."""
        plan = self.plan
        filters = score_steps(steps) or [Mix()]
        if plan.shrink == 1:
            return plan.add_grey(filters, self.levels)
        coarse = plan.add(scaling.Shrink(factor=plan.shrink), self.levels)
        enlarge = scaling.Enlarge(factor=plan.shrink)
        return [plan.add(enlarge, name, self.levels) for name in plan.add_grey(filters, coarse)]

    def mask(self, part: Chain | Splitting, steps: Sequence[Step], rivals: Sequence[str]) -> str:
        plan = self.plan
        if is_calibrated(steps):
            names = self.grey(steps)
            rest = list(dropwhile(_is_filtering, steps))
            while rest and rest[0].takes == "levels":
                step = rest.pop(0)
                if isinstance(step, Threshold):
                    names.append(plan.add(step, self._score(part, step, names[-1])))
                elif not isinstance(step, Compete):
                    names.append(plan.add(step, names[-1]))
                else:
                    names.append(plan.add(step, names[-1], *rivals) if rivals else names[-1])
            names[-1] = plan.add(assembly.Restrict(), names[-1], self.usable)  # no seed outside
            names += plan.add_steps(rest, names[-1])[1:]
        else:
            first = [] if isinstance(steps[0], Channel) else [Channel()]
            cut = next((at for at, s in enumerate(steps) if isinstance(s, Threshold)), len(steps))
            names = plan.add_steps([*first, *steps[:cut]], self.pixels)
            if isinstance(threshold := next(iter(steps[cut:]), None), Threshold):
                names += plan.add_steps(steps[cut:], self._score(part, threshold, names[-1]))[1:]
        plan.stages += zip([part] * len(steps), part.steps, names[-len(steps) :])
        return plan.add(assembly.Restrict(), names[-1], self.usable)

    def _score(self, part: Chain | Splitting, cut: Threshold, score: str) -> str:
        """What a threshold reads."""
        if isinstance(part, Splitting):
            self.seam_scores.append(score)
            return score
        self.plan.scores.append((score, next(s for s in part.steps if isinstance(s, Threshold))))
        if not self.keeping:
            return score
        floor = assembly.Floor(level=max(round(cut.low * UNIT) - 1, -2 * LIMIT))
        self.plan.floors.append(self.plan.add(floor, score))
        return self.plan.floors[-1]

    def class_mask(self, chain: Chain, rivals: Sequence[str], tolerance: float) -> str:
        """A tolerance above 1 lowers the threshold."""
        steps = [
            step.loosened(tolerance) if isinstance(step, Threshold) and tolerance > 1 else step
            for step in chain.steps
        ]
        return self.mask(chain, steps, rivals)

    def only_strong(self, mask: str, tolerance: float) -> str:
        """A tolerance under 1 drops the weak objects, and leaves the others' outlines alone."""
        if tolerance >= 1 or not self.plan.scores:
            return mask
        names, thresholds = zip(*self.plan.scores)
        levels = tuple(threshold.level_for(1 / tolerance) for threshold in thresholds)
        seeded = self.plan.add(assembly.SeedStrong(levels=levels), mask, *names)
        return self.plan.add(KeepSeeded(), seeded)

    def _split(self, watershed: Step, mask: str, seams: Sequence[str]) -> str:
        """The numbered objects. They are parted at the working scale, and keep their outlines."""
        plan = self.plan
        if plan.shrink == 1:
            return plan.add(assembly.Number(), plan.add(watershed, mask, *seams), self.usable)
        touched = plan.add(scaling.Touched(factor=plan.shrink), mask)
        thin = plan.add(scaling.ThinlyCovered(factor=plan.shrink), mask, *seams)
        numbers = plan.add(assembly.Number(), plan.add(watershed, touched, thin), touched)
        return plan.add(scaling.EnlargeObjects(factor=plan.shrink), numbers, mask)

    def objects(self, splitting: Splitting, mask: str, scores: Sequence[str]) -> str:
        plan, watershed = self.plan, splitting.watershed
        seams = [self.mask(splitting, splitting.seams, [])] if splitting.seams else []
        plan.mask, plan.seams = mask, "".join(seams) if isinstance(watershed, Watershed) else ""
        if watershed is None:
            result = plan.add(assembly.Number(), plan.add(assembly.Connect(), mask), self.usable)
        else:
            result = self._split(watershed, mask, seams if isinstance(watershed, Watershed) else [])
            plan.stages.append((splitting, watershed, result))
        if splitting.classifier is not None:
            result = plan.add(splitting.classifier, result, *scores)
            plan.stages.append((splitting, splitting.classifier, result))
        return result


def lower(
    calibration: Calibrate | None,
    chains: Sequence[Chain],
    splitting: Splitting | None,
    channels: int,
    dtype: str,
    tolerance: float = 1,
    keeping: bool = False,
    shrink: int = 1,
    ignores: Collection[Artefact] = (),
) -> Plan:
    parts: Sequence[Chain | Splitting] = [*chains, splitting] if splitting else chains
    grey_will_do = not any(channels_used(part.steps) for part in parts)
    lowering = _Lowering(calibration, channels, shrink, ignores, grey_will_do, keeping)
    plan = lowering.plan
    scores = {n: lowering.grey(c.steps)[-1] for n, c in enumerate(chains) if is_calibrated(c.steps)}
    masks = [
        lowering.class_mask(chain, [s for n, s in scores.items() if n != number], tolerance)
        for number, chain in enumerate(chains)
    ]
    masks = [lowering.only_strong(mask, tolerance) for mask in masks]
    values = tuple(chain.label for chain in chains)
    plan.result = plan.classes = plan.add(assembly.PaintClasses(values=values, dtype=dtype), *masks)
    plan.usable = lowering.usable
    if splitting is not None:
        # Without a background, only the borders between classes can end an object.
        apart = any(step == Compete(background=False) for step in chains[0].steps)
        mask = (
            masks[0] if len(masks) == 1 else plan.add(assembly.AllObjects(apart=apart), plan.result)
        )
        plan.result = lowering.objects(splitting, mask, list(scores.values()))
    if keeping:
        units = [cut.seed_level_and_scale() for _, cut in plan.scores]
        step = assembly.Attraction(
            levels=tuple(u[0] for u in units), scales=tuple(u[1] for u in units)
        )
        plan.attraction = plan.add(step, plan.classes, *plan.floors, *lowering.seam_scores)
    return plan
