"""One search, from checked samples to procedures: which stages run, and on what."""

from collections.abc import Iterator, Sequence

import numpy as np
from skimage.measure import label

from ..core.arrays import Array
from ..core.image import common_pixel_size, learnt_names
from ..io.provenance import Provenance
from ..procedure.chain import Splitting
from ..procedure.model import Procedure
from ..procedure.steps.base import Step
from ..procedure.steps.calibration import Calibrate
from .cache import ResultCache
from .data.meaning import classes_meant, understood
from .data.samples import GoldSample, Patch
from .data.summary import fields_of, levels_of, summarise
from .data.views import BACKGROUND, OBJECT, UNKNOWN, View
from .priors import Priors
from .settings import SearchSettings
from .stages.drawing import is_drawing
from .stages.grey import GreySearch
from .stages.instances import ObjectSearch, Parting
from .stages.mask import Chains, search_masks
from .stages.scale import at_scale, working_scale
from .strokes.golds import completed

_LEAST_SURE = 0.5  # outlines are never sure, and a procedure still has to follow them
_GUESSED = 0.99  # a guess is never trusted as much as a stroke


def _trust(patch: Patch, priors: Priors) -> Array | None:
    """How much each pixel of a completed gold counts. A painted one counts 1."""
    if patch.sureness is None or patch.painted is None:
        return None
    objects = patch.gold > 0
    share = (1 + np.count_nonzero(patch.painted & objects)) / (1 + np.count_nonzero(objects))
    trust = min(_GUESSED, priors.guess_weight * float(share)) * np.maximum(
        patch.sureness**2, _LEAST_SURE
    )
    return np.where(patch.painted, np.float32(1), trust)


class Learning:
    """The search runs on `views`, at the working scale. They count the `classes` from 1."""

    def __init__(
        self,
        samples: Sequence[GoldSample],
        settings: SearchSettings,
        start: Sequence[Procedure],
        priors: Priors,
    ) -> None:
        self.samples, self.patches, self.settings = understood(samples, settings)
        self.priors = priors
        self.cache = ResultCache()
        self.classes = classes_meant(self.patches, self.settings)
        golds = sorted(self._golds(), key=lambda patch: not patch.gold.any())
        self.calibration: Calibrate | None = None if self._is_drawing else summarise(golds)
        self.views = [self._view(patch) for patch in golds]
        looks = {}
        if self.calibration is not None:
            looks = fields_of(golds, [view.pixels for view in self.views], self.calibration)
        self.shrink = 1
        if self.calibration is not None and settings.method == "robust":
            self.shrink = working_scale(self.views[0], self.calibration, priors)
            self.views, self.calibration = at_scale(self.views, self.calibration, self.shrink)
        images = [sample.image for sample in self.samples]
        channels = golds[0].pixels.shape[-1]
        names = learnt_names(max(images, key=lambda image: len(image.channels)), channels)
        self.earlier = [
            chain.steps
            for procedure in start
            for chain in procedure.chains
            if procedure.channels == channels
            and procedure.channel_names in ((), names or procedure.channel_names)
            and (procedure.calibration is None) == self._is_drawing
        ]
        self.common = looks | {
            "calibration": self.calibration,
            "channels": channels,
            "pixel_size": common_pixel_size(images),
            "channel_names": names,
            "provenance": Provenance.of(images),
            "settings": settings.changed(instances=self.settings.instances).model_dump(),
        }

    def _golds(self) -> list[Patch]:
        """Strokes are completed. Those on a drawing pick shapes, which the search does better."""
        self._is_drawing = all(is_drawing(patch.pixels) for patch in self.patches)
        if self._is_drawing and any((p.known & (p.gold == 0)).any() for p in self.patches):
            return self.patches
        return completed(self.patches, self.classes, self.settings)

    def _view(self, patch: Patch) -> View:
        truth = np.where(patch.gold > 0, np.uint8(OBJECT), np.uint8(BACKGROUND))
        truth[~patch.known] = UNKNOWN
        objects = patch.objects
        if self.settings.instances and objects is None:
            objects = label(patch.gold).astype(np.int32)
        return View(
            levels_of(patch, self.calibration) if self.calibration else patch.pixels[..., 0],
            truth,
            weight=self.priors.sample_weight if patch.gold.any() else 1,
            classes=patch.class_numbers(self.classes) if len(self.classes) > 1 else None,
            objects=objects,
            trust=_trust(patch, self.priors),
            stated=None if patch.stated is None else patch.stated.view(np.uint8),
        )

    def procedures(self) -> Iterator[tuple[Procedure, float]]:
        """Yield the best so far, and its fitness. It is the same object until it changes."""
        objects = parting = None
        if self.settings.instances:
            learner = self.calibration, self.cache, self.settings, self.priors
            objects = ObjectSearch(self.views, len(self.classes), *learner)
            parting = objects.first()
        shown = None
        for chains in self._chains():
            if chains.steps != shown:
                shown = chains.steps
                procedure = self._procedure(chains, parting)
            yield procedure, chains.fitness
        for better in objects.run(chains.steps) if objects else ():
            if better != parting:
                parting = better
                procedure = self._procedure(chains, parting)
            yield procedure, chains.fitness

    def _chains(self) -> Iterator[Chains]:
        count = len(self.classes)
        if self.calibration is None or self.settings.method == "paper":
            return search_masks(
                self.views, count, self._is_drawing, self.earlier, self.settings, self.priors
            )
        learner = self.calibration, self.cache, self.settings, self.priors
        search = GreySearch(self.views, count, *learner)
        return search.run(self.earlier)

    def _procedure(self, chains: Chains, parting: Parting | None) -> Procedure:
        def at_full_size(steps: Sequence[Step]) -> list[Step]:
            return [step.at_full_size(self.shrink) for step in steps]

        tidying = parting.tidying if parting else ()
        parts = {
            "chains": [
                {"label": value, "steps": at_full_size([*steps, *tidying])}
                for value, steps in zip(self.classes, chains.steps)
            ],
            "splitting": parting and Splitting(steps=tuple(at_full_size(parting.steps))),
            "shrink": self.shrink,
        }
        return Procedure.checked(parts | self.common)
