"""Scoring a procedure on a folder of images and a folder of golds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..batch.options.inputs import find_inputs
from ..batch.options.settings import InputSettings
from ..core.errors import MorphLearnError
from ..evolution.data.meaning import without_background
from ..io.masks import read_mask
from ..measurement.scores import Score, score
from ..procedure.model import Procedure


def score_folders(
    procedure: Procedure, images: Path, golds: Path, settings: InputSettings
) -> Iterator[tuple[str, Score | str]]:
    """Each image's score against the gold of its name, or why it has none."""

    def key(path: Path, folder: Path) -> str:
        return str(path.relative_to(folder).with_suffix("")).removesuffix(".ome").casefold()

    for folder in images, golds:
        if not folder.is_dir():
            raise MorphLearnError(f"{folder} is not a folder.")
    found = find_inputs([golds], leave_out=images, results_too=True).inputs
    masks = {(key(each.path, golds).removesuffix(".labels"), each.series): each for each in found}
    for each in find_inputs([images], leave_out=golds).inputs:
        try:
            if (mask := masks.get((key(each.path, images), each.series))) is None:
                raise MorphLearnError("There is no gold of this name.")
            image = procedure.channels_of(each.read(settings), settings.channel)
            result, gold = np.asarray(procedure.classify(image)), read_mask(mask.path, mask.series)
            gold = without_background(gold, procedure)
            yield each.name, score(result, gold, by_class=len(procedure.chains) > 1)
        except MorphLearnError as error:
            yield each.name, str(error)
