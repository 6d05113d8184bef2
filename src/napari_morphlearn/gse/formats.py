"""The bank's file format. A change to a stored field or its meaning adds a migration."""

from ..io.documents import Body, Format
from ..io.provenance import without_stroke_counts


def _from_version_1(body: Body) -> Body:
    """Version 2 adds fields, whose defaults say that they are not known."""
    return body


BANK = Format("napari-morphlearn GSE bank", ".gse.json", (_from_version_1, without_stroke_counts))
