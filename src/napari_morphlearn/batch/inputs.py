"""Input files: finding them, taking what a model needs from each, and noticing changes."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ..arrays import Array, Lazy
from ..colour import brightness
from ..errors import MorphLearnError
from ..io.images import PICTURES, TIFFS, Opened, is_zarr, open_image
from ..io.pixels import for_model
from ..records import PixelSize, as_pixel_size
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


def channels_of(opened: Opened, wanted: int, settings: InputSettings) -> Lazy:
    return for_model(opened.pixels, wanted, None if settings.channel < 0 else settings.channel)


def size_of(opened: Opened, settings: InputSettings) -> PixelSize | None:
    return as_pixel_size(settings.pixel_size) if settings.pixel_size else opened.pixel_size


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


def read_grey(path: Path, settings: InputSettings) -> tuple[Array, PixelSize | None]:
    with open_image(path) as opened:
        colour = opened.pixels.colour and settings.channel < 0
        pixels = opened.pixels.data if colour else channels_of(opened, 1, settings)
        return np.asarray(brightness(pixels)), size_of(opened, settings)
