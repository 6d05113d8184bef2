"""What each kind of TIFF says of its spacing and its channels. Exported scripts carry this."""

import re
from typing import Any
from xml.etree import ElementTree

from ...core.units import spacing_from

_COARSEST_TAG = 20  # µm. A metric resolution tag that is coarser describes a screen or a print.
_METRIC_TAGS = {3: "cm", 4: "mm", 5: "um"}
_INCH_TAG, _MICROMETRES_AN_INCH = 2, 25_400
_OLYMPUS_TAGS = 33560, 33471
# Fiji labels slices with their positions or their files' names, which say nothing of a channel.
_NOT_A_CHANNEL = r"\b[czt]:\d+|\.(tiff?|png|jpe?g|bmp|czi|nd2|lif|lsm)\b"


def ome_pixels(tiff: Any) -> list[Any]:
    """For each series, its `Pixels` element in the OME metadata, or None."""
    if not tiff.is_ome:
        return [None] * len(tiff.series)
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image")
    if len(images) != len(tiff.series):  # tifffile leaves out those whose files are not there
        named = {image.get("Name"): image for image in reversed(images)}
        images = [named.get(series.name, images[0]) for series in tiff.series]
    return [image.find("{*}Pixels") for image in images]


def _sized(height: Any, width: Any, unit: Any) -> dict[str, float]:
    return spacing_from({"y": (height, unit), "x": (width, unit)})


def _ome_spacing(ome: Any) -> dict[str, float]:
    def step(axis: str) -> tuple[Any, str]:
        return ome.get(f"PhysicalSize{axis}"), ome.get(f"PhysicalSize{axis}Unit", "um")

    interval = ome.get("TimeIncrement"), ome.get("TimeIncrementUnit", "s")
    down = step("Y" if ome.get("PhysicalSizeY") else "X")
    return spacing_from({"t": interval, "z": step("Z"), "y": down, "x": step("X")})


def _imagej_spacing(imagej: dict[str, Any], down: float, across: float) -> dict[str, float]:
    unit = imagej.get("unit")
    return spacing_from(
        {
            "t": (imagej.get("finterval"), imagej.get("tunit", "s")),
            "z": (imagej.get("spacing"), imagej.get("zunit", unit)),
            "y": (down, imagej.get("yunit", unit)),
            "x": (across, unit),
        }
    )


def _jeol_spacing(page: Any, down: float, across: float) -> dict[str, float]:
    """The resolution tags hold the camera's pixels, and the description the magnification."""
    report = ElementTree.fromstring(page.description.strip("\0\1 \r\n"))
    mode = report.findtext("Eos/EosMode"), report.findtext("ImageFormingSystem/ModeString")
    if mode != ("eosTEM", "MAG") or int(page.resolutionunit) != _INCH_TAG:
        return {}
    scale = _MICROMETRES_AN_INCH / float(report.findtext("ImageFormingSystem/SelectorValue", "inf"))
    return _sized(down * scale, across * scale, "um")


def _instrument_spacing(tiff: Any, page: Any, down: float, across: float) -> dict[str, float]:
    if tiff.is_lsm:
        lsm = tiff.lsm_metadata
        steps = {axis: (lsm[f"VoxelSize{axis.upper()}"], "m") for axis in "zyx"}
        return spacing_from(steps | {"t": (lsm["TimeIntervall"], "s")})
    if tiff.is_stk and (stk := tiff.stk_metadata).get("SpatialCalibration"):
        return _sized(stk.get("YCalibration"), stk.get("XCalibration"), stk.get("CalibrationUnits"))
    if tiff.is_fei and (scan := tiff.fei_metadata.get("Scan")):
        return _sized(scan.get("PixelHeight"), scan.get("PixelWidth"), "m")
    if tiff.is_sem and (field := tiff.sem_metadata.get("ap_width")):
        side = field[1] / page.imagewidth  # Zeiss's "pixel size" is that of the screen's picture
        return _sized(side, side, field[2])
    for olympus in filter(None, map(page.tags.valueof, _OLYMPUS_TAGS)):
        return _sized(olympus.get("pixelsizey"), olympus.get("pixelsizex"), "m")
    if aperio := re.search(r"^Aperio.*\|\s*MPP = ([\d.]+)", page.description, re.DOTALL):
        return _sized(aperio[1], aperio[1], "um")
    return _jeol_spacing(page, down, across) if "<TemReporter" in page.description else {}


def tiff_spacing(tiff: Any, page: Any, ome: Any) -> dict[str, float]:
    """From the most particular metadata. Dots per inch describe a print, not a specimen."""
    across, down = (1 / value if value else 0 for value in page.resolution)
    tagged = _sized(down, across, _METRIC_TAGS.get(int(page.resolutionunit)))
    spacing = tagged if all(step < _COARSEST_TAG for step in tagged.values()) else {}
    spacing |= _instrument_spacing(tiff, page, down, across)
    spacing |= _imagej_spacing(tiff.imagej_metadata or {}, down, across)
    return spacing if ome is None else spacing | _ome_spacing(ome)


def tiff_channel_names(tiff: Any, series: Any, ome: Any) -> list[str | None]:
    if ome is not None:
        return [channel.get("Name") for channel in ome.findall("{*}Channel")]
    if tiff.is_lsm:
        return list(tiff.lsm_metadata.get("ChannelColors", {}).get("ColorNames", []))
    if tiff.is_qpi and "C" in series.axes:
        found = (re.search("<Name>(.*?)</Name>", page.aspage().description) for page in series)
        return [name and name[1] for name in found]
    imagej = tiff.imagej_metadata or {}
    labels = imagej.get("Labels")  # of the slices, which start with one for each channel
    if not isinstance(labels, list) or "channels" not in imagej:
        return []
    names = [label.partition("\n")[0] for label in labels[: imagej["channels"]]]
    return [] if any(re.search(_NOT_A_CHANNEL, name, re.IGNORECASE) for name in names) else names
