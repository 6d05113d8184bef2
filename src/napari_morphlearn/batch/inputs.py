"""Input files: finding them, taking what a model needs from each, and noticing changes."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.errors import MorphLearnError
from ..core.image import Image
from ..io.images import PICTURES, TIFFS, is_zarr, read
from .settings import InputSettings


def _walk(folder: Path, leave_out: Path | None, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        raise MorphLearnError(f"Cannot list {folder}: {error.strerror}.") from None
    for path in children:
        if path.name.startswith(".") or path.resolve() == leave_out:
            continue
        if is_zarr(path) or (path.suffix.lower() in TIFFS + PICTURES and not path.is_dir()):
            yield path
        elif path.is_dir() and path.resolve() not in seen:
            yield from _walk(path, leave_out, seen)


def find_images(given: Iterable[Path], leave_out: Path | None = None) -> list[Path]:
    """Each file once. Folders are searched at any depth, past hidden files and `leave_out`."""
    found: dict[Path, Path] = {}
    for path in given:
        plain = not path.is_dir() or is_zarr(path)
        for image in [path] if plain else _walk(path, leave_out and leave_out.resolve(), set()):
            found.setdefault(image.parent.resolve() / image.name, image)
    return list(found.values())


def read_input(path: Path, settings: InputSettings) -> Image:
    """A file, with the pixel size that the user gave in place of its own."""
    return read(path).sized(settings.pixel_size or None)


def fingerprint(path: Path) -> str:
    """Of a file's bytes; or of the names, sizes and times of the files of a zarr store."""
    try:
        if not path.is_dir():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        states = [(p, p.stat()) for p in sorted(path.rglob("*"))]
    except OSError as error:
        raise MorphLearnError(f"Cannot read {path.name}: {error.strerror}.") from None
    listing = [(p.relative_to(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in states]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def read_grey(path: Path, settings: InputSettings) -> Image:
    """For GSEs: one channel, or colours that they will see as brightness."""
    image = read_input(path, settings)
    if not image.rgb or settings.chosen_channel is not None:
        image = image.for_model(1, settings.chosen_channel)
    return image.computed()
