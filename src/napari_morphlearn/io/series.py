"""The images that a file holds, whatever its format."""

import logging
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from ..core.arrays import Lazy, check_size
from ..core.errors import MorphLearnError
from .readers.arrays import MRCS, mrc_images, npy_images, tiff_pixels
from .readers.czi import czi_images
from .readers.microscopes import lif_images, nd2_images
from .readers.pictures import PICTURES, picture_images
from .readers.stored import Stored, positions_of
from .readers.tiff import TIFFS, tiff_images
from .readers.zarr_stores import is_zarr, zarr_images

READERS: dict[str, Callable[[Path], Iterator[Stored]]] = {
    **dict.fromkeys(TIFFS, partial(tiff_images, read=tiff_pixels)),
    **dict.fromkeys(PICTURES, picture_images),
    **dict.fromkeys(MRCS, mrc_images),
    **{".nd2": nd2_images, ".lif": lif_images, ".czi": czi_images, ".npy": npy_images},
}
# Image formats that are not read. In a folder, such a file gets a failed row.
UNREAD = (
    *(".dm3", ".dm4", ".emd", ".ser", ".ims", ".oib", ".oif", ".oir", ".vsi", ".ets", ".zvi"),
    *(".lof", ".lei", ".dv", ".ics", ".ids", ".pic", ".mrxs", ".vms", ".isyntax", ".txm", ".bcf"),
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".nrrd", ".mha", ".fits", ".fit", ".h5", ".hdf5", ".n5"),
    *(".npz", ".raw", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".heic", ".heif", ".avif", ".jxl"),
    *(
        ".jxr",
        ".psd",
        ".tga",
        ".pcx",
        ".exr",
        ".avi",
        ".mp4",
        ".mov",
        ".tif.gz",
        ".mrc.gz",
        ".zarr",
    ),
)
_NAMED_IN_A_MESSAGE = 5
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # remarks on odd vendor tags


def looks_like_an_image(path: Path) -> bool:
    return path.name.lower().endswith((*READERS, *UNREAD))


@contextmanager
def naming_the_file(path: Path) -> Iterator[None]:
    """Decoders raise all sorts of errors on a damaged file."""
    try:
        yield
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise MorphLearnError(f"Cannot read {path.name}: {reason.rstrip('.')}.") from None


def whole_series(path: Path, as_saved: bool = False) -> Generator[Stored, None, None]:
    """With stage positions as an axis. `as_saved` ignores a TIFF's palette and polarity."""
    suffix = path.suffix.lower()
    if is_zarr(path):
        yield from zarr_images(path)
    elif as_saved and suffix in TIFFS:
        yield from tiff_images(path, tiff_pixels, as_saved=True)
    elif suffix not in READERS and looks_like_an_image(path):
        raise MorphLearnError("its format is not supported. Export it as a TIFF")
    else:
        yield from READERS.get(suffix, picture_images)(path)


def each_image(path: Path, as_saved: bool = False) -> Generator[Stored, None, None]:
    """Each has a name that no other image of the file has."""
    seen: Counter[str] = Counter()
    with closing(whole_series(path, as_saved)) as series:
        for number, stored in enumerate(each for one in series for each in positions_of(one)):
            name = stored.name or f"image {number}"
            seen[name] += 1
            yield stored._replace(name=name if seen[name] == 1 else f"{name} ({seen[name]})")


def list_images(path: Path) -> list[Stored]:
    """Without reading their pixels. The only image of a file has no name."""
    with naming_the_file(path):
        found = list(each_image(path))
        if not found:
            raise MorphLearnError("it holds no image")
    return found if len(found) > 1 else [found[0]._replace(name="")]


def load_levels(stored: Stored) -> list[Lazy]:
    sizes = dict(zip(stored.axes, stored.shape))
    channels = sizes.get("c", 1) * sizes.get("s", 1)
    check_size((sizes.get("y", 1), sizes.get("x", 1)), channels, "image")
    return stored.load()


def load_series(path: Path, series: str | int, as_saved: bool = False) -> tuple[Stored, list[Lazy]]:
    """The image with this name or number, or for "" the file's only one, and its levels."""
    in_a_store = series != "" and is_zarr(path) and is_zarr(path / str(series))
    with naming_the_file(path):
        names, only = [], None
        found = zarr_images(path, str(series)) if in_a_store else each_image(path, as_saved)
        with closing(found):  # type: ignore[type-var]
            for number, stored in enumerate(found):
                names.append(stored.name)
                if series in (number, str(number), stored.name):
                    return stored, load_levels(stored)
                if series == "" and number == 0:
                    only = stored._replace(name=""), load_levels(stored)
        if only is not None and len(names) == 1:
            return only
        if not names:
            raise MorphLearnError("it holds no image")
        listed = ", ".join(names[:_NAMED_IN_A_MESSAGE]) + ", …" * (len(names) > _NAMED_IN_A_MESSAGE)
        raise MorphLearnError(
            f"it holds {len(names)} images ({listed}). Choose one with the series option (--series)"
        )
