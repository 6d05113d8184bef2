"""Saved documents: JSON that names its format and that format's version."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from ..core.errors import MorphLearnError
from ..core.records import FilePath
from .atomic import write_text

MAX_BYTES = 256 * 2**20
Body: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """A kind of document. The n-th migration turns a body of version n into one of n + 1."""

    name: str
    suffix: str
    migrations: tuple[Callable[[Body], Body], ...] = ()
    noun: str = "model"

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


def write_document(path: FilePath, kind: Format, body: Body) -> Path:
    """Write the file, adding the suffix to a name that does not end in .json. Returns the path."""
    target = Path(path)
    if not target.name:
        raise MorphLearnError(f"Cannot write {target}: it is a folder. Give a file name.")
    if target.suffix.lower() != ".json":
        stem = target.name.removesuffix(kind.suffix.removesuffix(".json"))
        target = target.with_name(stem + kind.suffix)
    write_text(target, document_text(kind, body))
    return target


def document_text(kind: Format, body: Body) -> str:
    text = _layout({"format": kind.name, "version": kind.version, **body}) + "\n"
    if len(text) > MAX_BYTES:
        raise MorphLearnError(f"The {kind.noun} is larger than the limit of {MAX_BYTES >> 20} MiB.")
    return text


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON in which a short record, such as a step or an entry, takes one line."""
    line = json.dumps(value, ensure_ascii=False, allow_nan=False)
    numbers = isinstance(value, list) and all(isinstance(item, int | float) for item in value)
    if len(line) <= 120 or numbers or not isinstance(value, dict | list):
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


def read_document(path: FilePath, kinds: Sequence[Format]) -> tuple[Format, Body]:
    """The file's format, which is one of `kinds`, and its body in that format's latest version."""
    source = Path(path)
    try:
        with source.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise MorphLearnError(f"Cannot read {source}: {error.strerror}.") from None
    return parse_document(content, source, kinds)


def parse_document(content: bytes, source: Path, kinds: Sequence[Format]) -> tuple[Format, Body]:
    noun = kinds[0].noun
    try:
        if len(content) > MAX_BYTES:
            raise MorphLearnError(f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        body = json.loads(content, object_pairs_hook=_no_repeats)
    except (ValueError, RecursionError) as error:
        raise MorphLearnError(f"{source.name} is damaged, or not a {noun} file: {error}.") from None
    name = body.pop("format", None) if isinstance(body, dict) else None
    if (kind := next((kind for kind in kinds if kind.name == name), None)) is None:
        raise MorphLearnError(f"{source.name} is not a napari-morphlearn {noun} file.")
    version = body.pop("version", None)
    if type(version) is not int or version < 1:
        raise MorphLearnError(f"{source.name} is damaged: it has no valid format version.")
    if version > kind.version:
        raise MorphLearnError(
            f"{source.name} was saved by a newer napari-morphlearn (format version {version}; "
            f"this release reads up to {kind.version}). Update the plugin."
        )
    try:
        for migrate in kind.migrations[version - 1 :]:
            body = migrate(body)
    except (AttributeError, LookupError, TypeError):
        raise MorphLearnError(f"{source.name} is damaged: it is no file of its version.") from None
    return kind, body
