"""One image of a results folder, open for correction."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...core.annotation import Label
from ...core.arrays import Array, Lazy, as_labels
from ...core.errors import MorphLearnError
from ...core.image import ImageLike, as_overlay
from ...core.volumes import Compressed, Index, assembled, compressed
from ...gse.bank import Bank
from ...io.atomic import replacing
from ...io.masks import saved_labels
from ...io.tables import stacked
from ...measurement.features import in_plane, plane_name
from ...measurement.numbering import numbered_pieces
from ...measurement.runs import repainted
from ...models import Model
from ...procedure.model import Procedure
from ..options.inputs import Input
from ..per_image import recording
from ..per_image.analysis import SceneResult, hit_places, valid_area
from ..per_image.corrections import classes_in, corrected_scenes, hit_scenes, rows_of, scene_result
from ..per_image.related import Others
from ..per_image.task import prepared
from ..storage.records import ImageRecord, Review, Setup
from ..storage.workspace import Place, Workspace, now
from .editing import Objects

Plane = tuple[int, ...]


class ImageReview:
    """An image with its result. Each change is saved at once, and the tables follow.

    Objects go by their numbers in the column `object`. In a stack, give their `plane` too. An
    object of a z-stack is changed in all its planes, so there the plane's z may be left out.

    Attributes
    ----------
    image : Image
    model : Procedure or Bank
        The one that gave the result.
    table : pandas.DataFrame
        Its objects, with any that the rule leaves out.
    """

    def __init__(
        self,
        workspace: Workspace,
        place: Place,
        source: Input,
        model: Model,
        setup: Setup,
        saved: Callable[[], None],
    ) -> None:
        self._workspace, self._place, self._setup, self._saved = workspace, place, setup, saved
        self.record, self.model, self.name = workspace.record(place), model, source.name
        self._related = prepared(model, setup, source, Others.of(setup, workspace.folder))
        self.image, self.seeds = self._related.image, self._related.seeds
        self._named = {plane_name(i, self.image.scene_axes): i for i in self.image.scene_indices()}
        self.channel, self.angles = setup.settings.channel, setup.angles
        self.table = pd.DataFrame(self.record.table)
        self._scenes = self._read_scenes()
        self._before: list[tuple[ImageRecord, dict[Plane, SceneResult]]] = []

    def _read_scenes(self) -> dict[Plane, SceneResult]:
        if isinstance(self.model, Bank):
            return {plane.index: plane for plane in hit_scenes(self.table, self.image)}
        image, scenes, exact = self.image, {}, self.record.review.exact
        if self.record.review.edited and not exact:  # in another program
            choice = self._setup.settings.channel
            found = corrected_scenes(self._place.labels, self.record, self.model, image, choice)
            return {plane.index: plane for plane in found}
        saved = saved_labels(self._place.objects if exact else self._place.labels)
        for index in image.scene_indices():
            objects = compressed(saved[image.scene_key(index)])
            if not exact and not self.model.instances:
                objects = numbered_pieces(objects)
            rows = rows_of(self.table, index, image)
            classes = repainted(objects, classes_in(rows, index, image))
            labels = objects if self.model.instances else classes
            area = valid_area(image.scene(index))
            scenes[index] = SceneResult(index, rows, area, labels, objects)
        return scenes

    def _scene(self, plane: Plane) -> tuple[Index, tuple[int, ...]]:
        """The scene's index, and the plane's in it, unless the whole scene is meant."""
        image, within = self.image, tuple[int, ...]()
        index = plane
        if image.is_volume and len(plane) == len(image.stack_axes):
            index, z = image.scene_and_depth(plane)
            within = (z,)
        count = image.scene(index).label_shape[0] if index in self._scenes else 0
        if not count or not all(0 <= z < count for z in within):
            raise MorphLearnError(
                f"The image has no plane {plane}: its shape is {image.label_shape}."
            )
        return index, within

    def plane_of(self, row: Mapping[Any, Any]) -> Plane:
        """That in which the middle of a row of `table` lies."""
        key = self.image.scene_key(self._named[row["plane"]])
        return tuple(round(row["slice"]) if isinstance(at, slice) else at for at in key)

    def rows(self, plane: Plane = ()) -> pd.DataFrame:
        return rows_of(self.table, self._scene(plane)[0], self.image)

    def objects(self, plane: Plane = ()) -> Objects:
        index = self._scene(plane)[0]
        if (numbers := self._scenes[index].objects) is None:
            raise MorphLearnError("A GSE bank's hits have no outlines to change.")
        return Objects(numbers, classes_in(self.table, index, self.image))

    def _numbers(self, plane: Plane) -> Compressed:
        numbers, within = self.objects(plane).numbers, self._scene(plane)[1]
        return numbers.planes[within[0]] if within else numbers

    def all_labels(self, most: float) -> Lazy:
        """For the dock: the whole image's objects, lazy if they have over `most` pixels."""
        scenes = {index: self.objects(index).numbers for index in self._scenes}
        return assembled(self.image, scenes, np.int32, most)

    def labels(self, plane: Plane = ()) -> Array:
        """A plane's objects, numbered; or those of a whole z-stack."""
        return self._numbers(plane).whole()

    def classes(self, plane: Plane = ()) -> Array:
        """The same objects, each with its class's label value."""
        return repainted(self._numbers(plane), self.objects(plane).classes).whole()

    def delete(self, objects: Collection[int], plane: Plane = ()) -> None:
        if isinstance(self.model, Bank):
            rows = self._hits(objects, plane)
            self._edit_hits(self.rows(plane).drop(rows.index), plane, "delete", objects)
        else:
            self._edit(self.objects(plane).without(objects), plane, "delete", objects)

    def merge(self, objects: Collection[int], plane: Plane = ()) -> None:
        """They need not touch. Of a bank's hits, the first stays."""
        if isinstance(self.model, Bank):
            rows = self._hits(objects, plane)
            self._edit_hits(self.rows(plane).drop(rows.index[1:]), plane, "merge", objects)
        else:
            self._edit(self.objects(plane).merged(objects), plane, "merge", objects)

    def reclass(self, objects: Collection[int], name: Label, plane: Plane = ()) -> None:
        """`name` is that of one of the model's classes, or its label value."""
        value = self._class_value(name)
        if isinstance(self.model, Bank):
            hits = self.rows(plane).astype({"class": object})
            hits.loc[self._hits(objects, plane).index, "class"] = value
            self._edit_hits(hits, plane, f"reclass as {name}", objects)
        else:
            self._edit(
                self.objects(plane).reclassed(objects, value), plane, f"reclass as {name}", objects
            )

    def split(self, line: ImageLike, plane: Plane = ()) -> None:
        """Part the objects that a line runs through. It is a mask of the plane's shape."""
        mask = np.asarray(as_overlay(line, self.image.label_shape[-2:], "line")) != 0
        crossed = set(np.unique(self.labels(plane)[..., mask]).tolist()) - {0}
        self._edit(self.objects(plane).split(mask, crossed), plane, "split", crossed)

    def repaint(self, labels: ImageLike, plane: Plane = (), name: Label | None = None) -> None:
        """Take a changed copy of `labels(plane)`. New numbers get this class, or the first."""
        value = self._class_value(self.model.classes[0] if name is None else name)
        before, within = self.objects(plane), self._scene(plane)[1]
        painted = (old := before.numbers.whole()).copy()
        painted[within] = as_labels(np.asarray(as_overlay(labels, old[within].shape, "painting")))
        if (changed := painted != old).any():
            touched = set(np.unique(np.append(old[changed], painted[changed])).tolist()) - {0}
            self._edit(before.repainted(painted, value), plane, "repaint", touched)

    def add_hit(self, place: tuple[float, float], name: Label, plane: Plane = ()) -> None:
        """For a bank: an object that it missed, at this (row, column)."""
        if not isinstance(self.model, Bank):
            raise MorphLearnError("A procedure's missed object is painted: see `repaint`.")
        value, hits, (index, within) = self._class_value(name), self.rows(plane), self._scene(plane)
        example = [gse.label for gse in self.model.gses].index(value)
        number, centre = (
            max([0, *hits["object"]]) + 1,
            pd.DataFrame({"row": [place[0]], "column": place[1], "slice": sum(within)}),
        )
        zoom = 1 / self.record.facts["rescale"]
        hit = {
            "object": number,
            "class": value,
            **hit_places(centre, self.image),
        }
        hit |= {"angle": 0.0, "example": example, "scale": zoom, "touches_border": False}
        added = in_plane(pd.DataFrame(hit), index, self.image.scene_axes)
        self._edit_hits(
            stacked([hits, added]).reindex(columns=hits.columns), plane, "add", [number]
        )

    def accept(self, accepted: bool = True) -> None:
        """Say that the result is right. Later runs then leave it alone."""
        review = self._logged("accept" if accepted else "withdraw acceptance")
        self._store(
            replace(self.record, review=replace(review, accepted=now() if accepted else ""))
        )

    def overrule(self, verdict: str | None) -> None:
        """Give the verdict "pass" or "fail", whatever the rule says; or None, for the rule's."""
        if verdict not in ("pass", "fail", None):
            raise MorphLearnError(f"A verdict is pass or fail, not {verdict!r}.")
        review = self._logged(f"overrule: {verdict}" if verdict else "withdraw verdict")
        self._store(replace(self.record, review=replace(review, verdict=verdict or "")))

    @property
    def can_undo(self) -> bool:
        return bool(self._before)

    def undo(self) -> None:
        """Take back the last change to the objects, since the image was opened."""
        if not self._before:
            raise MorphLearnError("There is nothing to undo.")
        record, scenes = self._before[-1]
        self._write(scenes, replace(self._logged("undo"), edited=record.review.edited))
        self._before.pop()

    def _class_value(self, name: Label) -> Any:
        for value, own in self.model.class_names.items():
            if str(name) == str(own):
                return value
        if name in self.model.classes:
            return name
        known = ", ".join(map(str, self.model.class_names.values()))
        raise MorphLearnError(f"The model has no class '{name}', only: {known}.")

    def _hits(self, objects: Collection[int], plane: Plane) -> pd.DataFrame:
        rows = self.rows(plane)
        if not objects or set(objects) - set(rows["object"]):
            raise MorphLearnError("Select some of this plane's hits first.")
        return rows[rows["object"].isin(list(objects))]

    def _logged(self, action: str, **details: Any) -> Review:
        return recording.logged(self.record, self._setup, action, **details)

    def _edit(self, new: Objects, plane: Plane, action: str, objects: Collection[int]) -> None:
        assert isinstance(self.model, Procedure)
        classes = repainted(new.numbers, new.classes)
        self._change(
            scene_result(self.model, self.image, self._scene(plane)[0], new.numbers, classes),
            action,
            objects,
        )

    def _edit_hits(
        self, hits: pd.DataFrame, plane: Plane, action: str, objects: Collection[int]
    ) -> None:
        self._change(replace(self._scenes[self._scene(plane)[0]], table=hits), action, objects)

    def _change(self, result: SceneResult, action: str, objects: Collection[int]) -> None:
        old = self.rows(result.index)
        said = old[old["object"].isin(list(objects))]
        review = self._logged(
            action,
            plane=plane_name(result.index, self.image.scene_axes),
            objects=" ".join(map(str, sorted(objects))),
            before="; ".join(
                f"{c} at {y:.0f}, {x:.0f}"
                for c, y, x in said[["class", "row", "column"]].to_numpy()
            ),
        )
        before = self.record, self._scenes
        self._write(self._scenes | {result.index: result}, replace(review, edited=now()))
        self._before.append(before)

    def _write(self, scenes: dict[Plane, SceneResult], review: Review) -> None:
        model, place, image, results = self.model, self._place, self.image, list(scenes.values())
        self._check_unchanged()
        review = replace(review, exact=not isinstance(model, Bank), hits=self._models_hits())
        record = recording.with_objects(replace(self.record, review=review), self._related, results)
        if isinstance(model, Bank):
            self._store(record, partial(recording.draw, model, place, self._related, results))
        else:
            if not self.record.review.edited:
                recording.keep_the_models_labels(place)
            with replacing(place.objects) as path:
                recording.write_objects(path, model, image, results)
            write = partial(recording.write_planes, procedure=model, image=image, scenes=results)
            record = recording.judged(record, model, self._setup)
            try:
                self.record = recording.commit(
                    self._workspace, place, record, self.record.labels, write
                )
            except recording.EditedMeanwhile:
                self._check_unchanged()
            recording.draw(model, place, self._related, results)
            self._saved()
        self._scenes, self.table = scenes, pd.DataFrame(self.record.table)

    def _models_hits(self) -> dict[str, list[Any]]:
        review = self.record.review
        return review.hits or (self.record.table if isinstance(self.model, Bank) else {})

    def _check_unchanged(self) -> None:
        record, labels = self._workspace.record(self._place), self.record.labels
        changed = labels is not None and recording.labels_on_disk(self._place) != labels
        if changed or (record.labels, record.signature, record.review.log) != (
            labels,
            self.record.signature,
            self.record.review.log,
        ):
            raise MorphLearnError(
                f"The result of {self.name} has changed meanwhile. Open it again."
            )

    def _store(self, record: ImageRecord, draw: Callable[[], None] = lambda: None) -> None:
        with self._workspace.lock():
            self._check_unchanged()
            self.record = recording.judged(record, self.model, self._setup)
            self.record.save(self._place.record)
        draw()
        self._saved()
