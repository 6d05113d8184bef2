"""TIFF and its dialects. Exported scripts carry this module, and pass their own `read`."""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.arrays import Lazy
from ...core.axes import UNNAMED
from ...core.errors import MorphLearnError
from ...core.orientation import UPRIGHT
from .stored import POSITIONS, Stored, unnamed_axes
from .tiff_metadata import ome_pixels, tiff_channel_names, tiff_spacing

TIFFS = (
    *(".tif", ".tiff", ".btf", ".tf8", ".tf2", ".stk", ".lsm"),
    *(".svs", ".ndpi", ".qptiff", ".scn", ".bif"),
)
MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, YCBCR = 0, 1, 2, 3, 6  # TIFF's photometric values
_MAX_PLANES = 1_000_000
_AXES = {"I": UNNAMED, "E": "c", "M": POSITIONS}  # tifffile's: pages, wavelengths, mosaic tiles
_NOT_SPECIMENS = "thumbnail", "label", "macro", "map", "overview", "label image", "macro image"
_GREY_PALETTE = 0.8  # of its entries on the grey ramp. An SEM keeps the rest for its annotations.


def _check_whole(tiff: Any) -> None:
    """tifffile reads what there is of a file whose copying was cut short."""
    file, layout = tiff.filehandle, tiff.tiff
    if not tiff.series:
        raise MorphLearnError("it holds no image")
    if not (tiff.is_ndpi or tiff.is_lsm):  # whose offsets are not what they seem
        file.seek(tiff.pages.next_page_offset)
        following = file.read(layout.offsetsize).ljust(layout.offsetsize, b"\xff")
        if struct.unpack(layout.offsetformat, following)[0] >= file.size:
            raise MorphLearnError("it is cut off: some of its pages are missing")
    if tiff.series[0].kind == "generic" and (tiff.imagej_metadata or {}).get("images", 1) > len(
        tiff.pages
    ):
        raise MorphLearnError("it is cut off: it has fewer planes than it declares")


def _check_pages(series: Any) -> None:
    if series.size // max(1, series.keyframe.size) > _MAX_PLANES:
        raise MorphLearnError(f"it has more than the limit of {_MAX_PLANES:,} planes")
    if series.dataoffset is not None:
        ends = [(series.dataoffset + series.nbytes, series.keyframe.parent)]
    elif missing := sum(page is None for page in series):
        raise MorphLearnError(f"it is cut off: {missing} of its {len(series)} planes are missing")
    else:
        ends = [(max(np.add(p.dataoffsets, p.databytecounts)), p.parent) for p in series]
    if any(end > file.filehandle.size for end, file in ends):
        raise MorphLearnError("it is cut off: some of its pixels are missing")


def _shows_colours(page: Any) -> bool:
    """Whether a palette holds the picture's colours, and is not a ramp for display."""
    if int(page.photometric) != PALETTE or page.parent.is_imagej:
        return False
    table = page.colormap.T.astype(int)
    ramp = np.linspace(0, table.max(), len(table))[:, None]
    on_the_ramp = (np.abs(table - ramp) <= table.max() / len(table)).all(axis=1)
    used = table[: np.flatnonzero(table.any(axis=1)).max(initial=0) + 1]
    return bool(on_the_ramp.mean() < _GREY_PALETTE and (np.diff(used, axis=0) < 0).any())


def _as_shown(series: Any, data: Lazy, alphas: int, palette: bool) -> Lazy:
    page = series.keyframe
    if alphas:
        data = data[(slice(None),) * series.axes.index("S") + (slice(0, -alphas),)]
    if int(page.photometric) == MIN_IS_WHITE:
        data = -data if data.dtype.kind == "f" else ~data
        data = data & (2**page.bitspersample - 1) if data.dtype.kind == "u" else data
    return page.colormap.T[np.asarray(data)] if palette else data


def _axes(tiff: Any, series: Any) -> str:
    axes = "".join(_AXES.get(name, name.lower()) for name in series.axes)
    if tiff.is_lsm:
        axes = axes.replace("p", POSITIONS)
    if int(series.keyframe.photometric) not in (RGB, YCBCR):
        axes = axes.replace("s", "c")
    return unnamed_axes(series.shape) if set(axes) == {UNNAMED, "y", "x"} else axes


def _stored(
    tiff: Any, parts: Sequence[Any], ome: Any, read: Callable[[Any], Lazy], as_saved: bool
) -> Stored:
    series, page = parts[0], parts[0].keyframe
    axes, shape = _axes(tiff, series), tuple(series.shape)
    # Given three or four planes and no axes, tifffile writes them as colours.
    doubtful = series.kind == "shaped" and axes == "syx" and "axes" not in tiff.shaped_metadata[0]
    extras = np.count_nonzero([int(extra) for extra in page.extrasamples])
    alphas = 0 if as_saved or doubtful or "S" not in series.axes else int(extras)
    palette = not as_saved and _shows_colours(page)

    def level(part: Any) -> Lazy:
        _check_pages(part)
        return read(part) if as_saved else _as_shown(series, read(part), alphas, palette)

    def load() -> list[Lazy]:
        if int(page.photometric) not in (MIN_IS_WHITE, MIN_IS_BLACK, RGB, PALETTE, YCBCR):
            raise MorphLearnError("its colours are not grey, RGB or a palette (CMYK, perhaps)")
        if len(parts) > 1:
            return [np.stack([level(part) for part in parts])]
        return [level(each) for each in series.levels]

    if palette:
        axes, shape = axes + "s", (*shape, 3)
    if len(parts) > 1:
        axes, shape = UNNAMED + axes, (len(parts), *shape)
    files = [p.parent.filehandle.path for p in (series if series.is_multifile else [page]) if p]
    return Stored(
        series.name if ome is not None or tiff.is_scn else "",
        axes,
        shape,
        load,
        tiff_spacing(tiff, page, ome),
        tiff_channel_names(tiff, series, ome),
        int(page.tags.valueof("Orientation", UPRIGHT)),
        list(dict.fromkeys(map(Path, files))),
        doubtful and len(parts) == 1,
        page.software,
    )


def _opened(path: Path) -> Any:
    """tifffile takes the suffix .ndpi to mean offsets of 64 bits, which a converted file lacks."""
    if path.suffix.lower() == ".ndpi":
        with path.open("rb") as file:
            if int.from_bytes(file.read(12)[4:], "little") >= path.stat().st_size:
                return tifffile.TiffFile(path, is_ndpi=False)
    return tifffile.TiffFile(path)


def tiff_images(
    path: Path, read: Callable[[Any], Lazy], as_saved: bool = False
) -> Iterator[Stored]:
    """With `as_saved`, the values are as they were saved, which is what a mask needs."""
    with _opened(path) as tiff:
        _check_whole(tiff)
        found = list(zip(tiff.series, ome_pixels(tiff)))
        found = [
            (series, ome)
            for series, ome in found
            if not series.keyframe.is_reduced and series.name.lower() not in _NOT_SPECIMENS
        ] or found[:1]
        stored = partial(_stored, tiff, read=read, as_saved=as_saved)
        alike = len({(series.shape, series.axes, series.dtype) for series, _ in found}) == 1
        if alike and found[0][0].kind in ("shaped", "generic"):  # pages appended one by one
            yield stored([series for series, _ in found], None)
            return
        for series, ome in found:
            image = stored([series], ome)
            if any(path.samefile(file) for file in image.files):  # or it is another file's image
                yield image
