"""Units of length and time, as files and users spell them.

These are tables and not pint, since exported scripts carry them and files spell units in ways of
their own.
"""

from typing import Any

MICROMETRES_IN = {
    **dict.fromkeys(["pm", "picometer"], 1e-6),
    **dict.fromkeys(["å", "a", "\\u00c5", "\\u212b", "angstrom", "ångström"], 1e-4),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-3),
    **dict.fromkeys(["um", "µm", "μm", "\\u00b5m", "micron", "micrometer", "micrometre"], 1.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 1e4),
    **dict.fromkeys(["m", "meter", "metre"], 1e6),
}
_SECONDS_IN = {
    **dict.fromkeys(["ns", "nanosecond"], 1e-9),
    **dict.fromkeys(["us", "µs", "μs", "microsecond"], 1e-6),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3600.0),
    **dict.fromkeys(["d", "day"], 86400.0),
}
_USABLE_STEPS = 1e-6, 1e9


def spacing_from(steps: dict[str, tuple[Any, Any]]) -> dict[str, float]:
    """From each axis's (step, unit) to micrometres or seconds. Unusable ones are left out."""
    spacing = {}
    for axis, (step, unit) in steps.items():
        factors, name = _SECONDS_IN if axis == "t" else MICROMETRES_IN, str(unit).strip().lower()
        size = abs(float(step or 0)) * factors.get(name, factors.get(name.removesuffix("s"), 0))
        if _USABLE_STEPS[0] <= size <= _USABLE_STEPS[1]:
            spacing[axis] = size
    if "y" in spacing and "x" in spacing:
        return spacing
    return {axis: size for axis, size in spacing.items() if axis not in "yx"}
