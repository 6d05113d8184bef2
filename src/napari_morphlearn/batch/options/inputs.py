"""Input files: finding them, and the images that they hold."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from math import prod
from pathlib import Path

from ...core.errors import MorphLearnError
from ...core.image import Image
from ...io.images import read
from ...io.labels import SOFTWARE
from ...io.readers.stored import channel_names
from ...io.readers.zarr_stores import is_zarr
from ...io.series import list_images, looks_like_an_image
from ..names import MODELS_LABELS, REPORT_FILES, STATE, is_written_by_a_run, read_names
from .settings import InputSettings

_GLANCED_FILES, _GLANCED_IMAGES = 200, 3  # few enough to list while the user types a path


@dataclass(frozen=True)
class Input:
    """One image of a file. `files` hold its pixels. If there is a `failure`, it cannot be read."""

    path: Path
    series: str = ""
    files: tuple[Path, ...] = ()
    has_pixel_size: bool = False
    colours_or_planes: bool = False
    failure: str = ""

    @property
    def name(self) -> str:
        return f"{self.path.name} {self.series}".strip()

    def read(self, settings: InputSettings) -> Image:
        """With the axes and the pixel size that the user gave."""
        if self.failure:
            raise MorphLearnError(self.failure)
        image = read(self.path, self.series, axes=settings.axes).sized(settings.pixel_size or None)
        return image.read_as(settings.stack, settings.z_step)


@dataclass
class Found:
    """`others` are the files that are no images."""

    inputs: list[Input] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)


def located(path: Path) -> Path:
    """Absolute, with a link to a file kept as it is."""
    return path.parent.resolve() / path.name if path.name not in ("", "..") else path.resolve()


def _walk(folder: Path, leave_out: Path | None, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        raise MorphLearnError(f"Cannot list {folder}: {error.strerror}.") from None
    for path in children:
        if not path.is_dir() or is_zarr(path) or looks_like_an_image(path):
            yield path
        elif path.name in (STATE, REPORT_FILES, MODELS_LABELS) and (folder / STATE).is_dir():
            continue
        elif path.name.startswith("."):
            yield path
        elif path.resolve() != leave_out and path.resolve() not in seen:
            yield from _walk(path, leave_out, seen)


def _files(given: Iterable[Path], leave_out: Path | None) -> dict[Path, bool]:
    """Each file once, and whether it counts as an image: any that is named does."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in given:
        if not path.exists():
            raise MorphLearnError(f"Cannot read {path}: No such file or folder.")
        if path.name in (REPORT_FILES, MODELS_LABELS) and (path.parent / STATE).is_dir():
            continue
        if not path.is_dir() or is_zarr(path):
            found[located(path)] = path, True
            continue
        for file in _walk(path, leave_out and leave_out.resolve(), set()):
            is_image = not file.name.startswith(".") and (
                looks_like_an_image(file) or is_zarr(file)
            )
            found.setdefault(located(file), (file, is_image))
    return dict(found.values())


def find_inputs(
    given: Iterable[Path], leave_out: Path | None = None, results_too: bool = False
) -> Found:
    """Each image once. Folders are searched at any depth, past hidden ones and `leave_out`.

    What a run has written is no input, unless `results_too` says so.
    """
    found, names_in = Found(), cache(read_names)
    listed: set[tuple[str, tuple[Path, ...]]] = set()
    parts: set[Path] = set()  # of images that span several files
    for path, is_image in _files(given, leave_out).items():
        written = is_written_by_a_run(path, names_in(path.parent))
        if (written and not (results_too and is_image)) or path.resolve() in parts:
            continue
        if not is_image:
            found.others.append(path)
            continue
        try:
            images = list_images(path)
        except MorphLearnError as error:
            found.inputs.append(Input(path, failure=str(error)))
            continue
        for each in images:
            files = tuple(file.resolve() for file in each.files) if len(each.files) > 1 else (path,)
            if (each.software == SOFTWARE and not results_too) or (each.name, files) in listed:
                continue
            listed.add((each.name, files))
            if len(images) == 1 and len(files) > 1:
                parts.update(files)
            sized = "x" in each.spacing
            found.inputs.append(Input(path, each.name, files, sized, each.colours_or_planes))
    return found


def read_folder(folder: Path, settings: InputSettings, most: int) -> list[Image]:
    inputs = find_inputs([folder]).inputs
    if not 0 < len(inputs) <= most:
        raise MorphLearnError(f"{folder.name} must hold 1 to {most} images, not {len(inputs)}.")
    return [each.read(settings) for each in inputs]


def channels_in(folder: Path) -> list[str]:
    """The channels of the first images in a folder, as far as a glance shows them."""
    names: dict[str, None] = {}
    with suppress(MorphLearnError):
        files = islice(_walk(folder, None, set()), _GLANCED_FILES)
        for path in islice(filter(looks_like_an_image, files), _GLANCED_IMAGES):
            with suppress(MorphLearnError):
                first = list_images(path)[0]
                count = prod(size for axis, size in zip(first.axes, first.shape) if axis in "cs")
                names |= dict.fromkeys(channel_names(first, count) if count > 1 else ())
    return list(names)
