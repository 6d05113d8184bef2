"""Reading an image file, with the axes, spacing and channel names that it declares."""

from functools import partial
from pathlib import Path

from ..core.arrays import Lazy
from ..core.channels import COLOUR_NAMES
from ..core.image import Image
from ..core.records import FilePath
from .masks import read_mask
from .readers.stored import (
    POSITIONS,
    Stored,
    arranged,
    channel_names,
    check_axes_are_clear,
    upright_spacing,
    with_axes,
)
from .series import list_images, load_series, naming_the_file


def read(path: FilePath, series: str | int = "", *, axes: str = "") -> Image:
    """Read an image file, as a folder run reads it.

    Parameters
    ----------
    path : path
        A TIFF, ND2, CZI, LIF, MRC, npy, PNG, JPEG or similar file, or a zarr store.
    series : str or int, optional
        Which image of a file that holds several: one of its `series_names`, or a number from 0.
    axes : str, optional
        The axes of a file that does not name its own, such as "zyx", "cyx", or "syx" for colours.

    Returns
    -------
    Image
        Upright, with the axes, spacing and channel names that the file declares. The pixels of a
        zarr store or a large file stay on disk until they are needed.

    Examples
    --------
    >>> import tifffile
    >>> stack, facts = np.zeros((5, 64, 80), "u1"), {"axes": "ZYX", "spacing": 2, "unit": "um"}
    >>> tifffile.imwrite("a.tif", stack, imagej=True, resolution=(4, 4), metadata=facts)
    >>> ml.read("a.tif")
    Image(axes='zyx', shape=(5, 64, 80), spacing={'z': 2.0, 'y': 0.25, 'x': 0.25})
    """
    stored, levels = load_series(Path(path), series)
    with naming_the_file(Path(path)):
        stored = with_axes(stored, axes)
        check_axes_are_clear(stored, levels[0])
        return image_from(Path(path), stored, levels[0])


def series_names(path: FilePath) -> list[str]:
    """List the images of a file, such as the wells of a plate, without reading their pixels.

    Parameters
    ----------
    path : path

    Returns
    -------
    list of str
        What `read` takes as its `series`. A file with one image gives one empty name.

    Examples
    --------
    >>> np.save("a.npy", np.zeros((64, 80)))
    >>> ml.series_names("a.npy")
    ['']
    """
    return [stored.name for stored in list_images(Path(path))]


def image_from(path: Path, stored: Stored, data: Lazy) -> Image:
    """`data` is one of the levels that `stored` loads. The spacing is that of the finest."""
    pixels, stack_axes = arranged(stored, data)
    if "s" in stored.axes and pixels.shape[-1] == 4:
        pixels = pixels[..., :3]
    names, axes = channel_names(stored, pixels.shape[-1]), stack_axes + "yxc"
    spacing = {axis: step for axis, step in upright_spacing(stored).items() if axis in axes}
    rgb = tuple(names) == COLOUR_NAMES
    image = Image(pixels, axes, spacing=spacing, channels=names, rgb=rgb, source=path)
    image.series, image.orientation, image.size_is_a_tag = stored.name, stored.orientation, True
    image.given_axes = stored.given_axes
    if POSITIONS not in stack_axes:
        image.read_as_mask = partial(read_mask, path, stored.name)
    return image
