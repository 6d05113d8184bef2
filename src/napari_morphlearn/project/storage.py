"""A project file: a zip archive of `project.json`, and of the tiles and models that it names."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from ..core.errors import MorphLearnError
from ..core.records import Record
from ..io.atomic import replacing
from ..io.documents import MAX_BYTES, document_text, parse_document
from .packing import Blobs, Packed
from .records import PROJECT, BankOptions, ProcedureRecipe, StoredProject, StoredRun

_CONTENTS, _BLOBS = "project.json", "blobs/"


def _keys_in(value: Any) -> Iterator[str]:
    """Of the blobs that some records need."""
    if isinstance(value, Packed):
        yield from (key for _, key in value.tiles)
    elif isinstance(value, tuple):
        for item in value:
            yield from _keys_in(item)
    elif isinstance(value, Record):
        if isinstance(value, StoredRun):
            yield value.model
        elif isinstance(value, ProcedureRecipe):
            yield from value.start
        elif isinstance(value, BankOptions) and value.base:
            yield value.base
        yield from _keys_in(tuple(getattr(value, name) for name in type(value).model_fields))


def _with_paths(body: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    recipes = [run["recipe"] for run in body["runs"] if run["recipe"]]
    for image in (image for holder in (body, *recipes) for image in holder["images"]):
        image["file"] = image["file"] and change(image["file"])
    return body


def write_project(path: Path, project: StoredProject, blobs: Blobs) -> None:
    folder = path.parent.resolve()

    def relative(file: str) -> str:
        with suppress(ValueError):  # on Windows, there is no way between two drives
            file = os.path.relpath(file, folder)
        return Path(file).as_posix()

    text = document_text(PROJECT, _with_paths(project.model_dump(mode="json"), relative))
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(_CONTENTS, text.encode("utf-8", "backslashreplace"), zipfile.ZIP_DEFLATED)
        for key in dict.fromkeys(_keys_in(project)):
            archive.writestr(_BLOBS + key, blobs[key])


def read_project(path: Path) -> tuple[StoredProject, Blobs]:
    folder, damaged = path.parent.resolve(), f"{path.name} is damaged"
    try:
        with zipfile.ZipFile(path) as archive:

            def member(name: str) -> bytes:
                with archive.open(name) as file:
                    return file.read(MAX_BYTES + 1)

            body = parse_document(member(_CONTENTS), path, [PROJECT])[1]
            body = StoredProject.checked(body, damaged).model_dump()
            body = _with_paths(body, lambda file: os.path.normpath(folder / PurePosixPath(file)))
            project = StoredProject.checked(body, damaged)
            blobs = {key: member(_BLOBS + key) for key in set(_keys_in(project))}
    except OSError as error:
        raise MorphLearnError(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, NotImplementedError) as error:
        raise MorphLearnError(f"{damaged}, or not a project file: {error}.") from None
    if project.chosen is not None and project.chosen not in range(len(project.runs)):
        raise MorphLearnError(f"{damaged}: its chosen run does not exist.")
    return project, blobs
