"""Scoring a procedure on a folder of images and a folder of golds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import MorphLearnError
from ..io.images import open_image
from ..io.masks import read_mask
from ..procedure.procedure import Procedure
from ..scores import Score, score
from .inputs import channels_of, find_images, size_of
from .settings import InputSettings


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
            with open_image(path) as opened:
                pixels = channels_of(opened, procedure.channels, settings)
                found = np.asarray(
                    procedure.apply(pixels, channel_axis=-1, pixel_size=size_of(opened, settings))
                )
            gold = read_mask(masks[key(path, images)])
            yield path, score(found, gold, by_class=len(procedure.chains) > 1)
        except MorphLearnError as error:
            yield path, str(error)
