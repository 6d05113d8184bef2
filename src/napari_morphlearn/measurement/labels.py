"""Measuring a label image that a user brings."""

import numpy as np
import pandas as pd

from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image, as_mask
from ..core.records import PixelSizeLike
from ..core.volumes import Compressed, compressed, tiles_of
from ..io.tables import stacked
from .features import in_plane, measure_compartments, measure_scene
from .numbering import FEWEST_NUMBERED, are_numbers, numbered_pieces, numbers_objects
from .runs import commonest, overlaps


def _scenes(labels: ImageLike, image: Image, name: str) -> list[Compressed]:
    values = as_mask(labels, name)
    if values.shape != image.label_shape:
        raise MorphLearnError(
            f"The {name} have the shape {values.shape}, but the image has the shape "
            f"{image.label_shape}."
        )
    return [compressed(values[image.scene_key(index)], name) for index in image.scene_indices()]


def _numbers_objects(labels: Compressed) -> bool:
    if len(labels.shape) == 2:
        tiles = (labels.planes[z][window] for z, window in tiles_of(labels))
        return any(numbers_objects([tile], FEWEST_NUMBERED) for tile in tiles)
    pieces = overlaps(numbered_pieces(labels), labels)
    return are_numbers(pieces["second"].nunique(), lambda: len(pieces), FEWEST_NUMBERED)


def measure(
    labels: ImageLike,
    image: ImageLike | None = None,
    *,
    axes: str | None = None,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    instances: bool | None = None,
    classes: ImageLike | None = None,
    parents: ImageLike | None = None,
    seeds: ImageLike | None = None,
    exclude_border: bool = False,
) -> pd.DataFrame:
    """Measure the objects of a label image, as a batch does.

    Parameters
    ----------
    labels : Image or array
        0 is background. A z-stack is measured in 3-D, and any other stack plane by plane.
    image : Image or array, optional
        For the intensities, and the axes and the pixel size if it has them.
    axes : str, optional
        The axes of the labels, such as "zyx"; or those of the image, such as "zcyx".
    channel_axis : int, optional
        The axis of `image` that holds colours or channels.
    pixel_size : float, (height, width) or (z step, height, width), optional
        In micrometres, in place of the image's own.
    instances : bool, optional
        Whether each value is one object. If not, values are classes, and each connected piece is an
        object. By default they are objects if there are over 16, or over 4 with one piece each.
    classes : Image or array, optional
        The classes of numbered objects, as `Procedure.classify` gives them. By default they are 1.
    parents : Image or array, optional
        Numbered objects, such as nuclei. The one that holds most of an object is its `parent`.
    seeds : Image or array, optional
        The objects that these grew from. Each one's `seed` and `rest` are measured too.
    exclude_border : bool
        Leave out the objects that the frame cuts.

    Returns
    -------
    pandas.DataFrame
        A row an object, with the columns of ``objects.csv`` that describe it.

    Examples
    --------
    >>> labels = np.zeros((50, 80), "u1")
    >>> labels[10:16, 20:60] = 1
    >>> ml.measure(labels, pixel_size=0.5)[["area", "length", "width"]].round(2).values.tolist()
    [[60.0, 20.0, 3.0]]
    """
    if image is None:
        own = labels if isinstance(labels, Image) else as_mask(labels, "labels")[..., None]
        seen = as_image(own, -1, axes=axes)
    else:
        seen = as_image(image, channel_axis, axes=axes)
        if isinstance(labels, Image) and not isinstance(image, Image) and axes is None:
            seen = as_image(seen, axes=labels.stack_axes + "yx")
    if isinstance(labels, Image) and seen.plane_spacing is None:
        seen = seen.sized(labels.pixel_size).read_as("auto", labels.spacing.get("z", 0))
    seen = seen.sized(pixel_size)

    scenes = _scenes(labels, seen, "labels")
    if instances is None:
        instances = classes is not None or seeds is not None or any(map(_numbers_objects, scenes))
    if not instances:
        kinds, scenes = scenes, [numbered_pieces(scene) for scene in scenes]
    elif classes is None:
        kinds = [scene.mapped(np.sign) for scene in scenes]
    else:
        kinds = _scenes(classes, seen, "classes")
    around = None if parents is None else _scenes(parents, seen, "parents")
    within = None if seeds is None else _scenes(seeds, seen, "seeds")

    tables = []
    for at, (index, objects) in enumerate(zip(seen.scene_indices(), scenes)):
        table = measure_scene(objects, kinds[at], seen.scene(index), image is not None)
        if around:
            table["parent"] = table["object"].map(commonest(objects, around[at]))
        if within:
            parts = measure_compartments(objects, within[at], seen.scene(index))
            table = table.join(
                parts if image is not None else parts.filter(regex="area|volume"), "object"
            )
        tables.append(in_plane(table, index, seen.scene_axes))
    table = stacked(tables)
    return table[~table["touches_border"]].reset_index(drop=True) if exclude_border else table
