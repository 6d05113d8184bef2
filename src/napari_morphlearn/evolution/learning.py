"""One search, from checked samples to procedures: which stages run, and on what."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from skimage.measure import label

from ..core.arrays import Array
from ..core.image import common_pixel_size, learnt_names
from ..io.provenance import Provenance
from ..morphology import objects
from ..morphology.missing import continue_outwards
from ..procedure.chain import Splitting
from ..procedure.lowering import score_steps
from ..procedure.model import Procedure
from ..procedure.steps.base import Step
from ..procedure.steps.rule import Branch
from .cache import ResultCache
from .completion import Completion
from .data.meaning import understood
from .data.objects import Cut, cuts_in
from .data.samples import GoldSample, Patch, classes_of, score_on
from .data.strokes import is_strokes
from .data.summary import summarise
from .data.variations import grey_variations
from .data.views import BACKGROUND, OBJECT, UNKNOWN, View
from .priors import Priors
from .settings import SearchSettings
from .stages.classes import Chains, GreySearch, search_masks
from .stages.drawing import is_drawing
from .stages.instances import first_splitting, learn_classes, search_splitting

_HASTY = 8  # the patience of a touch-up: one batch


def _largest_piece(mask: Array) -> Array:
    pieces = objects.label(mask)[1]
    return mask & (pieces == np.bincount(pieces[mask], minlength=1).argmax())


def _painted(views: Sequence[View]) -> tuple[int, int, int]:
    """The pixels painted as objects, those painted as background, and their connected pieces."""
    inside = [view.truth == OBJECT for view in views]
    outside = [view.truth == BACKGROUND for view in views if is_strokes(view)]
    pieces = sum(objects.label(mask)[0] - 1 for mask in inside + outside)
    return sum(map(np.count_nonzero, inside)), sum(map(np.count_nonzero, outside)), pieces


class Learning:
    """`labels` are the classes' values. Views number the classes from 1, in that order."""

    def __init__(
        self,
        samples: Sequence[GoldSample],
        settings: SearchSettings,
        start: Sequence[Procedure],
        priors: Priors,
    ) -> None:
        samples, patches, meant = understood(samples, settings)
        self.samples, self.settings, self.priors, self.cache = samples, meant, priors, ResultCache()
        self.patches = sorted(patches, key=lambda patch: not patch.gold.any())
        self.labels = classes_of(patches)
        if meant.gold_values == "objects" or (meant.instances and len(self.labels) == 1):
            self.labels = [1]
        drawing = all(is_drawing(patch.pixels) for patch in patches)
        self.calibration = None if drawing else summarise(self.patches)
        self.painted = [self._view(patch) for patch in self.patches]
        self.cuts: list[list[Cut]] = [[] for _ in patches]
        channels = patches[0].pixels.shape[-1]
        names = learnt_names(
            max((s.image for s in samples), key=lambda i: len(i.channels)), channels
        )
        self.start = [
            p
            for p in start
            if p.channels == channels
            and p.channel_names in ((), names or p.channel_names)
            and (p.calibration is None) == drawing
        ]
        self.earlier = [chain.steps for procedure in self.start for chain in procedure.chains]
        origin = Provenance.of(sample.image for sample in samples)
        origin = origin.changed(painted=tuple(map(int, _painted(self.painted))))
        self._origin, before = origin, self._touched_up(origin)
        self.is_a_touch_up = before is not None
        self.common = {
            "calibration": self.calibration,
            "channels": channels,
            "pixel_size": common_pixel_size([sample.image for sample in samples]),
            "channel_names": names,
            "provenance": before or origin,
            "settings": settings.changed(instances=meant.instances).model_dump(),
        }

    def _touched_up(self, now: Provenance) -> Provenance | None:
        """The last result's, if about one stroke has been painted since, on the same images."""
        last = self.start[-1] if self.start else None
        if (
            last is None
            or last.provenance is None
            or last.across
            or self.settings.method == "paper"
        ):
            return None
        before = last.provenance
        same = set(before.images) == set(now.images) and last.classes == self.labels
        inside, outside, pieces = np.abs(np.subtract(now.painted, before.painted))
        one_stroke = bool(inside) != bool(outside) and pieces <= 1
        little = one_stroke and inside + outside <= self.priors.touch_up * sum(before.painted[:2])
        return before if same and little and last.instances == self.settings.instances else None

    def procedures(self) -> Iterator[tuple[Procedure, float]]:
        """Yield the best so far, and its fitness. It is the same object until it changes."""
        splitting, shown = None, None
        if self.settings.instances:
            splitting = self._first_splitting()
        for chains in self._chains():
            if (now := (chains.steps, self.is_a_touch_up)) != shown:
                procedure, shown = self._procedure(chains, splitting), now
            yield procedure, chains.fitness
        if self.is_a_touch_up and not any(self.cuts) and len(self.labels) == 1:
            return
        if splitting is not None:
            for better in self._splittings(procedure):
                if better != procedure.splitting:
                    procedure = procedure.changed(splitting=better)
                yield procedure, chains.fitness

    def _numbered(self, values: Array) -> Array:
        if len(self.labels) == 1:
            return (values > 0).view(np.uint8)
        numbers = np.searchsorted(self.labels, values) + 1
        return np.where(np.isin(values, self.labels), numbers, 0).astype(np.uint8)

    def _view(self, patch: Patch) -> View:
        truth = np.where(patch.known, np.where(patch.gold > 0, OBJECT, BACKGROUND), UNKNOWN)
        pixels = patch.pixels[..., 0]
        if self.calibration is not None:
            stack = patch.stack_blocks
            match = self.calibration.run if stack is None else self.calibration.matched_to(stack)
            pixels = continue_outwards(match(patch.pixels, patch.usable), patch.usable)
        return View(
            pixels,
            truth.astype(np.uint8),
            weight=self.priors.sample_weight if patch.gold.any() else 1,
            classes=self._numbered(patch.gold) if len(self.labels) > 1 else None,
            objects=label(patch.gold).astype(np.int32) if self.settings.instances else None,
        )

    def _procedure(self, chains: Chains, splitting: Splitting | None = None) -> Procedure:
        parts = [{"label": n, "steps": steps} for n, steps in zip(self.labels, chains.steps)]
        return Procedure.checked({"chains": parts, "splitting": splitting, **self.common})

    def _chains(self) -> Iterator[Chains]:
        if self.calibration is None or self.settings.method == "paper":
            drawing, classes = self.calibration is None, len(self.labels)
            return search_masks(
                self.painted, classes, drawing, self.earlier, self.settings, self.priors
            )
        painted = self._completed() if any(map(is_strokes, self.painted)) else self.painted
        if self.is_a_touch_up:
            return self._touch_up(painted)
        return self._grey_search(painted, self.priors).run(self.earlier)

    def _mistakes(self, procedure: Procedure) -> list[Array]:
        pairs = zip(self.painted, self._guesses(procedure))
        return [(view.truth != UNKNOWN) & (view.labels != guess) for view, guess in pairs]

    def _touch_up(self, painted: list[View]) -> Iterator[Chains]:
        priors, last = self.priors, self.start[-1]
        few = replace(priors, variations=priors.variations // 2, crops=priors.crops // 2)
        search = self._grey_search(
            painted, few, self.settings.changed(patience=_HASTY, generations=1)
        )
        steps = [chain.steps for chain in last.chains]
        for refitted in search.touch_up(steps, widely=False):
            yield refitted
        if not isinstance(steps[0][0], Branch):
            if score_on(self._procedure(refitted), self.patches).dice < priors.good_chain:
                self.is_a_touch_up, self.common["provenance"] = False, self._origin
                yield from self._grey_search(painted, priors).run(self.earlier)
            return
        worst = [_largest_piece(wrong) for wrong in self._mistakes(last)]
        at = int(np.argmax([piece.sum() for piece in worst]))

        def mended(chains: Chains) -> float:
            return 1 - float(self._mistakes(self._procedure(chains))[at][worst[at]].mean())

        if worst[at].any() and (so_far := mended(refitted)) < priors.obeyed:
            (searched,) = search.touch_up(steps, widely=True)
            yield refitted
            yield searched if mended(searched) > so_far else refitted

    def _grey_search(
        self, painted: list[View], priors: Priors, settings: SearchSettings | None = None
    ) -> GreySearch:
        assert self.calibration is not None
        rng = np.random.default_rng(self.settings.seed)
        views = painted + grey_variations(painted, self.calibration, rng, priors)
        return GreySearch(
            views, len(self.labels), self.calibration, self.cache, settings or self.settings, priors
        )

    def _guesses(self, guide: Procedure) -> list[Array]:
        return [self._numbered(guide.classify(patch.image)) for patch in self.patches]

    def _draft(self, views: list[View]) -> list[Array]:
        """What a small rule, learnt quickly, makes of the samples."""
        small = replace(
            self.priors, branches=self.priors.draft_branches, variations=self.priors.variations // 2
        )
        *_, chains = self._grey_search(views, small).rules([], broods=0)
        return self._guesses(self._procedure(chains))

    def _completed(self) -> list[View]:
        """The strokes, completed by the last result or else by a first guess."""
        completion = Completion(self.painted, [patch.usable for patch in self.patches], self.priors)
        self.painted = completion.painted
        goes_on = self.start and self.start[-1].classes == self.labels
        last = self._guesses(self.start[-1]) if goes_on else None
        guesses, priors = completion.guess(last, self._draft)
        if self.settings.instances:
            self._take_cuts(guesses)
        return completion.filled(self.painted, guesses, priors)

    def _take_cuts(self, guesses: Sequence[Array]) -> None:
        """A Background line through an object means "split here", and not "this is background"."""
        for number, (view, guess) in enumerate(zip(self.painted, guesses)):
            if is_strokes(view):
                self.cuts[number] = cuts_in(view, objects.label(guess)[1])
                for cut in self.cuts[number]:
                    view.truth[cut.window][cut.line] = UNKNOWN

    def _first_splitting(self) -> Splitting:
        for procedure in self.start[-1:]:
            if procedure.splitting and procedure.splitting.watershed and len(self.labels) == 1:
                return Splitting(steps=(*procedure.splitting.seams, procedure.splitting.watershed))
        scores = 0 if self.calibration is None else len(self.labels)
        return first_splitting(self.painted, len(self.labels), scores)

    def _splittings(self, procedure: Procedure) -> Iterator[Splitting]:
        assert procedure.splitting is not None
        classifier = procedure.splitting.classifier
        found = [procedure.apply(patch.image) for patch in self.patches]
        steps: Sequence[Step] = ()
        for best in search_splitting(
            self.painted, found, self.cuts, self.calibration, self.cache, self.settings, self.priors
        ):
            steps = best.steps
            yield Splitting(steps=(*steps, *filter(None, [classifier])))
        if classifier and steps:
            split = procedure.changed(splitting=Splitting(steps=(*steps, classifier)))
            found = [split.apply(patch.image) for patch in self.patches]
            runs = [
                self.cache.grey_runner(score_steps(c.steps))
                for c in split.chains
                if self.calibration
            ]
            scores = [[run(view) for run in runs] for view in self.painted]
            learnt = learn_classes(found, self.painted, scores, len(self.labels), self.priors)
            yield Splitting(steps=(*steps, learnt or classifier))
