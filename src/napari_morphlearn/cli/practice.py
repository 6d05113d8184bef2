"""Folders of drawn images, on which to follow the manual's tutorials."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .. import samples
from ..core.arrays import Array
from ..core.errors import MorphLearnError

_FIELDS = 6  # enough to have something to sort and review, and quick to run
_SOUND = ("",) * 10


def _save(path: Path, data: Array, axes: str, pixel_size: float, **metadata: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    sizes = {"axes": axes, "PhysicalSizeX": pixel_size, "PhysicalSizeY": pixel_size}
    tifffile.imwrite(path, data, ome=True, photometric="minisblack", metadata=sizes | metadata)


def write_practice(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MorphLearnError(f"'{folder}' is there already. Name a new or an empty folder.")
    stains = {"Name": ["nuclei", "cytoplasm", "spots"]}
    for seed in range(_FIELDS):
        name = f"{seed + 1}.tif"
        channels = np.moveaxis(samples.cells(seed)[0], -1, 0)
        _save(folder / "cells" / f"well {name}", channels, "CYX", 0.5, Channel=stains)
        _save(folder / "alloy" / f"field {name}", samples.alloy(seed)[0], "YX", 0.02)
    for seed in range(3):
        stack = samples.spheres(seed)[0]
        _save(folder / "stacks" / f"stack {seed + 1}.tif", stack, "ZYX", 0.5, PhysicalSizeZ=1.0)

    # Each folder of trays has seeds of its own, so that none is proved on what it was learnt from.
    faults = ("crack", "pit")
    trays: dict[str, list[tuple[str, ...] | None]] = {
        "learn": [_SOUND] * 5,
        "today": [None, _SOUND, None, _SOUND],
        "good": [_SOUND] * 10,
        "bad": [(faults[number % 2], *_SOUND[1:]) for number in range(10)],
    }
    for hundreds, (name, fillings) in enumerate(trays.items()):
        for number, filling in enumerate(fillings, 1):
            seed = 100 * hundreds + number
            image = (samples.tray(seed, filling) if filling else samples.tray(seed))[0]
            _save(folder / "pellets" / name / f"{name} {number}.tif", image, "YX", 100.0)
