"""The optimizer's runs and edits, as entries in the viewer's list of models."""

from collections.abc import Collection

from ...procedure.model import Procedure
from ..state import Entry, ModelList, Origin
from .worker import Preview


def _runs(models: ModelList) -> list[Entry]:
    return [entry for entry in models.entries if entry.image is not None]


def to_go_on_from(models: ModelList, images: Collection[str], chosen: Procedure) -> list[Procedure]:
    """The last two runs on these images and the chosen model; nothing for new images."""
    earlier = [entry.model for entry in _runs(models) if entry.image in images]
    procedures = [model for model in earlier if isinstance(model, Procedure)]
    return [*procedures[-2:], chosen] if procedures else []


def add_run(models: ModelList, preview: Preview, live: bool) -> None:
    """Live runs that follow one another on an image share an entry."""
    runs, image = _runs(models), preview.source.key
    if not live:
        dice = preview.score.dice if preview.score else None
        models.add(f"Run {len(runs) + 1}", preview.procedure, Origin.RUN, image, dice)
    elif runs and runs[-1].origin is Origin.LIVE and runs[-1].image == image:
        models.replace(runs[-1], preview.procedure)
    else:
        models.add("Live", preview.procedure, Origin.LIVE, image)


def add_edit(models: ModelList, entry: Entry, procedure: Procedure) -> None:
    """An edit leaves the run that it started from in the list."""
    if entry.origin is Origin.EDITED:
        models.replace(entry, procedure)
    else:
        models.add(f"Edited {entry.title}", procedure, Origin.EDITED)
