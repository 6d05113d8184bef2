"""A reviewed image in the viewer: its objects, which of them are chosen, and strokes on them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Layer, Points, Shapes

from ...batch.per_image.analysis import depths_of
from ...batch.per_image.pictures import hit_box, object_palette
from ...batch.reviewing.review import ImageReview, Plane
from ...core.arrays import Array
from ...core.errors import MorphLearnError
from ...core.overlays import COLOURS, object_colours
from ...gse.bank import Bank
from ...project.packing import IN_MEMORY
from ..state.session import Session
from ..viewer import layers, results
from ..viewer.channels import TAG
from ..viewer.geometry import world_to_layer
from ..viewer.opening import pyramid
from ..viewer.workarounds import cyclic_colours, narrowed

_LEAST_VIEW = 120  # image pixels that stay in view around an object


class Canvas:
    def __init__(self, session: Session, review: ImageReview, key: str) -> None:
        self.viewer, self._stage, self.review = session.viewer, session.stage, review
        session.catch_up()
        self.image = self._stage.show(self.viewer, review.image, review.name, key)
        self._stage.fit(self.viewer, self.image)
        self.source = layers.Source.of(self.viewer, self.image)
        self.objects: Layer = self.draw()

    @property
    def is_shown(self) -> bool:
        return self.source.layer_in(self.viewer) is not None and self.objects in self.viewer.layers

    @property
    def plane(self) -> Plane:
        point = world_to_layer(np.array(self.viewer.dims.point), self.image, self.viewer)[:-2]
        return tuple(
            np.clip(point.round(), 0, np.subtract(self.source.shape[:-2], 1)).astype(int).tolist()
        )

    def plane_of(self, rows: pd.DataFrame) -> Plane:
        if rows["plane"].nunique() > 1:
            raise MorphLearnError("Select objects of one plane.")
        return self.review.plane_of(rows.iloc[0].to_dict()) if len(rows) else self.plane

    @property
    def can_be_painted(self) -> bool:
        return isinstance(self.objects, Labels) and isinstance(self.objects.data, np.ndarray)

    def _lend(self, role: str, kind: type[Layer], data: Any, **style: Any) -> Layer:
        layer = self._stage.lend(self.viewer, self.source, role, kind, data, **style)
        layer.metadata[TAG] = role  # so that no dock takes it for a painting
        return layer

    def draw(self) -> Layer:
        review, model = self.review, self.review.model
        if isinstance(model, Bank):
            hits = review.table.to_dict("records")
            boxes = [np.array([(*review.plane_of(h), *c) for c in hit_box(model, h)]) for h in hits]
            self.objects = self._lend(
                "hits", Shapes, boxes, face_color="transparent", edge_width=1.5
            )
            if hits:
                own = [model.classes.index(hit["class"]) % len(COLOURS) for hit in hits]
                self.objects.edge_color, self.objects.face_color = COLOURS[own] / 255, "transparent"
            return self.objects
        data, palette = None, object_colours()
        if np.prod(self.source.shape) > IN_MEMORY:
            levels = pyramid(review.all_labels(0))
            data = levels if len(levels) > 1 else levels[0]
        else:
            data = narrowed(review.all_labels(IN_MEMORY))
            plane = self.plane
            palette = np.vstack(
                [object_palette(model, data[plane], review.objects(plane).classes), palette]
            )
        self.objects = self._lend(
            "objects", Labels, data, colormap=cyclic_colours(palette), opacity=0.45
        )
        return self.objects

    def mark(self, rows: pd.DataFrame) -> None:
        """Ring the chosen objects."""
        source = replace(self.source, in_project=True)  # so that one layer serves every image
        if not len(rows):
            results.retire(self.viewer, source, "chosen")
            return
        points = np.array(
            [(*self.review.plane_of(r), r["row"], r["column"]) for r in rows.to_dict("records")]
        )
        style: dict[str, Any] = {
            "face_color": "transparent",
            "border_color": "white",
            "border_width": 0.06,
        }
        results.show(self.viewer, source, "chosen", Points, points, **style).size = (
            1.3 * self._sizes(rows)
        )

    @staticmethod
    def _extents(rows: pd.DataFrame) -> Array:
        """In a z-stack, that of a disc as large as the largest cross-section."""
        return np.asarray(
            rows["feret"] if "feret" in rows else np.sqrt(4 * rows["area"] / np.pi), float
        )

    def _sizes(self, rows: pd.DataFrame) -> Array:
        """In pixels."""
        if isinstance(model := self.review.model, Bank):
            return rows["scale"].to_numpy(float) * max(model.query_shape)
        return self._extents(rows) / self.review.record.pixel_side + 4

    def zoom_to(self, rows: pd.DataFrame) -> None:
        side = max(_LEAST_VIEW, 2 * self._sizes(rows)[0])
        centre = rows[["row", "column"]].to_numpy(float)[0]
        layers.zoom_to_place(self.viewer, self.source, self.plane_of(rows), centre, side)

    def place_of(self, position: Any) -> tuple[float, float] | None:
        """The image's (row, column) at a point of the world, if it lies on it."""
        y, x = world_to_layer(np.array(position), self.image, self.viewer)[-2:].tolist()
        height, width = self.source.shape[-2:]
        return (y, x) if 0 <= round(y) < height and 0 <= round(x) < width else None

    def row_at(self, place: tuple[float, float]) -> Any:
        """The key of the object there, or None."""
        rows, (y, x) = self.review.rows(self.plane), map(round, place)
        z = self.review.image.scene_and_depth(self.plane)[1]
        if isinstance(self.review.model, Bank):
            rows = rows[depths_of(rows) == z]
            apart = np.hypot(rows["row"].astype(float) - y, rows["column"].astype(float) - x)
            rows = rows.loc[apart[apart < self._sizes(rows) / 2].sort_values().index]
        else:
            number = self.review.objects(self.plane).numbers.planes[z][y : y + 1, x : x + 1].item()
            rows = rows[rows["object"] == number]
        return next(iter(rows.index), None)
