"""From the hits of single planes to the objects of a scene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Array
from ..core.image import Image
from ..core.tiles import CompressedPlane, Grid, Window
from ..core.volumes import Compressed, Index, shaped_like
from ..measurement.seams import joined
from .entries import Gse
from .hits import Scan, responses_of

_SAME_OBJECT = 0.15  # of an example's side: the most that an object's hit moves from plane to plane
_SEED_RADIUS = 2  # pixels: enough to reach an outline that a hit has just missed


def _kept(scans: Sequence[Scan], gses: Sequence[Gse]) -> list[Array]:
    """Of hits that lie on one another in neighbouring planes, the best."""
    starts, links = np.cumsum([0, *(len(scan.table) for scan in scans)]), [np.zeros((0, 2), int)]
    sides = np.array([max(gse.example.shape) for gse in gses])
    for z, (lower, upper) in enumerate(pairwise(scan.table for scan in scans)):
        if len(lower) and len(upper):
            apart, nearest = KDTree(lower[["y", "x"]]).query(upper[["y", "x"]])
            same = np.flatnonzero(apart <= _SAME_OBJECT * sides[upper["example"]] * upper["scale"])
            links.append(np.column_stack([nearest[same], same]) + starts[z : z + 2])
    kept = np.zeros(starts[-1], bool)
    if starts[-1]:
        order = np.argsort(-np.concatenate([responses_of(s.table) for s in scans]), kind="stable")
        objects = joined(np.concatenate(links), starts[-1])
        kept[order[np.unique(objects[order], return_index=True)[1]]] = True
    return np.split(kept, starts[1:-1])


def once_each(scans: Mapping[Index, Scan], image: Image, gses: Sequence[Gse]) -> dict[Index, Scan]:
    """In a z-stack, an object keeps only the hit of its best plane."""
    scenes: dict[Index, list[Index]] = {}
    for plane in scans if image.is_volume else ():
        scenes.setdefault(image.scene_and_depth(plane)[0], []).append(plane)
    found = dict(scans)
    for planes in scenes.values():
        for plane, kept in zip(planes, _kept([scans[plane] for plane in planes], gses)):
            table, fits = scans[plane].table[kept], compress(scans[plane].fits, kept)
            found[plane] = replace(scans[plane], table=table.reset_index(drop=True), fits=[*fits])
    return found


def _places(scan: Scan, gses: Sequence[Gse]) -> Array:
    """A pixel of each object: the middle of a ring or of a bent crack would not be one."""
    places = scan.table[["y", "x"]].to_numpy(copy=True)
    for place, number, fit in zip(places, scan.table["example"], scan.fits):
        inside = np.array([entry[3] for entry in gses[number].entries])
        if fit.pieces is None and inside.any():
            body = fit.places[inside]
            place[:] = body[np.linalg.norm(body - place, axis=1).argmin()]
    return np.rint(places).astype(int)


def as_seeds(scans: Sequence[Scan], gses: Sequence[Gse], scene: Image) -> Compressed:
    """A dot for each hit, numbered through the scene's planes."""
    shape, planes, first = scene.label_shape[-2:], [], 1
    for scan in scans:
        places = _places(scan, gses).clip(0, np.subtract(shape, 1))

        def tile(window: Window, places: Array = places, first: int = first) -> Array:
            dots = np.zeros([side.stop - side.start for side in window], np.int32)
            own = (places - [side.start for side in window]).tolist()
            for radius in _SEED_RADIUS, 0:  # so that no dot hides another
                for number, (y, x) in enumerate(own, first):
                    cv2.circle(dots, (x, y), radius, number, -1)
            return dots

        planes.append(CompressedPlane.of(tile, Grid(shape)))
        first += len(places)
    return shaped_like(scene, planes)
