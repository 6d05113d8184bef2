"""The envelope of a model file: JSON with a format name and a version."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import MorphLearnError
from .atomic import write_text

VERSION = 1
MAX_BYTES = 256 * 2**20
FilePath: TypeAlias = str | PathLike[str]


def write_model(path: FilePath, suffix: str, kind: str, body: dict[str, Any]) -> Path:
    """Write the file, adding `suffix` to a name that does not end in .json. Returns the path."""
    target = Path(path)
    if not target.name:
        raise MorphLearnError(f"Cannot write {target}: it is a folder. Give a file name.")
    if target.suffix.lower() != ".json":
        target = target.with_name(target.name.removesuffix(suffix.removesuffix(".json")) + suffix)
    text = _layout({"format": kind, "version": VERSION, **body}) + "\n"
    if len(text) > MAX_BYTES:
        raise MorphLearnError(f"The model is larger than the limit of {MAX_BYTES >> 20} MiB.")
    write_text(target, text)
    return target


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON in which a short record, such as a step or an entry, takes one line."""
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    if len(line) <= 120 or not isinstance(value, dict | list):
        return line
    inner = indent + "  "
    if isinstance(value, list):
        parts, (opening, closing) = [_layout(item, inner) for item in value], "[]"
    else:
        parts = [f"{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        opening, closing = "{}"
    return f"{opening}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{closing}"


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return record


def read_model(path: FilePath, kinds: list[str]) -> tuple[str, dict[str, Any]]:
    """The format name, which is one of `kinds`, and the rest of the file."""
    source = Path(path)
    try:
        if source.stat().st_size > MAX_BYTES:
            raise MorphLearnError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        body = json.loads(source.read_bytes(), object_pairs_hook=_no_repeats)
    except OSError as error:
        raise MorphLearnError(f"Cannot read {source}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise MorphLearnError(f"{source.name} is damaged, or not a model file: {error}.") from None
    if not isinstance(body, dict) or body.get("format") not in kinds:
        raise MorphLearnError(f"{source.name} is not a napari-morphlearn model file.")
    kind, version = body.pop("format"), body.pop("version", None)
    if type(version) is not int or version < 1:
        raise MorphLearnError(f"{source.name} is damaged: it has no valid format version.")
    if version > VERSION:
        raise MorphLearnError(
            f"{source.name} was saved by a newer napari-morphlearn (format version {version}; "
            f"this release reads up to {VERSION}). Update the plugin."
        )
    return kind, body
