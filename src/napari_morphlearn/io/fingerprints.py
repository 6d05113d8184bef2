"""Digests that tell whether a file or an image is still the same."""

import hashlib
from pathlib import Path

import numpy as np

from ..core.arrays import is_lazy
from ..core.errors import MorphLearnError
from ..core.image import Image

_WHOLE_PIXELS = 2**24  # a larger image is known by a sample
_SAMPLED_PLANES, _SAMPLED_SIDE = 8, 512
_WHOLE_BYTES = 2**28
_GLANCED_BYTES = 2**20


def fingerprint(path: Path) -> str:
    """Of a file's bytes; or of the names, sizes and times of the files of a zarr store."""
    try:
        if not path.is_dir():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        states = [(p, p.stat()) for p in sorted(path.rglob("*")) if p.is_file()]
    except OSError as error:
        raise MorphLearnError(f"Cannot read {path.name}: {error.strerror}.") from None
    listing = [(p.relative_to(path).as_posix(), s.st_size, s.st_mtime_ns) for p, s in states]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _glance(path: Path) -> str:
    """Of the sizes of a file, or of a store's files, and samples of their bytes."""
    files = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    digest = hashlib.sha256(ascii([file.stat().st_size for file in files]).encode())
    for name in files[:: -(-len(files) // _SAMPLED_PLANES)]:
        with name.open("rb") as file:
            spare = max(0, name.stat().st_size - _GLANCED_BYTES)
            for start in dict.fromkeys(
                spare * n // _SAMPLED_PLANES for n in range(_SAMPLED_PLANES + 1)
            ):
                file.seek(start)
                digest.update(file.read(_GLANCED_BYTES))
    return digest.hexdigest()


def lasting_fingerprint(path: Path, series: str = "") -> str:
    """One that a copy of the file keeps. Of a store or a large file, only parts are read."""
    try:
        if path.is_dir():
            return _glance(path / series if (path / series).exists() else path)
        return fingerprint(path) if path.stat().st_size <= _WHOLE_BYTES else _glance(path)
    except OSError as error:
        raise MorphLearnError(f"Cannot read {path.name}: {error.strerror}.") from None


def pixel_fingerprint(image: Image) -> str:
    """The same for the same pixels, whatever their file is called and however it is compressed.

    Of a large image, only a few parts are read. A lazy one is not computed: it goes by its file, or
    else by dask's name for it.
    """
    pixels, (height, width) = image.pixels, image.label_shape[-2:]
    digest = hashlib.sha256(ascii([int(side) for side in pixels.shape]).encode())
    if is_lazy(pixels):
        path = image.source
        if path is not None and path.exists():
            digest.update(ascii([image.series, lasting_fingerprint(path, image.series)]).encode())
        else:
            digest.update(pixels.name.encode())
        return digest.hexdigest()
    planes, windows = list(image.indices()), [(slice(0, height), slice(0, width))]
    if pixels.size > _WHOLE_PIXELS:
        planes = planes[:: -(-len(planes) // _SAMPLED_PLANES)]
        spare = np.maximum(np.subtract((height, width), _SAMPLED_SIDE), 0)
        corners = [(share * spare).astype(int).tolist() for share in (0, 0.5, 1)]
        windows = [(slice(y, y + _SAMPLED_SIDE), slice(x, x + _SAMPLED_SIDE)) for y, x in corners]
    for part in (pixels[index][window] for index in planes for window in windows):
        digest.update(np.ascontiguousarray(part, part.dtype.newbyteorder("<")).data)
    return digest.hexdigest()
