"""Writing down an image's result: its record, its label image and its overlay."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.image import Image
from ..gse.bank import Bank
from ..io.atomic import replacing
from ..io.fingerprints import fingerprint
from ..io.labels import write_labels
from ..io.tables import stacked
from ..measurement.features import scale_of
from ..models import Model
from ..procedure.model import Procedure
from .analysis import RESPONSE_DIGITS, PlaneResult, response_to
from .parts import Parts
from .pictures import overlay, with_rims, write_overlay
from .records import ImageRecord, Review, Setup
from .rows import image_row, part_rows
from .workspace import Place, Workspace, now


class EditedMeanwhile(Exception):
    """Someone has changed a label image since it was last looked at."""


def labels_on_disk(place: Place) -> str | None:
    return fingerprint(place.labels) if place.labels.exists() else None


def _doubt(model: Model, seen: Image, planes: Sequence[PlaneResult]) -> float:
    """A bank's result is as doubtful as its weakest hit is near its threshold."""
    if not isinstance(model, Bank):
        return model.doubt(seen)
    hits = stacked([plane.table for plane in planes])
    return float((hits["distance"] / hits["threshold"]).fillna(0).max()) if len(hits) else 0.0


def facts_of(
    model: Model, setup: Setup, place: Place, image: Image, planes: Sequence[PlaneResult],
    parts: Parts | None,
) -> dict[str, Any]:  # fmt: skip
    seen = model.channels_of(image, setup.settings.channel)
    (_, width), unit = scale_of(image)
    scaled, unusual = seen.shape_at(model.pixel_size) and model.pixel_size, model.unusual(seen)
    unusual = unusual or (parts.unusual if parts else "")
    responses = [plane.response for plane in planes if plane.response is not None]
    facts = {
        "planes": len(planes),
        "response": round(
            max(responses) if responses else response_to(model, seen, setup.angles), RESPONSE_DIGITS
        ),
        "unusual": unusual,
        "doubt": round(_doubt(model, seen, planes) + (1 if unusual else 0), 4),
        "unit": unit,
        "pixel_size": image.pixel_size and width,
        "rescale": width / scaled[1] if scaled else 1.0,
        "channels": ", ".join(image.channels),
    }
    return facts if isinstance(model, Bank) else facts | {"labels": place.labels.name}


def with_objects(
    record: ImageRecord, image: Image, planes: Sequence[PlaneResult], parts: Parts | None
) -> ImageRecord:
    (height, width), _ = scale_of(image)
    return replace(
        record,
        looked_at=sum(plane.area for plane in planes) * height * width,
        pixel_side=float(np.sqrt(height * width)),
        table=stacked([parts.with_parents(p) if parts else p.table for p in planes]).to_dict(
            "list"
        ),
        parts=parts.table.to_dict("list") if parts else {},
    )


def judged(record: ImageRecord, model: Model, setup: Setup) -> ImageRecord:
    parts = part_rows(record, model.class_names.values(), setup.rule)
    row = image_row(record, model.class_names.values(), setup.rule, parts)
    return replace(record, run=setup.run, row=row, part_rows=parts, failure="")


def logged(record: ImageRecord, model: str, action: str, **details: Any) -> Review:
    """Its review with one more entry. The first one notes what the model had said."""
    review = record.review
    if not review.model:
        review = replace(review, model=model, said=record.row)
    return replace(review, log=[*review.log, {"time": now(), "action": action, **details}])


def draw(
    model: Model, place: Place, image: Image, planes: Sequence[PlaneResult], parts: Parts | None
) -> None:
    """A stack shows its plane with most objects."""
    plane = max(planes, key=lambda each: len(each.table))
    picture = overlay(model, image, plane)
    write_overlay(
        place.overlay, with_rims(picture, parts.numbers[plane.index]) if parts else picture
    )


def _highest(procedure: Procedure, planes: Sequence[PlaneResult], numbers: bool) -> int:
    column = "object" if numbers else "class_value"
    return max(
        [1, *([] if numbers else procedure.classes), *(v for p in planes for v in p.table[column])]
    )


def write_planes(
    path: Path, procedure: Procedure, image: Image, planes: Sequence[PlaneResult]
) -> None:
    write_labels(
        path, [p.labels for p in planes], image, _highest(procedure, planes, procedure.instances)
    )


def write_objects(
    path: Path, procedure: Procedure, image: Image, planes: Sequence[PlaneResult]
) -> None:
    write_labels(path, [p.objects for p in planes], image, _highest(procedure, planes, True))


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
