"""The procedure's file format. A change to a stored field or a step's meaning adds a migration."""

from ..io.documents import Format

PROCEDURE = Format("napari-morphlearn procedure", ".morph.json")
