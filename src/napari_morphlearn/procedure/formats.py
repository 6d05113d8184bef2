"""The procedure's file format. A change to a stored field or a step's meaning adds a migration."""

from ..io.documents import Body, Format
from ..io.provenance import without_stroke_counts


def _from_version_1(body: Body) -> Body:
    """A watershed leaves its chain, and a share is the number of eighths that version 1 used."""
    for step in (step for chain in body["chains"] for step in chain["steps"]):
        if step["step"] == "trim_flanks" and 0 <= step["share"] <= 1:
            step["share"] = round(8 * step["share"]) / 8
    instances = body.pop("instances", False)
    if not isinstance(instances, bool):
        raise TypeError
    if instances:
        steps = body["chains"][0]["steps"]
        body["splitting"] = {"steps": [steps.pop()] if steps[-1]["step"] == "split" else []}
    return body


PROCEDURE = Format(
    "napari-morphlearn procedure", ".morph.json", (_from_version_1, without_stroke_counts)
)
