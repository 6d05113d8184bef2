"""Finding the place, in any of a project's images, that is most worth painting."""

from collections.abc import Iterator

import numpy as np

from ..core.errors import MorphLearnError
from ..evolution.disagreement import Disagreement, disagreement, rivals
from ..procedure.model import Procedure
from .images import painting_of
from .model import Project
from .records import ProcedureRecipe, ProjectImage

_MOST_IMAGES = 200  # of a larger project, an even sample is looked at


def where_to_paint(
    project: Project, recipe: ProcedureRecipe, best: Procedure
) -> Iterator[tuple[ProjectImage, Disagreement] | None]:
    """Yield None while at work, and last the image and the place.

    The image is that with most disagreement in all, which taught more in trials than the one with
    the worst single place.
    """
    candidates = [best]
    for rival in rivals(project.samples(recipe), recipe.settings):
        candidates += [rival] if rival else []
        yield None
    found, images = [], list(project.images)
    for entry in images[:: -(-len(images) // _MOST_IMAGES)]:
        try:
            image = best.channels_of(
                project.read(entry), recipe.channel if best.channels == 1 else ""
            )
            known = None
            if entry.teaches_a_procedure:
                gold, known = painting_of(entry, image.label_shape, project.blobs).gold_and_where()
                if known is None and not image.stack_axes:
                    continue
                if known is None:  # a stack's painted planes are whole
                    known = np.broadcast_to(gold.any(axis=(-2, -1), keepdims=True), gold.shape)
            found.append((entry, disagreement(candidates, image, known)))
        except MorphLearnError:  # an image that is missing, or not for this model
            continue
        yield None
    if not found:
        raise MorphLearnError("Every image is wholly painted. Add more images to the project.")
    yield max(found, key=lambda each: each[1].amount)
