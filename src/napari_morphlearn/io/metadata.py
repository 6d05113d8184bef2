"""What a file says of its axes' spacing and its channels' names."""

from math import prod
from typing import Any
from xml.etree import ElementTree

_MICROMETRES = {
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"], 1.0),
    **{"nm": 1e-3, "nanometer": 1e-3, "å": 1e-4, "angstrom": 1e-4, "mm": 1e3, "millimeter": 1e3},
    **{"cm": 1e4, "centimeter": 1e4, "m": 1e6, "meter": 1e6},
}
_SECONDS = {
    **dict.fromkeys(["s", "sec", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["us", "µs", "μs", "microsecond"], 1e-6),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
}
_COARSEST_TAG = 20  # µm. A metric resolution tag that is coarser describes a screen or a print.


def spacing_from(steps: dict[str, tuple[Any, Any]]) -> dict[str, float]:
    """From each axis's (step, unit) to micrometres or seconds. Unusable ones are left out."""
    spacing = {}
    for axis, (step, unit) in steps.items():
        factors = _SECONDS if axis == "t" else _MICROMETRES
        size = float(step or 0) * factors.get(str(unit).lower(), 0)
        if 1e-6 <= size <= 1e9:
            spacing[axis] = size
    if "y" in spacing and "x" in spacing:
        return spacing
    return {axis: size for axis, size in spacing.items() if axis not in "yx"}


def _ome_pixels(tiff: Any) -> ElementTree.Element | None:
    return ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels") if tiff.is_ome else None


def tiff_spacing(tiff: Any) -> dict[str, float]:
    imagej = tiff.imagej_metadata or {}
    steps = {
        "z": (imagej.get("spacing"), imagej.get("zunit", imagej.get("unit"))),
        "t": (imagej.get("finterval"), imagej.get("tunit", "s")),
    }
    if (ome := _ome_pixels(tiff)) is not None:
        steps = {
            "z": (ome.get("PhysicalSizeZ"), ome.get("PhysicalSizeZUnit", "um")),
            "t": (ome.get("TimeIncrement"), ome.get("TimeIncrementUnit", "s")),
        }
    return spacing_from(steps) | _plane_spacing(tiff, ome)


def _plane_spacing(tiff: Any, ome: ElementTree.Element | None) -> dict[str, float]:
    """From OME, FEI or ImageJ metadata. Dots per inch describe a print, not a specimen."""

    def sized(height: Any, width: Any, unit: Any) -> dict[str, float]:
        return spacing_from({"y": (height, unit), "x": (width, unit)})

    page = tiff.pages.first
    if ome is not None and (width := ome.get("PhysicalSizeX")):
        return sized(ome.get("PhysicalSizeY", width), width, ome.get("PhysicalSizeXUnit", "um"))
    if tiff.is_fei and (scan := tiff.fei_metadata.get("Scan")):
        return sized(scan.get("PixelHeight"), scan.get("PixelWidth"), "m")
    if not all(page.resolution):
        return {}
    across, down = (1 / value for value in page.resolution)
    if unit := (tiff.imagej_metadata or {}).get("unit"):
        return sized(down, across, unit)
    spacing = sized(down, across, {3: "cm", 4: "mm", 5: "um"}.get(int(page.resolutionunit)))
    fine = all(step < _COARSEST_TAG for step in spacing.values())
    return spacing if fine or page.software == "napari-morphlearn" else {}


def tiff_channel_names(tiff: Any) -> list[str | None]:
    """From OME, or from ImageJ's slice labels, which start with one for each channel."""
    if (ome := _ome_pixels(tiff)) is not None:
        return [channel.get("Name") for channel in ome.findall("{*}Channel")]
    imagej = tiff.imagej_metadata or {}
    labels = imagej.get("Labels")
    return labels[: imagej["channels"]] if isinstance(labels, list) and "channels" in imagej else []


def zarr_spacing(scales: dict[str, Any]) -> dict[str, float]:
    """Of the finest level of an OME-Zarr image."""
    key = "coordinateTransformations"
    transforms = scales["datasets"][0].get(key, []) + scales.get(key, [])
    factors = [each["scale"] for each in transforms if each["type"] == "scale"]
    steps = {}
    for axis, own in zip(zarr_axes(scales), zip(*factors)):
        if axis["name"] in ("t", "z", "y", "x"):
            steps[axis["name"]] = prod(own), axis.get("unit")
    return spacing_from(steps)


def zarr_axes(scales: dict[str, Any]) -> list[dict[str, Any]]:
    return [a if isinstance(a, dict) else {"name": a} for a in scales.get("axes", "tczyx")]
