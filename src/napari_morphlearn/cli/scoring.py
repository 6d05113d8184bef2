"""Scoring a procedure on a folder of images and a folder of golds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..batch.analysis import model_input
from ..batch.inputs import find_images, read_input
from ..batch.settings import InputSettings
from ..core.errors import MorphLearnError
from ..io.masks import read_mask
from ..measurement.scores import Score, score
from ..procedure.model import Procedure


def score_folders(
    procedure: Procedure, images: Path, golds: Path, settings: InputSettings
) -> Iterator[tuple[Path, Score | str]]:
    """Each image's score against the gold of its name, or why it has none."""

    def key(path: Path, folder: Path) -> str:
        return str(path.relative_to(folder).with_suffix("")).removesuffix(".ome").casefold()

    for folder in images, golds:
        if not folder.is_dir():
            raise MorphLearnError(f"{folder} is not a folder.")
    masks = {key(path, golds): path for path in find_images([golds], leave_out=images)}
    for path in find_images([images], leave_out=golds):
        try:
            if key(path, images) not in masks:
                raise MorphLearnError("There is no gold of this name.")
            image = model_input(procedure, read_input(path, settings), settings.chosen_channel)
            found = np.asarray(procedure.classify(image))
            gold = read_mask(masks[key(path, images)])
            yield path, score(found, gold, by_class=len(procedure.chains) > 1)
        except MorphLearnError as error:
            yield path, str(error)
