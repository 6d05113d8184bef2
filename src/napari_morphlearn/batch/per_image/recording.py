"""Writing down an image's result: its record, its label image and its overlay."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...core.image import Image
from ...core.tiles import CompressedPlane
from ...core.volumes import Compressed, Index, planes_in_order
from ...gse.bank import Bank
from ...io.atomic import replacing
from ...io.fingerprints import fingerprint
from ...io.labels import write_labels
from ...io.tables import stacked
from ...measurement.features import scale_of
from ...models import Model
from ...procedure.model import Procedure
from ..storage.records import ImageRecord, Review, Setup
from ..storage.rows import image_row, part_rows
from ..storage.workspace import Place, Workspace, now
from .analysis import RESPONSE_DIGITS, SceneResult, response_to
from .pictures import overlay, write_overlay
from .related import Related


class EditedMeanwhile(Exception):
    """Someone has changed a label image since it was last looked at."""


def labels_on_disk(place: Place) -> str | None:
    return fingerprint(place.labels) if place.labels.exists() else None


def _doubt(model: Model, seen: Image, scenes: Sequence[SceneResult]) -> float:
    """A bank's result is as doubtful as its weakest hit is near its threshold."""
    if isinstance(model, Bank):
        hits = stacked([scene.table for scene in scenes])
        return float((hits["distance"] / hits["threshold"]).fillna(0).max()) if len(hits) else 0.0
    middle = scenes[len(scenes) // 2]
    return (middle.doubt or model.found_in(seen.scene(middle.index)).doubt)()


def facts_of(
    model: Model, setup: Setup, place: Place, related: Related, scenes: Sequence[SceneResult]
) -> dict[str, Any]:
    image, choice = related.image, setup.settings.channel
    seen, unusual = model.channels_of(image, choice), related.unusual(model, choice)
    (_, width), unit = scale_of(image)
    scaled = seen.shape_at(model.pixel_size) and model.pixel_size
    responses = [scene.response for scene in scenes if scene.response is not None]
    facts = {
        "planes": prod(image.label_shape[:-2]),
        "response": round(
            max(responses) if responses else response_to(model, seen, setup.angles), RESPONSE_DIGITS
        ),
        "unusual": unusual,
        "doubt": round(_doubt(model, seen, scenes) + (1 if unusual else 0), 4),
        "unit": unit,
        "pixel_size": image.pixel_size and width,
        "rescale": width / scaled[1] if scaled else 1.0,
        "channels": ", ".join(image.channels),
    }
    facts |= {"axes": image.stack_axes + "yx"} if image.stack_axes else {}
    facts |= {"z_step": image.spacing.get("z")} if image.is_volume else {}
    if "t" in image.stack_axes:
        frames = image.label_shape[image.stack_axes.index("t")]
        facts |= {"frames": frames, "frame_interval": image.spacing.get("t")}
    return facts if isinstance(model, Bank) else facts | {"labels": place.labels.name}


def with_objects(
    record: ImageRecord, related: Related, scenes: Sequence[SceneResult]
) -> ImageRecord:
    (height, width), _ = scale_of(related.image)
    return replace(
        record,
        looked_at=sum(scene.area for scene in scenes) * height * width,
        pixel_side=float(np.sqrt(height * width)),
        table=stacked([related.table(scene) for scene in scenes]).to_dict("list"),
        parts={} if related.parts is None else related.parts.to_dict("list"),
    )


def judged(record: ImageRecord, model: Model, setup: Setup) -> ImageRecord:
    parts = part_rows(record, model.class_names.values(), setup.rule)
    row = image_row(record, model.class_names.values(), setup.rule, parts)
    return replace(record, run=setup.run, row=row, part_rows=parts, failure="")


def logged(record: ImageRecord, setup: Setup, action: str, **details: Any) -> Review:
    """Its review with one more entry. The first one notes what the model had said."""
    review = record.review
    if not review.model:
        review = replace(review, model=setup.model, seeded=bool(setup.seeds), said=record.row)
    return replace(review, log=[*review.log, {"time": now(), "action": action, **details}])


def draw(model: Model, place: Place, related: Related, scenes: Sequence[SceneResult]) -> None:
    """A stack shows its plane with most objects."""
    scene = max(scenes, key=lambda each: len(each.table))
    write_overlay(
        place.overlay, overlay(model, related.image, scene, related.parents.get(scene.index))
    )


def _highest(procedure: Procedure, scenes: Sequence[SceneResult], numbers: bool) -> int:
    column = "object" if numbers else "class_value"
    return max(
        [1, *([] if numbers else procedure.classes), *(v for s in scenes for v in s.table[column])]
    )


def _in_order(image: Image, scenes: Mapping[Index, Compressed | None]) -> list[CompressedPlane]:
    return planes_in_order(image, {index: own for index, own in scenes.items() if own is not None})


def write_planes(
    path: Path, procedure: Procedure, image: Image, scenes: Sequence[SceneResult]
) -> None:
    planes = _in_order(image, {scene.index: scene.labels for scene in scenes})
    write_labels(path, planes, image, _highest(procedure, scenes, procedure.instances))


def write_objects(
    path: Path, procedure: Procedure, image: Image, scenes: Sequence[SceneResult]
) -> None:
    planes = _in_order(image, {scene.index: scene.objects for scene in scenes})
    write_labels(path, planes, image, _highest(procedure, scenes, True))


def keep_the_models_labels(place: Place, write: Callable[[Path], Any] | None = None) -> None:
    """A copy of the label image as it now is, unless `write` makes it."""
    place.models_labels.parent.mkdir(exist_ok=True)
    with replacing(place.models_labels) as partial:
        write(partial) if write else shutil.copyfile(place.labels, partial)


def commit(
    workspace: Workspace,
    place: Place,
    record: ImageRecord,
    on_disk: str | None,
    write: Callable[[Path], None],
) -> ImageRecord:
    """Replace the label image whose fingerprint is `on_disk`, together with the record."""
    lock = workspace.lock()
    try:
        with replacing(place.labels) as partial:
            write(partial)
            record = replace(record, labels=fingerprint(partial), replaced=on_disk)
            lock.acquire()
            if labels_on_disk(place) != on_disk:
                raise EditedMeanwhile
            record.save(place.record)  # first, or a kill would leave labels that pass for edited
    finally:
        lock.release()
    return record
