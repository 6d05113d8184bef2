"""The names of a results folder's files."""

import json
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

STATE = ".morphlearn"
NAMES = "names.json"  # in STATE: each input's label image, and under HOME the folder's own path
HOME = ""
LABELS = ".labels.tif"
TABLES = "images.csv", "objects.csv", "summary.csv", "runs.csv", "report.html"
PARTS, FRAMES = "parts.csv", "frames.csv"
CORRECTIONS = "corrections.csv"
REPORT_FILES = "report_files"  # a folder: the overlays, and the further pages of a large report
MODELS_LABELS = "before_corrections"  # a folder: the model's own label images
_OTHERS = "model-*.json", PARTS, FRAMES, CORRECTIONS, REPORT_FILES, MODELS_LABELS


def folded(name: str) -> str:
    """Names that some file system would take for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def read_index(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, AttributeError):
        index = json.loads((folder / STATE / NAMES).read_bytes())
        return {
            key: name
            for key, name in index.items()
            if key == HOME or (name == Path(name).name and name.endswith(LABELS))
        }
    return {}


def read_names(folder: Path) -> Collection[str]:
    """Of the label images that runs have written in a folder."""
    return set(read_index(folder).values())


def is_written_by_a_run(path: Path, labels: Collection[str]) -> bool:
    """`labels` are the `read_names` of its folder."""
    if not labels:
        return False
    return path.name in labels or any(fnmatch(path.name, name) for name in (*TABLES, *_OTHERS))
