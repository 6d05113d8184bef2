"""The bank's file format. A change to a stored field or its meaning adds a migration."""

from ..io.documents import Format

BANK = Format("napari-morphlearn GSE bank", ".gse.json")
